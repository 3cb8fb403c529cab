"""What a block of worlds stores between steps, and the scratch space of one step."""

from evolane_env.kernels.layout import FIELD, struct, viewer
from evolane_env.kernels.walker.model import BODIES, JOINTS

# The hull lies across at most 7 edges; more than 10 would take a speed above 20 m/s.
MAX_PAIRS = 10
LIDAR_POINTS = 14

# The reference face (normal nx, ny through x, y) is the ground edge, in world coordinates, with
# the points in the body's. If `on_body`, it is a face of the body and the frames are swapped.
# `feature` names the corners that made a point, so that next step's point inherits its impulses.
_MANIFOLD = struct(
    "count on_body nx ny x y", points=(struct("x y feature normal_impulse tangent_impulse"), 2)
)

# A body and a ground edge that are near each other.
_PAIR = struct("edge x1 y1 x2 y2 impact_time impacts enabled", manifold=_MANIFOLD)

# Position is the centre of mass; x0, y0, angle0 is where the current sweep began. Pairs are
# newest first. `grounded` is Gymnasium's foot flag, and `has_landed` never clears.
_BODY = struct(
    "x y angle vx vy spin x0 y0 angle0 left bottom right top grounded has_landed pair_count",
    pairs=(_PAIR, MAX_PAIRS),
)

# Impulses carried to the next step. `limit` is -1 at the lower limit, 1 at the upper, else 0.
_JOINT = struct("px py limit_impulse motor_impulse limit")

# A lane of zeros is an empty lane: it stays as it is, and causes no work.
WORLD = struct("live still_time", bodies=(_BODY, BODIES), joints=(_JOINT, JOINTS))

# One touching pair, ready for the solver. An arm is cross(point - centre, direction).
_ROW = struct(
    "nx ny paired k11 k12 k22 m11 m12 m22",
    points=(struct("normal_arm tangent_arm normal_mass tangent_mass normal tangent"), 2),
    manifold=_MANIFOLD,
)

_JOINT_ROW = struct("action speed max_impulse ax ay bx by m11 m12 m22 ux uy limit_mass low high")

SCRATCH = struct(
    "flag hull_x",
    contacts=(struct("count", rows=(_ROW, MAX_PAIRS)), BODIES),
    joints=(_JOINT_ROW, JOINTS),
    heights=(FIELD, LIDAR_POINTS),
    sensors=(FIELD, 24),
)

view_world = viewer(WORLD)
view_scratch = viewer(SCRATCH)
