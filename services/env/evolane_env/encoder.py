"""The client of the vision service."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolane.errors import NotFoundError
from evolane.rpc.arrays import from_message, put_array
from evolane.rpc.client import patiently
from evolane.rpc.exchange import REPLY_SECONDS, Exchange
from evolane.v1.vision_pb2 import EncodeRequest, UploadRequest, UploadResponse


@dataclass(frozen=True)
class RemoteEncoder:
    """Holds the model, so that it can be sent to any replica that turns out to lack it."""

    stub: Any
    onnx: bytes
    info: UploadResponse

    @classmethod
    def upload(cls, stub: Any, onnx: bytes) -> "RemoteEncoder":
        request = UploadRequest(onnx=onnx)
        info = patiently("vision", lambda: stub.Upload(request, timeout=REPLY_SECONDS))
        return cls(stub, onnx, info)


class EncoderSession:
    """One group of worlds' connection to the encoder, and each world's memory of its frames."""

    def __init__(self, encoder: RemoteEncoder, worlds: int) -> None:
        self._encoder = encoder
        self._memory = np.zeros((worlds, encoder.info.memory_bytes), np.uint8)
        self._stream: Exchange | None = None

    def _exchange(self, request: EncodeRequest) -> Any:
        stream, self._stream = self._stream or Exchange(self._encoder.stub.EncodeStream), None
        response = stream.ask(request)
        self._stream = stream  # kept only while it works
        return response

    def encode(
        self, worlds: NDArray[np.int64], frames: NDArray[np.uint8], first_frames: list[int]
    ) -> NDArray[np.float32]:
        request = EncodeRequest(model=self._encoder.info.model, first_frames=first_frames)
        put_array(request.frames, frames, packed=True)
        put_array(request.memory, self._memory[worlds])
        try:
            response = patiently("vision", lambda: self._exchange(request))
        except NotFoundError:
            request.onnx = self._encoder.onnx
            response = patiently("vision", lambda: self._exchange(request))
        self._memory[worlds] = from_message(response.memory, "memory")
        return from_message(response.features, "features")
