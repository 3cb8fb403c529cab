"""Real servers on private sockets, shared by the tests."""

import tempfile
from pathlib import Path

import pytest
from support import serve_env, serve_vision

from evolane.rollouts import Rollouts
from evolane.rpc.client import connect
from evolane.v1.env_pb2_grpc import EnvStub
from evolane.v1.vision_pb2_grpc import VisionStub
from evolane_env.service import warm_up


@pytest.fixture(scope="session", autouse=True)
def compiled_engine():
    warm_up()


@pytest.fixture(scope="session")
def sockets():
    # pytest's own folders have names too long for a socket.
    with tempfile.TemporaryDirectory(prefix="evolane-test-") as folder:
        yield Path(folder)


@pytest.fixture(scope="session")
def vision_address(sockets):
    server = serve_vision(address := f"unix:{sockets}/vision")
    yield address
    server.stop(0)


@pytest.fixture(scope="session")
def env_address(sockets, vision_address):
    server = serve_env(address := f"unix:{sockets}/env", vision_address)
    yield address
    server.stop(0)


@pytest.fixture
def env(env_address):
    return EnvStub(connect(env_address))


@pytest.fixture
def vision(vision_address):
    return VisionStub(connect(vision_address))


@pytest.fixture
def rollouts(env_address):
    return Rollouts(env_address, 1)
