"""Merges waiting requests for one model into batches.

All of it runs on the server's event loop, except `_run`, which has a thread for each core.
"""

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from prometheus_client import Gauge, Histogram

from evolane.errors import BusyError, InputError
from evolane_vision.serving.model import Bytes, Features, Model

_BATCH = Histogram(
    "evolane_vision_batch_frames", "Frames in a batch", buckets=[2**power for power in range(11)]
)
_QUEUED = Gauge("evolane_vision_queued_frames", "Frames that wait for a core")


@dataclass(frozen=True)
class BatchLimits:
    frames: int = 64
    wait: float = 0.0002
    queued: int = 8192


@dataclass(slots=True)
class Request:
    model: Model
    frames: Bytes
    memory: Bytes
    is_first: NDArray[np.bool_]


Answer = tuple[Features, Bytes]
_Entry = tuple[Request, asyncio.Future[Answer]]


class Batcher:
    def __init__(self, limits: BatchLimits, cores: int) -> None:
        self._limits = limits
        self._pool = ThreadPoolExecutor(cores)
        self._free_cores = cores
        self._queue: deque[_Entry] = deque()
        self._gathering: asyncio.TimerHandle | None = None
        self._has_company = False
        self.queued_frames = 0
        _QUEUED.set_function(lambda: self.queued_frames)

    async def encode(self, request: Request) -> Answer:
        count, limits, loop = len(request.frames), self._limits, asyncio.get_running_loop()
        if count > limits.queued:
            raise InputError(f"a request holds at most {limits.queued} frames, not {count}")
        if self.queued_frames + count > limits.queued:
            raise BusyError(f"the encoder's queue of {limits.queued} frames is full")
        answer: asyncio.Future[Answer] = loop.create_future()
        self._queue.append((request, answer))
        self.queued_frames += count
        # Waiting pays only for a small batch, and only while other callers are about.
        if 4 * self.queued_frames >= limits.frames or not self._has_company:
            self._start_batches()
        elif not self._gathering:
            self._gathering = loop.call_later(limits.wait, self._start_batches)
        return await answer

    def _start_batches(self) -> None:
        if self._gathering:
            self._gathering.cancel()
            self._gathering = None
        while self._free_cores and self._queue:
            if batch := self._take_batch():
                self._free_cores -= 1
                self._has_company = len(batch) > 1
                self._pool.submit(self._work, batch, asyncio.get_running_loop())

    def _take_batch(self) -> list[_Entry]:
        """The oldest request, and later ones that fit beside it, less those that were cancelled."""
        batch, passed_over = [self._queue.popleft()], []
        room = self._limits.frames - len(batch[0][0].frames)
        while room > 0 and self._queue:
            request, _ = entry = self._queue.popleft()
            if request.model is batch[0][0].model and len(request.frames) <= room:
                batch.append(entry)
                room -= len(request.frames)
            else:
                passed_over.append(entry)
        self._queue.extendleft(reversed(passed_over))
        self.queued_frames -= self._limits.frames - room
        return [(request, answer) for request, answer in batch if not answer.cancelled()]

    def _work(self, batch: list[_Entry], loop: asyncio.AbstractEventLoop) -> None:
        outcomes = self._run([request for request, _ in batch])
        loop.call_soon_threadsafe(self._finish, [answer for _, answer in batch], outcomes)

    def _finish(
        self, answers: list[asyncio.Future[Answer]], outcomes: list[Answer | Exception]
    ) -> None:
        for answer, outcome in zip(answers, outcomes, strict=True):
            if answer.cancelled():
                continue
            if isinstance(outcome, Exception):
                answer.set_exception(outcome)
            else:
                answer.set_result(outcome)
        self._free_cores += 1
        if not self._gathering:
            self._start_batches()

    def _run(self, batch: list[Request]) -> list[Answer | Exception]:
        try:
            features, memory = self._infer(batch)
        except Exception as error:
            if len(batch) == 1:
                return [error]
            # Find the request at fault, and spare the others.
            return [outcome for request in batch for outcome in self._run([request])]
        bounds = pairwise(accumulate((len(request.frames) for request in batch), initial=0))
        return [(features[start:end], memory[start:end]) for start, end in bounds]

    def _infer(self, batch: list[Request]) -> Answer:
        frames = _join([request.frames for request in batch])
        memory = _join([request.memory for request in batch])
        is_first = _join([request.is_first for request in batch])
        results = []
        for start in range(0, len(frames), self._limits.frames):
            part = slice(start, start + self._limits.frames)
            results.append(batch[0].model.step(frames[part], memory[part], is_first[part]))
            _BATCH.observe(len(frames[part]))
        return _join([features for features, _ in results]), _join([kept for _, kept in results])


def _join(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
