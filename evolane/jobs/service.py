"""The `Training` gRPC service."""

import asyncio
import json
from collections.abc import AsyncIterator, Sequence
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

import grpc

from evolane import store
from evolane.errors import InputError, NotFoundError, UnreachableError
from evolane.jobs.runner import JobKind, Runner, run_folder
from evolane.reading import read_text
from evolane.rpc.server import Context
from evolane.spec.base import parse_toml
from evolane.spec.run import TRAINERS
from evolane.v1 import training_pb2 as messages
from evolane.v1 import training_pb2_grpc

_MAX_SPEC_CHARACTERS = 2**20
_CHUNK_BYTES = 2**20
_WATCH_SECONDS = 0.05
_NOT_FETCHED = (store.DATASET, store.PREVIOUS_CHECKPOINT)


@lru_cache(maxsize=2**16)
def _trainer_of(spec: Path, changed_at: int) -> str | None:
    """Services may share a store."""
    try:
        settings = parse_toml(read_text(spec), spec)
    except InputError:
        return None
    return "vision" if "job" in settings else TRAINERS.get(str(settings.get("algorithm")))


class TrainingService(training_pb2_grpc.TrainingServicer):
    name = "evolane.v1.Training"

    def __init__(self, root: Path, kind: JobKind, capacity: int = 1) -> None:
        self._root, self._kind = root, kind
        self._runner = Runner(root, kind, capacity)
        self.drain = self._runner.drain

    def add_to(self, server: grpc.aio.Server) -> None:
        training_pb2_grpc.add_TrainingServicer_to_server(self, server)

    def _existing(self, run_id: str) -> Path:
        folder = run_folder(self._root, run_id)
        if not (folder / store.SPEC).exists():
            raise NotFoundError(f"there is no run {run_id}")
        return folder

    def Start(self, request: messages.StartRequest, context: Context) -> messages.StartResponse:
        run_folder(self._root, request.run_id)
        if len(request.spec_toml) > _MAX_SPEC_CHARACTERS:
            raise InputError(f"a spec has at most {_MAX_SPEC_CHARACTERS} characters")
        files = self._kind.prepare(request.spec_toml, request.files)
        self._runner.submit(request.run_id, files, new=True)
        return messages.StartResponse()

    def Resume(self, request: messages.ResumeRequest, context: Context) -> messages.ResumeResponse:
        spec_toml = (self._existing(request.run_id) / store.SPEC).read_text("utf-8-sig")
        budget = {field.name: v for field, v in request.ListFields() if field.name != "run_id"}
        files = {store.SPEC: self._kind.extend(spec_toml, budget).encode()}
        self._runner.submit(request.run_id, files, new=False)
        return messages.ResumeResponse()

    async def Watch(
        self, request: messages.WatchRequest, context: Context
    ) -> AsyncIterator[messages.WatchResponse]:
        self._existing(request.run_id)
        sent = None
        while (progress := self._runner.progress(request.run_id)) is not None:
            if self._runner.draining:
                raise UnreachableError("it is shutting down")
            if progress != sent:
                yield (sent := progress)
            await asyncio.sleep(_WATCH_SECONDS)
        yield messages.WatchResponse(result_json=json.dumps(self._runner.result(request.run_id)))

    def Cancel(self, request: messages.CancelRequest, context: Context) -> messages.CancelResponse:
        self._existing(request.run_id)
        self._runner.cancel(request.run_id)
        return messages.CancelResponse()

    async def Fetch(
        self, request: messages.FetchRequest, context: Context
    ) -> AsyncIterator[messages.FetchResponse]:
        paths = self._existing(request.run_id).iterdir()
        # The checkpoint goes before the history, which must hold the rows that it knows of. The
        # result goes last, so that a copy which was cut short does not pass for a run.
        for path in sorted(paths, key=lambda path: (path.name == store.RESULT, path.name)):
            if path.is_file() and not path.name.startswith(".") and path.name not in _NOT_FETCHED:
                with path.open("rb") as file:
                    while chunk := await asyncio.to_thread(file.read, _CHUNK_BYTES):
                        yield messages.FetchResponse(name=path.name, chunk=chunk)

    async def List(
        self, request: messages.ListRequest, context: Context
    ) -> AsyncIterator[messages.ListResponse]:
        for line in await asyncio.to_thread(self._lines, request.run_ids):
            yield line

    def _lines(self, run_ids: Sequence[str]) -> list[messages.ListResponse]:
        folders = [run_folder(self._root, run_id) for run_id in run_ids] or self._root.iterdir()
        specs = [path for folder in folders if (path := folder / store.SPEC).exists()]
        changed = sorted((path.stat().st_mtime_ns, path) for path in specs)
        own = (path for at, path in changed if _trainer_of(path, at) == self._kind.trainer)
        return [self._line(path.parent.name) for path in own]

    def _line(self, run_id: str) -> messages.ListResponse:
        if (progress := self._runner.progress(run_id)) is not None:
            status = "queued" if progress.stage == "queued" else "running"
            return messages.ListResponse(run_id=run_id, status=status, progress=progress)
        try:
            result = self._runner.result(run_id)
        except InputError as error:
            result = {"status": "failed", "error": str(error)}
        fields = {name: result.get(name) for name in ("status", "score_mean", "error")}
        return messages.ListResponse(run_id=run_id, **fields)

    def Status(self, request: messages.StatusRequest, context: Context) -> messages.StatusResponse:
        runner = self._runner
        return messages.StatusResponse(
            trainer=self._kind.trainer,
            version=version("evolane"),
            capacity=runner.capacity,
            running=runner.running,
            queued=runner.queued,
            free_bytes=runner.free_bytes(),
        )
