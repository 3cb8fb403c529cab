"""A task with the things that it names, and what a policy for it must look like."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolane.policy.actions import Actions
from evolane.spec.task import TaskSpec
from evolane.track.geometry import Track
from evolane.walker import FRAME_SIZE, SENSOR_SIZE, SMALL_FRAME_SIZE, STATE_SIZE
from evolane_env.cars import Cars
from evolane_env.encoder import RemoteEncoder
from evolane_env.kernels.walker.render import GROUND, PAD_ROW, SKY
from evolane_env.registered import Registered, RegisteredWorlds, look_up
from evolane_env.walkers import Walkers
from evolane_env.worlds import Worlds

WHITE = 255
_SIDES = {"frames128": FRAME_SIZE, "frames32": SMALL_FRAME_SIZE}

# Roughly the centre and the inverse spread of each sensor in a walk. Raw, the nearly constant
# lidar would dominate every mutation, and the hull's small velocities would hardly count.
_FLAT_LIDAR = [0.40, 0.405, 0.42, 0.445, 0.485, 0.55, 0.645, 0.8, 0.98, 1]
_SENSOR_SHIFT = np.array([0, 0, 0.25, 0, *[0.2, 0, 0.15, 0, 0.4] * 2, *_FLAT_LIDAR])
_SENSOR_SCALE = np.array([3, 15, 4, 8, *[1.5, 1, 1.5, 1, 1] * 2, *[2] * 10])
# The same for the car's inputs beside its rays.
_CAR_SHIFT = {"rays": [], "pose": [0] * 5, "sensors": [0.6, 0, 0, 0, 0]}
_CAR_SCALE = {"rays": [], "pose": [1] * 5, "sensors": [3, 10, 1, 1, 3]}
_WALL_BESIDE, _WALL_AHEAD = 6.0, 50.0  # metres, typically

Pair = tuple[NDArray[Any], NDArray[Any]]


@dataclass(frozen=True)
class Scene:
    task: TaskSpec
    encoder: RemoteEncoder | None = None
    track: Track | None = None

    @property
    def registered(self) -> Registered | None:
        return look_up(self.task.name) if self.task.kind == "gymnasium" else None

    def worlds(self, size: int, films: bool = False) -> Worlds:
        if self.registered:
            return RegisteredWorlds(self.task, size, self.registered, films)
        return Cars(self.task, size, self.track) if self.track else Walkers(self.task, size)

    @property
    def actions(self) -> Actions:
        registered = self.registered
        return registered.actions if registered else Actions.unit(len(self.task.action_names))

    @property
    def can_film(self) -> bool:
        return not self.registered or self.registered.frame_rate > 0

    @property
    def observation_shape(self) -> tuple[int, ...]:
        if self.encoder:
            return (self.encoder.info.feature_count,)
        if self.registered:
            return self.registered.low.shape
        side = _SIDES.get(self.task.input)
        return (side, side) if side else (len(self.task.input_names),)

    def observation_range(self) -> Pair:
        if self.registered:
            return self.registered.low, self.registered.high
        shape = self.observation_shape
        if len(shape) == 2:
            return np.zeros(shape, np.uint8), np.full(shape, WHITE, np.uint8)
        low, high = np.full(shape, -np.inf, np.float32), np.full(shape, np.inf, np.float32)
        if self.track:
            rays = len(self.task.car.rays)
            low[:rays], high[:rays] = 0, 1
        elif not self.encoder:
            stock = look_up("BipedalWalker-v3")
            low, high = stock.low[: shape[0]], stock.high[: shape[0]]
        return low, high

    def centring(self) -> Pair:
        """A shift and a scale for each input. For frames, the empty start pad becomes all zeros."""
        shape = self.observation_shape
        size = math.prod(shape)
        if self.registered:
            return self.registered.centring()
        if self.track:
            return self._car_centring()
        if shape in ((STATE_SIZE,), (SENSOR_SIZE,)):
            return _SENSOR_SHIFT[:size], _SENSOR_SCALE[:size]
        if len(shape) == 1:
            return np.zeros(size), np.ones(size)
        rows = np.where(np.arange(FRAME_SIZE) < PAD_ROW, SKY, GROUND).reshape(shape[0], -1)
        # The walker covers a fixed share of the frame, so this keeps a node's sum the same size.
        scale = np.full(size, SMALL_FRAME_SIZE / shape[0] / WHITE)
        return np.repeat(rows.mean(axis=1), shape[1]), scale

    def _car_centring(self) -> Pair:
        car, kind = self.task.car, self.task.input
        sideways = abs(np.sin(np.radians(car.rays))).clip(_WALL_BESIDE / _WALL_AHEAD)
        typical = (_WALL_BESIDE / sideways / car.ray_length).clip(max=0.5)
        return np.r_[typical, _CAR_SHIFT[kind]], np.r_[1 / typical, _CAR_SCALE[kind]]
