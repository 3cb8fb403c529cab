"""Worlds with a car, all on one track."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evolane.car import CAR_LENGTH, CAR_WIDTH, Chassis
from evolane.spec.task import INPUTS, REWARDS, TaskSpec
from evolane.track.geometry import Track
from evolane.v1.env_pb2 import Episode
from evolane_env.engines import Indices
from evolane_env.kernels.car import dynamics as state
from evolane_env.kernels.car.road import lay_road
from evolane_env.kernels.car.step import place_cars, step_cars
from evolane_env.worlds import Worlds

_TIMED_LAPS = 16
_MOST_TURNED = {"line": 0.0, "anywhere": math.radians(10), "turned": math.radians(60)}
_MOST_OFF_CENTRE = 0.3  # of the room beside the car


class Cars(Worlds):
    def __init__(
        self, task: TaskSpec, size: int, track: Track, chassis: Chassis | None = None
    ) -> None:
        super().__init__(task, size, len(task.action_names))
        self.track, self._road, car = track, lay_road(track), task.car
        self.cars = np.zeros((size, state.COLUMNS))
        self.sensors = np.zeros((size, len(task.input_names)), np.float32)
        self._lap_ends = np.zeros((size, _TIMED_LAPS))
        angles = np.radians(car.rays)
        rays = np.column_stack([np.cos(angles), np.sin(angles)])
        self._senses = rays, (car.ray_length, INPUTS["car"].index(task.input)), self.sensors
        self._chassis = tuple(map(float, chassis or Chassis()))
        self._rules = (
            track.cell_length,
            car.brakes,
            REWARDS["car"].index(task.reward),
            task.fall_penalty,
            task.max_steps,
            task.stall_steps,
            car.laps,
            car.drop_below,
            car.drop_after_steps,
        )

    def reset_from(self, indices: Indices, generators: Sequence[np.random.Generator]) -> None:
        self._start(indices, [generator.random(3) for generator in generators])

    def _reset(self, indices: Indices, seeds: Sequence[int]) -> None:
        draws = {seed: np.random.default_rng(seed).random(3) for seed in set(seeds)}
        self._start(indices, [draws[seed] for seed in seeds])

    def _start(self, indices: Indices, draws: list[NDArray[np.float64]]) -> None:
        """At rest on a gate. Three uniform draws give the gate, the place on it and the heading."""
        track, start = self.track, self.task.car.start
        for index, draw in zip(indices.tolist(), draws, strict=True):
            along, across, turn = draw.tolist() if start == "anywhere" else (0, 0.5, draw[2])
            gate = int(along * len(track.left))
            left, right = complex(*track.left[gate]), complex(*track.right[gate])
            leftward, room = (left - right) / abs(left - right), (abs(left - right) - CAR_WIDTH) / 2
            middle = (left + right) / 2 + leftward * room * _MOST_OFF_CENTRE * (2 * across - 1)
            # On a narrow road, a car that is turned too far would start in the wall.
            angle = min(_MOST_TURNED[start], room / CAR_LENGTH) * (2 * turn - 1)
            heading = -1j * leftward * complex(math.cos(angle), math.sin(angle))
            self.place(index, middle, heading, gate)
        self.begin(indices)

    def place(self, index: int, position: complex, heading: complex, near_cell: int) -> None:
        car = self.cars[index]
        car[:] = 0
        car[state.X : state.SIN + 1] = position.real, position.imag, heading.real, heading.imag
        car[state.CELL] = near_cell

    def begin(self, indices: Indices) -> None:
        """Start the episodes of cars that have been placed."""
        place_cars(self._road, self.cars, indices, *self._senses)
        self._open_accounts(indices)

    def _advance(self, actions: NDArray[np.float32]) -> int:
        books = self.cars, self.ledger, self._lap_ends
        return step_cars(self._road, *books, actions, *self._senses, self._chassis, self._rules)

    def trace(self, index: int) -> tuple[float, float, float, float]:
        car = self.cars[index].tolist()
        speed = math.hypot(car[state.FORWARD], car[state.SIDEWAYS])
        progress = (car[state.PLACE] - car[state.START]) * self.track.cell_length
        return car[state.X], car[state.Y], speed, progress

    def picture(self, index: int) -> NDArray[np.uint8]:
        from evolane_env.car_picture import draw_car  # pygame is slow to load

        car, spec = self.cars[index], self.task.car
        heading = complex(car[state.COS], car[state.SIN])
        readings = self.sensors[index, : len(spec.rays)] * spec.ray_length
        rays = readings * heading * np.exp(1j * np.radians(spec.rays))
        x, y, speed, _ = self.trace(index)
        caption = f"lap {car[state.LAPS] + 1:.0f}    {speed:.0f} m/s"
        return draw_car(self.track, int(car[state.CELL]), complex(x, y), heading, rays, caption)

    def episode(self, index: int) -> Episode:
        episode = super().episode(index)
        if laps := int(self.cars[index, state.LAPS]):
            episode.laps = laps
            episode.lap_seconds.extend(np.diff(self._lap_ends[index, :laps], prepend=0))
        return episode
