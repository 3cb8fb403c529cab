"""One time step, and the start of an episode.

`worlds` holds blocks of LANES worlds. World w is lane w % LANES of block w // LANES, and row w
of every other array. `terrain` is [world, point] heights, padded to whole blocks.
"""

import numpy as np
from numpy.typing import NDArray

from evolane_env.kernels.geometry import pose_at
from evolane_env.kernels.jit import inline, kernel, stage
from evolane_env.kernels.lanes import LANES, Mask, any_lane, where
from evolane_env.kernels.layout import View, one_lane
from evolane_env.kernels.walker.contacts import (
    add_row,
    prepare_contacts,
    slots_in_use,
    solve_contact_positions,
    solve_contact_velocity,
    store_impulses,
)
from evolane_env.kernels.walker.impacts import resolve_impacts, screen_pairs, travel
from evolane_env.kernels.walker.joints import (
    prepare_joint,
    solve_joint_position,
    solve_joint_velocity,
)
from evolane_env.kernels.walker.manifold import update_pair
from evolane_env.kernels.walker.model import (
    ANGULAR_SLOP,
    BODIES,
    DT,
    GRAVITY,
    HULL,
    INVERSE_MASS,
    JOINT_ORDER,
    JOINTS,
    LINEAR_SLOP,
    POSITION_ITERATIONS,
    SPAWN,
    SPAWN_ANGLE,
    VELOCITY_ITERATIONS,
)
from evolane_env.kernels.walker.pairs import move_box, refresh_pairs
from evolane_env.kernels.walker.sensors import sense
from evolane_env.kernels.walker.state import view_scratch, view_world

Floats = NDArray[np.float32]

_SLEEP_SECONDS = 0.5
_SLEEP_SPEED = 0.01


@inline
def _prepare(world: View, scratch: View) -> None:
    for shape in range(BODIES):
        body, contacts = world.bodies[shape], scratch.contacts[shape]
        pose = pose_at(body.x, body.y, body.angle)
        contacts.count = 0
        for slot in range(slots_in_use(body.pair_count)):
            update_pair(body, shape, slot, pose)
            add_row(body, contacts, slot)
        body.vy -= DT * GRAVITY * world.live
        prepare_contacts(body, contacts, shape, 1.0)
    for j in JOINT_ORDER:
        prepare_joint(world, scratch.joints[j], j)


@stage
def _solve_velocities(world: View, scratch: View) -> None:
    contacts = scratch.contacts
    rows = (
        slots_in_use(contacts[0].count),
        slots_in_use(contacts[1].count),
        slots_in_use(contacts[2].count),
        slots_in_use(contacts[3].count),
        slots_in_use(contacts[4].count),
    )
    for _ in range(VELOCITY_ITERATIONS):
        for j in JOINT_ORDER:
            solve_joint_velocity(world, scratch, j)
        # Different bodies' contacts are independent, so taking them in turn lets them overlap.
        for row in range(max(rows)):
            for shape in range(BODIES - 1, -1, -1):
                if row < rows[shape]:
                    solve_contact_velocity(world.bodies[shape], contacts[shape].rows[row], shape)


@stage
def _solve_positions(world: View, scratch: View) -> Mask:
    """Each lane stops at its first pass that finds little to correct. Returns those that did."""
    active = world.live > 0
    for _ in range(POSITION_ITERATIONS):
        settled = active
        for shape in range(BODIES):
            body, contacts = world.bodies[shape], scratch.contacts[shape]
            deepest = solve_contact_positions(body, contacts, shape, 0.2, active)
            settled &= deepest >= -3 * LINEAR_SLOP
        for j in JOINT_ORDER:
            settled &= solve_joint_position(world, j, active)
        active &= ~settled
        if not any_lane(active):
            break
    return ~active


@inline
def _sleep(world: View, settled: Mask) -> Mask:
    """Box2D stops a walker that has been still for a while; the next action wakes it."""
    still = world.live > 0
    for shape in range(BODIES):
        body = world.bodies[shape]
        still &= body.vx * body.vx + body.vy * body.vy <= _SLEEP_SPEED**2
        still &= abs(body.spin) <= ANGULAR_SLOP
    still_time = where(still, world.still_time + DT, 0)
    asleep = settled & (still_time >= _SLEEP_SECONDS)
    world.still_time = where(asleep, 0, still_time)
    for shape in range(BODIES):
        body = world.bodies[shape]
        body.vx, body.vy = where(asleep, 0, body.vx), where(asleep, 0, body.vy)
        body.spin = where(asleep, 0, body.spin)
    return asleep


@inline
def _step_block(world: View, scratch: View, terrain: Floats) -> None:
    _prepare(world, scratch)
    _solve_velocities(world, scratch)
    for shape in range(BODIES):
        store_impulses(world.bodies[shape], scratch.contacts[shape])
        travel(world.bodies[shape], DT)
    awake = ~_sleep(world, _solve_positions(world, scratch))

    for shape in range(BODIES):
        body, contacts = world.bodies[shape], scratch.contacts[shape]
        scratch.flag = where(move_box(body, shape), world.live, 0)
        for lane in range(LANES):
            if one_lane(scratch, lane).flag > 0:
                refresh_pairs(one_lane(body, lane), terrain[lane])
        scratch.flag = where(screen_pairs(body, shape) & awake, 1, 0)
        for lane in range(LANES):
            if one_lane(scratch, lane).flag > 0:
                resolve_impacts(
                    one_lane(body, lane), one_lane(contacts, lane), shape, terrain[lane]
                )
    sense(world, scratch, terrain)


@kernel
def step_worlds(
    worlds: Floats,
    workspace: Floats,
    terrain: Floats,
    actions: Floats,
    sensors: Floats,
    hulls: Floats,
) -> None:
    """Advance every live world. `hulls` receives its x, and 1 once it has touched the ground."""
    scratch = view_scratch(workspace, 0)
    for first in range(0, len(actions), LANES):
        world = view_world(worlds, first // LANES)
        if not any_lane(world.live > 0):
            continue
        lanes = min(LANES, len(actions) - first)
        for lane in range(lanes):
            for j in range(JOINTS):
                one_lane(scratch, lane).joints[j].action = actions[first + lane, j]
        _step_block(world, scratch, terrain[first : first + LANES])
        for lane in range(lanes):
            own = one_lane(scratch, lane)
            for i in range(sensors.shape[1]):
                sensors[first + lane, i] = float(own.sensors[i])
            hulls[first + lane, 0] = float(own.hull_x)
            hulls[first + lane, 1] = float(one_lane(world, lane).bodies[HULL].has_landed)


@kernel
def spawn(worlds: Floats, terrain: Floats, index: int, push: float) -> None:
    """Put a walker into an empty lane. `push` is the force on the hull in its first step."""
    world = one_lane(view_world(worlds, index // LANES), index % LANES)
    world.live = 1
    for shape in range(BODIES):
        body = world.bodies[shape]
        body.x0 = body.x = SPAWN[shape, 0]
        body.y0 = body.y = SPAWN[shape, 1]
        body.angle0 = body.angle = SPAWN_ANGLE[shape]
        move_box(body, shape)
        refresh_pairs(body, terrain[index])
    world.bodies[HULL].vx = DT * INVERSE_MASS[HULL] * push
