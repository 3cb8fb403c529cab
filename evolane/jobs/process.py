"""The inside of a run's process, which is its folder's only writer."""

import argparse
import json
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from evolane import store
from evolane.allocator import tune_allocator
from evolane.children import exit_with_parent
from evolane.errors import EvolaneError, StoppedError

_PROGRESS_SECONDS = 0.1


class Job:
    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self.folder = folder
        self.settings = settings  # the service's, such as where the env service is
        self.stopping = False
        # The pipe carries progress alone; what libraries print goes to standard error.
        self._pipe = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
        self._stage, self._next_report = "", 0.0

    def spec_text(self) -> str:
        return (self.folder / store.SPEC).read_text("utf-8-sig")

    def report(self, stage: str, detail: str = "", **figures: float | None) -> None:
        """Fields of `WatchResponse`. Cheap enough to call in a loop."""
        if stage != self._stage or time.monotonic() > self._next_report:
            self._stage, self._next_report = stage, time.monotonic() + _PROGRESS_SECONDS
            self._send(stage=stage, detail=detail, **figures)

    def fail(self, message: str) -> None:
        """The service writes this result, and keeps it in memory if the disk is full."""
        self._send(stage="failing", error=message)

    def _send(self, **fields: object) -> None:
        print(json.dumps(fields), file=self._pipe, flush=True)

    def check_stop(self) -> None:
        if self.stopping:
            raise StoppedError


def run_job(work: Callable[[Job], None]) -> None:
    """`work` writes its own result, unless it raises."""
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("settings", type=json.loads)
    options = parser.parse_args()
    tune_allocator()
    exit_with_parent()
    job = Job(options.folder, options.settings)
    signal.signal(signal.SIGTERM, lambda *_: setattr(job, "stopping", True))
    job.report("starting")
    try:
        try:
            work(job)
        except StoppedError:
            store.write_result(job.folder, "interrupted")
    except Exception as error:
        message = str(error)
        if not isinstance(error, EvolaneError | OSError):
            with suppress(OSError):
                (job.folder / store.ERROR_LOG).write_text(traceback.format_exc())
            message = f"{type(error).__name__}: {error} (see {store.ERROR_LOG} in the run's folder)"
        job.fail(message)
    sys.stderr.flush()
    os._exit(0)  # without waiting for calls that are still being retried
