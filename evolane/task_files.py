"""The files that a task refers to. They travel as bytes, since services open no caller's path."""

from pathlib import Path

from evolane import store
from evolane.errors import InputError, suggest
from evolane.reading import read_bytes
from evolane.spec.load import DEFAULT_ENCODER
from evolane.spec.task import TaskSpec
from evolane.track import load_track
from evolane.track.circuits import CIRCUITS, is_built_in
from evolane.track.table import MAX_TRACK_BYTES
from evolane.walker import MAX_ENCODER_BYTES


def file_of(path: Path, name: str) -> Path:
    """A setting may name a file, or the run's folder that holds it."""
    return path / name if path.is_dir() else path


def read_encoder(path: str | Path | None) -> bytes:
    chosen = file_of(Path(path), store.ENCODER) if path else DEFAULT_ENCODER
    return read_bytes(chosen, MAX_ENCODER_BYTES)


def _read_track(task: TaskSpec) -> bytes:
    name = task.car.track
    if is_built_in(name):
        return b""
    if not Path(name).suffix and not Path(name).exists():
        hint = suggest(Path(name).name, [*CIRCUITS, "random-7"])
        raise InputError(f"the track {name} is neither built in nor a file; {hint}")
    if not (content := read_bytes(file_of(Path(name), store.TRACK), MAX_TRACK_BYTES)):
        raise InputError(f"{name} is empty")
    load_track(name, task.car.scale, content)  # so that a fault is told with the user's file name
    return content


def read_task_files(task: TaskSpec, encoder: str | Path | None = None) -> dict[str, bytes]:
    """Under their names in a run's folder."""
    if task.input == "encoder":
        return {store.ENCODER: read_encoder(encoder)}
    if encoder:
        raise InputError(f"an encoder is set, but task.input is {task.input}, not encoder")
    return {store.TRACK: track} if (track := _read_track(task)) else {}
