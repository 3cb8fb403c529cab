"""The services of one command, as child processes on private Unix sockets."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from evolane.children import start_child
from evolane.cli.display import say
from evolane.cores import allowed_cores
from evolane.errors import EvolaneError, InputError

# Stock Gymnasium holds the GIL, so scoring needs a process for each core. Each takes 200 MB.
_DEFAULT_MAX_REPLICAS = 4
_EXTRAS = {"onnxruntime": "cpu", "torch": "train", "onnxscript": "train"}


def require(*modules: str) -> None:
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        extras = ",".join(dict.fromkeys(_EXTRAS[module] for module in missing))
        raise InputError(
            f"this needs {' and '.join(missing)}; "
            f"in evolane's folder, run: pip install '.[{extras}]'"
        )


class LocalServices:
    def __init__(self, private: Path, replicas: int | None) -> None:
        self._private = private
        self._children: list[subprocess.Popen[str]] = []
        self.replicas = replicas or min(allowed_cores(), _DEFAULT_MAX_REPLICAS)
        self.env = "unix:" + ",".join(str(private / f"env{i}") for i in range(self.replicas))
        self.vision = f"unix:{private / 'vision'}"
        self.evolver = f"unix:{private / 'evolver'}"
        self._runs = private / "runs"
        self._runs.mkdir()

    def _start(self, name: str, address: str, *arguments: object) -> None:
        common = ["--listen", address, "--metrics-port", 0, "--child-of", self._private]
        with (self._private / f"{len(self._children)}.log").open("w") as log:
            self._children.append(start_child(f"evolane_{name}", [*common, *arguments], log))

    def start(self, evolver: bool, vision: bool, device: str) -> None:
        threads = max(allowed_cores() // self.replicas, 1)
        for i in range(self.replicas):
            address = f"unix:{self._private / f'env{i}'}"
            self._start(
                "env", address, "--threads", threads, "--vision", self.vision if vision else ""
            )
        jobs = ["--env", self.env, "--env-replicas", self.replicas, "--runs", self._runs]
        if evolver:
            self._start("evolver", self.evolver, *jobs)
        if vision:
            require("onnxruntime")
            self._start("vision", self.vision, *jobs, "--device", device)
        for number, child in enumerate(self._children):
            for line in child.stdout or ():
                if line.startswith("serving"):
                    break
                if number == 0:
                    say(line.strip())
            else:
                child.wait()
                log = (self._private / f"{number}.log").read_text().strip().splitlines()
                cause = log[-1].removeprefix("error: ") if log else f"code {child.returncode}"
                raise EvolaneError(f"the {child.args[3]} service did not start: {cause}")  # type: ignore[index, str-bytes-safe]

    def link(self, folder: Path) -> str:
        """Give a folder a run id. Requests name ids, and never paths."""
        run_id = f"local-{len(list(self._runs.iterdir()))}"
        (self._runs / run_id).symlink_to(folder.resolve())
        return run_id

    def stop(self) -> None:
        for child in self._children:
            child.kill()
        for child in self._children:
            child.communicate()


@contextmanager
def local_services(
    *,
    evolver: bool = False,
    vision: bool = False,
    device: str = "auto",
    replicas: int | None = None,
) -> Iterator[LocalServices]:
    with tempfile.TemporaryDirectory(prefix="evolane-", ignore_cleanup_errors=True) as private:
        services = LocalServices(Path(private), replicas)
        try:
            services.start(evolver, vision, device)
            yield services
        finally:
            services.stop()
