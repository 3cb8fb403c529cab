"""The reference engine: unmodified Gymnasium, with a fresh Box2D world for each episode."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from evolane.walker import FRAME_LEFT, FRAME_SIZE, FRAME_TOP, SENSOR_SIZE
from evolane_env.engines import Indices
from evolane_env.kernels.walker.render import GREY_WEIGHTS

_WIDTH, _HEIGHT = 600, 400


def _render(env: Any) -> NDArray[np.uint8]:
    """What `rgb_array` gives, without its slow copy of a surface that grows as the walker goes."""
    import pygame  # slow to load, and most replicas never render

    env.render_mode = "surface"  # in a mode that it does not know, it only draws
    env.render()
    view = env.surf.subsurface(env.surf.get_width() - _WIDTH, 0, _WIDTH, _HEIGHT)
    return np.frombuffer(pygame.image.tobytes(view, "RGB"), np.uint8).reshape(_HEIGHT, _WIDTH, 3)


def crop(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    part = picture[FRAME_TOP : FRAME_TOP + FRAME_SIZE, FRAME_LEFT : FRAME_LEFT + FRAME_SIZE]
    return np.rint(part @ GREY_WEIGHTS).astype(np.uint8)  # type: ignore[no-any-return]


class StockEngine:
    def __init__(self, size: int) -> None:
        self._envs: dict[int, Any] = {}
        self._pictures: dict[int, NDArray[np.uint8]] = {}
        self.sensors = np.zeros((size, SENSOR_SIZE), np.float32)
        self.hulls = np.zeros((size, 2), np.float32)

    def reset(self, indices: Indices, seeds: Sequence[int]) -> None:
        for index, seed in zip(indices.tolist(), seeds, strict=True):
            self.clear(index)
            # A reused world orders its contacts differently, and plays another episode.
            env = gymnasium.make("BipedalWalker-v3").unwrapped
            self._envs[index] = env
            self._read(index, env.reset(seed=seed)[0])

    def clear(self, index: int) -> None:
        self._pictures.pop(index, None)
        if env := self._envs.pop(index, None):
            # The listener and the env hold each other. Left to the cycle collector, the world's
            # memory, which Python cannot see, would pile up first.
            env.world.contactListener = env.world.contactListener_bug_workaround = None

    def step(self, actions: NDArray[np.float32]) -> None:
        self._pictures.clear()
        for index, env in self._envs.items():
            self._read(index, env.step(actions[index])[0])

    def _read(self, index: int, observation: NDArray[np.float32]) -> None:
        env = self._envs[index]
        self.sensors[index] = observation
        self.hulls[index] = env.hull.position[0], env.game_over

    def picture(self, index: int) -> NDArray[np.uint8]:
        """Rendered at most once a step, because each rendering moves the lidar ray on."""
        if index not in self._pictures:
            self._pictures[index] = _render(self._envs[index])
        return self._pictures[index]

    def frames(self, indices: Indices, steps: Indices) -> NDArray[np.uint8]:
        return np.stack([crop(self.picture(index)) for index in indices.tolist()])
