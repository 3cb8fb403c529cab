"""Runs on a server: the queue, restarts, and the commands that look after them."""

import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from support import (
    EVOLANE,
    SMALL,
    assert_same_run,
    evolane,
    history_of,
    result_of,
    served,
    settings,
    wait_until,
)

from evolane.errors import EvolaneError, InputError
from evolane.jobs import runner
from evolane.jobs.backlog import Backlog
from evolane.jobs.client import Servers, TrainingClient
from evolane.jobs.service import TrainingService
from evolane.rpc.client import connect
from evolane.rpc.server import start_server
from evolane.spec.load import load_run_spec
from evolane_evolver.admission import EvolutionJobs

ENDLESS = load_run_spec("walker-neat", SMALL).to_toml()
TINY = load_run_spec("car-ga", ["stop.generations=1", "task.max_steps=20", *SMALL[-2:]])


@pytest.fixture
def address(sockets, tmp_path):
    return f"unix:{sockets}/{tmp_path.name}"


@pytest.fixture
def evolver(address, env_address, tmp_path):
    def start(capacity=1):
        options = ["--env", env_address, "--runs", tmp_path / "store", "--max-runs", capacity]
        return served("evolver", address, *options)

    return start


def statuses(client):
    return {line.run_id: line.status for line in client.runs()}


def generation(client, run_id):
    (line,) = client.runs([run_id])
    return int(line.progress.detail.removeprefix("generation ") or 0)


@contextmanager
def attached(*arguments):
    command = [*EVOLANE, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as cli:
        try:
            yield cli, cli.stderr.readline().split()[-1]
        finally:
            cli.kill()


def test_twenty_runs_at_once_all_end_and_health_answers_meanwhile(evolver, address):
    client, health = TrainingClient(address), health_pb2_grpc.HealthStub(connect(address))
    names, loads = [f"run{number}" for number in range(20)], set()

    def all_have_ended():
        status = client.status()
        loads.add((status.running, status.queued > 0))
        assert health.Check(health_pb2.HealthCheckRequest(), timeout=10).status == 1
        return not status.running + status.queued

    with evolver(capacity=2), ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda name: client.start(name, TINY.to_toml(), {}), names))
        wait_until(all_have_ended, seconds=240, pause=0.2)
        assert statuses(client) == dict.fromkeys(names, "generations")
        assert len({line.score_mean for line in client.runs()}) == 1
    assert max(loads) == (2, True)


def test_queue_and_run_survive_restarts_and_so_does_the_client(evolver, address, tmp_path):
    client = TrainingClient(address)
    run = ["run", "walker-neat", "--generations", 150, *settings(*SMALL), "--server", address]
    with evolver() as first, attached(*run, "--out", tmp_path / "shaken") as (cli, run_id):
        for name in ("z-second", "cancelled", "a-third"):
            client.start(name, TINY.to_toml(), {})
        client.cancel("cancelled")
        wait_until(lambda: generation(client, run_id) > 5)
        first.terminate()
        assert first.wait() == 0
        saved = len(history_of(tmp_path / "store" / run_id))
        with evolver():
            wait_until(lambda: generation(client, run_id) > 0)
            assert saved < generation(client, run_id) < 150
            assert list(statuses(client).values()) == ["running", "queued", "interrupted", "queued"]
        with evolver():  # the one before was killed
            assert client.watch("z-second")["status"] == "generations"
            assert statuses(client)["a-third"] == "running"
            assert cli.wait() == 0
            assert client.watch("a-third")["status"] == "generations"
            assert statuses(client)["cancelled"] == "interrupted"
            evolane(*run, "--out", tmp_path / "calm")
    assert_same_run(tmp_path / "shaken", tmp_path / "calm")


def test_commands_look_after_a_run_that_outlives_its_client(evolver, address, tmp_path):
    def ask(*arguments, code=0):
        return evolane(*arguments, "--server", address, cwd=tmp_path, code=code)

    client, run = TrainingClient(address), ["run", "walker-neat", *settings(*SMALL)]
    with evolver():
        with attached(*run, "--server", address, "--out", tmp_path / "left") as (cli, run_id):
            wait_until(lambda: generation(client, run_id) > 1)
            cli.send_signal(signal.SIGINT)
            assert "the run goes on" in cli.communicate()[1]
            assert cli.returncode == 130
        waiting = ask(*run, "--detach").stdout.strip()
        assert [
            line.split()[:3] for line in ask("list").stdout.splitlines() if "evolver" in line
        ] == [
            [run_id, "evolver", "running"],
            [waiting, "evolver", "queued"],
        ]
        (load,) = json.loads(ask("status", "--json").stdout)
        assert (load["running"], load["capacity"], load["queued"]) == (1, 1, 1)
        assert "has not stopped" in ask("resume", run_id, code=1).stderr
        for name in (waiting, run_id):
            assert f"evolane resume {name}" in ask("cancel", name).stdout
        made = client.watch(run_id)["generations"] + 1
        ask("resume", run_id, "--generations", made, "--detach")
        assert "mean score" in ask("watch", run_id).stdout
        assert ask("fetch", run_id).stdout.strip() == f"runs/{run_id}"
        assert "there is no run" in ask("fetch", "absent", code=1).stderr
        assert "runs on the rl service" in ask("run", "walker-sac", code=1).stderr
    assert result_of(tmp_path / "runs" / run_id)["generations"] == made
    assert [path.name for path in (tmp_path / "runs").iterdir()] == [run_id]


@contextmanager
def in_process(store, address, env_address):
    service = TrainingService(store, EvolutionJobs(env_address, 1))
    server = start_server(address, [service])
    try:
        yield TrainingClient(address)
    finally:
        service.drain()
        server.stop(0)


def test_failure_is_told_even_when_the_disk_cannot_take_it(tmp_path, address, env_address):
    with in_process(tmp_path, address, env_address) as client:
        client.start("first", ENDLESS, {})
        client.start("second", TINY.to_toml(), {})
        (tmp_path / "second" / ".result.json.partial").mkdir()  # every write of it fails
        client.cancel("first")
        result = client.watch("second")
        assert result["status"] == "failed"
        assert ".result.json.partial" in result["error"]
        (tmp_path / "third").mkdir()
        (tmp_path / "third" / ".spec.toml.partial").symlink_to("/dev/full")
        with pytest.raises(EvolaneError, match="No space left"):
            client.start("third", ENDLESS, {})
        assert statuses(client) == {"first": "interrupted", "second": "failed"}


def test_run_that_keeps_killing_its_service_is_given_up(tmp_path, address, env_address):
    (tmp_path / "fatal").mkdir()
    (tmp_path / "fatal" / "spec.toml").write_text(ENDLESS)
    backlog = Backlog(tmp_path / ".queue-evolver")
    for run_id in ("fatal", "deleted"):
        backlog.add(run_id)
    backlog.set_starts("fatal", runner.MAX_STARTS)
    with pytest.raises(EvolaneError, match="another service"):
        TrainingService(tmp_path, EvolutionJobs(env_address, 1))
    backlog.close()
    with in_process(tmp_path, address, env_address) as client:
        assert "died 5 times" in client.watch("fatal")["error"]
        assert client.status().queued == 0


def test_full_queue_is_refused(tmp_path, address, env_address, monkeypatch):
    monkeypatch.setattr(runner, "MAX_UNFINISHED", 1)
    with in_process(tmp_path, address, env_address) as client:
        client.start("first", ENDLESS, {})
        with pytest.raises(EvolaneError, match="1 unfinished runs"):
            client.start("second", ENDLESS, {})
    assert not (tmp_path / "second").exists()


def test_wrong_address_is_named(sockets):
    with pytest.raises(EvolaneError, match="absent service is unavailable"):
        Servers([f"unix:{sockets}/absent"])
    with pytest.raises(InputError, match="HOST:PORT"):
        Servers(["http://localhost:7103"])
