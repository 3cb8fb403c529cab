"""The services of one command, as child processes on private Unix sockets."""

import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from evolane.children import start_child
from evolane.cores import allowed_cores, share_cores
from evolane.errors import EvolaneError
from evolane.extras import require_for

# Stock Gymnasium holds the GIL, so scoring needs a process for each core. Each takes 200 MB.
_DEFAULT_MAX_REPLICAS = 4
_MAX_RUNS = 1000  # the one client decides how many it starts


def _encodes_on_gpu(device: str) -> bool:
    if device != "auto":
        return device == "cuda"
    import onnxruntime  # slow to import

    return "CUDAExecutionProvider" in onnxruntime.get_available_providers()


class LocalServices:
    def __init__(self, private: Path, replicas: int | None) -> None:
        self._private = private
        self._children: list[subprocess.Popen[str]] = []
        self.replicas = replicas or min(allowed_cores(), _DEFAULT_MAX_REPLICAS)
        self.env = "unix:" + ",".join(str(private / f"env{i}") for i in range(self.replicas))
        self._runs = private / "runs"
        self._runs.mkdir()
        self._links = count()

    def address(self, name: str) -> str:
        return f"unix:{self._private / name}"

    def _start(self, name: str, address: str, *arguments: object) -> int:
        common = ["--listen", address, "--metrics-port", 0, "--child-of", self._private]
        with (self._private / f"{len(self._children)}.log").open("w") as log:
            self._children.append(start_child(f"evolane_{name}", [*common, *arguments], log))
        return self._children[-1].pid

    def start(
        self, trainers: Collection[str], encodes: bool, device: str, imports: Collection[str]
    ) -> None:
        if encodes:
            require_for("vision")
        if "rl" in trainers:
            require_for("rl")
        threads = ["--threads", max(allowed_cores() // self.replicas, 1)]
        # On the CPU each env has its own vision replica, and the two take turns on the same cores.
        # Waking an idle core for every frame would cost more than encoding it.
        paired = encodes and "vision" not in trainers and not _encodes_on_gpu(device)
        modules = [f"--import={name}" for name in imports]
        for i in range(self.replicas):
            vision = self.address(f"vision{i}" if paired else "vision") if encodes else ""
            pids = [
                self._start("env", self.address(f"env{i}"), *threads, "--vision", vision, *modules)
            ]
            if paired:
                own = ["--runs", self._private / f"unused{i}", "--device", device]
                pids.append(self._start("vision", vision, *threads, *own))
                share_cores(pids, i, self.replicas)
        jobs = ["--env", self.env, "--runs", self._runs, "--max-runs", _MAX_RUNS]
        if "evolver" in trainers:
            self._start("evolver", self.address("evolver"), *jobs)
        if "rl" in trainers:
            self._start("rl", self.address("rl"), *jobs, "--device", device)
        if encodes and not paired:
            self._start("vision", self.address("vision"), *jobs, "--device", device)
        for number, child in enumerate(self._children):
            for line in child.stdout or ():
                if line.startswith("serving on"):
                    break
                if number == 0:
                    print(line.strip(), file=sys.stderr)
            else:
                child.wait()
                log = (self._private / f"{number}.log").read_text().strip().splitlines()
                cause = log[-1].removeprefix("error: ") if log else f"code {child.returncode}"
                raise EvolaneError(f"the {child.args[3]} service did not start: {cause}")  # type: ignore[index, str-bytes-safe]

    def link(self, folder: Path) -> str:
        """Give a folder a run id. Requests name ids, and never paths."""
        run_id = f"local-{next(self._links)}"
        (self._runs / run_id).symlink_to(folder.resolve())
        return run_id

    def are_alive(self) -> bool:
        return all(child.poll() is None for child in self._children)

    def stop(self) -> None:
        for child in self._children:
            child.kill()
        for child in self._children:
            child.communicate()


@contextmanager
def local_services(
    *,
    trainers: Collection[str] = (),
    encodes: bool = False,
    device: str = "auto",
    replicas: int | None = None,
    imports: Collection[str] | None = None,
) -> Iterator[LocalServices]:
    with tempfile.TemporaryDirectory(prefix="evolane-", ignore_cleanup_errors=True) as private:
        services = LocalServices(Path(private), replicas)
        try:
            services.start(trainers, encodes, device, imports or ())
            yield services
        finally:
            services.stop()
