"""What a policy sees of its world: sensors, frames or an encoder's features."""

import math
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from evolane.spec.task import TaskSpec
from evolane.walker import FRAME_SIZE, SENSOR_SIZE, SMALL_FRAME_SIZE, STATE_SIZE
from evolane_env.encoder import EncoderSession, RemoteEncoder
from evolane_env.engines import Indices
from evolane_env.kernels.noise import OBSERVATIONS, add_noise
from evolane_env.kernels.walker.render import GROUND, PAD_ROW, SKY, shrink
from evolane_env.worlds import Worlds

_SHAPES = {
    "sensors": (SENSOR_SIZE,),
    "sensors14": (STATE_SIZE,),
    "frames128": (FRAME_SIZE, FRAME_SIZE),
    "frames32": (SMALL_FRAME_SIZE, SMALL_FRAME_SIZE),
}
_WHITE = 255

# Roughly the centre and the inverse spread of each sensor in a walk. Raw, the nearly constant
# lidar would dominate every mutation, and the hull's small velocities would hardly count.
_FLAT_LIDAR = [0.40, 0.405, 0.42, 0.445, 0.485, 0.55, 0.645, 0.8, 0.98, 1]
_SENSOR_SHIFT = np.array([0, 0, 0.25, 0, *[0.2, 0, 0.15, 0, 0.4] * 2, *_FLAT_LIDAR])
_SENSOR_SCALE = np.array([3, 15, 4, 8, *[1.5, 1, 1.5, 1, 1] * 2, *[2] * 10])


def observation_shape(task: TaskSpec, encoder: RemoteEncoder | None) -> tuple[int, ...]:
    return (encoder.info.feature_count,) if encoder else _SHAPES[task.input]


def observation_range(task: TaskSpec, shape: tuple[int, ...]) -> tuple[NDArray[Any], NDArray[Any]]:
    if task.input.startswith("sensors"):
        stock: Any = gymnasium.make("BipedalWalker-v3").observation_space
        return stock.low[: shape[0]], stock.high[: shape[0]]
    if task.input.startswith("frames"):
        return np.zeros(shape, np.uint8), np.full(shape, _WHITE, np.uint8)
    return np.full(shape, -np.inf, np.float32), np.full(shape, np.inf, np.float32)


def centring(shape: tuple[int, ...]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A shift and a scale for each input. For frames, the empty start pad becomes all zeros."""
    size = math.prod(shape)
    if shape in ((STATE_SIZE,), (SENSOR_SIZE,)):
        return _SENSOR_SHIFT[:size], _SENSOR_SCALE[:size]
    if len(shape) == 1:
        return np.zeros(size), np.ones(size)
    rows = np.where(np.arange(FRAME_SIZE) < PAD_ROW, SKY, GROUND).reshape(shape[0], -1).mean(axis=1)
    # The walker covers a fixed share of the frame, so this keeps a node's sum the same size.
    return np.repeat(rows, shape[1]), np.full(size, SMALL_FRAME_SIZE / shape[0] / _WHITE)


class Observer:
    def __init__(self, worlds: Worlds, encoder: RemoteEncoder | None) -> None:
        self._worlds = worlds
        self._encoder = EncoderSession(encoder, worlds.size) if encoder else None
        self._shape = observation_shape(worlds.task, encoder)

    def observe(self, indices: Indices) -> NDArray[Any]:
        """A row for each index. Call it once a step for a world, as encoders remember frames."""
        worlds = self._worlds
        seen = self._without_noise(indices)
        if not worlds.task.observation_noise:
            return seen
        is_frame = seen.dtype == np.uint8
        deviation = worlds.task.observation_noise * (_WHITE if is_frame else 1)
        noisy = seen.reshape(len(indices), -1).astype(np.float32)
        add_noise(noisy, deviation, worlds.seeds[indices], worlds.ledger[indices], OBSERVATIONS)
        if is_frame:
            return noisy.round().clip(0, _WHITE).astype(np.uint8).reshape(seen.shape)
        return noisy

    def _without_noise(self, indices: Indices) -> NDArray[Any]:
        worlds = self._worlds
        if worlds.task.input.startswith("sensors"):
            return worlds.engine.sensors.take(indices, axis=0)[:, : self._shape[0]]
        frames = worlds.frames(indices)
        if self._encoder:
            new = np.flatnonzero(worlds.steps(indices) == 0).tolist()
            return self._encoder.encode(indices, frames, new)
        if worlds.task.input == "frames32":
            small = np.empty((len(indices), *self._shape), np.uint8)
            shrink(frames, small)
            return small
        return frames
