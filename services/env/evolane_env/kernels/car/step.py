"""One step of a batch of cars: motion, walls, sensors, laps and rewards."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolane.car import CAR_LENGTH, CAR_WIDTH, FULL_LOCK
from evolane_env.kernels import ledger as books
from evolane_env.kernels.car.dynamics import (
    CELL,
    COS,
    DRIVEN,
    FORWARD,
    GATES,
    LAPS,
    PLACE,
    SIDEWAYS,
    SIN,
    START,
    STEP,
    WHEEL,
    YAW_RATE,
    Car,
    X,
    Y,
    drive,
    turned,
)
from evolane_env.kernels.car.road import HEADING, SINE, Road, cast, locate
from evolane_env.kernels.jit import inline, kernel, stage

# In the order of `evolane.spec.task.INPUTS` and `REWARDS`.
SENSORS, RAYS, POSE = range(3)
PROGRESS, DISTANCE, CHECKPOINTS = range(3)

SPEED_UNIT = 30.0
POSITION_UNIT = 100.0
_CHECKPOINTS_PER_LAP = 15
_STALL_MARGIN = 1.0  # metres

Doubles = NDArray[np.float64]


@stage
def _sense(
    road: Road, car: Car, rays: Doubles, reach: float, kind: int, seen: NDArray[np.float32]
) -> None:
    cell, cos, sin, count = int(car[CELL]), car[COS], car[SIN], len(rays)
    for ray in range(count):
        direction = turned(rays[ray, 0], rays[ray, 1], cos, sin)
        seen[ray] = cast(road, cell, car[X], car[Y], direction, reach) / reach
    forward, sideways = car[FORWARD] / SPEED_UNIT, car[SIDEWAYS] / SPEED_UNIT
    if kind == SENSORS:
        seen[count], seen[count + 1], seen[count + 2] = forward, sideways, car[YAW_RATE]
        seen[count + 3] = car[WHEEL] / FULL_LOCK
        facing = cos * road[cell, HEADING] + sin * road[cell, HEADING + 1]
        seen[count + 4] = road[cell, SINE] * facing
    elif kind == POSE:
        seen[count], seen[count + 1] = turned(forward, sideways, cos, sin)
        seen[count + 2], seen[count + 3] = car[X] / POSITION_UNIT, car[Y] / POSITION_UNIT
        seen[count + 4] = car[WHEEL] / FULL_LOCK


@stage
def _follow(road: Road, car: Car) -> bool:
    """Find the car's place on the road. False if it has touched a wall."""
    cell, moved, share = locate(road, int(car[CELL]), car[X], car[Y])
    if share < 0:
        return False
    car[CELL] = cell
    car[GATES] += moved
    car[PLACE] = car[GATES] + share
    for along in (CAR_LENGTH / 2, -CAR_LENGTH / 2):
        for across in (CAR_WIDTH / 2, -CAR_WIDTH / 2):
            x, y = turned(along, across, car[COS], car[SIN])
            if locate(road, cell, car[X] + x, car[Y] + y)[2] < 0:
                return False
    return True


@kernel
def place_cars(
    road: Road,
    cars: Doubles,
    indices: NDArray[np.int64],
    rays: Doubles,
    sensing: tuple[Any, ...],
    sensors: NDArray[np.float32],
) -> None:
    """For cars that have only their pose and a cell near it."""
    for world in indices:
        car = cars[world]
        _follow(road, car)
        car[START] = car[PLACE]
        _sense(road, car, rays, sensing[0], sensing[1], sensors[world])


@inline
def _distance_fitness(car: Car, own: Doubles, readings: NDArray[np.float32]) -> float:
    """Kovalský's fitness for the GA, so far."""
    total = 0.0
    for reading in readings:
        total += reading
    mean_speed = car[DRIVEN] / (own[books.STEPS] * STEP)
    return car[DRIVEN] + 0.5 * mean_speed + 0.1 * total / len(readings)  # type: ignore[no-any-return]


@inline
def _checkpoint_reward(car: Car, own: Doubles, laps: float) -> float:
    """Kovalský's reward for PPO. A checkpoint pays once, and only after those before it."""
    passed = max(math.floor(laps * _CHECKPOINTS_PER_LAP) - own[books.MARKS], 0)
    own[books.MARKS] += passed
    return 0.2 * passed + car[FORWARD] / 2000 - 1e-4  # type: ignore[no-any-return]


@kernel
def step_cars(
    road: Road,
    cars: Doubles,
    ledger: Doubles,
    lap_ends: Doubles,
    actions: NDArray[np.float32],
    rays: Doubles,
    sensing: tuple[Any, ...],
    sensors: NDArray[np.float32],
    chassis: tuple[Any, ...],
    rules: tuple[Any, ...],
) -> int:
    """Returns how many worlds have ended. `lap_ends` gets the seconds at which laps end."""
    cell_length, brakes, kind, crash_penalty, max_steps, stall_steps, last_lap = rules[:7]
    drop_below, drop_after_steps = rules[7:]
    ended = 0
    for world in range(len(cars)):
        car, own = cars[world], ledger[world]
        if own[books.STATE] == books.RUNNING:
            pedal, before = actions[world, 1], car[PLACE] - car[START]
            pedal = pedal if brakes else (pedal + 1) / 2
            drive(car, road[int(car[CELL])], chassis, actions[world, 0], pedal)
            is_whole = _follow(road, car)
            if is_whole:
                _sense(road, car, rays, sensing[0], sensing[1], sensors[world])

            cells = car[PLACE] - car[START]
            books.keep_time(own, cells * cell_length, _STALL_MARGIN, max_steps, stall_steps)
            beyond = cells - (car[LAPS] + 1) * len(road)
            if is_whole and beyond >= 0:
                if car[LAPS] < lap_ends.shape[1]:
                    steps = own[books.STEPS] - beyond / (cells - before)
                    lap_ends[world, int(car[LAPS])] = steps * STEP
                car[LAPS] += 1

            metres = (cells - before) * cell_length
            if kind == PROGRESS:
                reward = metres if is_whole else metres - crash_penalty
            elif kind == DISTANCE:
                fitness = _distance_fitness(car, own, sensors[world, : len(rays)])
                reward = fitness - own[books.RETURN]
            else:
                reward = _checkpoint_reward(car, own, cells / len(road)) if is_whole else -1.0
            own[books.REWARD] = reward
            own[books.RETURN] += reward
            own[books.DENSE_RETURN] += metres

            is_late = drop_below > 0 and own[books.STEPS] == drop_after_steps
            if not is_whole:
                own[books.STATE] = books.CRASHED
            elif last_lap and car[LAPS] == last_lap:
                own[books.STATE] = books.FINISHED
            elif is_late and own[books.RETURN] < drop_below:
                own[books.STATE] = books.STALLED
        ended += own[books.STATE] > books.RUNNING
    return ended
