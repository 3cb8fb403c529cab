"""The `encoder.onnx` of a policy that was trained on single frames."""

from collections.abc import Callable

import numpy as np
from onnx import TensorProto

from evolane.policy.graph import Graph
from evolane.walker import FRAME_SIZE, SMALL_FRAME_SIZE


def frame_encoder(small: bool, features: int, read: Callable[[Graph, str], str]) -> bytes:
    """`read` goes on from the grey levels [batch, 1, side, side] of the whole or small frame."""
    g = Graph()
    grey = g("Cast", "frames", to=TensorProto.FLOAT)
    if small:
        window = [FRAME_SIZE // SMALL_FRAME_SIZE] * 2
        mean = g("AveragePool", grey, kernel_shape=window, strides=window)
        grey = g("Floor", g("Add", mean, np.float32(0.5)))
    g("Flatten", read(g, grey), name="obs")
    return g.serialise(
        [("frames", TensorProto.UINT8, ["batch", 1, FRAME_SIZE, FRAME_SIZE])],
        [("obs", TensorProto.FLOAT, ["batch", features])],
    )


def plain_frame_encoder(small: bool) -> bytes:
    """For a policy that reads the grey levels themselves."""
    side = SMALL_FRAME_SIZE if small else FRAME_SIZE
    return frame_encoder(small, side * side, lambda _, grey: grey)
