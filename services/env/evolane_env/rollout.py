"""Whole episodes, with the policies evaluated beside the physics."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from evolane.errors import InputError
from evolane.policy.format import ARRAYS, NODES, offsets, unpack
from evolane.rpc.arrays import from_message
from evolane.v1.env_pb2 import Episode, RolloutRequest
from evolane_env.engines import Indices
from evolane_env.kernels.lanes import LANES
from evolane_env.kernels.noise import ACTIONS, add_noise
from evolane_env.kernels.policy import choose_actions
from evolane_env.observer import Observer
from evolane_env.recorder import Recorder
from evolane_env.scene import Scene

MAX_EPISODES = 100_000
_MAX_ACTION_NOISE = 100.0
# Spreads the cost of each call to the vision service, or Python's share of a car's step.
_WIDE_GROUP = 128
_FEW_WORLDS = 8  # where a world is large: a Box2D world with its picture, or recorded frames


class Rollout:
    """One request's episodes. Several groups of worlds can play them, each on its own thread."""

    def __init__(self, request: RolloutRequest, scene: Scene) -> None:
        self._request, self._scene, task = request, scene, scene.task
        self._inputs, outputs = math.prod(scene.observation_shape), len(scene.actions.low)
        wanted = request.record_sensors, request.record_frames, request.record_trace
        self.records = any(wanted) or request.record_video
        if request.record_video and task.name == "walker" and task.engine != "stock":
            raise InputError("video needs the stock engine")
        if request.record_video and not scene.can_film:
            raise InputError(f"{task.title} cannot be rendered as rgb_array")
        if request.record_frames and task.name != "walker":
            raise InputError(f"{task.title} has no frames to record")
        if request.record_trace and task.name != "car":
            raise InputError(f"{task.title} has no trace to record")
        if not 0 <= request.action_noise <= _MAX_ACTION_NOISE:
            raise InputError(f"action_noise should be from 0 to {_MAX_ACTION_NOISE:g}")

        arrays = {name: from_message(array, name) for name, array in request.policies.items()}
        policy_count = arrays["sizes"].size // 5 if "sizes" in arrays else 1
        count = len(request.seeds) * (1 if request.paired else policy_count)
        if request.paired and count != policy_count:
            raise InputError(f"a paired rollout has {policy_count} policies but {count} seeds")
        if not 1 <= count <= MAX_EPISODES:
            raise InputError(f"a rollout plays 1 to {MAX_EPISODES} episodes, not {count}")
        policies = unpack(arrays)
        for policy in policies:
            if (policy.inputs, len(policy.outputs)) != (self._inputs, outputs):
                raise InputError(
                    f"a policy has {policy.inputs} inputs and {len(policy.outputs)} outputs, "
                    f"but this task has {self._inputs} and {outputs}"
                )
        self._packed = (offsets(arrays["sizes"]), *(arrays[name] for name in ARRAYS))
        self._values = self._inputs + int(arrays["sizes"][:, NODES].max())
        every_pair = product(range(len(policies)), request.seeds)
        self._waiting = deque(enumerate(request.seeds) if request.paired else every_pair)

    def group_sizes(self, threads: int) -> list[int]:
        """With an encoder, a thread has two groups: one simulates while the other is encoded."""
        count, encoder = len(self._waiting), self._scene.encoder
        if self._scene.task.simulator == "stock":  # it holds the GIL: more threads would not help
            return [min(count, 1 if self.records and not encoder else _FEW_WORLDS)]
        width = _WIDE_GROUP if encoder or self._scene.track else LANES
        groups = min(threads * (2 if encoder else 1), math.ceil(count / width))
        widest = (
            _FEW_WORLDS
            if self.records and (self._scene.track or self._request.record_frames)
            else width
        )
        return [min(widest, math.ceil(count / groups))] * groups

    def _take(self, count: int) -> list[tuple[int, int]]:
        taken: list[tuple[int, int]] = []
        try:
            while len(taken) < count:
                taken.append(self._waiting.popleft())
        except IndexError:  # asking first would race with the other groups
            pass
        return taken

    def play(self, size: int, wanted: Callable[[], bool]) -> Iterator[Episode]:
        """A world that finishes takes the next waiting episode, until none is left."""
        worlds = self._scene.worlds(size, self._request.record_video)
        observer = Observer(worlds, self._scene)
        assigned = np.full(size, -1)
        inputs = np.zeros((size, self._inputs), np.float32)
        memory = np.zeros((size, 2, self._values))
        actions = np.zeros(worlds.action_shape, np.float32)
        recorders: dict[int, Recorder] = {}

        def refill(free: Indices) -> Indices:
            taken = self._take(len(free))
            starting, idle = free[: len(taken)], free[len(taken) :]
            worlds.reset(starting, [seed for _, seed in taken])
            assigned[starting], assigned[idle] = [policy for policy, _ in taken], -1
            memory[starting] = 0
            for index in idle.tolist():
                worlds.clear(index)
            if self.records:
                recorders.update({i: Recorder(self._request, worlds, i) for i in starting.tolist()})
            return np.flatnonzero(assigned >= 0)

        running = refill(np.arange(size))
        while len(running) and wanted():
            for recorder in recorders.values():
                recorder.capture()
            inputs[running] = observer.observe(running).reshape(len(running), -1)
            choose_actions(self._packed, assigned, inputs, memory, worlds.ledger, actions)
            if self._request.action_noise:
                add_noise(actions, self._request.action_noise, worlds.seeds, worlds.ledger, ACTIONS)
            ended = worlds.step(actions)
            if len(ended):
                for index in ended.tolist():
                    episode = worlds.episode(index)
                    episode.policy = assigned[index]
                    if self.records:
                        recorders.pop(index).attach(episode)
                    yield episode
                running = refill(ended)
