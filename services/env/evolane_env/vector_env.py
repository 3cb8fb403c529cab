"""`evolane/Walker-v0` and `evolane/Car-v0`: the fast engines behind Gymnasium's API."""

from collections.abc import Sequence
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from evolane import car, store, walker
from evolane.errors import InputError
from evolane.spec.task import CarSpec, TaskSpec
from evolane.task_files import read_task_files
from evolane.track import load_track
from evolane_env.cars import Cars
from evolane_env.engines import Indices
from evolane_env.kernels.walker.model import FPS
from evolane_env.scene import Scene
from evolane_env.walkers import Walkers

MAX_WORLDS = 65_536


def _spaces(scene: Scene) -> tuple[Box, Box]:
    actions = Box(-1, 1, (len(scene.task.action_names),), np.float32)
    return Box(*scene.observation_range()), actions


def _car_scene(max_steps: int, settings: dict[str, Any]) -> Scene:
    """`settings` are those of [task] and [task.car], side by side."""
    own = {key: settings.pop(key) for key in CarSpec.model_fields if key in settings}
    own |= {"track": str(own["track"])} if "track" in own else {}
    task = TaskSpec.checked(settings | {"name": "car", "max_steps": max_steps, "car": own})
    if task.observation_noise:
        raise InputError("observation_noise is for the env service; here, use a wrapper")
    csv = read_task_files(task).get(store.TRACK, b"")
    return Scene(task, track=load_track(task.car.track, task.car.scale, csv))


class _VectorEnv(VectorEnv):
    """Runs on the calling thread."""

    def __init__(self, scene: Scene, num_envs: int, steps_per_second: int) -> None:
        if not 1 <= num_envs <= MAX_WORLDS:
            raise InputError(f"num_envs should be from 1 to {MAX_WORLDS}, not {num_envs}")
        self.num_envs = num_envs
        self.metadata = {
            "autoreset_mode": AutoresetMode.NEXT_STEP,
            "render_modes": [],
            "render_fps": steps_per_second,
        }
        self.single_observation_space, self.single_action_space = _spaces(scene)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._worlds = cast(Walkers | Cars, scene.worlds(num_envs))
        self._generators: list[np.random.Generator] = []
        self._ended = np.empty(0, np.int64)

    def _restart(self, indices: Indices) -> None:
        self._worlds.reset_from(indices, [self._generators[index] for index in indices])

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
        return self._worlds.sensors.copy(), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if not self._generators:
            raise gymnasium.error.ResetNeeded("call reset before step")
        restarting = self._ended
        self._ended = self._worlds.step(self._worlds.checked(actions))
        if len(restarting):
            self._restart(restarting)
            self._ended = self._worlds.ended()
        return self._worlds.sensors.copy(), *self._worlds.outcome(), {}


class WalkerVectorEnv(_VectorEnv):
    def __init__(self, num_envs: int = 1, max_episode_steps: int = walker.TIME_LIMIT) -> None:
        super().__init__(Scene(TaskSpec.checked({"max_steps": max_episode_steps})), num_envs, FPS)


class CarVectorEnv(_VectorEnv):
    def __init__(
        self, num_envs: int = 1, max_episode_steps: int = car.TIME_LIMIT, **settings: Any
    ) -> None:
        super().__init__(_car_scene(max_episode_steps, settings), num_envs, car.STEPS_PER_SECOND)


class CarEnv(gymnasium.Env[Any, Any]):
    """One car, for `gymnasium.make`, which adds the time limit."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": car.STEPS_PER_SECOND}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        scene = _car_scene(car.MAX_STEPS, settings)
        self.render_mode = render_mode
        self.observation_space, self.action_space = _spaces(scene)
        self._worlds = cast(Cars, scene.worlds(1))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        super().reset(seed=seed)
        self._worlds.reset_from(np.arange(1), [self.np_random])
        return self._worlds.sensors[0].copy(), {}

    def step(self, action: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        worlds = self._worlds
        worlds.step(worlds.checked([action]))
        reward, terminated, truncated = (values.item() for values in worlds.outcome())
        return worlds.sensors[0].copy(), reward, terminated, truncated, {}

    def render(self) -> Any:
        return self._worlds.picture(0).copy() if self.render_mode else None
