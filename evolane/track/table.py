"""A track's CSV file, as editors and spreadsheets save it."""

import csv
import math
import re
from collections.abc import Iterator

import numpy as np

from evolane.errors import InputError
from evolane.reading import decode_text
from evolane.track.geometry import Doubles

MAX_TRACK_BYTES = 32 * 2**20
MAX_POINTS = 500_000

_REQUIRED = ("x_m", "y_m", "w_tr_right_m", "w_tr_left_m")
_HEIGHT = "z_m"
_FEWEST_POINTS = 4
_LARGEST = 1e8
_MAX_LINE = 10_000
_SPREADSHEET_ERROR = re.compile(r"#([A-Z/0]+[!?]|N/A|NV)")  # such as #DIV/0!, and no comment


def _rows(text: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each line that holds something: where it is, and its cells without empty ones at the end."""
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > _MAX_LINE:
            raise InputError(f"{name}, line {number} has more than {_MAX_LINE:,} characters")
        separator = next((mark for mark in ";\t" if mark in line.strip()), ",")
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _header(rows: Iterator[tuple[int, list[str]]], name: str) -> list[str]:
    """Whatever stands above it is a title."""
    for number, cells in rows:
        names = [re.sub("[ -]", "_", cell.lstrip("# ").lower()) for cell in cells]
        if "x_m" in names:
            if missing := [column for column in _REQUIRED if column not in names]:
                hint = "; a race line is not a track" if missing == list(_REQUIRED[2:]) else ""
                raise InputError(
                    f"{name}, line {number}: the header has no {' and no '.join(missing)}; a track "
                    f"needs its centre line and the widths on both sides{hint}"
                )
            if twice := [column for column in (*_REQUIRED, _HEIGHT) if names.count(column) > 1]:
                raise InputError(f"{name}, line {number}: the header has {twice[0]} twice")
            return names
    raise InputError(
        f"{name} has no header line; it needs {', '.join(_REQUIRED)} and may have {_HEIGHT}, "
        "separated by commas, semicolons or tabs"
    )


def _number(cell: str, column: str, where: str) -> float:
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(
            f"{where}: {column} is {repr(cell[:40]) if cell else 'empty'}, not a number"
        )
    if abs(value) > _LARGEST or (value < 0 and column.startswith("w_")):
        raise InputError(f"{where}: {column} cannot be {value:g}")
    return value


def parse_track(content: bytes, name: str) -> Doubles:
    """A centre line, with the columns of `evolane.track.geometry`."""
    if len(content) > MAX_TRACK_BYTES:
        raise InputError(f"{name} is larger than the limit of {MAX_TRACK_BYTES // 2**20} MiB")
    rows = _rows(decode_text(content, name), name)
    names = _header(rows, name)
    columns = [(names.index(column), column) for column in (*_REQUIRED, _HEIGHT) if column in names]
    points: list[list[float]] = []
    marks: set[str] = set()
    where = name
    for number, cells in rows:
        if cells[0].startswith("#") and not _SPREADSHEET_ERROR.fullmatch(cells[0]):
            continue
        where = f"{name}, line {number}"
        if len(cells) > len(names):
            raise InputError(
                f"{where} has {len(cells)} values, but the header has {len(names)}; "
                "with decimal commas, separate the values by semicolons or tabs"
            )
        cells += [""] * (len(names) - len(cells))
        point = [_number(cells[place], column, where) for place, column in columns]
        marks |= {mark for mark in ".," for place, _ in columns if mark in cells[place]}
        if len(marks) > 1:  # one of them may group thousands
            raise InputError(f"{where}: the numbers have both decimal points and decimal commas")
        if not points or point[:2] != points[-1][:2]:
            points.append([*point, *[0] * (_HEIGHT not in names), number])
        if len(points) > MAX_POINTS:
            raise InputError(f"{where}: a track has at most {MAX_POINTS:,} points")
    if len(points) > 1 and points[0][:2] == points[-1][:2]:
        points.pop()
    if len(points) < _FEWEST_POINTS:
        raise InputError(
            f"{where}: the track ends after {len(points)} points, and needs {_FEWEST_POINTS}"
        )
    return np.array(points)
