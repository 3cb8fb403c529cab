"""From a study's file to its runs. docs/studies.md describes the file."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from evolane.errors import InputError, suggest
from evolane.reading import read_text
from evolane.spec.base import Table, flatten, merge, nest, parse_toml
from evolane.spec.load import STUDIES, expand, locate, read_preset
from evolane.spec.run import TRAINERS, RunSpec, StopSpec, unread_tables

MAX_RUNS = 10_000

_DEFAULT_SEEDS = range(1, 6)
_BUDGETS = ("minutes", "generations", "steps", "stagnation", "episodes", "patience")


class _Block(Table):
    seeds: list[Annotated[int, Field(ge=0, lt=2**63)]] | None = Field(None, min_length=1)
    group: str = Field("", max_length=100)
    after: str = ""
    settings: dict[str, Any] = Field(default_factory=dict)
    matrix: dict[str, Any] = Field(default_factory=dict)

    @field_validator("seeds", mode="before")
    @classmethod
    def _counted_from_one(cls, seeds: Any) -> Any:
        if isinstance(seeds, int) and not 1 <= seeds <= MAX_RUNS:
            raise ValueError(f"seeds is {seeds}, but should be from 1 to {MAX_RUNS:,}, or a list")
        return list(range(1, seeds + 1)) if isinstance(seeds, int) else seeds


class _StudyFile(_Block):
    name: str = Field(min_length=1, max_length=100)
    block: list[_Block] = Field(default_factory=list)


@dataclass(frozen=True)
class Cell:
    """One spec, to be run with each of the seeds. The spec's name is the cell's."""

    spec: RunSpec
    seeds: tuple[int, ...]
    group: str = ""  # empty leaves it to the report
    after: str = ""  # the cell whose run with the same seed it starts from


@dataclass(frozen=True)
class Study:
    name: str
    cells: list[Cell]


def _choices(axis: str, values: Any) -> list[tuple[str, dict[str, Any]]]:
    """Each one's part of the cell's name, and its settings."""
    if not isinstance(values, list) or not values:
        raise InputError(f"matrix.{axis} should be a list of choices; one value goes in [settings]")
    choices = []
    for value in values:
        if not isinstance(value, dict):
            plain = isinstance(value, str) and not value[:1].isdigit()
            label = value if plain else f"{axis.rpartition('.')[2]} {value}"
            choices.append((label, {axis: value}))
        elif isinstance(value.get("name"), str):
            choices.append((value["name"], {k: v for k, v in value.items() if k != "name"}))
        else:
            raise InputError(f"each table in matrix.{axis} needs a name")
    return choices


def _layers(
    block: _Block, study: _StudyFile, room: int
) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    axes = [_choices(*axis) for axis in (flatten(study.matrix) | flatten(block.matrix)).items()]
    if math.prod(map(len, axes)) > room:
        raise InputError(f"a study has at most {MAX_RUNS:,} runs")
    for chosen in product(*axes):
        name = ", ".join(label for label, _ in chosen if label)
        yield name, [study.settings, block.settings, *(layer for _, layer in chosen)]


def _settings(layers: Sequence[Mapping[str, Any]], folder: Path) -> dict[str, Any]:
    preset, settings = "", dict[str, Any]()
    for layer in map(nest, layers):
        preset = layer.pop("preset", preset)
        settings = merge(settings, expand(layer, folder))
    return merge(read_preset(str(preset)) if preset else {}, settings)


def _scaled(stop: StopSpec, scale: float) -> StopSpec:
    limits, unlimited = stop.model_dump(), StopSpec(minutes=math.inf).model_dump()
    for name in _BUDGETS:
        if limits[name] != unlimited[name]:
            scaled = limits[name] * scale
            limits[name] = scaled if name == "minutes" else min(math.ceil(scaled), unlimited[name])
    return StopSpec.checked(limits, prefix="stop.")


def _spec(name: str, settings: dict[str, Any]) -> RunSpec:
    """A study's settings may be for several algorithms, of which a cell reads its own."""
    algorithm = str(settings.get("algorithm", "neat")).strip().lower()
    unread = unread_tables(algorithm) if algorithm in TRAINERS else set()
    own = {key: value for key, value in settings.items() if key not in unread}
    try:
        if "seed" in own:
            raise InputError("give the seeds as `seeds`, outside [settings] and [matrix]")
        return RunSpec.checked(own | ({"name": name[:100]} if name else {}))
    except InputError as error:
        raise InputError(f"in the cell {name or 'of this study'}: {error}") from error


def _check_cells(cells: Sequence[Cell], all_settings: Sequence[Mapping[str, Any]]) -> None:
    seen: dict[str, Cell] = {}
    for cell in cells:
        name = cell.spec.name
        if seen.setdefault(name, cell).spec != cell.spec or seen[name].after != cell.after:
            raise InputError(f"two different cells are called {name}; give them names of their own")
        if cell.after and (cell.after == name or cell.after not in seen):
            hint = suggest(cell.after, set(seen) - {name}, "it must come earlier in the file")
            raise InputError(f"the cell {name} is after {cell.after}, which is no cell; {hint}")
        if cell.after and not set(cell.seeds) <= set(seen[cell.after].seeds):
            raise InputError(f"the cell {name} has seeds that {cell.after} lacks")
    never_read = set.intersection(*(unread_tables(cell.spec.algorithm) for cell in cells))
    for table in sorted(never_read & {key for settings in all_settings for key in settings}):
        raise InputError(f"[{table}] is set, but no cell's algorithm reads it")


def load_study(
    source: str,
    settings: Mapping[str, Any] | None = None,
    seeds: int | None = None,
    scale: float = 1.0,
) -> Study:
    """`settings` override every cell's, `seeds` keeps its first so many, `scale` its budgets."""
    if not 0 < scale < math.inf:
        raise InputError(f"the scale should be above 0, not {scale}")
    path = locate(source, STUDIES)
    tables = parse_toml(read_text(path), path)
    if misplaced := tables.keys() & {"preset", *RunSpec.model_fields} - {"name", "seed"}:
        raise InputError(f"in a study, {min(misplaced)} belongs under [settings] or [matrix]")
    study = _StudyFile.checked({"name": path.stem[:100], **tables})
    cells, typed, room = list[Cell](), list[dict[str, Any]](), MAX_RUNS
    overrides = expand(nest(settings or {}), Path())
    for block in study.block or [_Block()]:
        own_seeds = tuple(dict.fromkeys(block.seeds or study.seeds or _DEFAULT_SEEDS))[:seeds]
        group, after = block.group or study.group, block.after or study.after
        for name, layers in _layers(block, study, room // len(own_seeds)):
            typed += [*map(nest, layers), overrides]
            own = _settings(layers, path.parent)
            cell = Cell(_spec(name, own), own_seeds, group, after)
            scaled = {"stop": _scaled(cell.spec.stop, scale).model_dump()}
            cells.append(replace(cell, spec=_spec(name, merge(merge(own, scaled), overrides))))
            room -= len(own_seeds)
    _check_cells(cells, typed)
    return Study(study.name, cells)


def describe_budget(stop: StopSpec) -> str:
    limits = stop.model_dump(exclude_defaults=True, exclude={"minutes"})
    if math.isfinite(stop.minutes):
        limits["minutes"] = stop.minutes
    return ", ".join(
        name if limit is True else f"{name} {limit:,.10g}" for name, limit in limits.items()
    )
