"""Any environment in Gymnasium's registry, as `gymnasium.make` gives it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

from evolane.errors import EvolaneError, InputError, suggest
from evolane.policy.actions import Actions
from evolane.spec.task import TaskSpec
from evolane.v1.env_pb2 import Episode
from evolane_env.engines import Indices
from evolane_env.kernels import ledger as books
from evolane_env.worlds import Worlds

MAX_VALUES = 2**16
MAX_ACTIONS = 1024
# An input whose declared range reaches this far each way is of order one already.
_USUAL_REACH = 1.0, 10.0
_UNBOUNDED = 1e6


@dataclass(frozen=True)
class Registered:
    low: NDArray[np.float32]  # of the flattened observation
    high: NDArray[np.float32]
    actions: Actions
    frame_rate: float  # 0 if it draws no pictures

    def centring(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        low, high = (side.astype(float).clip(-1e30, 1e30) for side in (self.low, self.high))
        reach = (high - low) / 2
        is_odd = (reach < _USUAL_REACH[0]) | (reach > _USUAL_REACH[1])
        rescaled = is_odd & (reach > 0) & (reach < _UNBOUNDED)
        return np.where(rescaled, low + reach, 0), 1 / np.where(rescaled, reach, 1)


def _actions(name: str, space: Any) -> Actions:
    if not isinstance(space, Discrete) and not (
        isinstance(space, Box) and space.is_bounded() and space.dtype.kind == "f"
    ):
        raise InputError(
            f"{name} has the actions {space}; use a bounded Box of floats, or Discrete"
        )
    if (size := int(space.n) if isinstance(space, Discrete) else space.low.size) > MAX_ACTIONS:
        raise InputError(f"{name} has {size:,} actions, and the limit is {MAX_ACTIONS:,}")
    if isinstance(space, Discrete):
        unit = Actions.unit(size)
        return Actions(unit.low, unit.high, int(space.start))
    return Actions(space.low.astype(np.float32).ravel(), space.high.astype(np.float32).ravel())


@cache
def look_up(name: str) -> Registered:
    if name not in gymnasium.registry:
        hint = suggest(name, gymnasium.registry, "name the module that registers it with --import")
        raise InputError(f"there is no task {name}; {hint}")
    try:
        env = gymnasium.make(name)
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"cannot make {name}: {error}") from error
    space, action_space, metadata = env.observation_space, env.action_space, env.metadata
    env.close()
    if not isinstance(space, Box):
        raise InputError(f"{name} has the observations {space}, which are not a Box")
    if space.low.size > MAX_VALUES:
        raise InputError(f"{name} has {space.low.size:,} values, and the limit is {MAX_VALUES:,}")
    with np.errstate(over="ignore"):
        low, high = (side.astype(np.float32).ravel() for side in (space.low, space.high))
    draws = "rgb_array" in metadata.get("render_modes", ())
    rate = (metadata.get("render_fps") or 30) if draws else 0
    return Registered(low, high, _actions(name, action_space), rate)


class RegisteredWorlds(Worlds):
    """A new environment for each episode: a reused Box2D world would play another."""

    def __init__(self, task: TaskSpec, size: int, registered: Registered, films: bool) -> None:
        super().__init__(task, size, len(registered.actions.low))
        self.sensors = np.zeros((size, len(registered.low)), np.float32)
        self.steps_per_second = registered.frame_rate
        self._actions = registered.actions
        self._options: dict[str, Any] = {"render_mode": "rgb_array"} if films else {}
        self._envs: dict[int, Any] = {}

    def _reset(self, indices: Indices, seeds: Sequence[int]) -> None:
        for index, seed in zip(indices.tolist(), seeds, strict=True):
            self.clear(index)
            env = gymnasium.make(self.task.name, disable_env_checker=True, **self._options)
            self.sensors[index] = np.ravel(env.reset(seed=seed)[0])
            self._envs[index] = env
        self._open_accounts(indices)

    def clear(self, index: int) -> None:
        if env := self._envs.pop(index, None):
            env.close()
        super().clear(index)

    def _advance(self, actions: NDArray[np.float32]) -> int:
        chosen, is_box = self._actions.from_outputs(actions), self._actions.first_choice is None
        rows = self.ledger.tolist()
        for index, env in self._envs.items():
            own = rows[index]
            if own[books.STATE] != books.RUNNING:
                continue
            action = chosen[index].reshape(env.action_space.shape) if is_box else int(chosen[index])
            observation, reward, terminated, truncated, _ = env.step(action)
            if not math.isfinite(reward):
                raise EvolaneError(f"{self.task.name} gave the reward {reward}")
            self.sensors[index] = np.ravel(observation)
            own[books.STEPS] += 1
            own[books.REWARD] = reward = float(reward)
            own[books.RETURN] = own[books.DENSE_RETURN] = own[books.RETURN] + reward
            if terminated or truncated or own[books.STEPS] >= self.task.max_steps:
                own[books.STATE] = books.FINISHED if terminated else books.TIMED_OUT
        self.ledger[:] = rows
        return sum(own[books.STATE] > books.RUNNING for own in rows)

    def picture(self, index: int) -> NDArray[np.uint8]:
        return np.asarray(self._envs[index].render(), np.uint8)

    def episode(self, index: int) -> Episode:
        episode = super().episode(index)
        episode.ending = episode.ending.replace("finished", "terminated")
        return episode
