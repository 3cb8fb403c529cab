"""The single-track model: one tyre for each axle, each with half of the weight.

Velocities are along the road's surface, in the car's frame. The moment of inertia is m a², so a
sideways push on one axle does not move the other, and each axle acts as half of the mass.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolane.car import FULL_LOCK, GRAVITY, STEPS_PER_SECOND
from evolane_env.kernels.car.road import COSINE, HEADING, SINE
from evolane_env.kernels.jit import inline

# The columns of a car. COS and SIN give its heading. GATES counts those that it has passed, less
# those passed backward, and PLACE adds its share of the way through its CELL.
COLUMNS = 14
X, Y, COS, SIN, FORWARD, SIDEWAYS, YAW_RATE, WHEEL = range(8)
CELL, GATES, PLACE, START, DRIVEN, LAPS = range(8, COLUMNS)

STEP = 1 / STEPS_PER_SECOND
_SUBSTEPS = 2
_TICK = STEP / _SUBSTEPS
_STEERING_RATE = math.radians(180)

Car = NDArray[np.float64]


@inline
def _clamp(value: float, bound: float) -> float:
    # With the comparisons of `policy._bounded` here, a step is slower.
    return min(max(value, -bound), bound)


@inline
def turned(x: float, y: float, cos: float, sin: float) -> tuple[float, float]:
    return x * cos - y * sin, x * sin + y * cos


@inline
def _tyre(
    along: float, across: float, stiffness: float, brake: float, mass: float, grip: float
) -> tuple[float, float]:
    """Braking and cornering force. Neither exceeds what stops the slip, so standstill is stable."""
    stopping = mass / 2 / _TICK
    cornering = -across * stiffness / max(abs(along), stiffness / stopping)
    return _clamp(-along * stopping, brake * grip), _clamp(cornering, grip)


@inline
def drive(
    car: Car, ground: NDArray[np.float64], chassis: tuple[Any, ...], steering: float, pedal: float
) -> None:
    """One step on the road's row `ground`. A pedal above zero drives, and below zero brakes."""
    mass, axle, friction, power, air_drag, rolling_drag, front_stiffness, rear_stiffness = chassis
    car[WHEEL] += _clamp(steering * FULL_LOCK - car[WHEEL], _STEERING_RATE * STEP)
    wheel_cos, wheel_sin = math.cos(car[WHEEL]), math.sin(car[WHEEL])
    throttle, brake = max(pedal, 0.0), max(-pedal, 0.0)
    grip = friction * mass / 2 * GRAVITY * ground[COSINE]
    cos, sin, forward, sideways = car[COS], car[SIN], car[FORWARD], car[SIDEWAYS]
    yaw_rate = car[YAW_RATE]
    for _ in range(_SUBSTEPS):
        along, across = turned(forward, sideways + axle * yaw_rate, wheel_cos, -wheel_sin)
        push, side = _tyre(along, across, front_stiffness, brake, mass, grip)
        push += throttle * power / max(along, power / grip)
        # The front shares its grip between its two tasks. The rear holds the line first.
        share = grip / max(math.sqrt(push * push + side * side), grip)
        front_x, front_y = turned(push * share, side * share, wheel_cos, wheel_sin)
        rear_x, rear_y = _tyre(
            forward, sideways - axle * yaw_rate, rear_stiffness, brake, mass, grip
        )
        rear_x = _clamp(rear_x, math.sqrt(grip * grip - rear_y * rear_y))

        speed = math.sqrt(forward * forward + sideways * sideways)
        drag = air_drag * speed + rolling_drag
        road_x, road_y = turned(ground[HEADING], ground[HEADING + 1], cos, -sin)
        pull = -mass * GRAVITY * ground[SINE]
        forward += (front_x + rear_x - drag * forward + pull * road_x) * (_TICK / mass)
        sideways += (front_y + rear_y - drag * sideways + pull * road_y) * (_TICK / mass)
        yaw_rate += (front_y - rear_y) * (_TICK / (mass * axle))

        # Seen from above, a slope shortens the way along the road.
        climbing = (forward * road_x + sideways * road_y) * (1 - ground[COSINE])
        x, y = turned(forward - climbing * road_x, sideways - climbing * road_y, cos, sin)
        car[X] += x * _TICK
        car[Y] += y * _TICK
        car[DRIVEN] += speed * _TICK

        # The half-angle tangent gives an exact rotation, which neither adds speed nor takes it.
        half = yaw_rate * (_TICK / 2)
        turn_sin = 2 * half / (1 + half * half)
        turn_cos = 1 - half * turn_sin
        cos, sin = turned(cos, sin, turn_cos, turn_sin)
        forward, sideways = turned(forward, sideways, turn_cos, -turn_sin)
    car[COS], car[SIN], car[FORWARD], car[SIDEWAYS] = cos, sin, forward, sideways
    car[YAW_RATE] = yaw_rate
