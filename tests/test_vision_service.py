"""Serving: models by hash, checks on uploads, and batching."""

import asyncio
import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from prometheus_client import REGISTRY
from support import handmade_encoder, linear_policy, refused, serve_env, wait_until

from evolane.errors import EvolaneError
from evolane.rollouts import Rollouts
from evolane.rpc.arrays import from_message, to_message
from evolane.rpc.client import connect, patiently
from evolane.rpc.loop import on_loop
from evolane.rpc.server import start_server
from evolane.spec.load import DEFAULT_ENCODER
from evolane.spec.task import TaskSpec
from evolane.v1.vision_pb2 import EncodeRequest, UploadRequest
from evolane.v1.vision_pb2_grpc import VisionStub
from evolane.walker import MAX_ENCODER_BYTES
from evolane_vision.serving.batcher import Batcher, BatchLimits, Request
from evolane_vision.serving.cache import MAX_MODELS, ModelCache
from evolane_vision.serving.model import Model
from evolane_vision.serving.runtime import CPU, CUDA, Runtime, choose_runtime, padded_sizes
from evolane_vision.serving.service import VisionService

BRIGHTNESS = handmade_encoder(k=1, scale=1).SerializeToString()
HAS_CUDA = CUDA in onnxruntime.get_available_providers()


def flat(*levels):
    return np.uint8(levels)[:, None, None] * np.ones((128, 128), np.uint8)


class HeldModel(Model):
    """Holds its batches open until released, so that the test decides the order of arrivals."""

    def __init__(self, content=BRIGHTNESS):
        self.release, self.batches = threading.Event(), []
        self.release.set()
        super().__init__(content, Runtime(CPU))
        self.release.clear()
        self.batches.clear()

    def step(self, frames, memory, is_first):
        self.batches.append(frames[:, 0, 0].tolist())
        assert self.release.wait(60)
        if (frames == 255).any():
            raise RuntimeError("poisoned")
        return super().step(frames, memory, is_first)


def submit_in_order(batcher, model, *requests):
    """The first request takes the only core, and the others queue behind it."""
    futures = []
    for levels in requests:
        count, queued = len(levels), batcher.queued_frames
        request = Request(
            model, flat(*levels), np.zeros((count, 0), np.uint8), np.ones(count, bool)
        )
        futures.append(on_loop(batcher.encode(request)))
        wait_until(lambda q=queued: batcher.queued_frames > q if futures[1:] else model.batches)
    return futures


def features(future):
    return future.result()[0].ravel().tolist()


@pytest.mark.parametrize(
    "content", [handmade_encoder(k=3).SerializeToString(), DEFAULT_ENCODER], ids=["own", "shipped"]
)
def test_frame_by_frame_serving_equals_the_whole_file(vision, content):
    content = content if isinstance(content, bytes) else content.read_bytes()
    info, whole = vision.Upload(UploadRequest(onnx=content)), onnxruntime.InferenceSession(content)
    assert info.model == hashlib.sha256(content).hexdigest()
    frames = np.random.default_rng(0).integers(0, 256, (6, 70, 128, 128), np.uint8)
    starts, memory = np.zeros(70, int), None
    for step in range(6):
        restarted = [5, 69] if step == 3 else []
        starts[restarted] = step
        request = EncodeRequest(
            model=info.model, frames=to_message(frames[step]), memory=memory, first_frames=restarted
        )
        response = vision.Encode(request)
        memory = response.memory
        window = np.maximum(step + np.arange(1 - info.frame_count, 1), starts[:, None])
        (wanted,) = whole.run(["obs"], {"frames": frames[window, np.arange(70)[:, None]]})
        assert from_message(response.features, "") == pytest.approx(wanted, abs=1e-4, rel=1e-4)


def test_shipped_encoder_is_small():
    assert DEFAULT_ENCODER.stat().st_size < 2e6


def test_cache_is_bounded_and_an_evicted_model_can_come_with_the_request(vision):
    contents = [handmade_encoder(scale=i + 2).SerializeToString() for i in range(MAX_MODELS + 1)]
    digests = [vision.Upload(UploadRequest(onnx=content)).model for content in contents]
    request = EncodeRequest(model=digests[0], frames=to_message(flat(1)))
    with refused("no model", grpc.StatusCode.NOT_FOUND):
        vision.Encode(request)
    request.onnx = contents[0]
    assert from_message(vision.Encode(request).features, "").tolist() == [[2, 2]]
    request.onnx = contents[1]
    with refused("SHA-256"):
        vision.Encode(request)


def with_outside_weights(in_constant_node):
    model = handmade_encoder()
    tensor = model.graph.initializer[0]
    if in_constant_node:
        model.graph.node.insert(
            0,
            helper.make_node(
                "Constant", [], ["spare"], value=numpy_helper.from_array(np.float32([1]))
            ),
        )
        tensor = model.graph.node[0].attribute[0].t
    onnx.external_data_helper.set_external_data(tensor, "weights.bin")
    return model.SerializeToString()


def with_operator(name, domain):
    model = handmade_encoder()
    model.graph.node[2].op_type, model.graph.node[2].domain = name, domain
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"not a model at all", "not an ONNX file"),
        (lambda: b"", "takes nothing"),
        (lambda: bytes(MAX_ENCODER_BYTES + 1), "larger than the limit"),
        (lambda: handmade_encoder(side=96).SerializeToString(), "[batch, 2, 96, 96]"),
        (lambda: handmade_encoder(k=50).SerializeToString(), "k from 1 to 8"),
        (lambda: handmade_encoder(output="y").SerializeToString(), "gives y"),
        (lambda: with_outside_weights(False), "outside files"),
        (lambda: with_outside_weights(True), "outside files"),
        (lambda: with_operator("EPContext", "com.microsoft"), "not served"),
        (lambda: with_operator("Nonsense", ""), "does not run"),
    ],
)
def test_bad_model_is_refused(vision, make, message):
    with refused(message):
        vision.Upload(UploadRequest(onnx=make()))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"frames": to_message(np.zeros((1, 64, 64), np.uint8))}, "should be uint8 [1, 128, 128]"),
        ({"frames": to_message(flat(1).astype(np.float32))}, "is float32"),
        ({"frames": to_message(flat(1)[:0])}, "[0, 128, 128]"),
        (
            {"frames": to_message(flat(1)), "memory": to_message(np.zeros((1, 3), np.uint8))},
            "memory",
        ),
        ({"frames": to_message(flat(1)), "first_frames": [1]}, "first_frames"),
    ],
)
def test_malformed_request_is_refused(vision, fields, message):
    with refused(message):
        vision.Encode(
            EncodeRequest(model=vision.Upload(UploadRequest(onnx=BRIGHTNESS)).model, **fields)
        )


def test_waiting_requests_share_a_batch_of_bounded_size():
    model, levels = HeldModel(), [[1], [2, 3], [4, 5], [6, 7, 8, 9, 10, 11]]
    futures = submit_in_order(Batcher(BatchLimits(frames=4), 1), model, *levels)
    model.release.set()
    assert [features(future) for future in futures] == levels
    assert model.batches == [[1], [2, 3, 4, 5], [6, 7, 8, 9], [10, 11]]


@pytest.mark.parametrize("place", [1, 2])
def test_failing_request_leaves_the_rest_of_its_batch_intact(place):
    model, requests = HeldModel(), [[1], [2], [4]]
    requests.insert(place, [255])
    futures = submit_in_order(Batcher(BatchLimits(), 1), model, *requests)
    model.release.set()
    assert isinstance(futures.pop(place).exception(), RuntimeError)
    assert [features(future) for future in futures] == [[1], [2], [4]]


@pytest.mark.parametrize("place", [0, 1, 2], ids=["running", "oldest waiting", "behind it"])
def test_cancelled_request_leaves_the_rest_of_its_batch_intact(place):
    model, requests = HeldModel(), [[1], [2], [3], [4]]
    futures = submit_in_order(Batcher(BatchLimits(), 1), model, *requests)
    futures.pop(place).cancel()
    on_loop(asyncio.sleep(0)).result()  # the cancellation is ahead of this in the loop's queue
    model.release.set()
    del requests[place]
    assert [features(future) for future in futures] == requests
    assert model.batches == [[1], [level for (level,) in requests if level != 1]]


def test_many_callers_and_two_models_each_get_their_own_answer():
    batcher = Batcher(BatchLimits(frames=8), 2)
    models = [
        Model(handmade_encoder(1, scale=scale).SerializeToString(), Runtime(CPU))
        for scale in (1, 2)
    ]

    def call(level):
        request = Request(
            models[level % 2], flat(level % 256), np.zeros((1, 0), np.uint8), np.ones(1, bool)
        )
        return on_loop(batcher.encode(request)).result()[0].item()

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(call, range(2000))) == [n % 256 * (1 + n % 2) for n in range(2000)]
    assert batcher.queued_frames == 0


def serve_held(address, model, batcher):
    cache = ModelCache(Runtime(CPU))
    cache._models[model.digest] = model
    return start_server(address, [VisionService(cache, batcher)])


def test_full_queue_answers_resource_exhausted_and_callers_back_off(sockets):
    model, batcher = HeldModel(), Batcher(BatchLimits(queued=2), 1)
    server = serve_held(address := f"unix:{sockets}/queue", model, batcher)
    stub, attempts = VisionStub(connect(address)), []
    submit_in_order(batcher, model, [1], [2, 3])
    request = EncodeRequest(model=model.digest, frames=to_message(flat(9)))
    with refused("queue", grpc.StatusCode.RESOURCE_EXHAUSTED):
        stub.Encode(request)

    def call():
        attempts.append(None)
        if len(attempts) == 3:
            model.release.set()
        return stub.Encode(request)

    assert from_message(patiently("vision", call).features, "").item() == 9
    assert len(attempts) >= 3
    server.stop(0)


def test_one_env_thread_simulates_a_second_group_while_the_first_is_encoded(sockets):
    model, vision_at, env_at = HeldModel(), f"unix:{sockets}/held", f"unix:{sockets}/two-groups"
    servers = (
        serve_held(vision_at, model, Batcher(BatchLimits(), 2)),
        serve_env(env_at, vision_at, threads=1),
    )
    arguments = TaskSpec(input="encoder", max_steps=2), [linear_policy(0, 1)], list(range(256))
    played = ThreadPoolExecutor(1).submit(Rollouts(env_at, 1, BRIGHTNESS).play, *arguments)
    wait_until(lambda: len(model.batches) == 2)
    model.release.set()
    assert len(played.result()[0]) == 256
    for server in servers:
        server.stop(0)


def test_padding_gives_a_few_batch_sizes_and_the_same_answers():
    content, frames = handmade_encoder(k=2).SerializeToString(), flat(1, 2, 3, 4, 5)
    padded = Model(content, Runtime(CPU, padded_sizes(64)))
    assert {padded.runtime.padded(count) for count in range(1, 65)} == {1, 4, 16, 64}
    arguments = frames, flat(9, 8, 7, 6, 5).reshape(5, -1), np.array([True, False] * 2 + [False])
    for ours, plain in zip(
        padded.step(*arguments), Model(content, Runtime(CPU)).step(*arguments), strict=True
    ):
        assert np.array_equal(ours, plain)


@pytest.mark.skipif(HAS_CUDA, reason="needs an ONNX Runtime without CUDA")
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_cuda_is_refused_unless_it_is_the_live_provider():
    with pytest.raises(EvolaneError, match="cannot use cuda"):
        choose_runtime("cuda", 64)
    with pytest.raises(EvolaneError, match="fell back"):
        Runtime(CUDA).session(BRIGHTNESS)
    assert choose_runtime("auto", 64).provider == CPU


def test_live_provider_shows_in_the_metrics(vision):
    assert REGISTRY.get_sample_value("evolane_vision_provider", {"provider": CPU}) == 1
