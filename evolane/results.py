"""Stored runs, as a notebook or a report reads them."""

import base64
import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evolane import store
from evolane.errors import InputError
from evolane.policy.format import Doubles
from evolane.run_folders import stored_spec
from evolane.spec.run import RunSpec

_TEXT_COLUMNS = ("species_sizes", "fitness")
_SEARCH_DEPTH = 4


@dataclass(frozen=True)
class Run:
    folder: Path
    spec: RunSpec
    result: dict[str, Any]  # result.json

    @classmethod
    def load(cls, folder: str | Path) -> "Run":
        return cls(Path(folder), stored_spec(Path(folder)), store.read_result(Path(folder)))

    @property
    def has_ended(self) -> bool:
        return store.has_ended(self.result)

    @property
    def score(self) -> float | None:
        """The champion's mean on unseen episodes. None until the run has ended."""
        return self.result.get("score_mean")

    def history(self) -> dict[str, Doubles]:
        """The numeric columns of history.csv, with NaN for an empty cell."""
        path = self.folder / store.HISTORY
        try:
            with path.open(newline="", encoding="utf-8") as file:
                rows = csv.reader(file)
                names = next(rows, [])
                kept = [i for i, name in enumerate(names) if name not in _TEXT_COLUMNS]
                cells = (float(row[i] or "nan") for row in rows for i in kept)
                table = np.fromiter(cells, float).reshape(-1, len(kept) or 1)
        except (OSError, ValueError, IndexError, csv.Error) as error:
            raise InputError(f"cannot read {path}: {error}") from error
        return {names[i]: column for i, column in zip(kept, table.T, strict=False)}

    def video(self) -> bytes:
        """The MP4 in the run's report. Empty if it has none."""
        report = self.folder / store.REPORT
        page = report.read_bytes() if report.exists() else b""
        found = re.search(rb'<video src="data:video/mp4;base64,([^"]+)', page)
        return base64.b64decode(found[1]) if found else b""


def run_folders(parent: Path, depth: int = _SEARCH_DEPTH) -> list[Path]:
    if (parent / store.RESULT).exists():
        return [parent]
    inner = sorted(path for path in parent.glob("[!.]*") if path.is_dir()) if depth else []
    return [run for folder in inner for run in run_folders(folder, depth - 1)]
