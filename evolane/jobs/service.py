"""The `Training` gRPC service."""

import asyncio
import json
import re
import threading
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any, Protocol

import grpc
from filelock import FileLock, Timeout
from prometheus_client import Counter, Gauge

from evolane import store
from evolane.children import start_child
from evolane.errors import BusyError, EvolaneError, InputError, NotFoundError
from evolane.files import write_file
from evolane.rpc.server import Context
from evolane.v1 import training_pb2 as messages
from evolane.v1 import training_pb2_grpc

MAX_RUNS = 8
_MAX_SPEC_CHARACTERS = 2**20
_CHUNK_BYTES = 2**20
_WATCH_SECONDS = 0.05

_ACTIVE = Gauge("evolane_runs_active", "Runs in progress")
_ENDED = Counter("evolane_runs_ended", "Runs that have ended", ["status"])


class JobKind(Protocol):
    """What a service adds to the runner."""

    module: str  # run as `python -m module FOLDER SETTINGS`
    settings: dict[str, Any]

    def prepare(self, spec_toml: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
        """Check a new run, and return the first files of its folder, the spec among them."""

    def extend(self, spec_toml: str, budget: Mapping[str, float]) -> str:
        """The spec of a resumed run."""


def run_folder(root: Path, run_id: str) -> Path:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", run_id):
        raise InputError(f"a run id has 1 to 100 letters, digits, - and _, unlike {run_id[:100]!r}")
    return root / run_id


class _Run:
    """A run's process, and its latest progress."""

    def __init__(self, folder: Path, kind: JobKind, lock: FileLock) -> None:
        self._folder, self._lock = folder, lock
        self._process = start_child(kind.module, [folder, json.dumps(kind.settings)])
        self.progress = messages.WatchResponse()
        self.ended = False
        self._cancelled = False
        _ACTIVE.inc()
        threading.Thread(target=self._follow, daemon=True).start()

    def cancel(self) -> None:
        self._cancelled = True
        if self.progress.stage:  # before its first word, it has no handler for the signal
            self._process.terminate()

    def _follow(self) -> None:
        try:
            with self._process as process:
                for line in process.stdout or ():
                    self.progress = messages.WatchResponse(**json.loads(line))
                    if self._cancelled:
                        process.terminate()
                code = process.wait()
            result = store.read_result(self._folder)
            if result["status"] == "running":
                error = f"the run's process ended with code {code}"
                result = store.write_result(self._folder, "failed", error=error)
            _ENDED.labels(result["status"]).inc()
        finally:
            self._lock.release()
            _ACTIVE.dec()
            self.ended = True


class TrainingService(training_pb2_grpc.TrainingServicer):
    name = "evolane.v1.Training"

    def __init__(self, root: Path, kind: JobKind) -> None:
        self._root, self._kind = root, kind
        self._runs: dict[str, _Run] = {}
        self._launching = threading.Lock()

    def add_to(self, server: grpc.aio.Server) -> None:
        training_pb2_grpc.add_TrainingServicer_to_server(self, server)

    def _existing(self, run_id: str) -> Path:
        folder = run_folder(self._root, run_id)
        if not (folder / store.SPEC).exists():
            raise NotFoundError(f"there is no run {run_id}")
        return folder

    def _launch(self, run_id: str, files: Mapping[str, bytes], new: bool) -> None:
        folder = run_folder(self._root, run_id)
        with self._launching:
            self._runs = {key: run for key, run in self._runs.items() if not run.ended}
            if len(self._runs) >= MAX_RUNS:
                raise BusyError(f"the service already has {MAX_RUNS} runs in progress")
            folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(folder / store.LOCK, timeout=1, thread_local=False)
            try:
                lock.acquire()
            except Timeout as error:
                raise EvolaneError(
                    "another process is still writing to this run's folder"
                ) from error
            try:
                if new and (folder / store.SPEC).exists():
                    raise InputError(f"there is already a run {run_id}")
                for name, content in files.items():
                    write_file(folder / name, content)
                store.write_result(folder, "running")
                self._runs[run_id] = _Run(folder, self._kind, lock)
            except BaseException:
                lock.release()
                raise

    def Start(self, request: messages.StartRequest, context: Context) -> messages.StartResponse:
        if len(request.spec_toml) > _MAX_SPEC_CHARACTERS:
            raise InputError(f"a spec has at most {_MAX_SPEC_CHARACTERS} characters")
        self._launch(request.run_id, self._kind.prepare(request.spec_toml, request.files), new=True)
        return messages.StartResponse()

    def Resume(self, request: messages.ResumeRequest, context: Context) -> messages.ResumeResponse:
        spec_toml = (self._existing(request.run_id) / store.SPEC).read_text("utf-8-sig")
        budget = {field.name: v for field, v in request.ListFields() if field.name != "run_id"}
        files = {store.SPEC: self._kind.extend(spec_toml, budget).encode()}
        self._launch(request.run_id, files, new=False)
        return messages.ResumeResponse()

    async def Watch(
        self, request: messages.WatchRequest, context: Context
    ) -> AsyncIterator[messages.WatchResponse]:
        folder, run = self._existing(request.run_id), self._runs.get(request.run_id)
        sent = None
        while run and not run.ended:
            if run.progress is not sent:
                yield (sent := run.progress)
            await asyncio.sleep(_WATCH_SECONDS)
        yield messages.WatchResponse(result_json=json.dumps(store.read_result(folder)))

    def Cancel(self, request: messages.CancelRequest, context: Context) -> messages.CancelResponse:
        self._existing(request.run_id)
        if run := self._runs.get(request.run_id):
            run.cancel()
        return messages.CancelResponse()

    async def Fetch(
        self, request: messages.FetchRequest, context: Context
    ) -> AsyncIterator[messages.FetchResponse]:
        for path in sorted(self._existing(request.run_id).iterdir()):
            if path.is_file() and not path.name.startswith(".") and path.name != store.DATASET:
                with path.open("rb") as file:
                    while chunk := await asyncio.to_thread(file.read, _CHUNK_BYTES):
                        yield messages.FetchResponse(name=path.name, chunk=chunk)
