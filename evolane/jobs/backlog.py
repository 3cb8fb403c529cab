"""The runs that a service has accepted and not finished, on disk so that they outlive it."""

import json
import time
from pathlib import Path

from evolane.files import write_file
from evolane.jobs.locks import lock_folder


class Backlog:
    """A file for each run, so that leaving needs no free space. `ids` is in order of arrival."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        refusal = (
            f"another service of this kind keeps its runs in {folder.parent}; choose another --runs"
        )
        self._lock = lock_folder(folder, refusal, wait_seconds=2)
        entries = {path.stem: json.loads(path.read_bytes()) for path in folder.glob("*.json")}
        self._entries = dict(sorted(entries.items(), key=lambda entry: entry[1]["arrived"]))
        self.ids = self._entries.keys()

    def _write(self, run_id: str, arrived: int, starts: int) -> None:
        entry = {"arrived": arrived, "starts": starts}
        write_file(self._folder / f"{run_id}.json", json.dumps(entry))
        self._entries[run_id] = entry

    def add(self, run_id: str) -> None:
        self._write(run_id, time.time_ns(), 0)

    def starts(self, run_id: str) -> int:
        """Since the service last stopped it in good order."""
        return int(self._entries[run_id]["starts"])

    def set_starts(self, run_id: str, starts: int) -> None:
        self._write(run_id, self._entries[run_id]["arrived"], starts)

    def remove(self, run_id: str) -> None:
        (self._folder / f"{run_id}.json").unlink(missing_ok=True)
        self._entries.pop(run_id, None)

    def close(self) -> None:
        self._lock.release()
