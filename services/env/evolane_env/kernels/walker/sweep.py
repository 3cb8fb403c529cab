"""When, on its way through a step, a body first comes within striking distance of an edge.

Conservative advancement: take the axis between the closest features, find when the deepest point
along it reaches the target gap, move there, and repeat. Times run from 0 to 1 over the sweep.
"""

import math

from evolane_env.kernels.geometry import Pose, pose_at, rotate, to_local, to_world, unit, unrotate
from evolane_env.kernels.jit import inline, stage
from evolane_env.kernels.lanes import Lanes, Mask, clamp, fill, maximum, minimum, sqrt, where
from evolane_env.kernels.layout import View
from evolane_env.kernels.walker.model import CORNER_COUNT, CORNERS, LINEAR_SLOP, NORMALS, REACH
from evolane_env.kernels.walker.pairs import extent

_TARGET = LINEAR_SLOP
_TOLERANCE = LINEAR_SLOP / 4
MISS = 1.0

# From edge to body: (x, y, whether it is given in the body's frame and turns with it).
Axis = tuple[Lanes, Lanes, bool]


@inline
def pose_along(body: View, time: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    rest = 1 - time
    return (
        rest * body.x0 + time * body.x,
        rest * body.y0 + time * body.y,
        rest * body.angle0 + time * body.angle,
    )


@inline
def _range(
    start: Pose, end: Pose, shape: int, pair: View, dx: Lanes, dy: Lanes
) -> tuple[Lanes, Lanes]:
    low0, high0 = extent(start, shape, dx, dy)
    low1, high1 = extent(end, shape, dx, dy)
    centre0 = (start[0] - pair.x1) * dx + (start[1] - pair.y1) * dy
    centre1 = (end[0] - pair.x1) * dx + (end[1] - pair.y1) * dy
    return minimum(centre0 + low0, centre1 + low1), maximum(centre0 + high0, centre1 + high1)


@stage
def may_strike(body: View, shape: int, pair: View, start: Pose, end: Pose) -> Mask:
    """False where the whole sweep stays above the edge or beyond an end, as most do."""
    turn = body.angle - body.angle0
    # A corner's arc strays from its chord by at most radius * turn^2 / 8.
    margin = _TARGET + 2 * _TOLERANCE + REACH[shape] * turn * turn * 0.125
    dx, dy = unit(pair.x2 - pair.x1, pair.y2 - pair.y1)
    length = (pair.x2 - pair.x1) * dx + (pair.y2 - pair.y1) * dy
    lowest, _ = _range(start, end, shape, pair, -dy, dx)
    first, last = _range(start, end, shape, pair, dx, dy)
    return (lowest < margin) & (last > -margin) & (first < length + margin)


@inline
def _closest(pair: View, shape: int, pose: Pose) -> tuple[Lanes, Axis]:
    """The distance between edge and body (0 if they overlap), and the axis it lies along."""
    px, py = to_local(pose, pair.x1, pair.y1)
    qx, qy = to_local(pose, pair.x2, pair.y2)
    ex, ey = qx - px, qy - py
    scale = 1 / (ex * ex + ey * ey)
    nearest = low = fill(px, math.inf)
    high = face_gap = fill(px, -math.inf)
    axis_x = axis_y = on_body = fill(px, 0)
    for i in range(CORNER_COUNT[shape]):
        x, y = CORNERS[shape, i, 0] - px, CORNERS[shape, i, 1] - py
        low, high = minimum(ex * y - ey * x, low), maximum(ex * y - ey * x, high)
        share = clamp((x * ex + y * ey) * scale, 0, 1)
        dx, dy = x - share * ex, y - share * ey
        closer = dx * dx + dy * dy < nearest
        nearest, on_body = where(closer, dx * dx + dy * dy, nearest), where(closer, 0, on_body)
        axis_x, axis_y = where(closer, dx, axis_x), where(closer, dy, axis_y)

        # Of the edge's two ends, only the one nearer to this face's plane can be closest to it.
        nx, ny = NORMALS[shape, i, 0], NORMALS[shape, i, 1]
        second = nx * ex + ny * ey < 0
        dx, dy = where(second, ex - x, -x), where(second, ey - y, -y)
        gap, along = nx * dx + ny * dy, nx * dy - ny * dx
        length = nx * (CORNERS[shape, i + 1, 1] - CORNERS[shape, i, 1]) - ny * (
            CORNERS[shape, i + 1, 0] - CORNERS[shape, i, 0]
        )
        face_gap = maximum(gap, face_gap)
        closer = (gap > 0) & (along > 0) & (along < length) & (gap * gap < nearest)
        nearest, on_body = where(closer, gap * gap, nearest), where(closer, 1, on_body)
        axis_x, axis_y = where(closer, -nx, axis_x), where(closer, -ny, axis_y)

    distance = where((low > 0) | (high < 0) | (face_gap > 0), sqrt(nearest), 0)
    if on_body > 0:
        return distance, (axis_x, axis_y, True)
    axis_x, axis_y = unit(*rotate(pose, axis_x, axis_y))
    return distance, (axis_x, axis_y, False)


@inline
def _axis_at(body: View, axis: Axis, time: Lanes) -> tuple[Pose, Lanes, Lanes]:
    pose = pose_at(*pose_along(body, time))
    dx, dy = rotate(pose, axis[0], axis[1]) if axis[2] else (axis[0], axis[1])
    return pose, dx, dy


@inline
def _deepest(body: View, shape: int, pair: View, axis: Axis, time: Lanes) -> tuple[Lanes, ...]:
    """The end of the edge and the corner of the body that face each other along the axis."""
    pose, dx, dy = _axis_at(body, axis, time)
    second = dx * (pair.x2 - pair.x1) + dy * (pair.y2 - pair.y1) > 0
    dx, dy = unrotate(pose, dx, dy)
    lowest = fill(dx, math.inf)
    x = y = fill(dx, 0)
    for i in range(CORNER_COUNT[shape]):
        along = dx * CORNERS[shape, i, 0] + dy * CORNERS[shape, i, 1]
        lower = along < lowest
        x, y = where(lower, CORNERS[shape, i, 0], x), where(lower, CORNERS[shape, i, 1], y)
        lowest = minimum(along, lowest)
    return where(second, pair.x2, pair.x1), where(second, pair.y2, pair.y1), x, y


@inline
def _gap(body: View, axis: Axis, points: tuple[Lanes, ...], time: Lanes) -> Lanes:
    pose, dx, dy = _axis_at(body, axis, time)
    x, y = to_world(pose, points[2], points[3])
    return (x - points[0]) * dx + (y - points[1]) * dy


@stage
def time_of_impact(body: View, shape: int, pair: View) -> Lanes:
    """For one lane. A body that starts inside the edge counts as a miss, as in Box2D."""
    now = fill(body.x, 0)
    for _ in range(20):
        distance, axis = _closest(pair, shape, pose_at(*pose_along(body, now)))
        if distance <= 0:
            break
        if distance < _TARGET + _TOLERANCE:
            return now
        later = fill(now, 1)
        for _ in range(16):
            points = _deepest(body, shape, pair, axis, later)
            gap_later = _gap(body, axis, points, later)
            if gap_later > _TARGET + _TOLERANCE:
                return MISS
            if gap_later > _TARGET - _TOLERANCE:
                now = later
                break
            gap_now = _gap(body, axis, points, now)
            if gap_now < _TARGET - _TOLERANCE:
                return MISS
            if gap_now <= _TARGET + _TOLERANCE:
                return now

            # Bisection and secant steps alternate. The first time within tolerance is the answer,
            # so another root finder would give another impact.
            low, high = now, later
            for attempt in range(50):
                time = 0.5 * (low + high)
                if attempt & 1:
                    time = low + (_TARGET - gap_now) * (high - low) / (gap_later - gap_now)
                gap = _gap(body, axis, points, time)
                if abs(gap - _TARGET) < _TOLERANCE:
                    later = time
                    break
                if gap > _TARGET:
                    low, gap_now = time, gap
                else:
                    high, gap_later = time, gap
    return MISS
