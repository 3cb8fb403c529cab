"""The client of `Training`."""

import itertools
import json
import re
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evolane.errors import EvolaneError, InputError, NotFoundError, UnreachableError
from evolane.files import replacing
from evolane.local import LocalServices, local_services
from evolane.rpc.client import connect, patiently, plain_errors
from evolane.rpc.protocol import PORTS, SILENCE_SECONDS
from evolane.v1 import training_pb2 as messages
from evolane.v1.training_pb2_grpc import TrainingStub

_FIRST_CONTACT_SECONDS = 10


def new_id(name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]+", "-", name)[:60].strip("-") or "run"
    return f"{plain}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def raise_if_failed(result: Mapping[str, Any]) -> None:
    if result["status"] == "failed":
        raise EvolaneError(result["error"])


class TrainingClient:
    """Calls that can be repeated wait for a service that is restarting."""

    def __init__(self, address: str, local: LocalServices | None = None) -> None:
        self._stub = TrainingStub(connect(address))
        self.name = "training" if local else address
        self.local = local

    def _repeatable(self, call: Callable[[], Any]) -> Any:
        if not self.local:
            return patiently(self.name, call)
        with plain_errors(self.name):  # nothing restarts a local service
            return call()

    def run_id_for(self, folder: Path, name: str) -> str:
        return self.local.link(folder) if self.local else new_id(name)

    def status(self) -> messages.StatusResponse:
        with plain_errors(self.name):
            status: messages.StatusResponse = self._stub.Status(
                messages.StatusRequest(), _FIRST_CONTACT_SECONDS
            )
        return status

    def runs(self, run_ids: Iterable[str] = ()) -> list[messages.ListResponse]:
        request = messages.ListRequest(run_ids=run_ids)
        return list(self._repeatable(lambda: list(self._stub.List(request, SILENCE_SECONDS))))

    def start(self, run_id: str, spec_toml: str, files: Mapping[str, bytes]) -> None:
        with plain_errors(self.name):
            self._stub.Start(messages.StartRequest(run_id=run_id, spec_toml=spec_toml, files=files))

    def resume(self, run_id: str, **budget: Any) -> None:
        with plain_errors(self.name):
            self._stub.Resume(messages.ResumeRequest(run_id=run_id, **budget))

    def cancel(self, run_id: str) -> None:
        request = messages.CancelRequest(run_id=run_id)
        self._repeatable(lambda: self._stub.Cancel(request, SILENCE_SECONDS))

    def watch(
        self, run_id: str, on_progress: Callable[[messages.WatchResponse], None] = lambda _: None
    ) -> dict[str, Any]:
        """The result, once the run has ended."""

        def follow() -> str:
            for progress in self._stub.Watch(messages.WatchRequest(run_id=run_id)):
                if progress.result_json:
                    return str(progress.result_json)
                if progress.stage:
                    on_progress(progress)
            raise UnreachableError(f"the {self.name} service went away")

        return dict(json.loads(self._repeatable(follow)))

    def fetch(self, run_id: str, folder: Path) -> None:
        """A local service already writes there."""

        def copy() -> None:
            chunks = self._stub.Fetch(messages.FetchRequest(run_id=run_id))
            for name, own in itertools.groupby(chunks, key=lambda chunk: chunk.name):
                if not re.fullmatch(r"\w[\w.-]*", name):
                    raise EvolaneError(f"the server sent a file with the unusable name {name!r}")
                with replacing(folder / name) as file:
                    file.writelines(chunk.chunk for chunk in own)

        if not self.local:
            self._repeatable(copy)


def _addresses(server: str) -> list[str]:
    """A host without a port stands for its three trainers' usual ports."""
    if re.fullmatch(r"[\w.-]+|\[[\w:.]+\]", server):
        return [f"{server}:{PORTS[trainer]}" for trainer in ("evolver", "rl", "vision")]
    if not server.strip() or re.match(r"https?:", server):
        raise InputError(f"a server is HOST, HOST:PORT or unix:PATH, not {server!r}")
    return [server]


def _greet(client: TrainingClient) -> messages.StatusResponse | EvolaneError:
    try:
        return client.status()
    except EvolaneError as error:
        return error


class Servers:
    """The trainers behind some addresses. At least one must answer."""

    def __init__(self, servers: Sequence[str]) -> None:
        addresses = dict.fromkeys(address for server in servers for address in _addresses(server))
        clients = [TrainingClient(address) for address in addresses]
        with ThreadPoolExecutor(len(clients)) as pool:
            answers = dict(zip(clients, pool.map(_greet, clients), strict=True))
        self.faults = {c: a for c, a in answers.items() if isinstance(a, EvolaneError)}
        self.statuses = {c: a for c, a in answers.items() if not isinstance(a, EvolaneError)}
        if not self.statuses:  # a refused token says more than a port where nothing listens
            raise min(self.faults.values(), key=lambda fault: isinstance(fault, UnreachableError))

    def _found(self) -> str:
        known = [f"{c.name} is the {status.trainer} service" for c, status in self.statuses.items()]
        return "; ".join([*known, *(f"{client.name} did not answer" for client in self.faults)])

    def trainer(self, name: str) -> TrainingClient:
        for client, status in self.statuses.items():
            if status.trainer == name:
                return client
        raise InputError(f"this runs on the {name} service, but {self._found()}")

    def holding(self, run_id: str) -> TrainingClient:
        for client in self.statuses:
            if client.runs([run_id]):
                return client
        raise NotFoundError(f"there is no run {run_id}: {self._found()}")


def refuse_imports(imports: Sequence[str] | None) -> None:
    if imports:
        raise InputError(
            "a server imports nothing on request; give --import to `evolane serve env`"
        )


@contextmanager
def trainer_client(
    trainer: str, servers: Sequence[str] | None, **local_options: Any
) -> Iterator[TrainingClient]:
    """Without servers, it starts its own."""
    if servers:
        refuse_imports(local_options.get("imports"))
        yield Servers(servers).trainer(trainer)
    else:
        with local_services(trainers=[trainer], **local_options) as local:
            yield TrainingClient(local.address(trainer), local)
