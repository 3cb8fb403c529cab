"""The walker's measures and Box2D's tolerances, in metres, seconds and radians."""

import math

import numpy as np
from numpy.typing import NDArray

PIXELS_PER_METRE = 30.0
FPS = 50
DT = 1 / FPS
GRAVITY = 10.0

TERRAIN_POINTS = 200
TERRAIN_STEP = 14 / PIXELS_PER_METRE
TERRAIN_HEIGHT = 100 / PIXELS_PER_METRE
START_PAD_POINTS = 20
FINISH_X = 190 * TERRAIN_STEP

VELOCITY_ITERATIONS = 180
POSITION_ITERATIONS = 60
LINEAR_SLOP = 0.005
ANGULAR_SLOP = math.radians(2)
SKIN = 2 * LINEAR_SLOP  # around every shape; two shapes touch when their skins do

# Bodies, in Gymnasium's order. Joint j holds body j + 1 to PARENT[j].
HULL, LEFT_THIGH, LEFT_SHIN, RIGHT_THIGH, RIGHT_SHIN = range(5)
BODIES = 5
JOINTS = 4
PARENT = (HULL, LEFT_THIGH, HULL, RIGHT_THIGH)
# The order in which Box2D's island search meets the joints, starting from the newest body.
JOINT_ORDER = (3, 2, 0, 1)

_LEG = 34 / PIXELS_PER_METRE
_HIP_DROP = 8 / PIXELS_PER_METRE


def _box(width: float) -> list[tuple[float, float]]:
    return [(-width / 2, -17), (width / 2, -17), (width / 2, 17), (-width / 2, 17)]


# In pixels, anticlockwise from the corner that Box2D numbers 0.
_OUTLINES = [
    np.array(outline) / PIXELS_PER_METRE
    for outline in [[(34, -8), (34, 1), (6, 9), (-30, 9), (-30, -8)], *[_box(8), _box(6.4)] * 2]
]
_DENSITIES = (5.0, 1.0, 1.0, 1.0, 1.0)


def _mass_properties(outline: NDArray[np.float64], density: float) -> tuple[float, ...]:
    """Mass, inertia about the centre of mass, and that centre, from a fan of triangles."""
    a, b = outline, np.roll(outline, -1, axis=0)
    masses = density * (a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]) / 2
    centre = masses @ (a + b) / 3 / masses.sum()
    inertia = masses @ (a * a + a * b + b * b).sum(axis=1) / 6 - masses.sum() * centre @ centre
    return masses.sum(), inertia, *centre


def _normals(outline: NDArray[np.float64]) -> NDArray[np.float64]:
    sides = np.roll(outline, -1, axis=0) - outline
    return np.asarray(sides[:, ::-1] * (1, -1) / np.hypot(*sides.T)[:, None])


def _table(rows: object) -> NDArray[np.float32]:
    return np.ascontiguousarray(rows, np.float32)


_MASSES = np.array([*map(_mass_properties, _OUTLINES, _DENSITIES)])
_CENTRES = _MASSES[:, 2:]
INVERSE_MASS = _table(1 / _MASSES[:, 0])
INVERSE_INERTIA = _table(1 / _MASSES[:, 1])
CENTRE = _table(_CENTRES)  # of mass, from the origin whose position Gymnasium reports
FRICTION = _table(np.sqrt(2.5 * np.array([0.1, 0.2, 0.2, 0.2, 0.2])))

# [body, corner, xy] about the centre of mass. Rows wrap round, so corner + 1 always exists.
CORNER_COUNT = np.array([len(outline) for outline in _OUTLINES])
CORNERS = _table([np.resize(o - c, (6, 2)) for o, c in zip(_OUTLINES, _CENTRES, strict=True)])
NORMALS = _table([np.resize(_normals(outline), (6, 2)) for outline in _OUTLINES])
REACH = _table(np.linalg.norm(CORNERS, axis=2).max(axis=1))

PARENT_ANCHOR = _table(np.array([(0, -_HIP_DROP), (0, -_LEG / 2)] * 2) - _CENTRES[list(PARENT)])
CHILD_ANCHOR = _table([(0, _LEG / 2)] * JOINTS)
REFERENCE_ANGLE = _table([-0.05, 0, 0.05, 0])
LOWER_LIMIT = _table([-0.8, -1.6] * 2)
UPPER_LIMIT = _table([1.1, -0.1] * 2)
MOTOR_SPEED = _table([4, 6] * 2)
MOTOR_TORQUE = 80.0

# The legs spawn half a metre above their anchors; the first step pulls them into place.
SPAWN_X = TERRAIN_STEP * START_PAD_POINTS / 2
_SPAWN_HEIGHTS = np.array([0, *[_HIP_DROP - _LEG / 2, _HIP_DROP - _LEG * 3 / 2] * 2])
SPAWN = _table(
    [(SPAWN_X, TERRAIN_HEIGHT + 2 * _LEG + height) for height in _SPAWN_HEIGHTS] + _CENTRES
)
SPAWN_ANGLE = _table([0, -0.05, -0.05, 0.05, 0.05])

LIDAR_RANGE = 160 / PIXELS_PER_METRE
LIDAR_RAYS = _table(
    [(math.sin(0.15 * i) * LIDAR_RANGE, -math.cos(0.15 * i) * LIDAR_RANGE) for i in range(10)]
)
