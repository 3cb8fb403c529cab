"""A batch of worlds under a task's rules: an engine, its rewards and its episode totals."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evolane.errors import InputError
from evolane.spec.task import TaskSpec
from evolane.v1.env_pb2 import Episode
from evolane.walker import ACTION_SIZE
from evolane_env.engines import Engine, Indices
from evolane_env.engines.lanes import LanesEngine
from evolane_env.engines.stock import StockEngine
from evolane_env.kernels import ledger as books

WORST_RETURN = -1000.0
_LOWEST_SPARSE_SCORE = -1.0
_NONE = np.empty(0, np.int64)


def checked_actions(actions: object, worlds: int) -> NDArray[np.float32]:
    given = np.asarray(actions)
    if given.shape != (worlds, ACTION_SIZE):
        raise InputError(
            f"actions have shape {list(given.shape)}, but should have [{worlds}, {ACTION_SIZE}]"
        )
    if not np.isfinite(given).all():
        world = np.argwhere(~np.isfinite(given))[0, 0]
        raise InputError(f"actions must be finite, but world {world} got {given[world].tolist()}")
    return np.ascontiguousarray(given.clip(-1, 1), np.float32)


class Worlds:
    def __init__(self, task: TaskSpec, size: int) -> None:
        self.task = task
        self.size = size
        self.engine: Engine = (LanesEngine if task.engine == "lanes" else StockEngine)(size)
        self.ledger = np.zeros((size, books.COLUMNS))
        self.seeds = np.zeros(size, np.uint64)
        self._rules = (
            task.reward == "sparse",
            task.sparse_start,
            task.fall_penalty,
            task.max_steps,
            task.stall_steps,
        )

    def reset(self, indices: Indices, seeds: Sequence[int]) -> None:
        self.engine.reset(indices, seeds)
        self.seeds[indices] = seeds
        self.open_accounts(indices)

    def open_accounts(self, indices: Indices) -> None:
        """Start counting for worlds that the engine has just reset."""
        for index in indices.tolist():
            x, angle = float(self.engine.hulls[index, 0]), float(self.engine.sensors[index, 0])
            own = self.ledger[index]
            own[:] = 0
            own[books.STATE] = books.RUNNING
            own[books.SHAPING] = books.shaping(x, angle)
            own[books.RECORD_X] = x

    def clear(self, index: int) -> None:
        self.engine.clear(index)
        self.ledger[index, books.STATE] = books.IDLE

    def step(self, actions: NDArray[np.float32]) -> Indices:
        """Returns the worlds that have ended. Reset or clear them before the next step."""
        engine = self.engine
        engine.step(actions)
        if books.book_step(self.ledger, actions, engine.sensors, engine.hulls, self._rules):
            return np.flatnonzero(self.ledger[:, books.STATE] > books.RUNNING)
        return _NONE

    def outcome(self) -> tuple[NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_]]:
        """The last step's rewards, terminations and truncations."""
        state = self.ledger[:, books.STATE]
        terminated = (state == books.FELL) | (state == books.FINISHED)
        return (
            self.ledger[:, books.REWARD].copy(),
            terminated,
            (state > books.RUNNING) & ~terminated,
        )

    def steps(self, indices: Indices) -> Indices:
        return np.asarray(self.ledger[indices, books.STEPS], np.int64)

    def frames(self, indices: Indices) -> NDArray[np.uint8]:
        return self.engine.frames(indices, self.steps(indices))

    def episode(self, index: int) -> Episode:
        own = self.ledger[index].tolist()
        score, dense_return = own[books.RETURN], own[books.DENSE_RETURN]
        if own[books.STATE] == books.DIVERGED:
            score = dense_return = WORST_RETURN
        return Episode(
            seed=int(self.seeds[index]),
            score=max(score, _LOWEST_SPARSE_SCORE) if self.task.reward == "sparse" else score,
            dense_return=dense_return,
            steps=int(own[books.STEPS]),
            ending=books.ENDINGS[int(own[books.STATE])],
        )
