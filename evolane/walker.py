"""Facts about the walker task that several parts rely on."""

STATE_NAMES = (
    "hull angle",
    "hull angular velocity",
    "horizontal velocity",
    "vertical velocity",
    "hip 1 angle",
    "hip 1 velocity",
    "knee 1 angle",
    "knee 1 velocity",
    "foot 1 contact",
    "hip 2 angle",
    "hip 2 velocity",
    "knee 2 angle",
    "knee 2 velocity",
    "foot 2 contact",
)
STATE_SIZE = len(STATE_NAMES)
SENSOR_NAMES = (*STATE_NAMES, *(f"lidar {ray}" for ray in range(10)))
SENSOR_SIZE = len(SENSOR_NAMES)
ACTION_NAMES = ("hip 1", "knee 1", "hip 2", "knee 2")
ACTION_SIZE = len(ACTION_NAMES)
TIME_LIMIT = 1600

# The crop of Gymnasium's 400 x 600 picture.
FRAME_TOP = 200
FRAME_LEFT = 56
FRAME_SIZE = 128
SMALL_FRAME_SIZE = 32

MAX_ENCODER_BYTES = 96 * 2**20
