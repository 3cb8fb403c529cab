"""Checks an uploaded ONNX file before ONNX Runtime sees it."""

from collections.abc import Iterator
from typing import Any

import onnx
from google.protobuf.message import DecodeError, Message

from evolane.errors import InputError
from evolane.spec.encoder import MAX_FRAME_COUNT
from evolane.walker import FRAME_SIZE, MAX_ENCODER_BYTES

_STANDARD_DOMAINS = ("", "ai.onnx")


def _parts(message: Any) -> Iterator[Any]:
    """Every tensor and node, however deep: constants and subgraphs hold them too."""
    yield message
    if not isinstance(message, onnx.TensorProto):
        for field, value in message.ListFields():
            if field.message_type:
                for part in [value] if isinstance(value, Message) else value:
                    yield from _parts(part)


def _shape(value: onnx.ValueInfoProto) -> list[int | str]:
    return [side.dim_value or "batch" for side in value.type.tensor_type.shape.dim]


def _describe(value: onnx.ValueInfoProto) -> str:
    names = {number: name for name, number in onnx.TensorProto.DataType.items()}
    kind = names.get(value.type.tensor_type.elem_type, "unknown").lower()
    return f"{value.name} {kind} [{', '.join(map(str, _shape(value)))}]"


def inspect(content: bytes) -> tuple[onnx.ModelProto, int]:
    """The model, and the number of frames that it takes."""
    if len(content) > MAX_ENCODER_BYTES:
        raise InputError(
            f"the encoder is larger than the limit of {MAX_ENCODER_BYTES // 2**20} MiB"
        )
    try:
        model = onnx.ModelProto.FromString(content)
    except DecodeError as error:
        raise InputError("the encoder is not an ONNX file") from error
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location):
            raise InputError("the encoder refers to outside files; export it as a single file")
        # Other domains have operators that load code or files, and these two need never end.
        if isinstance(part, onnx.NodeProto) and (
            part.domain not in _STANDARD_DOMAINS or part.op_type in ("Loop", "Scan")
        ):
            raise InputError(f"the encoder uses the operator {part.op_type}, which is not served")

    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in constants]
    shape = _shape(inputs[0]) if len(inputs) == 1 else []
    if not (
        len(shape) == 4
        and inputs[0].name == "frames"
        and inputs[0].type.tensor_type.elem_type == onnx.TensorProto.UINT8
        and shape == ["batch", shape[1], FRAME_SIZE, FRAME_SIZE]
        and shape[1] in range(1, MAX_FRAME_COUNT + 1)
    ):
        given = ", ".join(map(_describe, inputs)) or "nothing"
        raise InputError(
            f"an encoder takes frames uint8 [batch, k, {FRAME_SIZE}, {FRAME_SIZE}] with k from 1 "
            f"to {MAX_FRAME_COUNT}, but this one takes {given}"
        )
    if "obs" not in [value.name for value in model.graph.output]:
        given = ", ".join(map(_describe, model.graph.output))
        raise InputError(f"an encoder gives obs float [batch, n], but this one gives {given}")
    return model, int(shape[1])
