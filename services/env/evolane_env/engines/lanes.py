"""The fast engine: storage for the compiled walker."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evolane.walker import ACTION_SIZE, FRAME_SIZE, SENSOR_SIZE
from evolane_env.engines import Indices
from evolane_env.kernels.lanes import LANES
from evolane_env.kernels.layout import allocate
from evolane_env.kernels.walker.model import TERRAIN_POINTS
from evolane_env.kernels.walker.render import draw_frames
from evolane_env.kernels.walker.state import SCRATCH, WORLD
from evolane_env.kernels.walker.step import spawn, step_worlds
from evolane_env.kernels.walker.terrain import draw_course

_REMEMBERED_STARTS = 256
_NO_ACTION = np.zeros((LANES, ACTION_SIZE), np.float32)


class _Start(NamedTuple):
    """A world as `reset` leaves it."""

    lane: NDArray[np.float32]
    heights: NDArray[np.float32]
    sensors: NDArray[np.float32]
    hull: NDArray[np.float32]


class LanesEngine:
    def __init__(self, size: int) -> None:
        blocks = -(-size // LANES)
        self._worlds = allocate(WORLD, blocks)
        self._workspace = allocate(SCRATCH, 1)
        self._terrain = np.zeros((blocks * LANES, TERRAIN_POINTS), np.float32)
        self.sensors = np.zeros((size, SENSOR_SIZE), np.float32)
        self.hulls = np.zeros((size, 2), np.float32)
        # A reset includes one step, which must not move the other worlds, so it happens aside.
        self._nursery: LanesEngine | None = None
        self._starts: dict[int, _Start] = {}

    def reset(self, indices: Indices, seeds: Sequence[int]) -> None:
        """A generation plays the same few seeds, so their starts are worked out once."""
        if len(self._starts) > _REMEMBERED_STARTS:
            self._starts.clear()
        new = [seed for seed in dict.fromkeys(seeds) if seed not in self._starts]
        generators = [np.random.default_rng(seed) for seed in new]
        self._starts.update(zip(new, self._make_starts(generators), strict=True))
        for index, seed in zip(indices.tolist(), seeds, strict=True):
            self._place(index, self._starts[seed])

    def reset_from(self, indices: Indices, generators: Sequence[np.random.Generator]) -> None:
        for index, start in zip(indices.tolist(), self._make_starts(generators), strict=True):
            self._place(index, start)

    def _make_starts(self, generators: Sequence[np.random.Generator]) -> Iterator[_Start]:
        nursery = self._nursery = self._nursery or LanesEngine(LANES)
        for first in range(0, len(generators), LANES):
            batch = generators[first : first + LANES]
            nursery._worlds.fill(0)
            for lane, generator in enumerate(batch):
                push = draw_course(generator, nursery._terrain[lane])
                spawn(nursery._worlds, nursery._terrain, lane, push)
            nursery.step(_NO_ACTION)
            parts = nursery._worlds[0].T, nursery._terrain, nursery.sensors, nursery.hulls
            for lane in range(len(batch)):
                yield _Start(*(part[lane].copy() for part in parts))

    def _place(self, index: int, start: _Start) -> None:
        self._worlds[index // LANES, :, index % LANES] = start.lane
        self._terrain[index], self.sensors[index], self.hulls[index] = start[1:]

    def clear(self, index: int) -> None:
        self._worlds[index // LANES, :, index % LANES] = 0

    def step(self, actions: NDArray[np.float32]) -> None:
        step_worlds(self._worlds, self._workspace, self._terrain, actions, self.sensors, self.hulls)

    def frames(self, indices: Indices, steps: Indices) -> NDArray[np.uint8]:
        frames = np.empty((len(indices), FRAME_SIZE, FRAME_SIZE), np.uint8)
        draw_frames(self._worlds, self._terrain, self.sensors, indices, steps, frames)
        return frames
