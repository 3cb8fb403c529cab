"""`evolane/Walker-v0`: the lanes engine as a Gymnasium `VectorEnv`, on the calling thread."""

from collections.abc import Sequence
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from evolane.errors import InputError
from evolane.spec.task import TaskSpec
from evolane.walker import TIME_LIMIT
from evolane_env.engines import Indices
from evolane_env.engines.lanes import LanesEngine
from evolane_env.kernels.walker.model import FPS
from evolane_env.worlds import Worlds, checked_actions

MAX_WORLDS = 65_536


class WalkerVectorEnv(VectorEnv):
    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": [], "render_fps": FPS}  # noqa: RUF012

    def __init__(self, num_envs: int = 1, max_episode_steps: int = TIME_LIMIT) -> None:
        if not 1 <= num_envs <= MAX_WORLDS:
            raise InputError(f"num_envs should be from 1 to {MAX_WORLDS}, not {num_envs}")
        self.num_envs = num_envs
        stock = gymnasium.make("BipedalWalker-v3")
        self.single_observation_space = stock.observation_space
        self.single_action_space = stock.action_space
        self.observation_space = batch_space(stock.observation_space, num_envs)
        self.action_space = batch_space(stock.action_space, num_envs)
        self._worlds = Worlds(TaskSpec.checked({"max_steps": max_episode_steps}), num_envs)
        self._engine = cast(LanesEngine, self._worlds.engine)
        self._generators: list[np.random.Generator] = []
        self._ended = np.empty(0, np.int64)

    def _restart(self, indices: Indices) -> None:
        self._engine.reset_from(indices, [self._generators[index] for index in indices])
        self._worlds.open_accounts(indices)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        """As in Gymnasium, each world keeps its own generator from one episode to the next."""
        if options:
            raise InputError(f"reset takes no options, but got {', '.join(options)}")
        if seed is None or isinstance(seed, int | np.integer):
            seed = [None if seed is None else int(seed) + i for i in range(self.num_envs)]
        seeds = list(seed)
        if len(seeds) != self.num_envs:
            raise InputError(f"there are {len(seeds)} seeds for {self.num_envs} worlds")
        self._generators = [
            self._generators[i] if own is None and self._generators else np.random.default_rng(own)
            for i, own in enumerate(seeds)
        ]
        self._restart(np.arange(self.num_envs))
        self._ended = self._ended[:0]
        return self._engine.sensors.copy(), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if not self._generators:
            raise gymnasium.error.ResetNeeded("call reset before step")
        restarting = self._ended
        self._ended = self._worlds.step(checked_actions(actions, self.num_envs))
        if len(restarting):
            self._restart(restarting)
            self._ended = np.setdiff1d(self._ended, restarting, assume_unique=True)
        return self._engine.sensors.copy(), *self._worlds.outcome(), {}
