"""The two simulations of the walker. They know physics and pictures, and nothing of rewards."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]


class Engine(Protocol):
    sensors: NDArray[np.float32]  # [world, 24]
    hulls: NDArray[np.float32]  # [world, 2]: x, and 1 once the hull has touched the ground

    def reset(self, indices: Indices, seeds: Sequence[int]) -> None: ...

    def clear(self, index: int) -> None:
        """Leave a world empty, at no further cost."""

    def step(self, actions: NDArray[np.float32]) -> None: ...

    def frames(self, indices: Indices, steps: Indices) -> NDArray[np.uint8]:
        """The crops of these worlds, which are `steps` into their episodes."""
