"""What a policy sees of its world: sensors, frames or an encoder's features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolane_env.encoder import EncoderSession
from evolane_env.engines import Indices
from evolane_env.kernels.noise import OBSERVATIONS, add_noise
from evolane_env.kernels.walker.render import shrink
from evolane_env.scene import WHITE, Scene
from evolane_env.walkers import Walkers
from evolane_env.worlds import Worlds


class Observer:
    def __init__(self, worlds: Worlds, scene: Scene) -> None:
        self._worlds = worlds
        self._encoder = EncoderSession(scene.encoder, worlds.size) if scene.encoder else None
        self._shape = scene.observation_shape
        self._has_sensors = bool(scene.task.input_names or scene.registered)

    def observe(self, indices: Indices) -> NDArray[Any]:
        """A row for each index. Call it once a step for a world, as encoders remember frames."""
        worlds = self._worlds
        seen = self._without_noise(indices)
        if not worlds.task.observation_noise:
            return seen
        is_frame = seen.dtype == np.uint8
        deviation = worlds.task.observation_noise * (WHITE if is_frame else 1)
        noisy = seen.reshape(len(indices), -1).astype(np.float32)
        add_noise(noisy, deviation, worlds.seeds[indices], worlds.ledger[indices], OBSERVATIONS)
        if is_frame:
            return noisy.round().clip(0, WHITE).astype(np.uint8).reshape(seen.shape)
        return noisy

    def _without_noise(self, indices: Indices) -> NDArray[Any]:
        worlds = self._worlds
        if self._has_sensors:
            return worlds.sensors.take(indices, axis=0)[:, : self._shape[0]]
        assert isinstance(worlds, Walkers)
        frames = worlds.frames(indices)
        if self._encoder:
            new = np.flatnonzero(worlds.steps(indices) == 0).tolist()
            return self._encoder.encode(indices, frames, new)
        if worlds.task.input == "frames32":
            small = np.empty((len(indices), *self._shape), np.uint8)
            shrink(frames, small)
            return small
        return frames
