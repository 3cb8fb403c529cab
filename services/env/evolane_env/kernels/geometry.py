"""Plane geometry on lanes. A pose is (x, y, sine, cosine)."""

import math

from evolane_env.kernels.jit import inline
from evolane_env.kernels.lanes import Lanes, floor, sqrt

Vector = tuple[Lanes, Lanes]
Pose = tuple[Lanes, Lanes, Lanes, Lanes]


@inline
def sincos(angle: Lanes) -> Vector:
    """Taylor series on [-pi/2, pi/2], good to float32 rounding; each half turn flips both signs."""
    half_turns = floor(angle * (1 / math.pi) + 0.5)
    sign = 1 - 2 * half_turns + 4 * floor(half_turns * 0.5)
    r = angle - half_turns * math.pi
    r2 = r * r
    r4 = r2 * r2
    sine = (1 - r2 * (1 / 6)) + r4 * (
        (1 / 120 - r2 * (1 / 5040)) + r4 * (1 / 362880 - r2 * (1 / 39916800))
    )
    cosine = (1 - r2 * 0.5) + r4 * (
        (1 / 24 - r2 * (1 / 720)) + r4 * (1 / 40320 - r2 * (1 / 3628800) + r4 * (1 / 479001600))
    )
    return sine * (r * sign), cosine * sign


@inline
def pose_at(x: Lanes, y: Lanes, angle: Lanes) -> Pose:
    sine, cosine = sincos(angle)
    return x, y, sine, cosine


@inline
def rotate(pose: Pose, x: Lanes, y: Lanes) -> Vector:
    return pose[3] * x - pose[2] * y, pose[2] * x + pose[3] * y


@inline
def unrotate(pose: Pose, x: Lanes, y: Lanes) -> Vector:
    return pose[3] * x + pose[2] * y, pose[3] * y - pose[2] * x


@inline
def to_world(pose: Pose, x: Lanes, y: Lanes) -> Vector:
    dx, dy = rotate(pose, x, y)
    return pose[0] + dx, pose[1] + dy


@inline
def to_local(pose: Pose, x: Lanes, y: Lanes) -> Vector:
    return unrotate(pose, x - pose[0], y - pose[1])


@inline
def unit(x: Lanes, y: Lanes) -> Vector:
    scale = 1 / sqrt(x * x + y * y + 1e-30)
    return x * scale, y * scale
