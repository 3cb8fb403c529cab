"""The client of the env service's `Rollout`: spreads episodes over replicas, and retries."""

import math
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

import grpc

from evolane import store
from evolane.errors import StoppedError, UnreachableError
from evolane.policy.format import Policy, pack
from evolane.rpc.arrays import put_array
from evolane.rpc.client import connect, patiently
from evolane.rpc.protocol import SILENCE_SECONDS
from evolane.rpc.replicas import Replicas
from evolane.spec.task import TaskSpec
from evolane.v1.env_pb2 import DescribeRequest, DescribeResponse, Episode, RolloutRequest, Task
from evolane.v1.env_pb2_grpc import EnvStub

_MAX_CHUNK_LINKS = 4_000_000
_MAX_CHUNK_EPISODES = 20_000
_MAX_IN_FLIGHT = 256


def _split(count: int, parts: int) -> list[slice]:
    """Dealt out in turn: neighbours are of one species, and their episodes are equally long."""
    return [slice(first, count, parts) for first in range(min(parts, count))]


def task_message(task: TaskSpec, encoder: bytes = b"", track: bytes = b"") -> Task:
    encoder = encoder if task.input == "encoder" else b""
    return Task(**task.in_effect(), encoder_onnx=encoder, track_csv=track)


class Rollouts:
    """`encoder` is an ONNX file and `track` a CSV file, for the tasks that need one.

    Without `replicas`, it follows the number of the target's addresses.
    """

    def __init__(
        self, target: str, replicas: int | None = None, encoder: bytes = b"", track: bytes = b""
    ) -> None:
        self._channel = connect(target)
        self._stub = EnvStub(self._channel)
        self._replicas = Replicas(target, replicas)
        self.encoder, self.track = encoder, track
        self._pool = ThreadPoolExecutor(_MAX_IN_FLIGHT)

    @classmethod
    def with_files(
        cls, target: str, replicas: int | None, files: Mapping[str, bytes]
    ) -> "Rollouts":
        return cls(target, replicas, files.get(store.ENCODER, b""), files.get(store.TRACK, b""))

    def close(self) -> None:
        self._channel.close()

    def describe(self, task: TaskSpec) -> DescribeResponse:
        request = DescribeRequest(task=task_message(task, self.encoder, self.track))
        response: DescribeResponse = patiently(
            "env", lambda: self._stub.Describe(request, timeout=SILENCE_SECONDS)
        )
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
        chunks = [(part, part) for part in _split(len(policies), self._replicas())]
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
        heard: dict[Any, float] = {}  # when each call in progress last spoke
        abandoned = False

        def play_chunk(some_policies: slice, some_seeds: slice) -> None:
            numbers = range(len(policies))[some_policies]
            request = RolloutRequest(
                task=task_message(task, self.encoder, self.track),
                seeds=seeds[some_seeds],
                **options,
            )
            for name, array in pack(policies[some_policies]).items():
                put_array(request.policies[name], array)

            def attempt() -> None:
                heard[call := self._stub.Rollout(request)] = time.monotonic()
                try:
                    if abandoned:
                        call.cancel()
                    for response in call:
                        heard[call] = time.monotonic()
                        for episode in response.episodes:
                            results[numbers[episode.policy], episode.seed] = episode
                except grpc.RpcError as error:
                    if abandoned:
                        return
                    if time.monotonic() - heard[call] > SILENCE_SECONDS:
                        raise UnreachableError(
                            f"the env service was silent for {SILENCE_SECONDS:g} s"
                        ) from error
                    raise
                finally:
                    del heard[call]

            patiently("env", attempt)

        waiting, pending = deque(chunks), set[Future[None]]()
        try:
            while waiting or pending:
                while waiting and len(pending) < self._replicas():
                    pending.add(self._pool.submit(play_chunk, *waiting.popleft()))
                done, pending = wait(pending, timeout=0.1, return_when=FIRST_COMPLETED)
                for future in done:
                    future.result()
                if (waiting or pending) and should_stop():
                    raise StoppedError
                for call, last_word in heard.copy().items():
                    if time.monotonic() - last_word > SILENCE_SECONDS:
                        call.cancel()
                on_progress(len(results))
        finally:
            abandoned = True
            for call in heard.copy():
                call.cancel()
        return results

    def _chunks(
        self, policies: Sequence[Policy], seeds: Sequence[int]
    ) -> list[tuple[slice, slice]]:
        """As few as keep every replica busy: each chunk ends with lanes standing empty."""
        links = sum(len(policy.source) + 2 * policy.inputs for policy in policies)
        load = max(links / _MAX_CHUNK_LINKS, len(policies) * len(seeds) / _MAX_CHUNK_EPISODES)
        replicas = self._replicas()
        parts = replicas * math.ceil(load / replicas)
        by_policy = _split(len(policies), parts)
        by_seed = _split(len(seeds), math.ceil(parts / len(by_policy)))
        return [(some, own) for some in by_policy for own in by_seed]
