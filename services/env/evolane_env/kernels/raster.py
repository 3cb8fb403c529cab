"""Lines and polygons on a grey frame, placed on the pixels that pygame would choose.

Coordinates are whole pixels with y upward, and may lie outside the frame.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolane.walker import FRAME_SIZE
from evolane_env.kernels.jit import inline, stage

Frame = NDArray[np.uint8]
Point = tuple[int, int]

OPAQUE = 256


@inline
def blend(frame: Frame, x: int, y: int, grey: int, cover: int) -> None:
    row, column = np.uint64(FRAME_SIZE - 1 - y), np.uint64(x)
    if (row | column) < np.uint64(FRAME_SIZE):
        old = np.int64(frame[row, column])
        frame[row, column] = old + (((grey - old) * cover) >> 8)


@inline
def fill_row(frame: Frame, y: int, left: int, right: int, grey: int) -> None:
    if 0 <= y < FRAME_SIZE:
        span = frame[FRAME_SIZE - 1 - y, max(left, 0) : max(right + 1, 0)]
        for i in range(len(span)):
            span[i] = grey


@stage
def fill_convex(frame: Frame, points: tuple[Point, ...], count: int, grey: int) -> None:
    bottom = top = points[0][1]
    for i in range(count):
        bottom, top = min(bottom, points[i][1]), max(top, points[i][1])
    for y in range(max(bottom, 0), min(top + 1, FRAME_SIZE)):
        first = second = crossings = 0
        xa, ya = points[count - 1]
        for i in range(count):
            xb, yb = points[i]
            if (ya <= y) != (yb <= y) or (y == top and ya != yb and max(ya, yb) == top):
                x = xa + (y - ya) * (xb - xa) / (yb - ya)
                if crossings:
                    second = math.ceil(x)
                else:
                    first = math.floor(x)
                crossings += 1
            xa, ya = xb, yb
        if crossings:
            fill_row(frame, y, min(first, second), max(first, second), grey)


@stage
def draw_line(frame: Frame, start: Point, end: Point, grey: int) -> None:
    """Bresenham's."""
    x, y = start
    dx, dy = abs(end[0] - x), abs(end[1] - y)
    sx, sy = 1 if end[0] > x else -1, 1 if end[1] > y else -1
    long, short, steep = max(dx, dy), min(dx, dy), dy >= dx
    error = long // 2
    for _ in range(long + 1):
        blend(frame, x, y, grey, OPAQUE)
        sideways = error < short
        error += long * sideways - short
        x += sx * (sideways | (not steep))
        y += sy * (sideways | steep)


@stage
def draw_smooth_line(frame: Frame, start: Point, end: Point, grey: int) -> None:
    """Wu's, from the lower end, in 16-bit fixed point. The end pixel is left to the next line."""
    blend(frame, start[0], start[1], grey, OPAQUE)
    (x, y), (x2, y2) = (start, end) if start[1] <= end[1] else (end, start)
    dx, dy, sx = abs(x2 - x), y2 - y, 1 if x2 > x else -1
    long = max(dx, dy)
    slope = (min(dx, dy) << 16) // max(long, 1)
    for i in range(1, long):
        offset, cover = (i * slope) >> 16, ((i * slope) >> 8) & 255
        if dy > dx:
            blend(frame, x + sx * offset, y + i, grey, 255 - cover)
            blend(frame, x + sx * (offset + 1), y + i, grey, cover)
        else:
            blend(frame, x + sx * i, y + offset, grey, 255 - cover)
            blend(frame, x + sx * i, y + offset + 1, grey, cover)


@stage
def draw_shallow_line(frame: Frame, x1: Any, y1: Any, x2: Any, y2: Any, grey: int) -> None:
    """Wu's, left to right between fractional ends."""
    slope = (y2 - y1) / (x2 - x1)
    for x in range(math.floor(x1), math.ceil(x2) + 1):
        cover = OPAQUE * min(1.0, x + 1 - x1, x2 + 1 - x)
        y = y1 + slope * (x - x1)
        below = math.floor(y)
        blend(frame, x, below, grey, round(cover * (below + 1 - y)))
        blend(frame, x, below + 1, grey, round(cover * (y - below)))


@inline
def draw_smooth_outline(frame: Frame, points: tuple[Point, ...], count: int, grey: int) -> None:
    for i in range(count):
        draw_smooth_line(frame, points[i], points[i + 1 if i + 1 < count else 0], grey)
