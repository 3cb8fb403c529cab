"""Where a study's runs are made: on a core of this machine, or on a server."""

import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from evolane.cores import allowed_cores, share_cores
from evolane.errors import EvolaneError, StoppedError
from evolane.extras import require_for
from evolane.jobs.client import Servers, TrainingClient, raise_if_failed
from evolane.local import LocalServices, local_services
from evolane.spec.run import RunSpec
from evolane.store import UNFINISHED, has_ended
from evolane.study.shelf import Shelf, fingerprint_of
from evolane.v1.training_pb2 import WatchResponse

_MAX_DEFAULT_JOBS = 16  # each takes up to 1 GB

OnProgress = Callable[[WatchResponse], None]


@dataclass(frozen=True)
class Order:
    spec: RunSpec
    files: Mapping[str, bytes]
    key: str


class Place(Protocol):
    """Makes one run at a time, on one thread."""

    trainers: Collection[str]

    def make(self, order: Order, shelf: Shelf, on_progress: OnProgress) -> Path:
        """The folder of the ended run. Raises if it failed or was stopped."""

    def interrupt(self) -> bool:
        """From another thread. True if `make` will now return soon."""

    def close(self) -> None: ...


def _check(result: Mapping[str, Any]) -> None:
    raise_if_failed(result)
    if not has_ended(result):
        raise StoppedError


class Core:
    """Services of its own on an equal share of the cores, so that runs' times can be compared."""

    def __init__(self, part: int, parts: int, trainers: Collection[str], **options: Any) -> None:
        self.trainers, self._share, self._options = trainers, (part, parts), options
        self._stack = ExitStack()
        self._local: LocalServices | None = None
        self._current: tuple[TrainingClient, str] | None = None
        self._is_pinned = self._is_interrupted = False

    def _services(self) -> LocalServices:
        if not self._is_pinned:  # this thread alone, and what it starts
            share_cores([0], *self._share)
            self._is_pinned = True
        if self._local is None:
            started = local_services(trainers=self.trainers, **self._options)
            self._local = self._stack.enter_context(started)
        return self._local

    def make(self, order: Order, shelf: Shelf, on_progress: OnProgress) -> Path:
        local, unfinished = self._services(), shelf.find(order.key)
        client = TrainingClient(local.address(order.spec.trainer), local)
        run_id = local.link(folder := unfinished or shelf.new_folder(order.spec))
        try:
            if unfinished:
                client.resume(run_id)
            else:
                client.start(run_id, order.spec.to_toml(), order.files)
            self._current = client, run_id
            if self._is_interrupted:
                client.cancel(run_id)
            _check(client.watch(run_id, on_progress))
        except EvolaneError:
            with suppress(OSError):
                folder.rmdir()
            if not local.are_alive():  # the next run gets new ones
                self.close()
            raise
        finally:
            self._current = None
        return folder

    def interrupt(self) -> bool:
        self._is_interrupted = True
        if current := self._current:
            with suppress(EvolaneError):
                current[0].cancel(current[1])
        return True

    def close(self) -> None:
        self._stack.close()
        self._local = None


class Slot:
    """One of a server's places. Its run goes on when the study is interrupted."""

    def __init__(self, trainer: str, client: TrainingClient) -> None:
        self.trainers: Collection[str] = [trainer]
        self._client = client

    def make(self, order: Order, shelf: Shelf, on_progress: OnProgress) -> Path:
        client, run_id = self._client, shelf.remote_id(order.spec, order.key)
        known = client.runs([run_id])
        if not known:
            client.start(run_id, order.spec.to_toml(), order.files)
        elif known[0].status in UNFINISHED and not known[0].HasField("progress"):
            client.resume(run_id)
        try:
            _check(client.watch(run_id, on_progress))
        except StoppedError:
            raise EvolaneError(f"{run_id} was cancelled on the server") from None
        with tempfile.TemporaryDirectory(prefix=".fetching-", dir=shelf.folder) as scratch:
            (fetched := Path(scratch, "run")).mkdir()
            client.fetch(run_id, fetched)
            if fingerprint_of(fetched) != order.key:
                raise EvolaneError(f"{run_id} was resumed on the server with another budget")
            return fetched.replace(shelf.new_folder(order.spec))

    def interrupt(self) -> bool:
        return False

    def close(self) -> None:
        pass


def local_places(specs: Sequence[RunSpec], jobs: int | None, **options: Any) -> list[Place]:
    trainers, encodes = {spec.trainer for spec in specs}, any(spec.encodes for spec in specs)
    for service in [*trainers, *["vision"] * encodes]:
        require_for(service)
    # The share does not grow when few runs are left, or they would get more done in their minutes.
    parts = jobs or min(allowed_cores(), _MAX_DEFAULT_JOBS)
    options |= {"encodes": encodes, "replicas": max(allowed_cores() // parts, 1)}
    return [Core(part, parts, trainers, **options) for part in range(min(parts, len(specs)))]


def remote_places(
    specs: Sequence[RunSpec], jobs: int | None, addresses: Sequence[str]
) -> list[Place]:
    servers = Servers(addresses)
    clients = {name: servers.trainer(name) for name in {spec.trainer for spec in specs}}
    return [
        Slot(name, client)
        for name, client in clients.items()
        for _ in range(jobs or servers.statuses[client].capacity)
    ]
