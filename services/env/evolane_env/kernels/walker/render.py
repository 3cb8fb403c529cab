"""Draws the grey crop of Gymnasium's picture directly, in Gymnasium's order."""

import numpy as np
from numpy.typing import NDArray

from evolane.walker import FRAME_LEFT, FRAME_SIZE, FRAME_TOP, SMALL_FRAME_SIZE
from evolane_env.kernels.geometry import Pose, pose_at, to_world
from evolane_env.kernels.jit import inline, kernel, stage
from evolane_env.kernels.lanes import LANES
from evolane_env.kernels.layout import View, one_lane
from evolane_env.kernels.raster import (
    Frame,
    Point,
    draw_line,
    draw_shallow_line,
    draw_smooth_line,
    draw_smooth_outline,
    fill_convex,
    fill_row,
)
from evolane_env.kernels.walker.model import (
    BODIES,
    CORNER_COUNT,
    CORNERS,
    HULL,
    LIDAR_RAYS,
    PIXELS_PER_METRE,
    TERRAIN_POINTS,
    TERRAIN_STEP,
)
from evolane_env.kernels.walker.pairs import origin
from evolane_env.kernels.walker.state import view_world

GREY_WEIGHTS = np.array([0.299, 0.587, 0.114])


def _grey(*colours: tuple[int, int, int]) -> tuple[int, ...]:
    return tuple(round(GREY_WEIGHTS @ colour) for colour in colours)


SKY, GROUND, _LIDAR, _FLAG = _grey((215, 215, 255), (102, 153, 76), (255, 0, 0), (230, 51, 0))
_GRASS = _grey((76, 255, 76), (76, 204, 76))
_FILL = _grey((127, 51, 229), *[(178, 101, 152)] * 2, *[(128, 51, 102)] * 2)
_OUTLINE = _grey((76, 76, 127), *[(127, 76, 101)] * 2, *[(77, 26, 51)] * 2)

_BOTTOM = 400 - FRAME_TOP - FRAME_SIZE  # the frame's lowest row, counted upward in the picture
_CAMERA_LAG = 4.0
_FLAG_X, _FLAG_FOOT = 42, 100 - _BOTTOM
PAD_ROW = FRAME_SIZE - 1 - _FLAG_FOOT  # where the flat ground of the start begins


@inline
def _pixels(metres: float) -> float:
    # Rounded as Box2D's vectors are, which decides the pixel for the flat start.
    return np.float32(metres) * np.float32(PIXELS_PER_METRE)  # type: ignore[return-value]


@inline
def _point(x: float, y: float, left: int) -> Point:
    return int(_pixels(x)) - left, int(_pixels(y)) - _BOTTOM


@inline
def _corner(pose: Pose, shape: int, corner: int, left: int) -> Point:
    x, y = to_world(pose, CORNERS[shape, corner, 0], CORNERS[shape, corner, 1])
    return _point(float(x), float(y), left)


@stage
def _draw_ground(
    frame: Frame, heights: NDArray[np.float32], left: int, first: int, last: int
) -> None:
    floor = FRAME_SIZE
    for point in range(first, last + 1):
        floor = min(floor, _point(0.0, heights[point], left)[1] - 1)
    for y in range(FRAME_SIZE):
        fill_row(frame, y, 0, FRAME_SIZE, GROUND if y <= floor else SKY)
    for edge in range(first, last):
        start = int(edge * TERRAIN_STEP * PIXELS_PER_METRE) - left, _point(0.0, heights[edge], 0)[1]
        end = (
            int((edge + 1) * TERRAIN_STEP * PIXELS_PER_METRE) - left,
            _point(0.0, heights[edge + 1], 0)[1],
        )
        base = min(start[1], end[1])
        for y in range(floor + 1, base + 1):
            fill_row(frame, y, start[0], end[0], GROUND)
        fill_convex(frame, (start, end, (end[0], base), (start[0], base)), 4, GROUND)
        draw_smooth_line(frame, start, end, GROUND)


@stage
def _draw_body(frame: Frame, body: View, shape: int, left: int) -> None:
    pose, count = pose_at(body.x, body.y, body.angle), CORNER_COUNT[shape]
    points = (
        _corner(pose, shape, 0, left),
        _corner(pose, shape, 1, left),
        _corner(pose, shape, 2, left),
        _corner(pose, shape, 3, left),
        _corner(pose, shape, 4, left),
    )
    fill_convex(frame, points, count, _FILL[shape])
    draw_smooth_outline(frame, points, count, _FILL[shape])
    for i in range(count):
        draw_line(frame, points[i], points[(i + 1) % count], _OUTLINE[shape])
    draw_smooth_outline(frame, points, count, _OUTLINE[shape])


@stage
def _draw_flag(frame: Frame, x: int) -> None:
    top = _FLAG_FOOT + 50
    draw_line(frame, (x, _FLAG_FOOT), (x, top), 0)
    fill_convex(frame, ((x, top), (x, top - 10), (x + 25, top - 5), (x, top)), 3, _FLAG)
    draw_line(frame, (x, top), (x, top - 10), 0)
    draw_line(frame, (x, top - 10), (x + 25, top - 5), 0)
    draw_line(frame, (x + 25, top - 5), (x, top), 0)


@kernel
def draw_frames(
    worlds: NDArray[np.float32],
    terrain: NDArray[np.float32],
    sensors: NDArray[np.float32],
    indices: NDArray[np.int64],
    steps: NDArray[np.int64],
    frames: NDArray[np.uint8],
) -> None:
    """Draw the worlds `indices`. Gymnasium shows a lidar ray by the count of `steps` rendered."""
    for row, index in enumerate(indices):
        frame, heights = frames[row], terrain[index]
        world = one_lane(view_world(worlds, index // LANES), index % LANES)
        hull = world.bodies[HULL]
        hull_x, hull_y = origin(pose_at(hull.x, hull.y, hull.angle), HULL)
        x, y = float(hull_x), float(hull_y)
        left = int(max(x - _CAMERA_LAG, 0.0) * PIXELS_PER_METRE) + FRAME_LEFT
        first = min(int((left - 1) / PIXELS_PER_METRE / TERRAIN_STEP), TERRAIN_POINTS - 1)
        last = min(first + 11, TERRAIN_POINTS - 1)
        _draw_ground(frame, heights, left, first, last)

        beat = (steps[row] + 1) % 100
        if beat < 20:
            ray = beat if beat < 10 else 19 - beat
            reach = sensors[index, 14 + ray]
            hit = _point(x + reach * LIDAR_RAYS[ray, 0], y + reach * LIDAR_RAYS[ray, 1], left)
            draw_line(frame, _point(x, y, left), hit, _LIDAR)
        for edge in range(last - 1, first - 1, -1):
            x1, x2 = _pixels(edge * TERRAIN_STEP) - left, _pixels((edge + 1) * TERRAIN_STEP) - left
            y1, y2 = _pixels(heights[edge]) - _BOTTOM, _pixels(heights[edge + 1]) - _BOTTOM
            draw_shallow_line(frame, x1, y1, x2, y2, _GRASS[edge % 2])
        for shape in range(1, BODIES + 1):  # the hull last
            _draw_body(frame, world.bodies[shape % BODIES], shape % BODIES, left)
        if left <= _FLAG_X + 25:
            _draw_flag(frame, _FLAG_X - left)


@kernel
def shrink(frames: NDArray[np.uint8], small: NDArray[np.uint8]) -> None:
    """The mean of each 4 x 4 square, with halves rounded up."""
    for index in range(len(frames)):
        for row in range(SMALL_FRAME_SIZE):
            for column in range(SMALL_FRAME_SIZE):
                total = 8
                for y in range(4):
                    for x in range(4):
                        total += frames[index, 4 * row + y, 4 * column + x]
                small[index, row, column] = total >> 4
