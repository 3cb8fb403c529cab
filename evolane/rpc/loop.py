"""The one event loop on which a process's servers run. grpc.aio does not work with two."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

Result = TypeVar("Result")

_MAX_THREADS = 256  # more than there can be calls, each of which may block one


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(_MAX_THREADS))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def on_loop(work: Coroutine[Any, Any, Result]) -> Future[Result]:
    """From any other thread."""
    return asyncio.run_coroutine_threadsafe(work, _loop())
