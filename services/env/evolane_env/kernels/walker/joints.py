"""Revolute joints with a motor and limits. Body a is the parent and b the child.

With the anchor's 2x2 mass matrix A, the coupling c and the angular term k, a joint at its limit
solves [[A, c], [c', k]] (P, z) = -(anchor speed, relative spin). Eliminating P gives, with
u = A^-1 c, z = -(spin - u . speed) / (k - c . u) and P = -A^-1 speed - u z. Clamping the total
of z to the limit's side, or to zero between the limits, covers every case without a branch.
"""

import math

from evolane_env.kernels.geometry import pose_at, rotate
from evolane_env.kernels.jit import inline, stage
from evolane_env.kernels.lanes import Lanes, Mask, clamp, where
from evolane_env.kernels.layout import View
from evolane_env.kernels.walker.model import (
    ANGULAR_SLOP,
    CHILD_ANCHOR,
    DT,
    INVERSE_INERTIA,
    INVERSE_MASS,
    LINEAR_SLOP,
    LOWER_LIMIT,
    MOTOR_SPEED,
    MOTOR_TORQUE,
    PARENT,
    PARENT_ANCHOR,
    REFERENCE_ANGLE,
    UPPER_LIMIT,
)

_MAX_CORRECTION = math.radians(8)

Arms = tuple[Lanes, Lanes, Lanes, Lanes]


@inline
def joint_angle(world: View, j: int) -> Lanes:
    return world.bodies[j + 1].angle - world.bodies[PARENT[j]].angle - REFERENCE_ANGLE[j]


@inline
def _inertias(j: int) -> tuple[float, float]:
    return INVERSE_INERTIA[PARENT[j]], INVERSE_INERTIA[j + 1]


@inline
def _arms(j: int, angle_a: Lanes, angle_b: Lanes) -> Arms:
    """From each centre of mass to the anchor."""
    ax, ay = rotate(pose_at(0, 0, angle_a), PARENT_ANCHOR[j, 0], PARENT_ANCHOR[j, 1])
    bx, by = rotate(pose_at(0, 0, angle_b), CHILD_ANCHOR[j, 0], CHILD_ANCHOR[j, 1])
    return ax, ay, bx, by


@inline
def _anchor_mass(j: int, arms: Arms) -> tuple[Lanes, Lanes, Lanes]:
    """The three distinct entries of A^-1."""
    ax, ay, bx, by = arms
    ia, ib = _inertias(j)
    mass = INVERSE_MASS[PARENT[j]] + INVERSE_MASS[j + 1]
    k11 = mass + ia * ay * ay + ib * by * by
    k12 = -ia * ax * ay - ib * bx * by
    k22 = mass + ia * ax * ax + ib * bx * bx
    scale = 1 / (k11 * k22 - k12 * k12)
    return k22 * scale, -k12 * scale, k11 * scale


@inline
def _apply(world: View, j: int, arms: Arms, px: Lanes, py: Lanes, torque: Lanes) -> None:
    a, b = world.bodies[PARENT[j]], world.bodies[j + 1]
    ax, ay, bx, by = arms
    ia, ib = _inertias(j)
    a.vx -= INVERSE_MASS[PARENT[j]] * px
    a.vy -= INVERSE_MASS[PARENT[j]] * py
    a.spin -= ia * (torque + ax * py - ay * px)
    b.vx += INVERSE_MASS[j + 1] * px
    b.vy += INVERSE_MASS[j + 1] * py
    b.spin += ib * (torque + bx * py - by * px)


@stage
def prepare_joint(world: View, row: View, j: int) -> None:
    """Set the motor from the action, find the limit's state, and apply last step's impulses."""
    joint = world.joints[j]
    action = clamp(row.action, -1, 1) * world.live
    row.speed = where(action > 0, MOTOR_SPEED[j], where(action < 0, -MOTOR_SPEED[j], 0))
    row.max_impulse = DT * (MOTOR_TORQUE * abs(action))

    arms = _arms(j, world.bodies[PARENT[j]].angle, world.bodies[j + 1].angle)
    ax, ay, bx, by = arms
    row.ax, row.ay, row.bx, row.by = arms
    row.m11, row.m12, row.m22 = _anchor_mass(j, arms)
    ia, ib = _inertias(j)
    cx, cy = -ia * ay - ib * by, ia * ax + ib * bx
    row.ux, row.uy = row.m11 * cx + row.m12 * cy, row.m12 * cx + row.m22 * cy
    row.limit_mass = 1 / (ia + ib - cx * row.ux - cy * row.uy)

    angle = joint_angle(world, j)
    limit = where(angle <= LOWER_LIMIT[j], -1, where(angle >= UPPER_LIMIT[j], 1, 0))
    joint.limit_impulse = where(limit == joint.limit, joint.limit_impulse, 0)
    joint.limit = limit
    row.low, row.high = where(limit > 0, -math.inf, 0), where(limit < 0, math.inf, 0)
    _apply(world, j, arms, joint.px, joint.py, joint.motor_impulse + joint.limit_impulse)


@inline
def solve_joint_velocity(world: View, scratch: View, j: int) -> None:
    joint, row = world.joints[j], scratch.joints[j]
    a, b = world.bodies[PARENT[j]], world.bodies[j + 1]
    ia, ib = _inertias(j)

    old = joint.motor_impulse
    new = old + (row.speed - (b.spin - a.spin)) * (1 / (ia + ib))
    new = clamp(new, -row.max_impulse, row.max_impulse)
    joint.motor_impulse = new
    spin_a, spin_b = a.spin - ia * (new - old), b.spin + ib * (new - old)
    a.spin, b.spin = spin_a, spin_b

    arms = row.ax, row.ay, row.bx, row.by
    vx = b.vx - a.vx + spin_a * row.ay - spin_b * row.by
    vy = b.vy - a.vy - spin_a * row.ax + spin_b * row.bx
    old = joint.limit_impulse
    new = old - row.limit_mass * (spin_b - spin_a - row.ux * vx - row.uy * vy)
    new = clamp(new, row.low, row.high)
    joint.limit_impulse = new
    torque = new - old
    px = -(row.m11 * vx + row.m12 * vy) - row.ux * torque
    py = -(row.m12 * vx + row.m22 * vy) - row.uy * torque
    joint.px += px
    joint.py += py
    _apply(world, j, arms, px, py, torque)


@inline
def solve_joint_position(world: View, j: int, active: Mask) -> Mask:
    """Turn back from the limit, then close the anchor. Returns where both were already close."""
    a, b = world.bodies[PARENT[j]], world.bodies[j + 1]
    ia, ib = _inertias(j)
    limit, angle = world.joints[j].limit, joint_angle(world, j)
    excess = limit * (angle - where(limit < 0, LOWER_LIMIT[j], UPPER_LIMIT[j]))
    turn = where(active, limit, 0) * clamp(excess - ANGULAR_SLOP, 0, _MAX_CORRECTION)
    angle_a, angle_b = a.angle + ia / (ia + ib) * turn, b.angle - ib / (ia + ib) * turn

    arms = _arms(j, angle_a, angle_b)
    ax, ay, bx, by = arms
    dx, dy = where(active, b.x + bx - a.x - ax, 0), where(active, b.y + by - a.y - ay, 0)
    m11, m12, m22 = _anchor_mass(j, arms)
    px, py = -(m11 * dx + m12 * dy), -(m12 * dx + m22 * dy)
    a.x -= INVERSE_MASS[PARENT[j]] * px
    a.y -= INVERSE_MASS[PARENT[j]] * py
    a.angle = angle_a - ia * (ax * py - ay * px)
    b.x += INVERSE_MASS[j + 1] * px
    b.y += INVERSE_MASS[j + 1] * py
    b.angle = angle_b + ib * (bx * py - by * px)
    return (dx * dx + dy * dy <= LINEAR_SLOP**2) & (excess <= ANGULAR_SLOP)
