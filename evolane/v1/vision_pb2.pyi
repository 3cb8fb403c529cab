from evolane.v1 import array_pb2 as _array_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class UploadRequest(_message.Message):
    __slots__ = ("onnx",)
    ONNX_FIELD_NUMBER: _ClassVar[int]
    onnx: bytes
    def __init__(self, onnx: _Optional[bytes] = ...) -> None: ...

class UploadResponse(_message.Message):
    __slots__ = ("model", "frame_count", "feature_count", "memory_bytes", "provider")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    FRAME_COUNT_FIELD_NUMBER: _ClassVar[int]
    FEATURE_COUNT_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    PROVIDER_FIELD_NUMBER: _ClassVar[int]
    model: str
    frame_count: int
    feature_count: int
    memory_bytes: int
    provider: str
    def __init__(self, model: _Optional[str] = ..., frame_count: _Optional[int] = ..., feature_count: _Optional[int] = ..., memory_bytes: _Optional[int] = ..., provider: _Optional[str] = ...) -> None: ...

class EncodeRequest(_message.Message):
    __slots__ = ("model", "frames", "memory", "first_frames", "onnx")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    FIRST_FRAMES_FIELD_NUMBER: _ClassVar[int]
    ONNX_FIELD_NUMBER: _ClassVar[int]
    model: str
    frames: _array_pb2.Array
    memory: _array_pb2.Array
    first_frames: _containers.RepeatedScalarFieldContainer[int]
    onnx: bytes
    def __init__(self, model: _Optional[str] = ..., frames: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., memory: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., first_frames: _Optional[_Iterable[int]] = ..., onnx: _Optional[bytes] = ...) -> None: ...

class EncodeResponse(_message.Message):
    __slots__ = ("features", "memory")
    FEATURES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    features: _array_pb2.Array
    memory: _array_pb2.Array
    def __init__(self, features: _Optional[_Union[_array_pb2.Array, _Mapping]] = ..., memory: _Optional[_Union[_array_pb2.Array, _Mapping]] = ...) -> None: ...
