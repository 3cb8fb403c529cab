"""Gives the runs of a backlog their processes, a few at a time."""

import json
import logging
import re
import shutil
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock
from prometheus_client import Counter, Gauge

from evolane import store
from evolane.children import start_child
from evolane.errors import BusyError, EvolaneError, InputError, UnreachableError
from evolane.files import FORMAT, write_file
from evolane.jobs.backlog import Backlog
from evolane.jobs.locks import lock_folder
from evolane.v1.training_pb2 import WatchResponse

MAX_UNFINISHED = 10_000
MAX_STARTS = 5  # a run that brings its service down must not do so for ever
_SAVING_SECONDS = 40.0

_ACTIVE = Gauge("evolane_runs_active", "Runs in progress")
_QUEUED = Gauge("evolane_runs_queued", "Runs that wait")
_ENDED = Counter("evolane_runs_ended", "Runs that have ended", ["status"])
_FREE = Gauge("evolane_store_free_bytes", "Free space for runs")
# A run's id as a label would grow without bound. A slot is one of the service's few places.
_FIGURES = {
    "best_score": Gauge("evolane_run_best_score", "The champion's validation score", ["slot"]),
    "steps_per_second": Gauge("evolane_run_steps_per_second", "Since its start", ["slot"]),
}
_log = logging.getLogger(__name__)


class JobKind(Protocol):
    """What a service adds to the runner."""

    trainer: str
    module: str  # run as `python -m module FOLDER SETTINGS`
    settings: dict[str, Any]

    def prepare(self, spec_toml: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
        """Check a new run, and return the first files of its folder, the spec last."""

    def extend(self, spec_toml: str, budget: Mapping[str, float]) -> str:
        """The spec of a resumed run."""


def run_folder(root: Path, run_id: str) -> Path:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", run_id):
        raise InputError(f"a run id has 1 to 100 letters, digits, - and _, unlike {run_id[:100]!r}")
    return root / run_id


def _locked(folder: Path) -> FileLock:
    return lock_folder(folder, "another process is still writing to this run's folder")


class _Process:
    """A run's process, and its latest progress."""

    def __init__(self, folder: Path, kind: JobKind, slot: int, on_end: Callable[[str], None]):
        self.slot, self._on_end = slot, on_end
        self._child = start_child(kind.module, [folder, json.dumps(kind.settings)])
        self.progress = WatchResponse()
        self._stopping = False
        self.thread = threading.Thread(target=self._follow, daemon=True)
        self.thread.start()

    def stop(self) -> None:
        self._stopping = True
        if self.progress.stage:  # before its first word, it has no handler for the signal
            self._child.terminate()

    def kill(self) -> None:
        self._child.kill()

    def _follow(self) -> None:
        error = ""
        with self._child as child:
            for line in child.stdout or ():
                fields = json.loads(line)
                error = fields.pop("error", "")
                self.progress = WatchResponse(**fields)
                for name, gauge in _FIGURES.items():
                    if fields.get(name) is not None:
                        gauge.labels(self.slot).set(fields[name])
                if self._stopping:
                    child.terminate()
            code = child.wait()
        for gauge in _FIGURES.values():
            with suppress(KeyError):  # it never had a value
                gauge.remove(self.slot)
        self._on_end(error or f"the run's process ended with code {code}")


class Runner:
    def __init__(self, root: Path, kind: JobKind, capacity: int) -> None:
        self._root, self._kind, self.capacity = root, kind, capacity
        self._backlog = Backlog(root / f".queue-{kind.trainer}")
        self._processes: dict[str, _Process] = {}
        self._unwritten: dict[str, dict[str, Any]] = {}  # results that the disk did not take
        self._changing = threading.RLock()
        self.draining = False
        _ACTIVE.set_function(lambda: self.running)
        _QUEUED.set_function(lambda: self.queued)
        _FREE.set_function(self.free_bytes)
        _ENDED.labels("failed")  # so that the first failure is an increase
        for run_id in list(self._backlog.ids):
            if not (root / run_id / store.SPEC).exists():  # it has been deleted
                self._backlog.remove(run_id)
        self._dispatch()

    @property
    def running(self) -> int:
        return len(self._processes)

    @property
    def queued(self) -> int:
        with self._changing:
            return len(self._backlog.ids - self._processes.keys())

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._root).free

    def progress(self, run_id: str) -> WatchResponse | None:
        """None once the run has ended."""
        if process := self._processes.get(run_id):
            return process.progress
        return WatchResponse(stage="queued") if run_id in self._backlog.ids else None

    def result(self, run_id: str) -> dict[str, Any]:
        return self._unwritten.get(run_id) or store.read_result(self._root / run_id)

    def submit(self, run_id: str, files: Mapping[str, bytes], new: bool) -> None:
        folder = run_folder(self._root, run_id)
        with self._changing:
            if self.draining:
                raise UnreachableError("it is shutting down")
            if new and (folder / store.SPEC).exists():
                raise InputError(f"there is already a run {run_id}")
            if self.progress(run_id) is not None:
                raise InputError(f"the run {run_id} has not stopped; watch or cancel it")
            if len(self._backlog.ids) >= MAX_UNFINISHED:
                raise BusyError(f"the service already has {MAX_UNFINISHED:,} unfinished runs")
            try:
                self._enter(folder, files)
            except OSError as error:
                raise EvolaneError(f"cannot store the run: {error.strerror}") from error
            self._dispatch()

    def _enter(self, folder: Path, files: Mapping[str, bytes]) -> None:
        folder.mkdir(exist_ok=True)
        lock = _locked(folder)
        try:
            for name, content in files.items():
                write_file(folder / name, content)
            store.write_result(folder, "queued")
            self._backlog.add(folder.name)
            self._unwritten.pop(folder.name, None)
        finally:
            lock.release()

    def cancel(self, run_id: str) -> None:
        with self._changing:
            if process := self._processes.get(run_id):
                process.stop()
            elif run_id in self._backlog.ids:
                self._record(run_id, "interrupted")
            self._backlog.remove(run_id)

    def drain(self) -> None:
        """Have every run save and stop. The next service on this store takes them up."""
        with self._changing:
            self.draining, processes = True, list(self._processes.values())
        for process in processes:
            process.stop()
        deadline = time.monotonic() + _SAVING_SECONDS
        for process in processes:
            process.thread.join(max(deadline - time.monotonic(), 0))
            process.kill()
            process.thread.join()
        self._backlog.close()

    def _dispatch(self) -> None:
        with self._changing:
            for run_id in [run_id for run_id in self._backlog.ids if run_id not in self._processes]:
                if self.draining or self.running >= self.capacity:
                    return
                try:
                    self._launch(run_id)
                except (EvolaneError, OSError) as error:
                    self._record(run_id, "failed", error=str(error))
                    self._backlog.remove(run_id)
                    _ENDED.labels("failed").inc()

    def _launch(self, run_id: str) -> None:
        folder, starts = self._root / run_id, self._backlog.starts(run_id)
        if starts >= MAX_STARTS:
            raise EvolaneError(f"the service died {starts} times during this run; resume to retry")
        lock, taken = _locked(folder), {process.slot for process in self._processes.values()}

        def on_end(error: str) -> None:
            with self._changing:
                try:
                    self._conclude(run_id, error)
                finally:
                    lock.release()
                    del self._processes[run_id]
                    self._dispatch()

        try:
            self._backlog.set_starts(run_id, starts + 1)
            store.write_result(folder, "running")
            slot = next(slot for slot in count() if slot not in taken)
            self._processes[run_id] = _Process(folder, self._kind, slot, on_end)
        except BaseException:
            lock.release()
            raise

    def _conclude(self, run_id: str, error: str) -> None:
        try:
            status = self.result(run_id)["status"]
        except InputError:  # its folder has been deleted
            status = "running"
        if self.draining and status in store.UNFINISHED and run_id in self._backlog.ids:
            self._backlog.set_starts(run_id, 0)
            return
        if status == "running":
            self._record(run_id, status := "failed", error=error)
        self._backlog.remove(run_id)
        _ENDED.labels(status).inc()

    def _record(self, run_id: str, status: str, **fields: str) -> None:
        try:
            store.write_result(self._root / run_id, status, **fields)
        except OSError as error:
            _log.error("cannot write the result of %s: %s", run_id, error)
            self._unwritten[run_id] = {"format": FORMAT, "status": status, **fields}
