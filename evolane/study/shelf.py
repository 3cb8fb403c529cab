"""A study's folder: the runs that it holds, and `study.json`, which says which of them count."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any

from evolane import store
from evolane.errors import InputError
from evolane.files import FORMAT, check_format, write_file
from evolane.jobs.locks import lock_folder
from evolane.reading import read_bytes
from evolane.run_folders import files_for, stored_spec
from evolane.spec.run import RunSpec

MANIFEST = "study.json"
_MAX_MANIFEST_BYTES = 2**26


@dataclass
class Entry:
    """A run of the plan."""

    cell: str
    group: str
    seed: int
    folder: str | None = None  # relative to the study's
    error: str | None = None


def fingerprint(spec: RunSpec, files: Mapping[str, bytes]) -> str:
    """Equal for runs that do the same work, whatever they and their files are called."""
    settings = spec.flat()
    for name in ("name", "encoder", "start_from", *["task.car.track"] * (store.TRACK in files)):
        settings.pop(name, None)
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return hashlib.sha256(json.dumps([settings, digests], sort_keys=True).encode()).hexdigest()


def fingerprint_of(folder: Path) -> str:
    spec = stored_spec(folder)
    return fingerprint(spec, files_for(spec))


def read_manifest(folder: Path) -> tuple[dict[str, Any], list[Entry]]:
    path = folder / MANIFEST
    content = read_bytes(path, _MAX_MANIFEST_BYTES)
    try:
        manifest = dict(json.loads(content))
        check_format(manifest, path)
        return manifest, [Entry(**entry) for entry in manifest["runs"]]
    except InputError:
        raise
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"{path} is damaged: {error}") from error


class Shelf:
    """Runs are known by what their own folders say, so an edited one no longer counts."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self._name = folder, name
        stored = read_manifest(folder)[0] if (folder / MANIFEST).exists() else {}
        self._id = stored.get("id") or secrets.token_hex(4)
        self._runs = folder / "runs"
        self._known: dict[str, Path] = {}
        for run in sorted(self._runs.glob("[!.]*")):
            with suppress(InputError):
                key = fingerprint_of(run)
                if key not in self._known or store.has_ended(store.read_result(run)):
                    self._known[key] = run

    def find(self, key: str) -> Path | None:
        return self._known.get(key)

    def remote_id(self, spec: RunSpec, key: str) -> str:
        """The same in each call, so that a later one finds the run on the server."""
        return f"{_slug(spec)}-{self._id}-{key[:12]}"

    def new_folder(self, spec: RunSpec) -> Path:
        self._runs.mkdir(exist_ok=True)
        for number in count(1):
            with suppress(FileExistsError):
                (folder := self._runs / f"{_slug(spec)}{f'-{number}' * (number > 1)}").mkdir()
                break
        return folder

    def write(self, entries: list[Entry]) -> None:
        manifest = {"format": FORMAT, "name": self._name, "id": self._id}
        runs = [asdict(entry) for entry in entries]
        write_file(self.folder / MANIFEST, json.dumps(manifest | {"runs": runs}, indent=1) + "\n")


def plain_name(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:50].strip("-") or "run"


def default_folder(study_name: str) -> Path:
    """The same in each call, so that a later one goes on."""
    return Path("studies", plain_name(study_name))


def _slug(spec: RunSpec) -> str:
    return f"{plain_name(spec.name)}-seed{spec.seed}"


@contextmanager
def opened_shelf(folder: Path, name: str) -> Iterator[Shelf]:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / MANIFEST).exists() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds other files than a study's; choose another --out")
    lock = lock_folder(folder, f"another study is running in {folder}")
    try:
        yield Shelf(folder, name)
    finally:
        lock.release()
