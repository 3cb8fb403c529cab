"""Replicas that hang or leave, and disks that fill up."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc_health.v1 import health_pb2_grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from support import (
    SMALL,
    assert_same_run,
    evolane,
    linear_policy,
    result_of,
    serve_env,
    served,
    settings,
    wait_until,
)

from evolane import rollouts as client
from evolane.errors import StoppedError, UnreachableError
from evolane.rollouts import Rollouts
from evolane.rpc.server import start_server
from evolane.spec.task import TaskSpec
from evolane_env.rollout import Rollout
from evolane_env.service import EnvService

POLICIES = [linear_policy(seed) for seed in range(8)]
TASK = TaskSpec(max_steps=50)
RUN = ["run", "walker-neat", "--replicas", 1, *settings(*SMALL, "evolution.validate_every=1")]


def scores(rollouts):
    return [[episode.score for episode in own] for own in rollouts.play(TASK, POLICIES, [0, 1])]


@pytest.fixture
def short_silence(monkeypatch):
    for side in ("evolane.rollouts", "evolane_env.service"):
        monkeypatch.setattr(f"{side}.SILENCE_SECONDS", 3.0)


def health(address):
    answer = health_pb2_grpc.HealthStub(grpc.insecure_channel(address)).Check(HealthCheckRequest())
    return HealthCheckResponse.ServingStatus.Name(answer.status)


def both(one, other):
    return Rollouts(f"{one},{other.removeprefix('unix:')}")


def test_work_moves_off_a_frozen_replica(rollouts, env_address, sockets, short_silence):
    with served("env", frozen := f"unix:{sockets}/frozen") as process:
        shared = both(frozen, env_address)
        for _ in range(3):
            assert scores(shared) == scores(rollouts)
        process.send_signal(signal.SIGSTOP)
        for _ in range(3):
            assert scores(shared) == scores(rollouts)


def test_replica_whose_workers_hang_is_left_out(rollouts, env_address, sockets, short_silence):
    class Stuck(EnvService):
        calls = 0

        def Rollout(self, request, context):
            self.calls += 1
            return super().Rollout(request, context)

    service, released = Stuck(1, ""), threading.Event()
    server = start_server(address := f"unix:{sockets}/stuck", [service])
    shared = both(address, env_address)
    for _ in range(20):  # until both are connected, the first to connect gets every call
        scores(shared)
    service._pools[False].submit(released.wait)
    service.calls = 0
    try:
        for _ in range(20):
            assert scores(shared) == scores(rollouts)
            if service.calls:  # or the next round would race with its health check
                wait_until(lambda: health(address) == "NOT_SERVING")
        assert 1 <= service.calls <= 2
        assert health(address) == "NOT_SERVING"
        calls = service.calls
        for _ in range(20):
            assert scores(shared) == scores(rollouts)
        assert service.calls == calls >= 1
    finally:
        released.set()
    wait_until(lambda: health(address) == "SERVING")
    server.stop(0)


def test_abandoned_rollout_does_not_cost_the_only_replica_its_place(rollouts, monkeypatch):
    monkeypatch.setenv("EVOLANE_PATIENCE", "0")
    with pytest.raises(StoppedError):
        rollouts.play(TaskSpec(), POLICIES, list(range(500)), should_stop=lambda: True)
    time.sleep(1.5)
    assert scores(rollouts)


def test_slow_episode_is_not_taken_for_a_hang(rollouts, monkeypatch, short_silence):
    play, plays = Rollout.play, []

    def slowly(self, size, wanted):
        plays.append(size)
        return play(self, size, lambda: time.sleep(0.1) or wanted())

    monkeypatch.setattr(Rollout, "play", slowly)
    ((episode,),) = rollouts.play(TASK, [linear_policy(0)], [0])
    assert episode.steps * 0.1 > client.SILENCE_SECONDS
    assert len(plays) == 1


def test_rollout_that_a_drain_cuts_short_is_played_again(rollouts, sockets):
    task, courses = TaskSpec(max_steps=400), list(range(64))
    server = serve_env(address := f"unix:{sockets}/draining")
    under_way = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        played = pool.submit(
            Rollouts(address).play, task, POLICIES, courses, on_progress=lambda _: under_way.set()
        )
        under_way.wait()
        server.stop(0)
        server = serve_env(address)
        assert played.result() == rollouts.play(task, POLICIES, courses)
    server.stop(0)


def test_patience_ends(sockets, monkeypatch):
    monkeypatch.setenv("EVOLANE_PATIENCE", "0.2")
    with pytest.raises(UnreachableError, match="env service is unavailable"):
        scores(Rollouts(f"unix:{sockets}/absent"))


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    evolane(*RUN, "--generations", 8, "--out", folder := tmp_path_factory.mktemp("calm"))
    return folder


def test_full_disk_and_a_truncated_checkpoint_lose_nothing(calm, tmp_path):
    evolane(*RUN, "--generations", 4, "--out", tmp_path)
    checkpoint = tmp_path / "checkpoint.npz"
    before = checkpoint.read_bytes()
    (tmp_path / ".checkpoint.npz.partial").symlink_to("/dev/full")
    assert "No space left" in evolane("resume", tmp_path, "--generations", 8, code=1).stderr
    assert result_of(tmp_path)["status"] == "failed"
    assert checkpoint.read_bytes() == before

    checkpoint.write_bytes(before[: len(before) // 2])
    evolane("resume", tmp_path)
    assert_same_run(tmp_path, calm)

    for path in tmp_path.glob("checkpoint*"):
        path.write_bytes(path.read_bytes()[:-100])
    history = (tmp_path / "history.csv").read_bytes()
    assert "is damaged" in evolane("resume", tmp_path, "--generations", 9, code=1).stderr
    assert (tmp_path / "history.csv").read_bytes() == history
