"""The caller's side of a run's folder: making one, and reading what a run needs from others."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evolane import store
from evolane.errors import InputError
from evolane.jobs.client import new_id
from evolane.policy.format import Policy, decode_policies
from evolane.reading import read_bytes
from evolane.spec.load import load_run_spec
from evolane.spec.run import RunSpec
from evolane.task_files import file_of, read_task_files

MAX_STORED_BYTES = 150 * 2**20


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


def files_for(spec: RunSpec) -> dict[str, bytes]:
    """What travels with a new run's spec."""
    files = read_task_files(spec.task, spec.encoder)
    if spec.start_from:
        checkpoint = file_of(Path(spec.start_from), store.CHECKPOINT)
        files[store.START] = read_bytes(checkpoint, MAX_STORED_BYTES)
    return files


def stored_spec(folder: Path, settings: list[str] | None = None) -> RunSpec:
    if "job" in store.read_result(folder):
        raise InputError(f"{folder} holds an encoder job, not a run")
    return load_run_spec(str(folder / store.SPEC), settings or [])


def read_champions(folder: Path) -> list[Policy]:
    path = folder / store.CHAMPIONS
    return decode_policies(read_bytes(path, MAX_STORED_BYTES), path)


def champion_files(folder: Path, spec: RunSpec) -> dict[str, bytes]:
    return read_task_files(spec.champion_task, folder if spec.learns_encoder else spec.encoder)
