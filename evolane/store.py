"""A run's folder. docs/runs.md describes each file."""

import csv
import io
import json
import os
import sys
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evolane.errors import InputError
from evolane.files import FORMAT, check_format, write_file

SPEC = "spec.toml"
RESULT = "result.json"
HISTORY = "history.csv"
REPORT = "report.html"
POLICY = "policy.onnx"
ENCODER = "encoder.onnx"
CHAMPIONS = "champions.npz"
CHECKPOINT = "checkpoint.npz"
PREVIOUS_CHECKPOINT = "checkpoint-previous.npz"
TRACK = "track.csv"
START = "start.npz"
DATASET = "dataset.npz"
ERROR_LOG = "error.log"
LOCK = ".lock"

# Every other status means that the run came to its end.
UNFINISHED = ("queued", "running", "interrupted", "failed")

_LIBRARIES = {
    "evolane": "evolane",
    "numpy": "numpy",
    "neat": "neat-python",
    "cmaes": "cmaes",
    "torch": "torch",
    "stable_baselines3": "stable_baselines3",
}


def write_result(folder: Path, status: str, **fields: Any) -> dict[str, Any]:
    """Adds the versions of the libraries that this process has loaded to any that are given."""
    loaded = {name: version(name) for module, name in _LIBRARIES.items() if module in sys.modules}
    versions = loaded | fields.pop("versions", {})
    result = {"format": FORMAT, "status": status, **fields, "versions": versions}
    write_file(folder / RESULT, json.dumps(result, indent=1, allow_nan=False) + "\n")
    return result


def has_ended(result: Mapping[str, Any]) -> bool:
    return result["status"] not in UNFINISHED


def read_result(folder: Path) -> dict[str, Any]:
    path = folder / RESULT
    try:
        result = dict(json.loads(path.read_bytes()))
    except OSError as error:
        raise InputError(f"{folder} is not a run folder: it has no readable {RESULT}") from error
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    check_format(result, path)
    return result


class History:
    """`history.csv`, which grows a row at a time."""

    def __init__(self, folder: Path, rows: int) -> None:
        """Keep the first `rows` rows: those that the checkpoint knows of."""
        self._path = folder / HISTORY
        lines = self._path.read_bytes().splitlines()[: rows + 1] if rows else []
        if rows and len(lines) <= rows:
            raise InputError(f"{HISTORY} has lost rows: the checkpoint was written after {rows}")
        write_file(self._path, b"".join(line + b"\n" for line in lines))
        self._columns = lines[0].decode().split(",") if lines else []

    def append(self, row: Mapping[str, Any]) -> None:
        """A resumed run keeps the columns that it began with."""
        self._columns = self._columns or list(row)
        with self._path.open("a", newline="") as file:
            writer = csv.DictWriter(file, self._columns, extrasaction="ignore", lineterminator="\n")
            if file.tell() == 0:
                writer.writeheader()
            writer.writerow(row)

    def sync(self) -> None:
        with self._path.open("ab") as file:
            os.fsync(file.fileno())

    def rows(self) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self._path.read_text())))
