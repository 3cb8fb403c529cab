"""Makes the runs that a study's folder lacks."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evolane.errors import EvolaneError, InputError, StoppedError
from evolane.jobs.client import refuse_imports
from evolane.run_folders import files_for
from evolane.spec.run import RunSpec
from evolane.store import has_ended, read_result
from evolane.study.places import Order, Place, local_places, remote_places
from evolane.study.plan import Study
from evolane.study.shelf import Entry, Shelf, fingerprint, opened_shelf
from evolane.v1.training_pb2 import WatchResponse

_LOOK_SECONDS = 0.2
_MANIFEST_SECONDS = 5.0


@dataclass(eq=False)
class Trial:
    """One run. It has an entry for each group that it is compared in."""

    spec: RunSpec
    parent: "Trial | None"
    entries: list[Entry] = field(default_factory=list)
    folder: Path | None = None
    error: str | None = None
    progress: WatchResponse | None = None  # while it is being made

    @property
    def is_settled(self) -> bool:
        return self.folder is not None or self.error is not None

    def order(self) -> Order:
        spec = self.spec
        if self.parent:
            if not self.parent.folder:
                raise EvolaneError(f"it starts from {self.parent.spec.name}, which failed")
            spec = spec.changed(start_from=str(self.parent.folder))
        return Order(spec, files := files_for(spec), fingerprint(spec, files))


def trials_of(study: Study) -> list[Trial]:
    """Seed by seed, so that a study which is cut short has some of every cell."""
    trials: dict[tuple[str, int], Trial] = {}
    for cell in study.cells:
        for seed in cell.seeds:
            spec, parent = (
                cell.spec.model_copy(update={"seed": seed}),
                trials.get((cell.after, seed)),
            )
            trial = trials.setdefault((spec.name, seed), Trial(spec, parent))
            trial.entries.append(Entry(spec.name, cell.group, seed))
    return sorted(trials.values(), key=lambda trial: trial.spec.seed)


def take_stock(trials: Sequence[Trial], shelf: Shelf) -> None:
    """Also reads every file that the runs need, so that a missing one is told at once."""
    for trial in trials:
        if not trial.parent or trial.parent.folder:
            found = shelf.find(trial.order().key)
            trial.folder = found if found and has_ended(read_result(found)) else None


class _Conductor:
    def __init__(self, trials: Sequence[Trial], shelf: Shelf) -> None:
        self._trials, self._shelf = trials, shelf
        self._waiting = [trial for trial in trials if not trial.is_settled]
        self._made: dict[str, Trial] = {}
        self._changed = threading.Condition()
        self._is_stopping = False

    def _take(self, place: Place) -> Trial | None:
        with self._changed:
            while not self._is_stopping:
                own = [trial for trial in self._waiting if trial.spec.trainer in place.trainers]
                for trial in own:
                    if not trial.parent or trial.parent.is_settled:
                        self._waiting.remove(trial)
                        return trial
                if not own:
                    break
                self._changed.wait()
        return None

    def _make(self, trial: Trial, place: Place) -> None:
        order = trial.order()
        with self._changed:  # cells of different names may do the same work
            first = self._made.setdefault(order.key, trial)
            self._changed.wait_for(lambda: first is trial or first.is_settled or self._is_stopping)
        if first is trial:
            trial.progress = WatchResponse(stage="starting")
            trial.folder = place.make(order, self._shelf, lambda p: setattr(trial, "progress", p))
        else:
            trial.folder, trial.error = first.folder, first.error

    def _work(self, place: Place) -> None:
        try:
            while trial := self._take(place):
                try:
                    self._make(trial, place)
                except StoppedError:
                    trial.error = None if self._is_stopping else "it was stopped from outside"
                except (EvolaneError, OSError) as error:
                    trial.error = str(error)
                except Exception as error:
                    trial.error = f"{type(error).__name__}: {error}"
                with self._changed:
                    trial.progress = None
                    self._changed.notify_all()
        finally:
            place.close()

    def write_manifest(self, study: Study) -> None:
        entries = []
        for trial in self._trials:
            folder = (
                trial.folder.relative_to(self._shelf.folder).as_posix() if trial.folder else None
            )
            for entry in trial.entries:
                entry.folder, entry.error = folder, trial.error
                entries.append(entry)
        position = {(cell.spec.name, cell.group): i for i, cell in enumerate(study.cells)}
        self._shelf.write(sorted(entries, key=lambda entry: position[entry.cell, entry.group]))

    def conduct(self, places: Sequence[Place], study: Study, show: Callable[[], None]) -> None:
        threads = [threading.Thread(target=self._work, args=[p], daemon=True) for p in places]
        for thread in threads:
            thread.start()
        due = 0.0
        try:
            while any(thread.is_alive() for thread in threads):
                show()
                if time.monotonic() > due:
                    self.write_manifest(study)
                    due = time.monotonic() + _MANIFEST_SECONDS
                time.sleep(_LOOK_SECONDS)
        finally:
            with self._changed:
                self._is_stopping = True
                self._changed.notify_all()
            saving = [t for t, place in zip(threads, places, strict=True) if place.interrupt()]
            for thread in saving:
                thread.join()
            self.write_manifest(study)
        show()


def run_study(
    study: Study,
    folder: Path,
    servers: Sequence[str] | None = None,
    jobs: int | None = None,
    show: Callable[[Sequence[Trial]], None] = lambda trials: None,
    **local: Any,
) -> list[Trial]:
    """A KeyboardInterrupt passes, once the local runs have saved."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs should be at least 1, not {jobs}")
    trials = trials_of(study)
    with opened_shelf(folder, study.name) as shelf:
        take_stock(trials, shelf)
        conductor, places = _Conductor(trials, shelf), list[Place]()
        if missing := [trial.spec for trial in trials if not trial.is_settled]:
            if servers:
                refuse_imports(local.get("imports"))
                places = remote_places(missing, jobs, servers)
            else:
                places = local_places(missing, jobs, **local)
        conductor.write_manifest(study)
        conductor.conduct(places, study, lambda: show(trials))
    return trials
