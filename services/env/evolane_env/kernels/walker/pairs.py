"""Broad phase: which ground edges each body is near.

Box2D solves a body's contacts newest first, and creates one when padded boxes begin to overlap.
The order changes the result, so the padding is reproduced too.
"""

import math

import numpy as np
from numpy.typing import NDArray

from evolane_env.kernels.geometry import Pose, Vector, pose_at, rotate, to_world
from evolane_env.kernels.jit import inline, stage
from evolane_env.kernels.lanes import Lanes, Mask, fill, maximum, minimum, where
from evolane_env.kernels.layout import View, copy_where
from evolane_env.kernels.walker.model import (
    CENTRE,
    CORNER_COUNT,
    CORNERS,
    SKIN,
    TERRAIN_POINTS,
    TERRAIN_STEP,
)
from evolane_env.kernels.walker.state import MAX_PAIRS

_PADDING = 0.1
_EDGE_PADDING = _PADDING + SKIN


@inline
def origin(pose: Pose, shape: int) -> Vector:
    return to_world(pose, -CENTRE[shape, 0], -CENTRE[shape, 1])


@inline
def extent(pose: Pose, shape: int, dx: Lanes, dy: Lanes) -> Vector:
    """The lowest and highest that the body's corners reach along a direction, from its centre."""
    low, high = fill(pose[0], math.inf), fill(pose[0], -math.inf)
    for corner in range(CORNER_COUNT[shape]):
        x, y = rotate(pose, CORNERS[shape, corner, 0], CORNERS[shape, corner, 1])
        along = x * dx + y * dy
        low, high = minimum(along, low), maximum(along, high)
    return low, high


@inline
def _swept_range(start: Pose, end: Pose, shape: int, axis: int) -> Vector:
    low0, high0 = extent(start, shape, 1 - axis, axis)
    low1, high1 = extent(end, shape, 1 - axis, axis)
    return (
        minimum(start[axis] + low0, end[axis] + low1) - SKIN,
        maximum(start[axis] + high0, end[axis] + high1) + SKIN,
    )


@stage
def move_box(body: View, shape: int) -> Mask:
    """Renew the padded box of each lane whose sweep has left it, and say which did."""
    start, end = pose_at(body.x0, body.y0, body.angle0), pose_at(body.x, body.y, body.angle)
    left, right = _swept_range(start, end, shape, 0)
    bottom, top = _swept_range(start, end, shape, 1)
    moved = (left < body.left) | (right > body.right) | (bottom < body.bottom) | (top > body.top)
    (x0, y0), (x1, y1) = origin(start, shape), origin(end, shape)
    ahead_x, ahead_y = 2 * (x1 - x0), 2 * (y1 - y0)
    body.left = where(moved, left - _PADDING + minimum(ahead_x, 0), body.left)
    body.right = where(moved, right + _PADDING + maximum(ahead_x, 0), body.right)
    body.bottom = where(moved, bottom - _PADDING + minimum(ahead_y, 0), body.bottom)
    body.top = where(moved, top + _PADDING + maximum(ahead_y, 0), body.top)
    return moved


@stage
def refresh_pairs(body: View, heights: NDArray[np.float32]) -> None:
    """Bring one lane's pairs into line with its padded box."""
    first = max(math.ceil((float(body.left) - _EDGE_PADDING) / TERRAIN_STEP) - 1, 0)
    last = min(math.floor((float(body.right) + _EDGE_PADDING) / TERRAIN_STEP), TERRAIN_POINTS - 2)
    last = min(last, first + 62)
    bottom, top = float(body.bottom) - _EDGE_PADDING, float(body.top) + _EDGE_PADDING
    near = 0  # bit i stands for edge first + i
    for edge in range(first, last + 1):
        y1, y2 = heights[edge], heights[edge + 1]
        near |= ((max(y1, y2) >= bottom) & (min(y1, y2) <= top)) << (edge - first)

    always = body.x == body.x
    count = 0
    for slot in range(int(body.pair_count)):
        pair = body.pairs[slot]
        edge = int(pair.edge)
        bit = near & (1 << (edge - first)) if first <= edge <= last else 0
        # A touching pair stays for now: it has yet to report the end of its contact.
        if bit or pair.manifold.count > 0:
            near ^= bit
            if count != slot:
                copy_where(always, pair, body.pairs[count])
            count += 1

    edge = first
    while near and count < MAX_PAIRS:
        if near & 1:
            for slot in range(count, 0, -1):
                copy_where(always, body.pairs[slot - 1], body.pairs[slot])
            count += 1
            pair = body.pairs[0]
            pair.edge = edge
            pair.x1, pair.y1 = edge * TERRAIN_STEP, heights[edge]
            pair.x2, pair.y2 = (edge + 1) * TERRAIN_STEP, heights[edge + 1]
            pair.manifold.count = 0
            pair.impacts = 0
            pair.enabled = 1
        near >>= 1
        edge += 1
    body.pair_count = count
