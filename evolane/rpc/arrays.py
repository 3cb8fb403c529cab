"""NumPy arrays as `Array` messages."""

import math
from typing import Any

import lz4.block
import numpy as np
from numpy.typing import NDArray

from evolane.errors import InputError
from evolane.rpc.protocol import MAX_MESSAGE_BYTES
from evolane.v1.array_pb2 import Array

_NAMES = ("uint8", "int32", "int64", "float32", "float64", "bool")
_DTYPES = {name: np.dtype(name) for name in _NAMES}
_NAME_OF = {dtype: name for name, dtype in _DTYPES.items()}
_MAX_DIMENSIONS = 8


def put_array(message: Array, array: NDArray[Any], packed: bool = False) -> Array:
    """Fill a field in place, which saves a copy of a large array."""
    message.dtype = _NAME_OF[array.dtype]
    message.shape[:] = array.shape
    message.lz4 = packed
    if packed:
        message.data = lz4.block.compress(np.ascontiguousarray(array), store_size=False)
    else:
        message.data = array.tobytes()
    return message


def to_message(array: NDArray[Any]) -> Array:
    return put_array(Array(), array)


def _unpack(data: bytes, size: int, name: str) -> bytes:
    if size > MAX_MESSAGE_BYTES:
        raise InputError(f"{name} would unpack to more than {MAX_MESSAGE_BYTES} bytes")
    try:
        return bytes(lz4.block.decompress(data, uncompressed_size=size))
    except lz4.block.LZ4BlockError as error:
        raise InputError(f"{name} is not an LZ4 block of {size} bytes") from error


def from_message(message: Array, name: str) -> NDArray[Any]:
    """A read-only array."""
    if message.dtype not in _DTYPES:
        raise InputError(f"{name} has dtype {message.dtype!r}; use one of {', '.join(_NAMES)}")
    dtype, shape, data = _DTYPES[message.dtype], list(message.shape), message.data
    if len(shape) > _MAX_DIMENSIONS or not all(0 <= side < 2**31 for side in shape):
        raise InputError(f"{name} has an impossible shape")
    size = math.prod(shape) * dtype.itemsize
    if message.lz4:
        data = _unpack(data, size, name)
    if size != len(data):
        raise InputError(f"{name} has {len(data)} bytes, which does not fit {dtype} {shape}")
    return np.frombuffer(data, dtype).reshape(shape)


def expect(array: NDArray[Any], name: str, dtype: type, shape: tuple[int, ...]) -> NDArray[Any]:
    if array.dtype != dtype or array.shape != shape:
        raise InputError(
            f"{name} is {array.dtype} {list(array.shape)}, "
            f"but should be {np.dtype(dtype)} {list(shape)}"
        )
    return array
