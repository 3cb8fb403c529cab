"""The `Env` gRPC service."""

import asyncio
import math
import threading
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import grpc
import numpy as np
from prometheus_client import Counter

from evolane.errors import InputError
from evolane.policy.format import dense_policy, pack
from evolane.rpc.arrays import from_message, to_message
from evolane.rpc.client import connect
from evolane.rpc.loop import on_loop
from evolane.rpc.protocol import HEARTBEAT_SECONDS, SILENCE_SECONDS
from evolane.rpc.server import Context
from evolane.spec.task import TaskSpec
from evolane.track import load_track
from evolane.v1 import env_pb2, env_pb2_grpc
from evolane.v1.vision_pb2_grpc import VisionStub
from evolane_env.encoder import RemoteEncoder
from evolane_env.rollout import Rollout
from evolane_env.scene import Scene
from evolane_env.stepping import SteppedWorlds

_STEPS = Counter("evolane_env_steps", "Simulated steps", ["engine"])
_EPISODES = Counter("evolane_env_episodes", "Finished episodes", ["engine", "ending"])

_REPORT_SECONDS = 0.25
_EPISODES_PER_RESPONSE = 1000

_Report = list[env_pb2.Episode] | Exception | None  # None when a group has played its last


def warm_up() -> None:
    """Compile every kernel, or load it from the cache."""
    walker = Scene(TaskSpec.checked({"input": "frames32", "max_steps": 1}))
    car = Scene(TaskSpec.checked({"name": "car", "max_steps": 1}), track=load_track("circuit1"))
    for scene in (walker, car):
        weights = np.zeros((len(scene.task.action_names), math.prod(scene.observation_shape)))
        policy = dense_policy([(weights, weights[:, 0], "tanh")])
        arrays = {name: to_message(array) for name, array in pack([policy]).items()}
        request = env_pb2.RolloutRequest(policies=arrays, seeds=[0], action_noise=1)
        list(Rollout(request, scene).play(1, lambda: True))


def _settings(message: Any) -> dict[str, Any]:
    """The fields that are set, without the files."""
    return {
        field.name: _settings(value)
        if field.message_type
        else list(value)
        if field.is_repeated
        else value
        for field, value in message.ListFields()
        if not isinstance(value, bytes)
    }


class EnvService(env_pb2_grpc.EnvServicer):
    name = "evolane.v1.Env"

    def __init__(self, threads: int, vision: str) -> None:
        self._threads = threads
        # Groups that wait for an encoder use no core, so their pool is twice as large.
        self._pools = {False: ThreadPoolExecutor(threads), True: ThreadPoolExecutor(2 * threads)}
        self._vision = VisionStub(connect(vision)) if vision else None
        self._versions = {name: version(name) for name in ("gymnasium", "box2d", "numba")}
        # Waits for an encoder have an end of their own, so only the other groups are watched.
        self._watched: set[Future[None]] = set()
        self._last_turn = time.monotonic()

    def has_hung(self) -> bool:
        return bool(self._watched) and time.monotonic() - self._last_turn > SILENCE_SECONDS

    def add_to(self, server: grpc.aio.Server) -> None:
        env_pb2_grpc.add_EnvServicer_to_server(self, server)

    def _open(self, message: env_pb2.Task) -> Scene:
        task = TaskSpec.checked(_settings(message), prefix="task.")
        if task.name == "car":
            return Scene(task, track=load_track(task.car.track, task.car.scale, message.track_csv))
        if task.input != "encoder":
            return Scene(task)
        if not (onnx := message.encoder_onnx):
            raise InputError("task.input is encoder, but the task has no encoder_onnx")
        if self._vision is None:
            raise InputError("encoder input needs an env service that was started with --vision")
        return Scene(task, RemoteEncoder.upload(self._vision, onnx))

    def Describe(
        self, request: env_pb2.DescribeRequest, context: Context
    ) -> env_pb2.DescribeResponse:
        scene = self._open(request.task)
        (shift, scale), (low, high) = scene.centring(), scene.observation_range()
        return env_pb2.DescribeResponse(
            observation_shape=scene.observation_shape,
            action_size=len(scene.actions.low),
            action_low=to_message(scene.actions.low),
            action_high=to_message(scene.actions.high),
            first_choice=scene.actions.first_choice,
            can_film=scene.can_film,
            input_shift=to_message(shift),
            input_scale=to_message(scale),
            encoder_provider=scene.encoder.info.provider if scene.encoder else "",
            observation_low=to_message(low),
            observation_high=to_message(high),
            versions=self._versions,
        )

    async def Rollout(
        self, request: env_pb2.RolloutRequest, context: Context
    ) -> AsyncIterator[env_pb2.RolloutResponse]:
        scene = await asyncio.to_thread(self._open, request.task)
        task, rollout = scene.task, await asyncio.to_thread(Rollout, request, scene)
        sizes = rollout.group_sizes(self._threads)
        # Bounded, so that a slow reader holds the worlds back and recordings do not pile up.
        batches: asyncio.Queue[_Report] = asyncio.Queue(len(sizes))
        closed = threading.Event()

        def is_wanted() -> bool:
            if not scene.encoder:
                self._last_turn = time.monotonic()
            return not closed.is_set()

        def send(report: _Report) -> None:
            sending = on_loop(batches.put(report))
            while is_wanted():
                with suppress(TimeoutError):
                    return sending.result(timeout=0.1)
            sending.cancel()
            return None

        def play(size: int) -> None:
            try:
                episodes = rollout.play(size, is_wanted)
                for batch in _batched(episodes, 1 if rollout.records else _EPISODES_PER_RESPONSE):
                    send(batch)
                send(None)
            except Exception as error:
                send(error)

        if not self._watched:
            self._last_turn = time.monotonic()
        for size in sizes:
            group = self._pools[scene.encoder is not None].submit(play, size)
            if not scene.encoder:
                self._watched.add(group)
                group.add_done_callback(self._watched.discard)
        try:
            for _ in sizes:
                while (batch := await self._next_report(batches, scene)) is not None:
                    if isinstance(batch, Exception):
                        raise batch
                    _STEPS.labels(task.simulator).inc(sum(episode.steps for episode in batch))
                    _count_episodes(task, batch)
                    yield env_pb2.RolloutResponse(episodes=batch)
        finally:
            closed.set()

    async def _next_report(self, batches: asyncio.Queue[_Report], scene: Scene) -> _Report:
        """Without news, no episodes: that tells the caller that this replica has not hung."""
        while True:
            before = self._last_turn
            try:
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    return await batches.get()
            except TimeoutError:
                if scene.encoder or self._last_turn != before:
                    return []

    async def Step(
        self, requests: AsyncIterator[env_pb2.StepRequest], context: Context
    ) -> AsyncIterator[env_pb2.StepResponse]:
        stepped = None
        async for request in requests:
            if request.HasField("reset"):
                reset = request.reset
                scene = await asyncio.to_thread(self._open, reset.task)
                task = scene.task
                stepped = await asyncio.to_thread(SteppedWorlds, scene, reset.worlds, reset.seed)
                steps = _STEPS.labels(task.simulator)
                yield await asyncio.to_thread(stepped.reset)
            elif stepped is None:
                raise InputError("a Step stream must begin with a reset")
            else:
                actions = from_message(request.actions, "actions")
                response = (
                    stepped.step(actions)
                    if stepped.is_quick
                    else await asyncio.to_thread(stepped.step, actions)
                )
                steps.inc(stepped.worlds.size)
                _count_episodes(task, response.episodes)
                yield response


def _count_episodes(task: TaskSpec, episodes: Iterable[env_pb2.Episode]) -> None:
    for episode in episodes:
        _EPISODES.labels(task.simulator, episode.ending).inc()


def _batched(episodes: Iterator[env_pb2.Episode], most: int) -> Iterator[list[env_pb2.Episode]]:
    """A message for each short episode would cost more than the episode."""
    batch, due = [], time.monotonic() + _REPORT_SECONDS
    for episode in episodes:
        batch.append(episode)
        if len(batch) >= most or time.monotonic() > due:
            yield batch
            batch, due = [], time.monotonic() + _REPORT_SECONDS
    if batch:
        yield batch
