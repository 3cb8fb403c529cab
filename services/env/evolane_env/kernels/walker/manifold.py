"""Narrow phase: up to two contact points between a body and a ground edge.

The axis of least overlap picks a reference face, on the edge or on the body. The other shape's
facing side is clipped to that face's length, and the ends within the skins are the points.
The work is done in the body's frame, where its corners are constants.
"""

import math

from evolane_env.kernels.geometry import Pose, to_local, to_world, unit, unrotate
from evolane_env.kernels.jit import inline, stage
from evolane_env.kernels.lanes import Lanes, Mask, any_lane, fill, minimum, where
from evolane_env.kernels.layout import View
from evolane_env.kernels.walker.model import CORNER_COUNT, CORNERS, NORMALS, SKIN

# x, y, corner of the reference face that cut it (-1 if none), corner of the body it came from
End = tuple[Lanes, Lanes, Lanes, Lanes]


@inline
def _choose(mask: Mask, a: End, b: End) -> End:
    return (
        where(mask, a[0], b[0]),
        where(mask, a[1], b[1]),
        where(mask, a[2], b[2]),
        where(mask, a[3], b[3]),
    )


@inline
def _clip(a: End, b: End, dx: Lanes, dy: Lanes, corner: End) -> tuple[End, End, Mask]:
    """Cut off what lies past `corner` in direction d. A cut end always comes second."""
    past_a = dx * (a[0] - corner[0]) + dy * (a[1] - corner[1])
    past_b = dx * (b[0] - corner[0]) + dy * (b[1] - corner[1])
    crosses = past_a * past_b < 0
    share = past_a / where(crosses, past_a - past_b, 1)
    cut = (a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), corner[3], a[3])
    remains = crosses | ((past_a <= 0) & (past_b <= 0))
    return _choose(past_a <= 0, a, b), _choose(crosses, cut, b), remains


@inline
def _face(shape: int, face: Lanes) -> tuple[End, End, Lanes, Lanes]:
    """Both ends and the normal of each lane's own face."""
    zero = fill(face, 0)
    x1 = y1 = x2 = y2 = nx = ny = zero
    for i in range(CORNER_COUNT[shape]):
        this = face == i
        x1, y1 = where(this, CORNERS[shape, i, 0], x1), where(this, CORNERS[shape, i, 1], y1)
        x2, y2 = (
            where(this, CORNERS[shape, i + 1, 0], x2),
            where(this, CORNERS[shape, i + 1, 1], y2),
        )
        nx, ny = where(this, NORMALS[shape, i, 0], nx), where(this, NORMALS[shape, i, 1], ny)
    following = where(face + 1 == CORNER_COUNT[shape], 0, face + 1)
    return (x1, y1, zero - 1, face), (x2, y2, zero - 1, following), nx, ny


@inline
def _new_point(old: View, end: End, on_body: Mask, pose: Pose) -> tuple[Lanes, ...]:
    x, y, cut_by, corner = end
    # Box2D's feature key, collisions included: both ends of an uncut edge share one.
    feature = where(
        on_body,
        64 + corner + 8 * where(cut_by < 0, 0, cut_by),
        8 * corner + where(cut_by < 0, 64, cut_by),
    )
    first, second = old.points[0], old.points[1]
    is_first = (old.count > 0) & (first.feature == feature)
    is_second = (old.count > 1) & (second.feature == feature)
    world_x, world_y = to_world(pose, x, y)
    return (
        where(on_body, world_x, x),
        where(on_body, world_y, y),
        feature,
        where(is_first, first.normal_impulse, where(is_second, second.normal_impulse, 0)),
        where(is_first, first.tangent_impulse, where(is_second, second.tangent_impulse, 0)),
    )


@inline
def _update_manifold(pair: View, shape: int, pose: Pose, present: Mask) -> None:
    manifold = pair.manifold
    px, py = to_local(pose, pair.x1, pair.y1)
    qx, qy = to_local(pose, pair.x2, pair.y2)
    world_nx, world_ny = unit(pair.y1 - pair.y2, pair.x2 - pair.x1)
    # An edge has two sides, and faces the one where the body's centre is.
    above = world_nx * (pose[0] - pair.x1) + world_ny * (pose[1] - pair.y1) > 0
    world_nx, world_ny = where(above, world_nx, -world_nx), where(above, world_ny, -world_ny)
    edge_nx, edge_ny = unrotate(pose, world_nx, world_ny)

    zero = fill(px, 0)
    edge_gap, face_gap, most_opposed = zero + math.inf, zero - math.inf, zero + math.inf
    best_face = facing = zero
    for i in range(CORNER_COUNT[shape]):
        x, y = CORNERS[shape, i, 0], CORNERS[shape, i, 1]
        nx, ny = NORMALS[shape, i, 0], NORMALS[shape, i, 1]
        edge_gap = minimum(edge_nx * (x - px) + edge_ny * (y - py), edge_gap)
        gap = minimum(nx * (px - x) + ny * (py - y), nx * (qx - x) + ny * (qy - y))
        best_face, face_gap = (
            where(gap > face_gap, i, best_face),
            where(gap > face_gap, gap, face_gap),
        )
        opposed = edge_nx * nx + edge_ny * ny
        facing, most_opposed = (
            where(opposed < most_opposed, i, facing),
            minimum(opposed, most_opposed),
        )
    near = present & (edge_gap <= 2 * SKIN) & (face_gap <= 2 * SKIN)
    if not any_lane(near):
        manifold.count = 0
        return

    # The edge wins close calls, so that the choice does not flicker.
    on_body = face_gap > 0.98 * edge_gap + 0.001
    face = where(on_body, best_face, facing)
    face_start, face_end, face_nx, face_ny = _face(shape, face)
    p, q = (px, py, zero - 1, zero), (qx, qy, zero - 1, zero + 1)
    start = _choose(on_body, face_start, _choose(above, q, p))
    end = _choose(on_body, face_end, _choose(above, p, q))
    nx, ny = where(on_body, face_nx, edge_nx), where(on_body, face_ny, edge_ny)
    a = _choose(on_body, (px, py, zero - 1, face), face_start)
    b = _choose(on_body, (qx, qy, zero - 1, face), face_end)
    a, b, within_start = _clip(a, b, ny, -nx, start)
    a, b, within_end = _clip(a, b, -ny, nx, end)
    near &= within_start & within_end
    keep_a = near & (nx * (a[0] - start[0]) + ny * (a[1] - start[1]) <= 2 * SKIN)
    keep_b = near & (nx * (b[0] - start[0]) + ny * (b[1] - start[1]) <= 2 * SKIN)

    points = (
        _new_point(manifold, _choose(keep_a, a, b), on_body, pose),
        _new_point(manifold, b, on_body, pose),
    )
    for i in range(2):
        point = manifold.points[i]
        point.x, point.y, point.feature, point.normal_impulse, point.tangent_impulse = points[i]
    manifold.count = where(keep_a, 1, 0) + where(keep_b, 1, 0)
    manifold.on_body = where(on_body, 1, 0)
    manifold.nx, manifold.ny = where(on_body, nx, world_nx), where(on_body, ny, world_ny)
    manifold.x = where(on_body, start[0], where(above, pair.x2, pair.x1))
    manifold.y = where(on_body, start[1], where(above, pair.y2, pair.y1))


@stage
def update_pair(body: View, shape: int, slot: int, pose: Pose) -> None:
    """Find a pair's points at `pose`, and report a contact that begins or ends."""
    pair = body.pairs[slot]
    present = body.pair_count > slot
    touched = present & (pair.manifold.count > 0)
    _update_manifold(pair, shape, pose, present)
    touches = pair.manifold.count > 0
    # As in Gymnasium, any contact that ends clears the flag, even while another holds.
    body.grounded = where(touches & ~touched, 1, where(touched & ~touches, 0, body.grounded))
    body.has_landed = where(touches, 1, body.has_landed)
    pair.enabled = 1
