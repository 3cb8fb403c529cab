"""Which runs are seeds of one method, and which methods can be compared."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from evolane import store
from evolane.errors import InputError
from evolane.policy.format import Doubles
from evolane.results import Run, run_folders
from evolane.run_folders import files_for
from evolane.spec.run import RunSpec
from evolane.spec.task import TaskSpec
from evolane.study.shelf import MANIFEST, fingerprint, read_manifest

MAX_METHODS = 20  # in one group: 190 tests
_NAMED_DIFFERENCES = 3


@dataclass(frozen=True)
class Measure:
    name: str
    read: Callable[[dict[str, Any]], float | None]  # None for a run that never got there
    sign: int = 1  # -1 where lower is better

    def values(self, runs: Sequence[Run]) -> Doubles:
        """With NaN for None."""
        return np.array([self.read(run.result) for run in runs], float)

    def merits(self, runs: Sequence[Run]) -> Doubles:
        """For ranking: higher is better, and never getting there is worst."""
        return np.nan_to_num(self.sign * self.values(runs), nan=-np.finfo(float).max)


SCORE = Measure("score", lambda result: result["score_mean"])
_LAPS = (
    Measure("best lap (s)", lambda result: result["best_lap_seconds"], -1),
    Measure("time to three laps (s)", lambda r: r["trained"] and r["trained"]["seconds"], -1),
)


@dataclass
class Group:
    title: str
    methods: dict[str, list[Run]] = field(default_factory=dict)

    @property
    def tasks(self) -> list[TaskSpec]:
        return [runs[0].spec.task for runs in self.methods.values()]

    @property
    def shares_a_scale(self) -> bool:
        return len({_scale_of(task) for task in self.tasks}) == 1

    @property
    def measures(self) -> list[Measure]:
        are_cars = all(task.name == "car" for task in self.tasks)
        return [*[SCORE] * self.shares_a_scale, *(_LAPS if are_cars else ())]


@dataclass(frozen=True)
class LeftOut:
    name: str
    seed: int | None
    reason: str


@dataclass(frozen=True)
class _Member:
    run: Run
    name: str
    group: str
    method: str  # a fingerprint without the seed


def _scale_of(task: TaskSpec) -> tuple[object, ...]:
    """Scores can be compared only where all of this is the same."""
    car = task.car
    start = task.sparse_start if task.reward == "sparse" else None
    return task.name, task.reward, task.max_steps, start, _track_of(task), car.laps


def _track_of(task: TaskSpec) -> str:
    car = task.car
    if task.name != "car":
        return ""
    name = car.track
    if (path := Path(name)).name == store.TRACK:  # every run calls its copy the same
        name = f"track {zlib.crc32(path.read_bytes()):08x}"
    return name + (f" at {car.scale:g} times its size" if car.scale != 1 else "")


def _course_of(task: TaskSpec) -> str:
    """Cars with different rewards still have lap times in common."""
    if task.name == "car":
        return f"car, {_track_of(task)}{'' if task.car.brakes else ', no brakes'}"
    parts = [task.name]
    if task.name == "walker":
        parts.append("dense" if task.reward == "dense" else f"sparse from {task.sparse_start:g}")
    if task.max_steps != TaskSpec.checked({"name": task.name}).max_steps:
        parts.append(f"{task.max_steps:,} steps")
    return ", ".join(parts)


class Collection:
    """The ended runs in some folders. In a study's folder, only those of its latest plan count."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.left_out: list[LeftOut] = []
        self.titles: list[str] = []
        self._members: list[_Member] = []
        self._seen: dict[tuple[str, str, str, int], Path] = {}
        for folder in folders:
            if not folder.is_dir():
                raise InputError(f"{folder} is not a folder")
            if (folder / MANIFEST).exists():
                self._add_study(folder)
            else:
                self.titles.append(folder.resolve().name)
                for run in run_folders(folder):
                    self._add(run, "", "")
        if not self._members and not self.left_out:
            raise InputError(f"there are no runs in {', '.join(map(str, folders))}")

    def _add_study(self, folder: Path) -> None:
        manifest, entries = read_manifest(folder)
        self.titles.append(str(manifest.get("name")))
        for entry in entries:
            if entry.folder:
                self._add(folder / entry.folder, entry.cell, entry.group)
            else:
                reason = f"failed: {entry.error}" if entry.error else "not run to its end yet"
                self.left_out.append(LeftOut(entry.cell, entry.seed, reason))

    def _add(self, folder: Path, name: str, group: str) -> None:
        try:
            run = Run.load(folder)
            name, seed = name or run.spec.name, run.spec.seed
            method = _method_of(run.spec) if run.has_ended else ""
        except InputError as error:
            return self.left_out.append(LeftOut(name or str(folder), None, str(error)))
        if not run.has_ended:
            reason = ": ".join(filter(None, [run.result["status"], run.result.get("error")]))
            return self.left_out.append(LeftOut(name, seed, reason))
        if first := self._seen.get(key := (name, group, method, seed)):
            if first.resolve() != folder.resolve():  # it would count as a second seed
                self.left_out.append(LeftOut(name, seed, f"{folder.name} repeats {first.name}"))
            return None
        self._seen[key] = folder
        return self._members.append(_Member(run, name, group, method))

    @property
    def runs(self) -> list[Run]:
        return list({member.run.folder: member.run for member in self._members}.values())

    def groups(self) -> list[Group]:
        courses = {id(member): _course_of(member.run.spec.task) for member in self._members}
        algorithms = defaultdict(set)
        for member in self._members:
            algorithms[courses[id(member)]].add(member.run.spec.algorithm)
        grouped = defaultdict(list)
        for member in self._members:
            task, course = member.run.spec.task, courses[id(member)]
            # With one algorithm, the inputs are what is being compared.
            by_input = task.name == "walker" and len(algorithms[course]) > 1
            grouped[member.group or course + f", from {task.input}" * by_input].append(member)
        return [_group(title, members) for title, members in grouped.items()]


def _method_of(spec: RunSpec) -> str:
    """Each seed of a method may start from a population of its own."""
    files = files_for(spec.model_copy(update={"start_from": None}))
    started = {store.START: b""} if spec.start_from else {}
    return fingerprint(spec.model_copy(update={"seed": 0}), files | started)


def _group(title: str, members: Sequence[_Member]) -> Group:
    methods = defaultdict(list)
    for member in members:
        methods[member.name, member.method].append(member.run)
    if len(methods) > MAX_METHODS:
        raise InputError(
            f"{title} has {len(methods)} methods to compare, and the limit is {MAX_METHODS}; "
            "name fewer folders, or divide the study's blocks with `group`"
        )
    group, uses = Group(title), Counter(name for name, _ in methods)
    for (name, method), runs in methods.items():
        if uses[name] > 1:
            namesakes = [own[0].spec for (other, _), own in methods.items() if other == name]
            name = f"{name} ({_differences(runs[0].spec, namesakes) or method[:6]})"
        label = f"{name} {method[:6]}" if name in group.methods else name
        group.methods[label] = sorted(runs, key=lambda run: run.spec.seed)
    return group


def _differences(spec: RunSpec, namesakes: Sequence[RunSpec]) -> str:
    others = [other.flat() for other in namesakes]
    differing = [
        f"{key}={value}"
        for key, value in spec.flat().items()
        if key not in ("seed", "encoder", "start_from", "task.car.track")
        and any(other.get(key) != value for other in others)
    ]
    return ", ".join(differing[:_NAMED_DIFFERENCES])
