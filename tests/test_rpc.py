"""What every service has in common."""

import asyncio
import queue
import re
import time
import tomllib
import urllib.request
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from support import free_port, linear_policy, refused, serve_env

from evolane.children import start_child
from evolane.errors import EvolaneError, UnreachableError
from evolane.rollouts import Rollouts
from evolane.rpc.client import connect
from evolane.rpc.exchange import Exchange
from evolane.rpc.replicas import Replicas
from evolane.rpc.server import start_server
from evolane.spec.task import TaskSpec
from evolane.v1.env_pb2 import DescribeRequest, StepRequest, StepResponse
from evolane.v1.env_pb2_grpc import EnvStub
from evolane_env.service import EnvService

ROOT = Path(__file__).parent.parent


def test_reflection_lists_the_service(env_address):
    assert (
        "evolane.v1.Env" in ProtoReflectionDescriptorDatabase(connect(env_address)).get_services()
    )


def test_health_answers_while_further_calls_are_refused(sockets):
    server = serve_env(address := f"unix:{sockets}/full", max_calls=2)
    channel = connect(address)
    requests = [queue.Queue() for _ in range(2)]
    streams = [EnvStub(channel).Step(iter(own.get, None)) for own in requests]
    for own, stream in zip(requests, streams, strict=True):
        own.put(StepRequest(reset={"worlds": 1}))
        next(stream)
    with refused("2 calls in progress", grpc.StatusCode.RESOURCE_EXHAUSTED):
        EnvStub(channel).Describe(DescribeRequest())
    check = health_pb2.HealthCheckRequest(service="evolane.v1.Env")
    assert health_pb2_grpc.HealthStub(channel).Check(check, timeout=10).status == 1
    for own in requests:
        own.put(None)
    server.stop(0)


def test_stream_gives_up_on_a_reply_that_never_comes(sockets):
    class Hanging(EnvService):
        async def Step(self, requests, context):
            async for request in requests:
                if not request.HasField("reset"):
                    await asyncio.Event().wait()
                yield StepResponse()

    server = start_server(address := f"unix:{sockets}/hanging", [Hanging(1, "")])
    stream = Exchange(EnvStub(connect(address)).Step, patience=0.5)
    stream.ask(StepRequest(reset={}))
    time.sleep(1)  # a caller may pause for as long as it likes
    stream.ask(StepRequest(reset={}))
    with pytest.raises(UnreachableError, match="no reply"):
        stream.ask(StepRequest(actions={}))
    server.stop(0)


def test_second_server_cannot_share_a_port():
    server = start_server("127.0.0.1:0", [])
    with pytest.raises(EvolaneError, match="in use"):
        start_server(f"127.0.0.1:{server.port}", [])
    server.stop(0)


def test_service_process_serves_metrics_and_ends_on_sigterm(sockets):
    port, address = free_port(), f"unix:{sockets}/process"
    with start_child("evolane_env", ["--listen", address, "--metrics-port", port]) as child:
        try:
            assert child.stdout.readline().startswith("serving")
            Rollouts(address, 1).play(TaskSpec(max_steps=7), [linear_policy(0)], [0, 1])
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            page = direct.open(f"http://127.0.0.1:{port}/metrics").read().decode()
        finally:
            child.terminate()
    assert child.returncode == 0
    assert 'evolane_env_steps_total{engine="lanes"} 14.0' in page
    assert 'evolane_rpc_calls_total{method="Env/Rollout",status="OK"} 1.0' in page


@pytest.mark.parametrize(
    ("package", "file", "pattern"),
    [
        ("protobuf", "env_pb2.py", r"Protobuf Python Version: (\S+)"),
        ("grpcio", "env_pb2_grpc.py", r"GRPC_GENERATED_VERSION = '(\S+)'"),
    ],
)
def test_declared_lower_bounds_are_what_the_stubs_demand(package, file, pattern):
    demanded = re.search(pattern, (ROOT / "evolane/v1" / file).read_text())[1]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert f"{package}>={demanded}" in project["dependencies"]


def test_images_groups_name_only_what_the_project_declares_and_pins():
    tables = tomllib.loads((ROOT / "pyproject.toml").read_text())
    declared = (
        tables["project"]["dependencies"] + tables["project"]["optional-dependencies"]["train"]
    )
    grouped = {
        n for group in tables["dependency-groups"].values() for n in group if isinstance(n, str)
    }
    only_for_the_cli = {"rich", "scipy", "typer"}
    assert grouped == {re.split("[>=]", line)[0] for line in declared} - only_for_the_cli
    assert grouped <= set(re.findall(r"^(.+)==", (ROOT / "constraints.txt").read_text(), re.M))


@pytest.mark.parametrize(
    ("target", "count"),
    [("ipv4:127.0.0.1:1,127.0.0.1:2", 2), ("unix:a,b,c", 3), ("dns:///localhost:7101", 1)],
)
def test_replicas_are_counted_from_the_target(target, count):
    assert Replicas(target)() == count
    assert Replicas(target, fixed=5)() == 5
