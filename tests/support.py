"""Helpers that several test files use."""

import csv
import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import grpc
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from evolane.policy.format import dense_policy
from evolane.rpc.server import start_server
from evolane_env.service import EnvService
from evolane_evolver.interface import Interface
from evolane_vision.serving.batcher import Batcher, BatchLimits
from evolane_vision.serving.cache import ModelCache
from evolane_vision.serving.runtime import CPU, Runtime
from evolane_vision.serving.service import VisionService

EVOLANE = [sys.executable, "-m", "evolane"]
SMALL = [
    "neat.pop_size=24",
    "task.max_steps=200",
    "evolution.scouts=2",
    "evolution.scout_generations=3",
    "evolution.validate_every=2",
    "evolution.screening_episodes=2",
    "evolution.validation_episodes=4",
    "score.episodes=3",
    "score.video=false",
]


def serve_env(address, vision="", threads=2, **options):
    return start_server(address, [EnvService(threads, vision)], **options)


def serve_vision(address, limits=None):
    service = VisionService(ModelCache(Runtime(CPU)), Batcher(limits or BatchLimits(), 2))
    return start_server(address, [service])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def served(name, address, *arguments):
    """`evolane serve`, once it is ready."""
    command = [*EVOLANE, "serve", name, "--listen", address, "--metrics-port", 0, *arguments]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith("serving")
            yield process
        finally:
            process.kill()


def settings(*pairs):
    return [word for pair in pairs for word in ("--set", pair)]


def evolane(*arguments, cwd=None, code=0):
    done = subprocess.run([*EVOLANE, *map(str, arguments)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done


def result_of(folder):
    return json.loads((folder / "result.json").read_text())


def history_of(folder):
    """Without the one column that depends on the machine."""
    with (folder / "history.csv").open() as file:
        return [{k: v for k, v in row.items() if k != "seconds"} for row in csv.DictReader(file)]


def assert_same_run(one, other):
    assert history_of(one) == history_of(other)
    assert (one / "policy.onnx").read_bytes() == (other / "policy.onnx").read_bytes()
    assert result_of(one)["scores"] == result_of(other)["scores"]


def wait_until(condition, seconds=60, pause=0.01):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(pause)


@contextmanager
def refused(match, code=grpc.StatusCode.INVALID_ARGUMENT):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert caught.value.code() == code, caught.value.details()
    assert match in caught.value.details()


def ring_csv(radius, half_width, points=2000, height=np.zeros_like):
    """An anticlockwise circle, with a `height` for each number of metres along it."""
    turns = np.arange(points) * 2 * np.pi / points
    columns = radius * np.cos(turns), radius * np.sin(turns), height(radius * turns)
    rows = [f"{x},{y},{half_width},{half_width},{z}" for x, y, z in zip(*columns, strict=True)]
    return "\n".join(["x_m,y_m,w_tr_right_m,w_tr_left_m,z_m", *rows]).encode()


def plain_interface(inputs, outputs=4):
    return Interface(np.zeros(inputs), np.ones(inputs), outputs)


def linear_policy(seed, inputs=24, deviation=0.3):
    random = np.random.default_rng(seed)
    weights = random.normal(0, deviation, (4, inputs))
    return dense_policy([(weights, random.normal(0, 0.3, 4), "tanh")])


def handmade_encoder(k=2, side=128, scale=1 / 255, output="obs"):
    """A model without our cut points: the mean brightness of each of its k frames."""
    nodes = [
        helper.make_node("Cast", ["frames"], ["grey"], to=TensorProto.FLOAT),
        helper.make_node("ReduceMean", ["grey"], ["mean"], axes=[2, 3], keepdims=0),
        helper.make_node("Mul", ["mean", "scale"], [output]),
    ]
    graph = helper.make_graph(
        nodes,
        "brightness",
        [helper.make_tensor_value_info("frames", TensorProto.UINT8, ["n", k, side, side])],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["n", k])],
        [numpy_helper.from_array(np.float32([scale]), "scale")],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
