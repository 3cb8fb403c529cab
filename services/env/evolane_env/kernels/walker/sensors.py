"""Gymnasium's 24 observations."""

import math

import numpy as np
from numpy.typing import NDArray

from evolane_env.kernels.geometry import pose_at
from evolane_env.kernels.jit import inline, stage
from evolane_env.kernels.lanes import LANES, Lanes, clamp, fill, floor, minimum, where
from evolane_env.kernels.layout import View, one_lane
from evolane_env.kernels.walker.joints import joint_angle
from evolane_env.kernels.walker.model import (
    FPS,
    HULL,
    JOINTS,
    LIDAR_RAYS,
    MOTOR_SPEED,
    PARENT,
    PIXELS_PER_METRE,
    TERRAIN_POINTS,
    TERRAIN_STEP,
)
from evolane_env.kernels.walker.pairs import origin
from evolane_env.kernels.walker.state import LIDAR_POINTS

_VX_SCALE = 0.3 * 600 / PIXELS_PER_METRE / FPS
_VY_SCALE = 0.3 * 400 / PIXELS_PER_METRE / FPS


@inline
def _scan(scratch: View, terrain: NDArray[np.float32], x: Lanes, y: Lanes) -> None:
    """Every ray points down and ahead, so it can only meet the next few edges."""
    first = clamp(floor(x * (1 / TERRAIN_STEP) - 1e-3), 0, TERRAIN_POINTS - 1)
    scratch.flag = first
    for lane in range(LANES):
        own = one_lane(scratch, lane)
        start = int(own.flag)
        for i in range(LIDAR_POINTS):
            own.heights[i] = terrain[lane, min(start + i, TERRAIN_POINTS - 1)]

    for ray in range(len(LIDAR_RAYS)):
        dx, dy = LIDAR_RAYS[ray, 0], LIDAR_RAYS[ray, 1]
        fraction = fill(x, 1)
        x1, y1 = first * TERRAIN_STEP - x, scratch.heights[0] - y
        side1 = dx * y1 - dy * x1
        for i in range(1, min(math.ceil(dx / TERRAIN_STEP) + 3, LIDAR_POINTS)):
            x2, y2 = (first + i) * TERRAIN_STEP - x, scratch.heights[i] - y
            side2 = dx * y2 - dy * x2
            reach = (x1 * y2 - y1 * x2) / (side2 - side1)
            hit = (side1 * side2 <= 0) & (reach >= 0) & (first + i < TERRAIN_POINTS)
            fraction = where(hit, minimum(reach, fraction), fraction)
            x1, y1, side1 = x2, y2, side2
        scratch.sensors[14 + ray] = fraction


@stage
def sense(world: View, scratch: View, terrain: NDArray[np.float32]) -> None:
    hull, sensors = world.bodies[HULL], scratch.sensors
    sensors[0] = hull.angle
    sensors[1] = hull.spin * (2 / FPS)
    sensors[2] = hull.vx * _VX_SCALE
    sensors[3] = hull.vy * _VY_SCALE
    for j in range(JOINTS):
        leg, is_knee = divmod(j, 2)
        at = 4 + 5 * leg + 2 * is_knee
        child = world.bodies[j + 1]
        sensors[at] = joint_angle(world, j) + is_knee
        sensors[at + 1] = (child.spin - world.bodies[PARENT[j]].spin) / MOTOR_SPEED[j]
        if is_knee:
            sensors[at + 2] = child.grounded
    x, y = origin(pose_at(hull.x, hull.y, hull.angle), HULL)
    scratch.hull_x = x
    _scan(scratch, terrain, x, y)
