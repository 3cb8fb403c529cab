"""Tokens, TLS, and what a request cannot make a service do."""

import argparse
import ssl
import time
import urllib.error
import urllib.request

import grpc
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2
from prometheus_client import REGISTRY
from support import SMALL, evolane, free_port, refused, result_of, ring_csv, served, settings

from evolane.errors import EvolaneError, InputError
from evolane.jobs.client import TrainingClient
from evolane.jobs.service import TrainingService
from evolane.rpc.client import connect, patiently
from evolane.rpc.metrics import serve_metrics
from evolane.rpc.protocol import MAX_MESSAGE_BYTES
from evolane.rpc.server import start_server
from evolane.v1 import env_pb2, training_pb2, vision_pb2
from evolane_env.service import EnvService
from evolane_evolver.admission import EvolutionJobs
from evolane_vision.admission import EncoderJobs
from evolane_vision.serving.batcher import Batcher, BatchLimits
from evolane_vision.serving.cache import ModelCache
from evolane_vision.serving.runtime import CPU, Runtime
from evolane_vision.serving.service import VisionService

TOKEN = "0123456789abcdef-token"
METHODS = [
    f"/{service.full_name}/{method.name}"
    for module in (env_pb2, vision_pb2, training_pb2, reflection_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]


@pytest.fixture
def token(monkeypatch):
    monkeypatch.setenv("EVOLANE_TOKEN", f"{TOKEN}\n")  # as it comes from a file


@pytest.fixture
def guarded(token, tmp_path, env_address):
    vision = VisionService(ModelCache(Runtime(CPU)), Batcher(BatchLimits(), 1))
    training = TrainingService(tmp_path, EvolutionJobs(env_address, 1))
    server = start_server("127.0.0.1:0", [EnvService(1, ""), vision, training])
    yield f"127.0.0.1:{server.port}"
    server.stop(0)


def status_of(channel, method, header):
    call = channel.stream_stream(method)(iter([b""]), metadata=header, timeout=20)
    try:
        list(call)
    except grpc.RpcError as error:
        return error.code()
    return grpc.StatusCode.OK


def test_every_method_but_health_demands_the_token(guarded):
    channel = grpc.insecure_channel(guarded, [("grpc.enable_http_proxy", 0)])
    wrong = ["", "Bearer ", TOKEN, f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}0"]
    assert len(METHODS) == 14
    for method in METHODS:
        for header in [[], *([("authorization", value)] for value in wrong)]:
            assert status_of(channel, method, header) is grpc.StatusCode.UNAUTHENTICATED, method
        right = [("authorization", f"Bearer {TOKEN}")]
        assert status_of(channel, method, right) is not grpc.StatusCode.UNAUTHENTICATED, method
    assert health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status == 1


def test_cli_names_the_missing_token_at_once(guarded, monkeypatch):
    assert "evolver" in evolane("status", "--server", guarded).stdout
    monkeypatch.delenv("EVOLANE_TOKEN")
    assert "set EVOLANE_TOKEN" in evolane("list", "--server", guarded, code=1).stderr


def test_made_up_methods_leave_no_labels_behind(guarded):
    for channel in (connect(guarded), grpc.insecure_channel(guarded)):
        assert status_of(channel, "/evolane.v1.Env/MadeUp", []) is not grpc.StatusCode.OK
    labels = [sample.labels for family in REGISTRY.collect() for sample in family.samples]
    assert "UNAUTHENTICATED" in str(labels)
    assert "MadeUp" not in str(labels)


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", ""])
def test_nothing_listens_beyond_this_machine_without_a_token(host):
    with pytest.raises(InputError, match="without a token"):
        start_server(f"{host}:0", [])
    with pytest.raises(InputError, match="without a token"):
        serve_metrics(host, 0, None)


@pytest.mark.parametrize(
    ("value", "arguments", "message"),
    [
        ("", ["--listen", "0.0.0.0:0"], "without a token"),
        ("short", [], "16 to 512"),
        (TOKEN, ["--tls-cert", __file__], "go together"),
        (TOKEN, ["--tls-cert", __file__, "--tls-key", __file__], "not a PEM certificate"),
    ],
)
def test_serve_refuses_an_unsafe_start(monkeypatch, tmp_path, value, arguments, message):
    monkeypatch.setenv("EVOLANE_TOKEN", value)
    local = ["--listen", "127.0.0.1:0", "--metrics-port", free_port()]
    assert message in evolane("serve", "evolver", *local, *arguments, cwd=tmp_path, code=1).stderr


def test_run_and_metrics_cross_tls_and_strangers_do_not(token, tmp_path, monkeypatch):
    authority, pem = trustme.CA(), tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    monkeypatch.setenv("EVOLANE_TLS_CA", str(tmp_path / "ca.pem"))
    env, evolver, metrics = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}", free_port()
    tls = ["--tls-cert", pem, "--tls-key", pem]
    with (
        served("env", env, *tls, "--metrics-port", metrics),
        served("evolver", evolver, *tls, "--env", env, "--runs", tmp_path / "store"),
    ):
        brief = ["--generations", 2, *settings(*SMALL), "--out", tmp_path / "run"]
        evolane("run", "walker-neat", *brief, "--server", evolver)
        assert result_of(tmp_path / "run")["score_episodes"] == 3

        trusting = urllib.request.HTTPSHandler(
            context=ssl.create_default_context(cafile=tmp_path / "ca.pem")
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}), trusting)
        url = f"https://127.0.0.1:{metrics}/metrics"
        page = direct.open(urllib.request.Request(url, None, {"Authorization": f"Bearer {TOKEN}"}))
        assert b"evolane_env_steps_total" in page.read()
        with pytest.raises(urllib.error.HTTPError, match="401"):
            direct.open(url)

        for trusted in (str(tmp_path / "other.pem"), ""):
            monkeypatch.setenv("EVOLANE_TLS_CA", trusted)
            with pytest.raises(EvolaneError, match="unavailable"):
                TrainingClient(evolver).status()


def test_oversized_message_is_refused_and_not_retried(env):
    request = env_pb2.DescribeRequest(task={"track_csv": bytes(MAX_MESSAGE_BYTES)})
    started = time.monotonic()
    with pytest.raises(InputError, match="too large"):
        patiently("env", lambda: env.Describe(request))
    assert time.monotonic() - started < 30  # retries would go on for a minute


@pytest.mark.parametrize(
    ("spec", "files", "message"),
    [
        ('encoder = "{path}"\n[task]\ninput = "encoder"', {}, "needs the files"),
        ('start_from = "{path}"', {}, "needs the files"),
        ('[task]\nname = "car"\n[task.car]\ntrack = "{path}"', {}, "needs the files"),
        ('[neat]\nconfig = "{path}"', {}, "unknown setting neat.config"),
        ('preset = "{path}"', {}, "unknown setting preset"),
        ("", {"../planted": b"x"}, "needs the files"),
        ('start_from = "x"', {"start.npz": b"\x80\x04N."}, "damaged"),
        ("[neat]\npop_size = 10001", {}, "neat.pop_size"),
    ],
)
def test_request_cannot_name_a_path_or_send_a_pickle(tmp_path, env_address, spec, files, message):
    with pytest.raises(InputError, match=message):
        EvolutionJobs(env_address, 1).prepare(spec.format(path=tmp_path / "private"), files)


def test_env_and_vision_open_no_path_of_the_callers(env, tmp_path):
    (tmp_path / "track.csv").write_bytes(ring_csv(100, 6))
    task = {"name": "car", "car": {"track": str(tmp_path / "track.csv")}}
    with refused("track.csv"):
        env.Describe(env_pb2.DescribeRequest(task=task))
    options = argparse.Namespace(env="", env_replicas=1, device="cpu", threads=1, runs=tmp_path)
    with pytest.raises(InputError, match="run id"):
        EncoderJobs(options, Runtime(CPU)).prepare('job = "train"\ndataset = "../other"', {})
