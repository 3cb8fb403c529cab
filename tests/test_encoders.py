"""Datasets, and the training, export and rating of every architecture, at tiny sizes."""

from dataclasses import replace
from types import SimpleNamespace
from typing import get_args

import numpy as np
import onnxruntime
import pytest
import torch
from support import SMALL, evolane, handmade_encoder, result_of, settings

from evolane.jobs.service import TrainingService
from evolane.policy.export import policy_to_onnx
from evolane.policy.format import dense_policy
from evolane.rpc.arrays import from_message, to_message
from evolane.rpc.server import start_server
from evolane.spec.encoder import Architecture, Loss, ModelSpec, Optimiser, TrainingSpec
from evolane.spec.load import DEFAULT_ENCODER
from evolane.v1.vision_pb2 import EncodeRequest, UploadRequest
from evolane_vision.admission import EncoderJobs
from evolane_vision.learning.collecting import with_legs_swapped
from evolane_vision.learning.dataset import TEST, TRAIN, Dataset, writing_dataset
from evolane_vision.learning.export import encoder_to_onnx
from evolane_vision.learning.fitting import _batches, fit
from evolane_vision.learning.rating import rate
from evolane_vision.serving.model import Model
from evolane_vision.serving.runtime import CPU, Runtime

JOB = SimpleNamespace(
    settings={"threads": 2, "device": "cpu"},
    stopping=False,
    report=lambda *args, **figures: None,
    check_stop=lambda: None,
)
TINY_DATA = [
    "data.frames=1500",
    "data.stock_frames=400",
    "data.episode_steps=50",
    "data.random_share=0.4",
]


@pytest.fixture(scope="module")
def collected(tmp_path_factory):
    root = tmp_path_factory.mktemp("encoders")
    evolane("run", "walker-neat", "--generations", 2, "--out", root / "run", *settings(*SMALL))
    evolane(
        "encoder", "collect", "--from", root / "run", "--out", root / "data", *settings(*TINY_DATA)
    )
    return root / "data"


@pytest.fixture
def dataset(collected):
    return Dataset(collected / "dataset.npz")


@pytest.fixture
def counting(tmp_path):
    """Frames whose grey level is twice their state, which rises by one a step."""
    random = np.random.default_rng(0)
    with writing_dataset(tmp_path / "d.npz") as writer:
        for episode in range(20):
            levels = 1 + episode + np.arange(random.integers(1, 60))
            frames = np.broadcast_to(2 * levels[:, None, None], (len(levels), 128, 128)).astype(
                np.uint8
            )
            states = np.float32(np.c_[levels, np.full((len(levels), 13), 1 + episode)])
            writer.add(frames, states, (TRAIN, TEST)[episode % 2], True, False)
    return Dataset(tmp_path / "d.npz")


def test_dataset_mixes_sources_and_splits_by_episode(dataset):
    clips = dataset.clips
    assert all(len(set(clips["split"][clips["episode"] == e])) == 1 for e in set(clips["episode"]))
    assert set(clips["split"]) == {0, 1, 2}
    assert set(clips["random"]) == {True, False}
    assert clips["stock"][clips["split"] == TEST].all()
    assert set(clips["stock"][clips["split"] == TRAIN]) == {True, False}


@pytest.mark.parametrize("k", [1, 2, 4])
def test_training_windows_are_consecutive_frames_of_one_training_episode(counting, k):
    batches = _batches(counting, 40, k, 0)
    for _ in range(30):
        frames, _, windows, states = (part.numpy() for part in next(batches))
        newest, first = states[:, :1], states[:, 1:2]
        assert (first % 2 == 1).all()
        assert np.array_equal(
            (frames[windows, 0, 0] + 1) // 2, np.maximum(newest + np.arange(1 - k, 1), first)
        )


def test_distance_is_counted_from_each_episodes_start(counting):
    travelled = counting.travelled()
    for clip, (_, step, length, *_) in enumerate(counting.clips):
        speed, rows = counting.read(clip)[1][0, 2], counting.rows(clip)
        assert travelled[rows] == pytest.approx(speed / 6 * np.arange(step, step + length))


@pytest.mark.parametrize("inputs", [14, 24])
def test_policy_with_swapped_legs_does_with_one_leg_what_it_did_with_the_other(inputs):
    draw = np.random.default_rng(0).normal
    layers = [(draw(0, 0.3, shape), draw(size=shape[0]), "tanh") for shape in ((6, inputs), (4, 6))]
    policy = replace(dense_policy(layers), shift=draw(size=inputs), scale=draw(size=inputs))
    swapped = with_legs_swapped(policy)
    swapped.check()
    seen = draw(0, 0.3, (5, inputs)).astype(np.float32)
    mirrored = np.c_[seen[:, :4], seen[:, 9:14], seen[:, 4:9], seen[:, 14:]]

    def act(which, obs):
        return onnxruntime.InferenceSession(policy_to_onnx(which)).run(None, {"obs": obs})[0]

    assert act(swapped, mirrored) == pytest.approx(np.roll(act(policy, seen), 2, axis=1), abs=1e-6)


def test_rating_pairs_each_window_with_its_newest_state(counting):
    model = Model(handmade_encoder(k=3).SerializeToString(), Runtime(CPU))
    rating = rate(JOB, model, counting, TEST)
    assert rating.probed
    assert rating.r2()[0] > 0.9999
    assert rating.r2()[1] < 0.5


@pytest.mark.parametrize(
    ("architecture", "k"),
    [*((name, 1) for name in get_args(Architecture)), ("small", 3), ("alexnet", 2), ("vae", 2)],
)
def test_architecture_trains_exports_matches_torch_and_is_served(dataset, vision, architecture, k):
    training = TrainingSpec(batch_size=16, epochs=0.001)
    encoder = fit(
        JOB, dataset, ModelSpec(architecture=architecture, frame_count=k), training, 0, ""
    ).encoder
    content = encoder_to_onnx(encoder)
    assert b"site-packages" not in content
    encoder.eval()
    frames = np.stack(
        [dataset.read(clip)[0][-k:] for clip in np.flatnonzero(dataset.clips["step"] == 0)[:3]]
    )
    with torch.no_grad():
        wanted = encoder(torch.from_numpy(frames))[0].numpy()
    assert wanted.std(axis=0).max() > 1e-4
    (exported,) = onnxruntime.InferenceSession(content).run(None, {"frames": frames})
    assert exported == pytest.approx(wanted, abs=1e-4)

    digest, memory = vision.Upload(UploadRequest(onnx=content)).model, None
    for step in range(k):
        response = vision.Encode(
            EncodeRequest(model=digest, frames=to_message(frames[:, step]), memory=memory)
        )
        memory = response.memory
    assert from_message(response.features, "") == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize(
    ("architecture", "optimiser", "loss"),
    [
        *(("small", name, "mse") for name in get_args(Optimiser)),
        *(("small", "adam", name) for name in get_args(Loss)[1:]),
        ("vae", "adam", "mse"),
    ],
)
def test_training_lowers_the_loss(dataset, architecture, optimiser, loss):
    training = TrainingSpec(optimiser=optimiser, loss=loss, batch_size=64, epochs=3)
    curve = [
        value
        for _, value in fit(
            JOB, dataset, ModelSpec(architecture=architecture), training, 0, ""
        ).curve
    ]
    assert np.mean(curve[-20:]) < 0.95 * np.mean(curve[:20])


def test_shipped_encoder_reads_stock_frames_of_a_new_gait(tmp_path, tmp_path_factory):
    run = tmp_path_factory.mktemp("gait")
    scout = settings("evolution.validation_episodes=8", "score.episodes=1", "score.video=false")
    evolane("run", "walker-neat", "--seed", 1, "--generations", 30, "--out", run, *scout)
    data = ["--from", run, *settings("data.stock_frames=6000")]
    output = evolane("encoder", "eval", *data, "--out", tmp_path).stdout
    errors = {row["value"]: row["r2"] for row in result_of(tmp_path)["errors"]}
    assert len(errors) == 14
    assert all(name in output for name in errors)
    assert min(r2 for name, r2 in errors.items() if name.endswith("angle")) > 0.98
    assert (tmp_path / "encoder.onnx").read_bytes() == DEFAULT_ENCODER.read_bytes()
    assert "data:image/svg+xml" in (tmp_path / "report.html").read_text()


def test_sweep_ranks_its_grid_and_keeps_the_best(collected, tmp_path):
    grid = [
        "sweep.architectures=[small]",
        "sweep.optimisers=[sgd, adam]",
        "sweep.losses=[mse]",
        "training.epochs=2",
    ]
    evolane("encoder", "sweep", "--dataset", collected, "--out", tmp_path, *settings(*grid))
    first, second = result_of(tmp_path)["ranking"]
    assert {first["optimiser"], second["optimiser"]} == {"sgd", "adam"}
    assert first["mean_r2"] > second["mean_r2"]
    assert (tmp_path / "encoder.onnx").exists()


def test_vae_trained_on_a_server_feeds_a_controller(tmp_path, sockets, env_address):
    options = SimpleNamespace(
        env=env_address, env_replicas=1, device="cpu", threads=2, runs=tmp_path / "store"
    )
    service = TrainingService(options.runs, EncoderJobs(options, Runtime(CPU)))
    server = start_server(address := f"unix:{sockets}/vision-jobs", [service])
    remote = ["--server", address, "--out"]
    evolane(
        "encoder",
        "collect",
        *remote,
        tmp_path / "data",
        *settings(*TINY_DATA, "data.random_share=1"),
    )
    (stored,) = options.runs.glob("encoder-*")
    model = settings("model.architecture=vae", "model.latent_size=5", "training.epochs=0.2")
    evolane("encoder", "train", "--dataset", stored.name, *remote, tmp_path / "vae", *model)
    assert (
        "run id"
        in evolane(
            "encoder", "train", "--dataset", "../data", *remote, tmp_path / "x", code=1
        ).stderr
    )
    server.stop(0)
    assert result_of(tmp_path / "vae")["linear_probe"]

    run = settings(*SMALL, f"encoder={tmp_path / 'vae'}", "task.max_steps=20")
    evolane("run", "walker-pixels", "--generations", 1, "--out", tmp_path / "run", *run)
    assert onnxruntime.InferenceSession(tmp_path / "run/policy.onnx").get_inputs()[0].shape[1] == 20
