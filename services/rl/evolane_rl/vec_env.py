"""The env service's `Step` stream as a stable-baselines3 `VecEnv`."""

import secrets
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from evolane import store
from evolane.errors import EvolaneError, InputError, UnreachableError
from evolane.local import local_services
from evolane.rollouts import task_message
from evolane.rpc.arrays import from_message, put_array
from evolane.rpc.client import connect, patiently, plain_errors
from evolane.rpc.exchange import Exchange
from evolane.rpc.protocol import SILENCE_SECONDS
from evolane.spec.rl import MAX_WORLDS
from evolane.spec.task import TaskSpec
from evolane.task_files import read_task_files
from evolane.v1.env_pb2 import DescribeRequest, StepRequest, StepResponse
from evolane.v1.env_pb2_grpc import EnvStub


class EvolaneVecEnv(VecEnv):
    """`task` holds settings of the [task] table. Without a `server`, it starts its own.

    After `seed(s)`, world i plays the seeds s + i, s + i + worlds, and so on.
    """

    render_mode = None

    def __init__(
        self,
        worlds: int,
        task: Mapping[str, Any] | None = None,
        server: str | None = None,
        encoder: str | Path | None = None,
    ) -> None:
        if not 1 <= worlds <= MAX_WORLDS:
            raise InputError(f"worlds should be from 1 to {MAX_WORLDS}, not {worlds}")
        spec = TaskSpec.checked(task or {}, prefix="task.")
        files = read_task_files(spec, encoder)
        encodes = store.ENCODER in files
        self._task = task_message(spec, files.get(store.ENCODER, b""), files.get(store.TRACK, b""))
        with ExitStack() as stack:
            server = server or stack.enter_context(local_services(encodes=encodes, replicas=1)).env
            self._stub = EnvStub(stack.enter_context(connect(server)))
            request = DescribeRequest(task=self._task)
            described = patiently("env", lambda: self._stub.Describe(request, SILENCE_SECONDS))
            self._resources = stack.pop_all()

        low = from_message(described.observation_low, "observation_low")
        high = from_message(described.observation_high, "observation_high")
        if low.ndim == 2:  # the library wants a picture's channel first
            low, high = low[None], high[None]
        observations = Box(low.copy(), high.copy(), dtype=low.dtype.type)
        size, is_discrete = described.action_size, described.HasField("first_choice")
        actions = Discrete(size) if is_discrete else Box(-1, 1, (size,), np.float32)
        super().__init__(worlds, observations, actions)
        self._one_hot = np.eye(size, dtype=np.float32) if is_discrete else None
        self._shape = low.shape
        self._stream: Exchange | None = None
        self._unplayed_seed = secrets.randbits(62)
        self._observations: NDArray[Any] = np.empty(0)
        self._started = time.monotonic()
        self.waited_seconds = 0.0  # in `step`
        self.lost_streams = 0

    def _read(self, message: Any) -> NDArray[Any]:
        return from_message(message, "observations").reshape(-1, *self._shape).copy()

    def _begin_episodes(self) -> NDArray[Any]:
        def open_stream() -> Any:
            self._stream = Exchange(self._stub.Step)
            reset = {"task": self._task, "worlds": self.num_envs, "seed": self._unplayed_seed}
            return self._stream.ask(StepRequest(reset=reset))

        self._observations = self._read(patiently("env", open_stream).observations)
        self._unplayed_seed += self.num_envs
        return self._observations

    def reset(self) -> NDArray[Any]:
        if self._seeds[0] is not None:
            self._unplayed_seed = int(self._seeds[0])
            self._reset_seeds()
        return self._begin_episodes()

    def step_async(self, actions: NDArray[Any]) -> None:
        if self._stream is None:
            raise EvolaneError("call reset before step")
        self.waited_seconds -= time.perf_counter()
        request = StepRequest()
        outputs = actions if self._one_hot is None else self._one_hot[actions]
        put_array(request.actions, np.asarray(outputs, np.float32))
        self._stream.send(request)
        self.waited_seconds += time.perf_counter()

    def step_wait(self) -> VecEnvStepReturn:
        assert self._stream is not None
        started = time.perf_counter()
        try:
            with plain_errors("env"):
                return self._unpack(self._stream.receive())
        except UnreachableError:
            return self._cut_episodes()
        except EvolaneError:
            self._stream = None
            raise
        finally:
            self.waited_seconds += time.perf_counter() - started

    def _unpack(self, response: StepResponse) -> VecEnvStepReturn:
        truncated = from_message(response.truncated, "truncated")
        dones = truncated | from_message(response.terminated, "terminated")
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": cut} for cut in truncated.tolist()]
        if response.episodes:
            finals = self._read(response.final_observations)
            seconds = round(time.monotonic() - self._started, 6)
            ended = np.flatnonzero(dones).tolist()
            for world, final, episode in zip(ended, finals, response.episodes, strict=True):
                infos[world] |= {
                    "terminal_observation": final,
                    "episode": {"r": episode.score, "l": episode.steps, "t": seconds},
                    "dense_return": episode.dense_return,
                    "ending": episode.ending,
                    "laps": episode.laps,
                }
                # The world has just begun the seed after this one.
                unplayed = episode.seed + self.num_envs + 1
                self._unplayed_seed = max(self._unplayed_seed, unplayed)
        self._observations = self._read(response.observations)
        rewards = from_message(response.rewards, "rewards").astype(np.float32)
        return self._observations, rewards, dones, infos

    def _cut_episodes(self) -> VecEnvStepReturn:
        """The worlds went with their replica. To a learner, time ran out where they last stood."""
        self.lost_streams += 1
        infos = [
            {"TimeLimit.truncated": True, "terminal_observation": last.copy(), "ending": "lost"}
            for last in self._observations
        ]
        worlds = self.num_envs
        return self._begin_episodes(), np.zeros(worlds, np.float32), np.ones(worlds, bool), infos

    def close(self) -> None:
        self._stream = None
        self._resources.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise NotImplementedError("the worlds are in the env service, and take settings as `task`")

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        raise NotImplementedError("the worlds are in the env service, and have no methods to call")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
