"""The client of the vision service."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolane.errors import NotFoundError
from evolane.rpc.arrays import from_message, put_array
from evolane.rpc.client import patiently
from evolane.v1.vision_pb2 import EncodeRequest, UploadRequest, UploadResponse

_DEADLINE_SECONDS = 120


class RemoteEncoder:
    """Holds the model, so that it can be sent to any replica that turns out to lack it."""

    def __init__(self, stub: Any, onnx: bytes, known: dict[str, UploadResponse]) -> None:
        self._stub = stub
        self._onnx = onnx
        self.info = known.get(hashlib.sha256(onnx).hexdigest()) or patiently(
            "vision", lambda: stub.Upload(UploadRequest(onnx=onnx), timeout=_DEADLINE_SECONDS)
        )

    def encode(
        self, frames: NDArray[np.uint8], memory: NDArray[np.uint8], first_frames: list[int]
    ) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        request = EncodeRequest(model=self.info.model, first_frames=first_frames)
        put_array(request.frames, frames)
        put_array(request.memory, memory)

        def call() -> Any:
            return self._stub.Encode(request, timeout=_DEADLINE_SECONDS)

        try:
            response = patiently("vision", call)
        except NotFoundError:
            request.onnx = self._onnx
            response = patiently("vision", call)
        return from_message(response.features, "features"), from_message(response.memory, "memory")
