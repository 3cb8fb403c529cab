"""Sub-steps for a body that would pass into the ground.

The body goes back to the moment of impact, is stopped by its contacts alone (joints take no
part), and travels the rest of the step. Few lanes need this at once, so it runs one lane at a time.
"""

import math

import numpy as np
from numpy.typing import NDArray

from evolane_env.kernels.geometry import pose_at
from evolane_env.kernels.jit import inline, stage
from evolane_env.kernels.lanes import Lanes, Mask, fill, minimum, sqrt, where
from evolane_env.kernels.layout import View
from evolane_env.kernels.walker.contacts import (
    add_row,
    prepare_contacts,
    slots_in_use,
    solve_contact_positions,
    solve_contact_velocity,
)
from evolane_env.kernels.walker.manifold import update_pair
from evolane_env.kernels.walker.model import DT, LINEAR_SLOP, VELOCITY_ITERATIONS
from evolane_env.kernels.walker.pairs import move_box, refresh_pairs
from evolane_env.kernels.walker.sweep import MISS, may_strike, pose_along, time_of_impact

_UNKNOWN = -1.0
_MAX_IMPACTS = 8
_POSITION_ITERATIONS = 20
_LATEST_IMPACT = 1 - 10 * float(np.finfo(np.float32).eps)
_SETTLED_IMPULSE = 1e-6


@inline
def travel(body: View, seconds: Lanes) -> None:
    """Begin a sweep and move to its end: at most 2 m and a quarter turn."""
    body.x0, body.y0, body.angle0 = body.x, body.y, body.angle
    distance = seconds * sqrt(body.vx * body.vx + body.vy * body.vy)
    slowing = where(distance > 2, 2 / distance, 1)
    body.vx *= slowing
    body.vy *= slowing
    turn = seconds * abs(body.spin)
    body.spin *= where(turn > math.pi / 2, math.pi / 2 / turn, 1)
    body.x += seconds * body.vx
    body.y += seconds * body.vy
    body.angle += seconds * body.spin


@stage
def screen_pairs(body: View, shape: int) -> Mask:
    """Mark the pairs whose time of impact has to be found. Returns the lanes that have any."""
    start, end = pose_at(body.x0, body.y0, body.angle0), pose_at(body.x, body.y, body.angle)
    threatened = body.pair_count < 0
    for slot in range(slots_in_use(body.pair_count)):
        pair = body.pairs[slot]
        possible = may_strike(body, shape, pair, start, end) & (body.pair_count > slot)
        pair.impact_time = where(possible, _UNKNOWN, MISS)
        threatened |= possible
    return threatened


@inline
def _earliest(body: View, shape: int, elapsed: Lanes) -> tuple[int, Lanes]:
    struck, earliest = -1, fill(elapsed, MISS)
    for slot in range(int(body.pair_count)):
        pair = body.pairs[slot]
        if (pair.enabled == 0) | (pair.impacts > _MAX_IMPACTS):
            continue
        if pair.impact_time == _UNKNOWN:
            share = time_of_impact(body, shape, pair)
            pair.impact_time = minimum(elapsed + (1 - elapsed) * share, MISS)
        if pair.impact_time < earliest:
            struck, earliest = slot, pair.impact_time
    return struck, earliest


@inline
def _stop(body: View, contacts: View, shape: int) -> None:
    for _ in range(_POSITION_ITERATIONS):
        deepest = solve_contact_positions(body, contacts, shape, 0.75, contacts.count > 0)
        if deepest >= -1.5 * LINEAR_SLOP:
            break
    prepare_contacts(body, contacts, shape, 0.0)
    for _ in range(VELOCITY_ITERATIONS):
        change = fill(body.x, 0)
        for row in range(int(contacts.count)):
            change += solve_contact_velocity(body, contacts.rows[row], shape)
        if change < _SETTLED_IMPULSE:  # Box2D goes on, and changes only rounding
            break


@stage
def resolve_impacts(body: View, contacts: View, shape: int, heights: NDArray[np.float32]) -> None:
    """Take one lane's impacts in order of time, after `screen_pairs`."""
    for slot in range(int(body.pair_count)):
        body.pairs[slot].impacts = 0
    elapsed = fill(body.x, 0)
    while True:
        struck, time = _earliest(body, shape, elapsed)
        if struck < 0 or time > _LATEST_IMPACT:
            return
        x, y, angle = pose_along(body, (time - elapsed) / (1 - elapsed))
        pose = pose_at(x, y, angle)
        pair = body.pairs[struck]
        update_pair(body, shape, struck, pose)
        pair.impacts += 1
        if pair.manifold.count == 0:
            pair.enabled = 0
            continue

        body.x, body.y, body.angle = x, y, angle
        contacts.count = 0
        add_row(body, contacts, struck)
        for slot in range(int(body.pair_count)):
            if slot != struck:
                update_pair(body, shape, slot, pose)
                add_row(body, contacts, slot)
        _stop(body, contacts, shape)
        elapsed = time
        travel(body, (1 - elapsed) * DT)
        if move_box(body, shape):
            refresh_pairs(body, heights)
        screen_pairs(body, shape)
