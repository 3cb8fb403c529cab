"""An encoder as one ONNX file."""

import torch

from evolane.walker import FRAME_SIZE
from evolane_vision.learning.networks import Encoder
from evolane_vision.serving.model import EMBEDDINGS, PLANES


def encoder_to_onnx(encoder: Encoder) -> bytes:
    example = torch.zeros(2, encoder.frame_count, FRAME_SIZE, FRAME_SIZE, dtype=torch.uint8)
    program = torch.onnx.export(
        encoder.cpu().eval(),
        (example,),
        input_names=["frames"],
        output_names=["obs", PLANES, EMBEDDINGS],
        dynamic_shapes=({0: "batch"},),
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The two cuts were outputs only so that they would get their names.
    graph.value_info.extend(graph.output[1:])
    del graph.output[1:]
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        part.ClearField("metadata_props")  # stack traces, with the paths of the exporting machine
    return bytes(model.SerializeToString())
