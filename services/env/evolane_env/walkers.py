"""Worlds with a walker, on either engine."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray

from evolane.spec.task import TaskSpec
from evolane.v1.env_pb2 import Episode
from evolane_env.engines import Engine, Indices
from evolane_env.engines.lanes import LanesEngine
from evolane_env.engines.stock import StockEngine
from evolane_env.kernels import ledger as books
from evolane_env.kernels.walker.rewards import book_step, shaping
from evolane_env.worlds import Worlds

_LOWEST_SPARSE_SCORE = -1.0


class Walkers(Worlds):
    def __init__(self, task: TaskSpec, size: int) -> None:
        super().__init__(task, size, len(task.action_names))
        self.engine: Engine = (LanesEngine if task.engine == "lanes" else StockEngine)(size)
        self.sensors = self.engine.sensors
        self._rules = (
            task.reward == "sparse",
            task.sparse_start,
            task.fall_penalty,
            task.effort_weight,
            task.max_steps,
            task.stall_steps,
        )

    def reset_from(self, indices: Indices, generators: Sequence[np.random.Generator]) -> None:
        cast(LanesEngine, self.engine).reset_from(indices, generators)
        self._open_accounts(indices)

    def _reset(self, indices: Indices, seeds: Sequence[int]) -> None:
        self.engine.reset(indices, seeds)
        self._open_accounts(indices)

    def _open_accounts(self, indices: Indices) -> None:
        super()._open_accounts(indices)
        for index in indices.tolist():
            x, angle = float(self.engine.hulls[index, 0]), float(self.sensors[index, 0])
            self.ledger[index, books.SHAPING] = shaping(x, angle)
            self.ledger[index, books.RECORD] = x

    def clear(self, index: int) -> None:
        self.engine.clear(index)
        super().clear(index)

    def _advance(self, actions: NDArray[np.float32]) -> int:
        self.engine.step(actions)
        return book_step(self.ledger, actions, self.sensors, self.engine.hulls, self._rules)

    def frames(self, indices: Indices) -> NDArray[np.uint8]:
        return self.engine.frames(indices, self.steps(indices))

    def picture(self, index: int) -> NDArray[np.uint8]:
        return cast(StockEngine, self.engine).picture(index)

    def episode(self, index: int) -> Episode:
        episode = super().episode(index)
        if self.task.reward == "sparse":
            episode.score = max(episode.score, _LOWEST_SPARSE_SCORE)
        return episode
