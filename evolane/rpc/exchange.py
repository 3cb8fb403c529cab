"""A two-way stream on which each request has one response."""

import queue
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import grpc

from evolane.errors import UnreachableError

REPLY_SECONDS = 120.0


class _Outbox:
    """gRPC reads it on a thread of its own, which is free to watch for a late reply."""

    def __init__(self, patience: float) -> None:
        self.requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.call: Any = None
        self.asked_at: float | None = None
        self.timed_out = False
        self.patience = patience

    def __iter__(self) -> Iterator[Any]:
        while True:
            with suppress(queue.Empty):
                if (request := self.requests.get(timeout=self.patience / 4)) is None:
                    return
                yield request
            asked_at = self.asked_at
            if asked_at is not None and time.monotonic() - asked_at > self.patience:
                self.timed_out = True
                self.call.cancel()
                return


class Exchange:
    """gRPC's own deadline covers a whole stream. This one covers each reply."""

    def __init__(self, method: Callable[..., Any], patience: float = REPLY_SECONDS) -> None:
        self._outbox = outbox = _Outbox(patience)
        outbox.call = method(iter(outbox))
        weakref.finalize(self, outbox.requests.put, None)  # gRPC has a thread waiting on the queue

    def send(self, request: Any) -> None:
        self._outbox.asked_at = time.monotonic()
        self._outbox.requests.put(request)

    def receive(self) -> Any:
        """After an error the stream is over."""
        outbox = self._outbox
        try:
            return next(outbox.call)
        except grpc.RpcError as error:
            if outbox.timed_out:
                raise UnreachableError(f"no reply came in {outbox.patience:g} s") from error
            raise
        finally:
            outbox.asked_at = None

    def ask(self, request: Any) -> Any:
        self.send(request)
        return self.receive()
