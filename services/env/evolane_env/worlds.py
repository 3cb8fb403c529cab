"""A batch of worlds under a task's rules, with their episodes' totals."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evolane.errors import InputError
from evolane.spec.task import TaskSpec
from evolane.v1.env_pb2 import Episode
from evolane_env.engines import Indices
from evolane_env.kernels import ledger as books

WORST_RETURN = -1000.0
_NONE = np.empty(0, np.int64)


class Worlds(ABC):
    sensors: NDArray[np.float32]  # [world, value]
    steps_per_second: float = 50  # of its video

    def __init__(self, task: TaskSpec, size: int, action_size: int) -> None:
        self.task = task
        self.size = size
        self.action_shape = size, action_size
        self.ledger = np.zeros((size, books.COLUMNS))
        self.seeds = np.zeros(size, np.uint64)

    @abstractmethod
    def _reset(self, indices: Indices, seeds: Sequence[int]) -> None: ...

    @abstractmethod
    def _advance(self, actions: NDArray[np.float32]) -> int:
        """Returns how many worlds have ended."""

    @abstractmethod
    def picture(self, index: int) -> NDArray[np.uint8]:
        """RGB [rows, columns, 3], for people."""

    def reset(self, indices: Indices, seeds: Sequence[int]) -> None:
        self.seeds[indices] = seeds
        self._reset(indices, seeds)

    def _open_accounts(self, indices: Indices) -> None:
        self.ledger[indices] = 0
        self.ledger[indices, books.STATE] = books.RUNNING

    def clear(self, index: int) -> None:
        self.ledger[index, books.STATE] = books.IDLE

    def checked(self, actions: object) -> NDArray[np.float32]:
        given = np.asarray(actions)
        if given.shape != self.action_shape:
            raise InputError(
                f"actions have shape {list(given.shape)}, but should have {list(self.action_shape)}"
            )
        if not np.isfinite(given).all():
            world = np.argwhere(~np.isfinite(given))[0, 0]
            raise InputError(
                f"actions must be finite, but world {world} got {given[world].tolist()}"
            )
        return np.ascontiguousarray(np.minimum(np.maximum(given, -1), 1), np.float32)

    def step(self, actions: NDArray[np.float32]) -> Indices:
        """Returns the worlds that have ended. Reset or clear them before the next step."""
        return self.ended() if self._advance(actions) else _NONE

    def ended(self) -> Indices:
        return np.flatnonzero(self.ledger[:, books.STATE] > books.RUNNING)

    def outcome(self) -> tuple[NDArray[np.float64], NDArray[np.bool_], NDArray[np.bool_]]:
        """The last step's rewards, terminations and truncations."""
        state = self.ledger[:, books.STATE]
        truncated = state > books.FINISHED
        return self.ledger[:, books.REWARD].copy(), (state > books.RUNNING) ^ truncated, truncated

    def steps(self, indices: Indices) -> Indices:
        return np.asarray(self.ledger[indices, books.STEPS], np.int64)

    def episode(self, index: int) -> Episode:
        own = self.ledger[index].tolist()
        score, dense_return = own[books.RETURN], own[books.DENSE_RETURN]
        if own[books.STATE] == books.DIVERGED:
            score = dense_return = WORST_RETURN
        return Episode(
            seed=int(self.seeds[index]),
            score=score,
            dense_return=dense_return,
            steps=int(own[books.STEPS]),
            ending=books.ENDINGS[int(own[books.STATE])],
        )
