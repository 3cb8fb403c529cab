"""The client of the env service's `Rollout`: spreads episodes over replicas, and retries."""

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from itertools import pairwise
from typing import Any

import numpy as np

from evolane import store
from evolane.errors import StoppedError
from evolane.policy.format import Policy, pack
from evolane.rpc.arrays import put_array
from evolane.rpc.client import connect, patiently
from evolane.spec.task import TaskSpec
from evolane.v1.env_pb2 import DescribeRequest, DescribeResponse, Episode, RolloutRequest, Task
from evolane.v1.env_pb2_grpc import EnvStub

_MAX_CHUNK_LINKS = 4_000_000
_MAX_CHUNK_EPISODES = 20_000


def _split(count: int, parts: int) -> list[slice]:
    bounds = np.linspace(0, count, min(parts, count) + 1).astype(int).tolist()
    return [slice(start, end) for start, end in pairwise(bounds)]


def task_message(task: TaskSpec, encoder: bytes = b"", track: bytes = b"") -> Task:
    encoder = encoder if task.input == "encoder" else b""
    return Task(**task.in_effect(), encoder_onnx=encoder, track_csv=track)


class Rollouts:
    """`encoder` is an ONNX file and `track` a CSV file, for the tasks that need one."""

    def __init__(
        self, target: str, replicas: int, encoder: bytes = b"", track: bytes = b""
    ) -> None:
        self._stub = EnvStub(connect(target))
        self._replicas = replicas
        self.encoder, self.track = encoder, track
        self._pool = ThreadPoolExecutor(replicas)

    @classmethod
    def with_files(cls, target: str, replicas: int, files: Mapping[str, bytes]) -> "Rollouts":
        return cls(target, replicas, files.get(store.ENCODER, b""), files.get(store.TRACK, b""))

    def describe(self, task: TaskSpec) -> DescribeResponse:
        request = DescribeRequest(task=task_message(task, self.encoder, self.track))
        response: DescribeResponse = patiently("env", lambda: self._stub.Describe(request))
        return response

    def play(
        self,
        task: TaskSpec,
        policies: Sequence[Policy],
        seeds: Sequence[int],
        should_stop: Callable[[], bool] = lambda: False,
        on_progress: Callable[[int], None] = lambda finished: None,
        **options: Any,
    ) -> list[list[Episode]]:
        """Episodes as [policy][seed]. `options` are further fields of `RolloutRequest`."""
        chunks = self._chunks(policies, seeds)
        results = self._play(task, policies, seeds, chunks, should_stop, on_progress, options)
        return [[results[policy, seed] for seed in seeds] for policy in range(len(policies))]

    def play_each(
        self,
        task: TaskSpec,
        policies: Sequence[Policy],
        seeds: Sequence[int],
        should_stop: Callable[[], bool],
        **options: Any,
    ) -> list[Episode]:
        """Each policy on its own seed."""
        chunks = [(part, part) for part in _split(len(policies), self._replicas)]
        options["paired"] = True
        results = self._play(task, policies, seeds, chunks, should_stop, lambda _: None, options)
        return [results[pair] for pair in enumerate(seeds)]

    def _play(
        self,
        task: TaskSpec,
        policies: Sequence[Policy],
        seeds: Sequence[int],
        chunks: list[tuple[slice, slice]],
        should_stop: Callable[[], bool],
        on_progress: Callable[[int], None],
        options: dict[str, Any],
    ) -> dict[tuple[int, int], Episode]:
        results: dict[tuple[int, int], Episode] = {}
        calls: list[Any] = []
        abandoned = False

        def play_chunk(some_policies: slice, some_seeds: slice) -> None:
            request = RolloutRequest(
                task=task_message(task, self.encoder, self.track),
                seeds=seeds[some_seeds],
                **options,
            )
            for name, array in pack(policies[some_policies]).items():
                put_array(request.policies[name], array)

            def attempt() -> None:
                calls.append(call := self._stub.Rollout(request))
                if abandoned:
                    call.cancel()
                for response in call:
                    for episode in response.episodes:
                        results[some_policies.start + episode.policy, episode.seed] = episode

            patiently("env", attempt)

        pending = {self._pool.submit(play_chunk, *chunk) for chunk in chunks}
        try:
            while pending:
                done, pending = wait(pending, timeout=0.1, return_when=FIRST_EXCEPTION)
                for future in done:
                    future.result()
                if pending and should_stop():
                    raise StoppedError
                on_progress(len(results))
        finally:
            abandoned = True
            for unfinished in [*pending, *calls]:
                unfinished.cancel()
        return results

    def _chunks(
        self, policies: Sequence[Policy], seeds: Sequence[int]
    ) -> list[tuple[slice, slice]]:
        """As few as keep every replica busy: each chunk ends with lanes standing empty."""
        links = sum(len(policy.source) + 2 * policy.inputs for policy in policies)
        load = max(links / _MAX_CHUNK_LINKS, len(policies) * len(seeds) / _MAX_CHUNK_EPISODES)
        parts = self._replicas * math.ceil(load / self._replicas)
        by_policy = _split(len(policies), parts)
        by_seed = _split(len(seeds), math.ceil(parts / len(by_policy)))
        return [(some, own) for some in by_policy for own in by_seed]
