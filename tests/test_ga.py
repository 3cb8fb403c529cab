"""The fixed-topology GA, and whole runs of the car."""

import json
import shutil

import gymnasium
import numpy as np
import onnxruntime
import pytest
from support import (
    evolane,
    history_of,
    plain_interface,
    refused,
    result_of,
    ring_csv,
    settings,
)

from evolane.files import decode_archive, encode_archive
from evolane.jobs.service import TrainingService
from evolane.policy.export import policy_to_onnx
from evolane.rpc.server import start_server
from evolane.spec.ga import GaSpec
from evolane.training.totals import meets_lap_criterion
from evolane.v1.env_pb2 import DescribeRequest
from evolane_evolver.admission import EvolutionJobs
from evolane_evolver.ga import GaPopulation

MATRICES = np.cumsum([15 * 5, 15, 15 * 15, 15, 15 * 15, 15, 2 * 15])
QUICK = settings("score.episodes=5", "score.video=false")


def begun(**changes):
    population = GaPopulation(GaSpec(**changes), plain_interface(5, 2))
    population.begin(0)
    return population


def test_network_is_the_thesis_shape_with_plain_tanh():
    population, seen = begun(), np.random.default_rng(0).random((3, 5), np.float32)
    parts, values = np.split(population.genomes[7], MATRICES), seen
    for weights, biases in zip(parts[::2], parts[1::2], strict=True):
        values = np.tanh(values @ weights.reshape(len(biases), -1).T + biases)
    session = onnxruntime.InferenceSession(policy_to_onnx(population.ask()[7]))
    assert session.run(None, {"obs": seen})[0] == pytest.approx(values, abs=1e-6)


def test_best_stay_children_swap_whole_matrices_of_the_pool_and_newcomers_fill_up():
    population = begun(mutation_rate=0)
    old = population.genomes
    population.tell(np.arange(50.0) + 1000)
    new = population.genomes
    assert np.array_equal(new[:8], old[:-9:-1])
    parents = [
        {(olds == own).all(axis=1).nonzero()[0].item() for olds, own in matrices}
        for child in new[8:47]
        for matrices in [zip(np.split(old, MATRICES, 1), np.split(child, MATRICES), strict=True)]
    ]
    assert max(map(len, parents)) == 2
    assert set().union(*parents) == {0, 1, 2, *range(42, 50)}
    assert new.shape == old.shape
    assert not np.isin(new[47:], old).any()


def test_parents_are_weighted_by_fitness_and_the_rate_applies_to_each_matrix():
    population = begun(population=2002, best=2, worst=0, children=2000, mutation_share=1)
    old = population.genomes
    population.tell([3, 1, *[0] * 2000])
    first_matrix = population.genomes[2:, :75]
    of_best, of_second = ((first_matrix == old[i, :75]).all(axis=1).mean() for i in (0, 1))
    assert of_best / of_second == pytest.approx(3, rel=0.15)
    assert 1 - of_best - of_second == pytest.approx(0.055, abs=0.015)
    assert abs(population.genomes).max() <= 1


def test_restored_population_breeds_like_one_that_was_never_saved():
    straight, restored = begun(), begun()
    straight.tell(np.sin(np.arange(50)))
    restored.restore(*decode_archive(encode_archive(*straight.state()), ""))
    for population in (straight, restored):
        population.tell(np.cos(np.arange(50)))
    assert np.array_equal(straight.genomes, restored.genomes)


def test_lap_criterion_needs_two_in_succession():
    assert meets_lap_criterion([0, 3, 4, 0])
    assert not meets_lap_criterion([3, 2, 3, 0, 9])


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    """Trained on a file, which is gone afterwards."""
    root = tmp_path_factory.mktemp("car")
    (root / "My Ring.csv").write_bytes(ring_csv(6, 0.6, 100))
    rules = settings(
        "stop.trained=true", "task.car.scale=10", "score.episodes=5", "task.max_steps=2500"
    )
    evolane("run", "car-ga", "--track", "My Ring.csv", "--out", "run", *rules, cwd=root)
    (root / "My Ring.csv").unlink()
    return root / "run"


def test_car_run_meets_the_criterion_and_times_its_laps(driver):
    result = result_of(driver)
    assert (result["status"], result["trained"]["generation"]) == ("trained", result["generations"])
    assert result["track_length_m"] == pytest.approx(120 * np.pi, rel=0.01)
    assert len(result["lap_seconds"]) == 4
    assert result["best_lap_seconds"] == min(result["lap_seconds"])
    assert result["mean_lap_seconds"] == pytest.approx(np.mean(result["lap_seconds"][1:]))
    driven = result["mean_speed"] * result["mean_lap_seconds"]
    assert driven == pytest.approx(result["track_length_m"], rel=0.1)
    assert len(history_of(driver)[0]["fitness"].split()) == 50
    page = (driver / "report.html").read_text()
    for part in ("Driven line", "Elevation", "Speed", "Fitness of each genome", "data:video/mp4"):
        assert part in page


def test_policy_earns_its_score_on_car_v0(driver):
    import evolane_env  # noqa: F401

    result, policy = result_of(driver), onnxruntime.InferenceSession(driver / "policy.onnx")
    rays = [70, 35, 15, 5, 0, -5, -15, -35, -70]
    env = gymnasium.make("evolane/Car-v0", 2500, track=driver / "track.csv", scale=10, rays=rays)
    for episode, score in enumerate(result["scores"]):
        obs, total, done = env.reset(seed=result["score_first_seed"] + episode)[0], 0, False
        while not done:
            obs, reward, *ends, _ = env.step(policy.run(None, {"obs": obs[None]})[0][0])
            total, done = total + reward, any(ends)
        assert total == pytest.approx(score, abs=1e-3)


def test_eval_repeats_the_score_or_tries_another_track(driver):
    same = json.loads(evolane("eval", driver, "--json").stdout)
    assert same == {key: result_of(driver)[key] for key in same}
    other = json.loads(evolane("eval", driver, "--json", "--track", "circuit2").stdout)
    assert other["track_length_m"] == pytest.approx(434, abs=1)
    assert other["scores"] != same["scores"]


def test_track_travels_to_a_server_and_a_resumed_run_is_the_same(
    driver, tmp_path, sockets, env_address
):
    service = TrainingService(tmp_path / "store", EvolutionJobs(env_address, 1))
    server = start_server(address := f"unix:{sockets}/cars", [service])
    total = result_of(driver)["generations"] + 2
    options = ["--generations", total, *QUICK, *settings("stop.trained=false")]
    evolane("run", driver / "spec.toml", "--server", address, "--out", tmp_path / "far", *options)
    server.stop(0)
    near = shutil.copytree(driver, tmp_path / "near")
    spec = (near / "spec.toml").read_text().replace("trained = true", "trained = false")
    (near / "spec.toml").write_text(spec.replace("video = true", "video = false"))
    evolane("resume", near, "--generations", total)
    assert (tmp_path / "far/track.csv").read_bytes() == (driver / "track.csv").read_bytes()
    fitness = [[row["fitness"] for row in history_of(own)] for own in (near, tmp_path / "far")]
    assert fitness[0] == fitness[1]
    assert len(fitness[0]) == total


def test_service_never_opens_a_track_by_its_name(env, driver):
    task = {"name": "car", "car": {"track": str(driver / "track.csv"), "scale": 10}}
    with refused("no content came with it"):
        env.Describe(DescribeRequest(task=task))


@pytest.mark.parametrize(
    "arguments",
    [
        ["car-neat", *settings("neat.feed_forward=false", "neat.pop_size=10")],
        ["car-ga-thesis"],
        ["car-ppo-thesis", *settings("rl.interval_steps=2048")],
    ],
    ids=lambda arguments: arguments[0],
)
def test_car_preset_runs_and_has_no_lap_time_without_a_lap(tmp_path, arguments):
    evolane("run", *arguments, "--track", 3, "--generations", 1, "--out", tmp_path, *QUICK)
    result = result_of(tmp_path)
    assert (result["best_lap_seconds"], result["trained"], result["score_episodes"]) == (
        None,
        None,
        5,
    )


def test_ga_learns_on_the_walker(tmp_path):
    (tmp_path / "s.toml").write_text('algorithm = "ga"\ntask.max_steps = 150\nga.hidden = [4]')
    evolane("run", tmp_path / "s.toml", "--generations", 10, "--out", tmp_path / "run", *QUICK)
    first, *_, last = (float(row["mean_fitness"]) for row in history_of(tmp_path / "run"))
    assert last > first + 10
