"""An encoder as one ONNX file."""

import copy

import torch

from evolane.walker import FRAME_SIZE
from evolane_vision.learning.networks import Autoencoder, Encoder
from evolane_vision.serving.model import EMBEDDINGS, LATENT, PLANES


def encoder_to_onnx(encoder: Encoder) -> bytes:
    encoder = copy.deepcopy(encoder).cpu().eval()
    encoder.fold_contrast()
    example = torch.zeros(2, encoder.frame_count, FRAME_SIZE, FRAME_SIZE, dtype=torch.uint8)
    program = torch.onnx.export(
        encoder,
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
    if isinstance(encoder, Autoencoder):
        model.metadata_props.add(key=LATENT, value="true")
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
