"""The `Vision` gRPC service."""

import asyncio
from collections.abc import AsyncIterator

import grpc
import numpy as np

from evolane.errors import InputError
from evolane.rpc.arrays import expect, from_message, put_array
from evolane.rpc.server import Context
from evolane.v1 import vision_pb2, vision_pb2_grpc
from evolane.walker import FRAME_SIZE
from evolane_vision.serving.batcher import Batcher, Request
from evolane_vision.serving.cache import ModelCache


class VisionService(vision_pb2_grpc.VisionServicer):
    name = "evolane.v1.Vision"

    def __init__(self, models: ModelCache, batcher: Batcher) -> None:
        self._models = models
        self._batcher = batcher

    def add_to(self, server: grpc.aio.Server) -> None:
        vision_pb2_grpc.add_VisionServicer_to_server(self, server)

    def Upload(
        self, request: vision_pb2.UploadRequest, context: Context
    ) -> vision_pb2.UploadResponse:
        model = self._models.add(request.onnx)
        return vision_pb2.UploadResponse(
            model=model.digest,
            frame_count=model.frame_count,
            feature_count=model.feature_count,
            memory_bytes=model.memory_bytes,
            provider=model.runtime.provider,
        )

    async def Encode(
        self, request: vision_pb2.EncodeRequest, context: Context
    ) -> vision_pb2.EncodeResponse:
        if not (onnx := request.onnx):
            model = self._models.get(request.model)
        elif (model := await asyncio.to_thread(self._models.add, onnx)).digest != request.model:
            raise InputError("model is not the SHA-256 of onnx")
        frames = from_message(request.frames, "frames")
        count = max(len(frames), 1) if frames.ndim == 3 else 1
        expect(frames, "frames", np.uint8, (count, FRAME_SIZE, FRAME_SIZE))
        is_first = np.full(count, not request.HasField("memory"))
        if request.first_frames:
            if max(request.first_frames) >= count:
                raise InputError(f"first_frames names a row beyond the {count} frames")
            is_first[list(request.first_frames)] = True
        if request.HasField("memory"):
            memory = from_message(request.memory, "memory")
            expect(memory, "memory", np.uint8, (count, model.memory_bytes))
        else:
            memory = np.zeros((count, model.memory_bytes), np.uint8)

        features, memory = await self._batcher.encode(Request(model, frames, memory, is_first))
        response = vision_pb2.EncodeResponse()
        put_array(response.features, features)
        put_array(response.memory, memory)
        return response

    async def EncodeStream(
        self, requests: AsyncIterator[vision_pb2.EncodeRequest], context: Context
    ) -> AsyncIterator[vision_pb2.EncodeResponse]:
        async for request in requests:
            yield await self.Encode(request, context)
