"""Facts about the car task that several parts rely on. Units are SI, and left is positive."""

import math
from typing import NamedTuple

STEPS_PER_SECOND = 25
TIME_LIMIT = 3000
MAX_STEPS = 100_000
TRAINED_LAPS = 3  # Kovalský's criterion: two successive genomes or episodes each drive so many

CAR_LENGTH = 4.2
CAR_WIDTH = 1.8
NARROWEST_ROAD = 3.0
FULL_LOCK = math.radians(45)
GRAVITY = 9.81

ACTION_NAMES = ("steering", "pedal")
# What each input has beside the rays.
EXTRA_INPUTS = {
    "rays": (),
    "pose": ("x velocity", "y velocity", "x", "y", "wheel angle"),
    "sensors": ("speed", "sideways speed", "yaw rate", "wheel angle", "slope"),
}
# The columns of an episode's trace.
TRACE_X, TRACE_Y, TRACE_SPEED, TRACE_PROGRESS = range(4)


class Chassis(NamedTuple):
    mass: float = 1200.0
    axle_distance: float = 1.3  # of each, from the centre of mass
    grip: float = 1.1
    power: float = 150_000.0
    air_drag: float = 0.42  # N at 1 m/s, rising with the square
    rolling_drag: float = 30.0  # N at 1 m/s, rising in proportion
    # N for each radian of slip. With the stiffer rear, the car runs straight by itself.
    front_stiffness: float = 80_000.0
    rear_stiffness: float = 120_000.0
