"""The worlds behind one `Step` stream."""

import numpy as np

from evolane.errors import InputError
from evolane.rpc.arrays import put_array
from evolane.v1.env_pb2 import StepResponse
from evolane_env.engines import Indices
from evolane_env.observer import Observer
from evolane_env.scene import Scene

_MAX_WORLDS = {"lanes": 4096, "car": 4096, "stock": 256}
_QUICK_WORLDS = 256


class SteppedWorlds:
    def __init__(self, scene: Scene, size: int, seed: int) -> None:
        task = scene.task
        if not 1 <= size <= (most := _MAX_WORLDS[task.simulator]):
            raise InputError(f"a stream steps 1 to {most} {task.simulator} worlds, not {size}")
        self.worlds = scene.worlds(size)
        self._observer = Observer(self.worlds, scene)
        # Such a step takes under a millisecond, and is not worth handing to another thread.
        self.is_quick = (
            task.simulator != "stock" and bool(task.input_names) and size <= _QUICK_WORLDS
        )
        self._all = np.arange(size)
        self._next_seeds = np.uint64(seed) + np.arange(size, dtype=np.uint64)

    def _restart(self, indices: Indices) -> None:
        self.worlds.reset(indices, self._next_seeds[indices].tolist())
        self._next_seeds[indices] += np.uint64(self.worlds.size)

    def reset(self) -> StepResponse:
        self._restart(self._all)
        response = StepResponse()
        put_array(response.observations, self._observer.observe(self._all))
        return response

    def step(self, actions: object) -> StepResponse:
        worlds, response = self.worlds, StepResponse()
        ended = worlds.step(worlds.checked(actions))
        fields = response.rewards, response.terminated, response.truncated
        for field, values in zip(fields, worlds.outcome(), strict=True):
            put_array(field, values)
        observations = self._observer.observe(self._all)
        put_array(response.final_observations, observations[ended])
        if len(ended):
            response.episodes.extend(worlds.episode(index) for index in ended.tolist())
            self._restart(ended)
            observations = observations.copy()
            observations[ended] = self._observer.observe(ended)
        put_array(response.observations, observations)
        return response
