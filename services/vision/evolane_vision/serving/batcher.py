"""Merges waiting requests for one model into batches.

There are no worker threads. A caller that finds a core free takes the oldest requests, runs them
on its own thread, and hands the core on, so a request that needs no merging changes no threads.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from prometheus_client import Gauge, Histogram

from evolane.errors import BusyError, InputError, StoppedError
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


@dataclass(eq=False, slots=True)
class Request:
    model: Model
    frames: Bytes
    memory: Bytes
    is_first: NDArray[np.bool_]
    is_wanted: Callable[[], bool] = lambda: True
    outcome: tuple[Features, Bytes] | Exception | None = None
    # Held until the request has an outcome, or until it is its turn to lead a batch.
    signal: threading.Lock = field(default_factory=threading.Lock)


class Batcher:
    def __init__(self, limits: BatchLimits, cores: int) -> None:
        self._limits = limits
        self._free_cores = cores
        self._queue: deque[Request] = deque()
        self._lock = threading.Lock()
        self._gathering = False
        self._merged_last = False
        self.queued_frames = 0
        _QUEUED.set_function(lambda: self.queued_frames)

    def encode(self, request: Request) -> tuple[Features, Bytes]:
        count = len(request.frames)
        if count > self._limits.queued:
            raise InputError(f"a request holds at most {self._limits.queued} frames, not {count}")
        request.signal.acquire()
        with self._lock:
            if leads := self._free_cores > 0 and not self._gathering:
                self._free_cores -= 1
                # Waiting pays only for a small request, and only while others are about.
                small = 4 * count <= self._limits.frames
                gathers = self._gathering = small and self._merged_last and self._limits.wait > 0
            elif self.queued_frames + count > self._limits.queued:
                raise BusyError(f"the encoder's queue of {self._limits.queued} frames is full")
            else:
                self._queue.append(request)
                self.queued_frames += count
        if not leads:
            request.signal.acquire()
        elif gathers:
            time.sleep(self._limits.wait)
        if request.outcome is None:
            self._lead(request, leads and gathers)
        if isinstance(request.outcome, Exception):
            raise request.outcome
        assert request.outcome is not None
        return request.outcome

    def _lead(self, leader: Request, gathered: bool) -> None:
        batch, room = [leader], self._limits.frames - len(leader.frames)
        with self._lock:
            if gathered:
                self._gathering = False
            for request in list(self._queue) if room > 0 else ():
                if request.model is leader.model and len(request.frames) <= room:
                    self._dequeue(request)
                    batch.append(request)
                    room -= len(request.frames)
            self._merged_last = len(batch) > 1
            self._hand_on_free_cores()
        try:
            self._run(batch)
        finally:
            with self._lock:
                self._free_cores += 1
                self._hand_on_free_cores()
            for request in batch[1:]:
                request.signal.release()

    def _dequeue(self, request: Request) -> None:
        self._queue.remove(request)
        self.queued_frames -= len(request.frames)

    def _hand_on_free_cores(self) -> None:
        while self._free_cores and self._queue and not self._gathering:
            self._free_cores -= 1
            self._dequeue(oldest := self._queue[0])
            oldest.signal.release()

    def _run(self, batch: list[Request]) -> None:
        for request in batch:
            if not request.is_wanted():
                request.outcome = StoppedError()
        batch = [request for request in batch if request.outcome is None]
        if not batch:
            return
        try:
            features, memory = self._infer(batch)
        except Exception as error:
            if len(batch) == 1:
                batch[0].outcome = error
            else:  # find the request at fault, and spare the others
                for request in batch:
                    self._run([request])
            return
        start = 0
        for request in batch:
            end = start + len(request.frames)
            request.outcome, start = (features[start:end], memory[start:end]), end

    def _infer(self, batch: list[Request]) -> tuple[Features, Bytes]:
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
