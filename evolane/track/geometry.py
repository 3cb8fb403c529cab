"""A road as a ring of convex cells, whose size does not depend on how many points describe it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evolane.car import CAR_WIDTH, NARROWEST_ROAD
from evolane.errors import InputError

Doubles = NDArray[np.float64]

# The columns of a centre line. LINE is where a point stood in its file, or 0.
X, Y, RIGHT_WIDTH, LEFT_WIDTH, Z, LINE = range(6)

MIN_LENGTH = 30.0
MAX_LENGTH = 100_000.0
_CELL_LENGTH = 4.0
_FEWEST_CELLS = 48
_SHORTEST_WALL = 0.1  # of a cell's length
_ROUNDINGS = 400


@dataclass(frozen=True, eq=False)
class Track:
    """Gate i runs from `left[i]` to `right[i]`, and cell i from there to the next gate."""

    centre: Doubles
    left: Doubles
    right: Doubles
    height: Doubles
    length: float  # of the centre line, seen from above

    @property
    def cell_length(self) -> float:
        return self.length / len(self.centre)


def _onward(points: Doubles) -> Doubles:
    return np.roll(points, -1, axis=0) - points


def _distances(line: Doubles) -> Doubles:
    """From the first point to each, and on to the first again."""
    return np.append(0, np.cumsum(np.hypot(*_onward(line[:, [X, Y]]).T)))


def _resampled(line: Doubles, count: int) -> Doubles:
    distances = _distances(line)
    stations = np.arange(count) * distances[-1] / count
    even = np.stack([np.interp(stations, distances, np.r_[own, own[0]]) for own in line.T], axis=1)
    even[:, LINE] = line[np.searchsorted(distances, stations, "right") - 1, LINE]
    return even


def _walled(line: Doubles) -> Track:
    centre = line[:, [X, Y]]
    heading = np.roll(centre, -1, axis=0) - np.roll(centre, 1, axis=0)
    leftward = heading[:, ::-1] * [-1, 1] / np.hypot(*heading.T).clip(1e-9)[:, None]
    left = centre + leftward * line[:, [LEFT_WIDTH]]
    right = centre - leftward * line[:, [RIGHT_WIDTH]]
    return Track(centre, left, right, line[:, Z], float(_distances(line)[-1]))


def _folded_cells(track: Track) -> NDArray[np.bool_]:
    """A cell is convex if both of its walls lead forward through both of its gates."""
    across = track.left - track.right
    forward = across[:, ::-1] * [1, -1] / np.hypot(*across.T).clip(1e-9)[:, None]
    advances = [
        (_onward(wall) * gate).sum(axis=1)
        for wall in (track.left, track.right)
        for gate in (forward, np.roll(forward, -1, axis=0))
    ]
    return np.min(advances, axis=0) < _SHORTEST_WALL * track.cell_length  # type: ignore[no-any-return]


def _where(name: str, point: Doubles) -> str:
    return f"{name}, line {point[LINE]:.0f}" if point[LINE] else name


def build_track(line: Doubles, scale: float, name: str) -> Track:
    """Corners that are tighter than the road is wide are rounded."""
    line = line * [*[scale] * LINE, 1]
    widths = line[:, RIGHT_WIDTH] + line[:, LEFT_WIDTH]
    if (too_narrow := widths < NARROWEST_ROAD).any():
        first = too_narrow.argmax()
        raise InputError(
            f"{_where(name, line[first])}: the road is {widths[first]:.3g} m wide, and the "
            f"{CAR_WIDTH} m car needs {NARROWEST_ROAD:g} m; task.car.scale enlarges a scale model"
        )
    length = _distances(line)[-1]
    if not MIN_LENGTH <= length <= MAX_LENGTH:
        raise InputError(
            f"{name} is {length:,.1f} m long, but should be from {MIN_LENGTH:g} to "
            f"{MAX_LENGTH:,.0f} m; are its x_m and y_m in metres?"
        )
    count = max(round(length / _CELL_LENGTH), _FEWEST_CELLS)
    line = _resampled(line, count)
    for _ in range(_ROUNDINGS):
        track = _walled(line)
        if not (folded := _folded_cells(track)).any():
            return track
        near = np.any([np.roll(folded, shift) for shift in range(-1, 3)], axis=0)
        between = (np.roll(line, 1, axis=0) + np.roll(line, -1, axis=0) + 2 * line) / 4
        line[near, :LINE] = between[near, :LINE]
        worst, line = line[folded.argmax()], _resampled(line, count)
        if track.length < 0.8 * length:
            break
    raise InputError(f"{_where(name, worst)}: the road turns back more tightly than it is wide")
