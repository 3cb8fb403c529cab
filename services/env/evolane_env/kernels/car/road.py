"""Where a point is on the road, and how far a ray goes.

Both walk from cell to neighbouring cell, so their cost does not grow with the track, and a road
that crosses itself passes over itself.
"""

import numpy as np
from numpy.typing import NDArray

from evolane.track.geometry import Track
from evolane_env.kernels.jit import inline

# [cell, column]: the ends of the cell's first gate, and the road's direction and slope in it.
Road = NDArray[np.float64]
LEFT, RIGHT, HEADING, SINE, COSINE = 0, 2, 4, 6, 7


def lay_road(track: Track) -> Road:
    onward = np.roll(track.centre, -1, axis=0) - track.centre
    run = np.hypot(*onward.T)
    slope = np.arctan2(np.roll(track.height, -1) - track.height, run)
    columns = track.left, track.right, onward / run[:, None], np.sin(slope), np.cos(slope)
    return np.ascontiguousarray(np.column_stack(columns))


@inline
def _next(road: Road, cell: int) -> int:
    return cell + 1 if cell + 1 < len(road) else 0


@inline
def _previous(road: Road, cell: int) -> int:
    return cell - 1 if cell else len(road) - 1


@inline
def _from(road: Road, gate: int, side: int, x: float, y: float) -> tuple[float, float]:
    row = np.uint64(gate)
    return road[row, side] - x, road[row, side + 1] - y


@inline
def _cross(a: tuple[float, float], b: tuple[float, float]) -> float:
    """Positive if b lies to the left of a."""
    return a[0] * b[1] - a[1] * b[0]


@inline
def _past(road: Road, gate: int, x: float, y: float) -> float:
    return _cross(_from(road, gate, LEFT, x, y), _from(road, gate, RIGHT, x, y))


@inline
def locate(road: Road, cell: int, x: float, y: float) -> tuple[int, int, float]:
    """From a cell near a point: its own, how many cells on that is, and its share of the way
    through it, which is negative off the road."""
    moved = 0
    while moved < len(road) and _past(road, _next(road, cell), x, y) >= 0:
        cell, moved = _next(road, cell), moved + 1
    while moved > -len(road) and _past(road, cell, x, y) < 0:
        cell, moved = _previous(road, cell), moved - 1
    ahead = _next(road, cell)
    behind, before = _past(road, cell, x, y), -_past(road, ahead, x, y)
    inside = (
        _cross(_from(road, cell, RIGHT, x, y), _from(road, ahead, RIGHT, x, y)) > 0
        and _cross(_from(road, cell, LEFT, x, y), _from(road, ahead, LEFT, x, y)) < 0
    )
    return cell, moved, behind / (behind + before) if inside else -1.0


@inline
def cast(
    road: Road, cell: int, x: float, y: float, direction: tuple[float, float], reach: float
) -> float:
    """The distance to the wall, or `reach` if that is nearer. The point lies in `cell`.

    A ray leaves a convex cell through the one edge that it sees running from right to left.
    """
    left, right = _from(road, cell, LEFT, x, y), _from(road, cell, RIGHT, x, y)
    ahead = _next(road, cell)
    backward = _cross(direction, left) <= 0 < _cross(direction, right)
    if backward:  # the same walk, with the sides swapped
        left, right, ahead = right, left, _previous(road, cell)
    left_side, right_side = (RIGHT, LEFT) if backward else (LEFT, RIGHT)
    left_offset, right_offset = _cross(direction, left), _cross(direction, right)
    for _ in range(len(road)):
        far_left, far_right = (
            _from(road, ahead, left_side, x, y),
            _from(road, ahead, right_side, x, y),
        )
        far_left_offset, far_right_offset = (
            _cross(direction, far_left),
            _cross(direction, far_right),
        )
        if right_offset <= 0 < far_right_offset:
            return min(_cross(right, far_right) / (far_right_offset - right_offset), reach)
        if far_left_offset <= 0 < left_offset:
            return min(_cross(far_left, left) / (left_offset - far_left_offset), reach)
        if _cross(far_right, far_left) > reach * (far_left_offset - far_right_offset):
            break
        left, right, left_offset, right_offset = (
            far_left,
            far_right,
            far_left_offset,
            far_right_offset,
        )
        ahead = _previous(road, ahead) if backward else _next(road, ahead)
    return reach
