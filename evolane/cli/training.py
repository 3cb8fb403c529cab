"""The client of `Training`: starts a job, shows its progress, and brings its files home."""

import itertools
import json
import re
import secrets
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from evolane.cli.display import describe_progress, live_line, say
from evolane.cli.local import LocalServices
from evolane.errors import EvolaneError, InputError
from evolane.files import replacing
from evolane.rpc.client import connect, plain_errors
from evolane.v1 import training_pb2 as messages
from evolane.v1.training_pb2_grpc import TrainingStub


def new_id(name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", name)[:60].strip("-") or "run"
    return f"{plain}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


@contextmanager
def new_folder(out: Path | None, name: str) -> Iterator[Path]:
    """An empty folder for a job. If we made it and nothing started, it is removed again."""
    folder = out or Path("runs", new_id(name))
    existed = folder.exists()
    if existed and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder} already exists and is not an empty folder; choose another --out, "
            "or continue a run with `evolane resume`"
        )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield folder
    finally:
        if not existed:
            with suppress(OSError):
                folder.rmdir()


class TrainingClient:
    def __init__(self, address: str, local: LocalServices | None = None) -> None:
        self._stub = TrainingStub(connect(address))
        self._name = "training" if local else address
        self.local = local

    def run_id_for(self, folder: Path, name: str) -> str:
        return self.local.link(folder) if self.local else new_id(name)

    def begin(self, run_id: str, spec_toml: str, files: Mapping[str, bytes]) -> None:
        with plain_errors(self._name):
            self._stub.Start(messages.StartRequest(run_id=run_id, spec_toml=spec_toml, files=files))

    def start(
        self, run_id: str, folder: Path, spec_toml: str, files: Mapping[str, bytes]
    ) -> dict[str, Any]:
        self.begin(run_id, spec_toml, files)
        return self.follow(run_id, folder)

    def resume(self, run_id: str, folder: Path, **budget: Any) -> dict[str, Any]:
        with plain_errors(self._name):
            self._stub.Resume(messages.ResumeRequest(run_id=run_id, **budget))
        return self.follow(run_id, folder)

    def follow(self, run_id: str, folder: Path) -> dict[str, Any]:
        with plain_errors(self._name):
            if not self.local:
                say(f"running on {self._name} as {run_id}")
            with self._cancel_on_interrupt(run_id), live_line() as update:
                for progress in self._stub.Watch(messages.WatchRequest(run_id=run_id)):
                    if progress.stage:
                        update(describe_progress(progress))
            if not self.local:
                self._fetch(run_id, folder)
        result: dict[str, Any] = json.loads(progress.result_json)
        if result["status"] == "failed":
            raise EvolaneError(result["error"])
        return result

    @contextmanager
    def _cancel_on_interrupt(self, run_id: str) -> Iterator[None]:
        def cancel() -> None:
            say("saving and stopping; press Ctrl-C again to stop at once")
            with suppress(EvolaneError), plain_errors(self._name):
                self._stub.Cancel(messages.CancelRequest(run_id=run_id))

        def restore() -> None:
            for number, handler in previous.items():
                signal.signal(number, handler)

        def interrupted(*_: Any) -> None:
            restore()
            threading.Thread(target=cancel, daemon=True).start()

        previous = {n: signal.signal(n, interrupted) for n in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            restore()

    def _fetch(self, run_id: str, folder: Path) -> None:
        chunks = self._stub.Fetch(messages.FetchRequest(run_id=run_id))
        for name, own in itertools.groupby(chunks, key=lambda chunk: chunk.name):
            if not re.fullmatch(r"\w[\w.-]*", name):
                raise EvolaneError(f"the server sent a file with the unusable name {name!r}")
            with replacing(folder / name) as file:
                file.writelines(chunk.chunk for chunk in own)
