"""Named fields over lane storage, so that kernels read like code for a single world.

A block is float32 [field, lane]. `struct` describes it as a NumPy dtype, and a `View` follows
that description in compiled code: `world.bodies[2].x` loads all lanes of one field, and
`one_lane(world, 5).bodies[2].x` loads lane 5 alone. Indices are not checked.
"""

import hashlib
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)
from numpy.typing import NDArray

from evolane_env.kernels.lanes import LANES, LanesType

View: TypeAlias = Any

# Opaque to NumPy, which would otherwise merge an array of fields into one two-dimensional field.
FIELD = np.dtype(f"V{4 * LANES}")
_CACHE_LINE = 64


def struct(fields: str = "", **parts: Any) -> np.dtype[np.void]:
    """Space-separated number fields, then parts: another struct, or (struct or FIELD, count)."""
    return np.dtype([(name, FIELD) for name in fields.split()] + list(parts.items()))


def allocate(layout: np.dtype[np.void], blocks: int) -> NDArray[np.float32]:
    """Zeroed storage [block, field, lane], in which no vector straddles a cache line."""
    size = blocks * layout.itemsize
    spare = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -spare.ctypes.data % _CACHE_LINE
    return spare[start : start + size].view(np.float32).reshape(blocks, -1, LANES)


class ViewType(types.Type):
    def __init__(self, layout: np.dtype[np.void], width: int) -> None:
        self.layout = layout
        self.width = width
        super().__init__(f"View{width}_{hashlib.sha256(str(layout).encode()).hexdigest()[:8]}")

    def part(self, layout: np.dtype[np.void]) -> types.Type:
        return LanesType(self.width) if layout == FIELD else ViewType(layout, self.width)


@register_model(ViewType)
class _ViewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: ViewType) -> None:
        super().__init__(manager, kind, cgutils.voidptr_t)


def _read(builder: Any, address: Any, kind: types.Type) -> Any:
    if isinstance(kind, LanesType):
        return builder.load(builder.bitcast(address, kind.vector.as_pointer()), align=4)
    return address


def _write(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=4)


def _offset(builder: Any, address: Any, size: int, index: Any = None) -> Any:
    distance = cgutils.intp_t(size)
    distance = distance if index is None else builder.mul(distance, index)
    return builder.gep(address, [distance], inbounds=True)


@infer_getattr
class _Fields(AttributeTemplate):
    key = ViewType

    def generic_resolve(self, view: Any, name: str) -> types.Type | None:
        return view.part(view.layout[name]) if name in (view.layout.names or ()) else None


@lower_getattr_generic(ViewType)
def _get_field(context: Any, builder: Any, view: Any, address: Any, name: str) -> Any:
    layout, offset = view.layout.fields[name]
    return _read(builder, _offset(builder, address, offset), view.part(layout))


@lower_setattr_generic(ViewType)
def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    view, given = signature.args
    value = context.cast(builder, args[1], given, LanesType(view.width))
    _write(builder, _offset(builder, args[0], view.layout.fields[name][1]), value)


@infer_global(operator.getitem)
class _GetItem(AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        view = args[0]
        return view.part(view.layout.base)(view, types.intp) if isinstance(view, ViewType) else None


@infer_global(operator.setitem)
class _SetItem(AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        view = args[0]
        if isinstance(view, ViewType):
            return types.none(view, types.intp, LanesType(view.width))
        return None


@lower_builtin(operator.getitem, ViewType, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    address = _offset(builder, args[0], signature.args[0].layout.base.itemsize, args[1])
    return _read(builder, address, signature.return_type)


@lower_builtin(operator.setitem, ViewType, types.Integer, LanesType)
def _set_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    _write(builder, _offset(builder, args[0], FIELD.itemsize, args[1]), args[2])
    return context.get_dummy_value()


def viewer(layout: np.dtype[np.void]) -> Callable[[NDArray[np.float32], int], View]:
    """A compiled function (storage, block) -> view, for storage that `allocate(layout)` made."""

    @intrinsic
    def view_block(typing: Any, storage: Any, block: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            data = context.make_array(storage)(context, builder, args[0]).data
            return _offset(
                builder, builder.bitcast(data, cgutils.voidptr_t), layout.itemsize, args[1]
            )

        return ViewType(layout, LANES)(storage, types.intp), emit

    return view_block  # type: ignore[no-any-return]


@intrinsic
def _one_lane(typing: Any, view: Any, lane: Any) -> Any:
    signature = ViewType(view.layout, 1)(view, types.intp)
    return signature, lambda context, builder, _, args: _offset(builder, args[0], 4, args[1])


@intrinsic
def _copy_where(typing: Any, mask: Any, source: Any, target: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = LanesType(source.width)
        for offset in range(0, source.layout.itemsize, FIELD.itemsize):
            new, old = (_offset(builder, address, offset) for address in args[1:])
            chosen = builder.select(args[0], _read(builder, new, lanes), _read(builder, old, lanes))
            _write(builder, old, chosen)
        return context.get_dummy_value()

    return (types.none(mask, source, target), emit) if source == target else None


one_lane: Callable[[View, int], View] = _one_lane
copy_where: Callable[[Any, View, View], None] = _copy_where
