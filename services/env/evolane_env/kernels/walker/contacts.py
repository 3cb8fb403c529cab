"""The contact solver: sequential impulses between one body and the static ground.

Each lane's touching pairs are packed into the first rows. In a lane with fewer, a row has zero
mass and zero impulse, and changes nothing.
"""

from evolane_env.kernels.geometry import Pose, pose_at, rotate
from evolane_env.kernels.jit import inline, stage
from evolane_env.kernels.lanes import Lanes, Mask, any_lane, clamp, fill, maximum, minimum, where
from evolane_env.kernels.layout import View, copy_where
from evolane_env.kernels.walker.model import (
    FRICTION,
    INVERSE_INERTIA,
    INVERSE_MASS,
    LINEAR_SLOP,
    SKIN,
)

_MAX_CONDITION = 1000.0
_MAX_CORRECTION = 0.2


@stage
def add_row(body: View, contacts: View, slot: int) -> None:
    """Append a pair to the rows of the lanes in which it touches."""
    manifold = body.pairs[slot].manifold
    waiting = manifold.count > 0
    waiting &= body.pair_count > slot
    count = contacts.count
    contacts.count = count + where(waiting, 1, 0)
    row = 0
    while any_lane(waiting):
        here = waiting & (count == row)
        copy_where(here, manifold, contacts.rows[row].manifold)
        waiting &= ~here
        row += 1


@inline
def slots_in_use(count: Lanes) -> int:
    """The largest of the lanes' counts."""
    slots = 0
    while any_lane(count > slots):
        slots += 1
    return slots


@inline
def _locate(manifold: View, index: int, pose: Pose) -> tuple[Lanes, ...]:
    """The normal from ground to body, the point seen from the centre, and the gap between cores."""
    on_body = manifold.on_body > 0
    point = manifold.points[index]
    turned_nx, turned_ny = rotate(pose, manifold.nx, manifold.ny)
    nx, ny = where(on_body, -turned_nx, manifold.nx), where(on_body, -turned_ny, manifold.ny)
    body_x, body_y = rotate(
        pose, where(on_body, manifold.x, point.x), where(on_body, manifold.y, point.y)
    )
    ground_x = where(on_body, point.x, manifold.x) - pose[0]
    ground_y = where(on_body, point.y, manifold.y) - pose[1]
    gap = (body_x - ground_x) * nx + (body_y - ground_y) * ny
    return nx, ny, where(on_body, ground_x, body_x), where(on_body, ground_y, body_y), gap


@stage
def prepare_contacts(body: View, contacts: View, shape: int, warmth: float) -> None:
    """Work out each row's masses, and apply `warmth` times the last step's impulses."""
    mass, inertia = INVERSE_MASS[shape], INVERSE_INERTIA[shape]
    pose = pose_at(body.x, body.y, body.angle)
    for index in range(slots_in_use(contacts.count)):
        row = contacts.rows[index]
        manifold = row.manifold
        used = contacts.count > index
        for i in range(2):
            nx, ny, x, y, gap = _locate(manifold, i, pose)
            # The impulse acts midway between the two surfaces.
            shift = where(manifold.on_body > 0, 0.5, -0.5) * gap
            row.nx, row.ny = where(used, nx, 0), where(used, ny, 0)
            row.points[i].normal_arm = where(used, x * ny - y * nx, 0)
            row.points[i].tangent_arm = where(used, -(x * nx + y * ny + shift), 0)

        arm1, arm2 = row.points[0].normal_arm, row.points[1].normal_arm
        k11, k22 = mass + inertia * arm1 * arm1, mass + inertia * arm2 * arm2
        k12 = mass + inertia * arm1 * arm2
        determinant = k11 * k22 - k12 * k12
        # Two points that nearly coincide count as one.
        paired = used & (manifold.count > 1) & (k11 * k11 < _MAX_CONDITION * determinant)
        scale = where(paired, 1 / determinant, 0)
        row.paired = where(paired, 1, 0)
        row.k11, row.k12, row.k22 = k11, k12, k22
        row.m11, row.m12, row.m22 = k22 * scale, -k12 * scale, k11 * scale

        for i in range(2):
            point, solved = row.points[i], paired if i else used
            normal_arm, tangent_arm = point.normal_arm, point.tangent_arm
            point.normal_mass = where(solved, 1 / (mass + inertia * normal_arm * normal_arm), 0)
            point.tangent_mass = where(solved, 1 / (mass + inertia * tangent_arm * tangent_arm), 0)
            normal = where(solved, warmth * manifold.points[i].normal_impulse, 0)
            tangent = where(solved, warmth * manifold.points[i].tangent_impulse, 0)
            point.normal, point.tangent = normal, tangent
            body.vx += mass * (normal * row.nx + tangent * row.ny)
            body.vy += mass * (normal * row.ny - tangent * row.nx)
            body.spin += inertia * (normal * normal_arm + tangent * tangent_arm)


@inline
def _rub(point: View, friction: float, slide: Lanes, spin: Lanes) -> Lanes:
    """Add the impulse that stops the point sliding, as far as friction allows, and return it."""
    old, grip = point.tangent, friction * point.normal
    new = clamp(old - point.tangent_mass * (slide + spin * point.tangent_arm), -grip, grip)
    point.tangent = new
    return new - old


@inline
def _push_both(row: View, approach1: Lanes, approach2: Lanes) -> tuple[Lanes, Lanes]:
    """Two normal impulses x at once: K x + b >= 0 and x >= 0, with one of the two zero per point.

    There are four cases. The first that holds is taken: both push, the first, the second, none.
    """
    old1, old2 = row.points[0].normal, row.points[1].normal
    b1 = approach1 - (row.k11 * old1 + row.k12 * old2)
    b2 = approach2 - (row.k12 * old1 + row.k22 * old2)
    both1, both2 = -(row.m11 * b1 + row.m12 * b2), -(row.m12 * b1 + row.m22 * b2)
    only1, only2 = -row.points[0].normal_mass * b1, -row.points[1].normal_mass * b2
    both = (both1 >= 0) & (both2 >= 0)
    first = (only1 >= 0) & (row.k12 * only1 + b2 >= 0)
    second = (only2 >= 0) & (row.k12 * only2 + b1 >= 0)
    none = (b1 >= 0) & (b2 >= 0)
    return (
        where(both, both1, where(first, only1, where(second | none, 0, old1))),
        where(both, both2, where(first, 0, where(second, only2, where(none, 0, old2)))),
    )


@inline
def solve_contact_velocity(body: View, row: View, shape: int) -> Lanes:
    """One pass over one row, friction first. Returns how much the impulses changed."""
    mass, inertia = INVERSE_MASS[shape], INVERSE_INERTIA[shape]
    first, second = row.points[0], row.points[1]
    vx, vy, spin, nx, ny = body.vx, body.vy, body.spin, row.nx, row.ny
    slide, lift = vx * ny - vy * nx, vx * nx + vy * ny
    paired = row.paired > 0
    any_paired = any_lane(paired)

    tangent = _rub(first, FRICTION[shape], slide, spin)
    spin += (inertia * first.tangent_arm) * tangent
    change = abs(tangent)
    if any_paired:
        more = _rub(second, FRICTION[shape], slide + mass * tangent, spin)
        spin += (inertia * second.tangent_arm) * more
        tangent += more
        change += abs(more)

    approach = lift + spin * first.normal_arm
    new = maximum(first.normal - first.normal_mass * approach, 0)
    normal = fill(new, 0)
    if any_paired:
        new1, new2 = _push_both(row, approach, lift + spin * second.normal_arm)
        new = where(paired, new1, new)
        normal = where(paired, new2 - second.normal, 0)
        second.normal = where(paired, new2, 0)
        spin += (inertia * second.normal_arm) * normal
    more = new - first.normal
    first.normal = new
    change += abs(normal) + abs(more)
    normal += more

    body.spin = spin + (inertia * first.normal_arm) * more
    body.vx = vx + (mass * ny) * tangent + (mass * nx) * normal
    body.vy = vy - (mass * nx) * tangent + (mass * ny) * normal
    return change


@stage
def store_impulses(body: View, contacts: View) -> None:
    """Hand the rows' impulses back to their pairs, for the next step to start from."""
    rows = slots_in_use(contacts.count)
    rank = fill(contacts.count, 0)
    for slot in range(slots_in_use(body.pair_count)):
        manifold = body.pairs[slot].manifold
        touches = (manifold.count > 0) & (body.pair_count > slot)
        for index in range(min(rows, slot + 1)):
            row = contacts.rows[index]
            here = touches & (rank == index)
            for i in range(2):
                point, solved = manifold.points[i], here & (row.paired >= i)
                point.normal_impulse = where(solved, row.points[i].normal, point.normal_impulse)
                point.tangent_impulse = where(solved, row.points[i].tangent, point.tangent_impulse)
        rank += where(touches, 1, 0)


@stage
def solve_contact_positions(
    body: View, contacts: View, shape: int, rate: float, active: Mask
) -> Lanes:
    """Move the body out by `rate` of each overlap. Returns the deepest overlap met, as <= 0."""
    mass, inertia = INVERSE_MASS[shape], INVERSE_INERTIA[shape]
    x, y, angle = body.x, body.y, body.angle
    deepest = fill(x, 0)
    for index in range(slots_in_use(where(active, contacts.count, 0))):
        manifold = contacts.rows[index].manifold
        for i in range(2):
            used = active & (contacts.count > index) & (manifold.count > i)
            if not any_lane(used):
                break
            nx, ny, arm_x, arm_y, gap = _locate(manifold, i, pose_at(x, y, angle))
            separation = gap - 2 * SKIN
            arm = arm_x * ny - arm_y * nx
            error = clamp(rate * (separation + LINEAR_SLOP), -_MAX_CORRECTION, 0)
            impulse = error * (-1 / (mass + inertia * arm * arm))
            x = where(used, x + mass * nx * impulse, x)
            y = where(used, y + mass * ny * impulse, y)
            angle = where(used, angle + inertia * arm * impulse, angle)
            deepest = where(used, minimum(separation, deepest), deepest)
    body.x, body.y, body.angle = x, y, angle
    return deepest
