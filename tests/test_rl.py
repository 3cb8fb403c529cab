"""SAC and PPO: the VecEnv, exports, checkpoints, and whole runs at tiny sizes."""

import json
import signal
import subprocess
import zipfile

import gymnasium
import numpy as np
import onnxruntime
import plain_loop
import pytest
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv
from support import EVOLANE, evolane, history_of, result_of, serve_env, settings, wait_until
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from evolane import store
from evolane.errors import InputError
from evolane.policy.export import policy_to_onnx
from evolane.rollouts import Rollouts
from evolane.spec.load import DEFAULT_ENCODER, load_run_spec
from evolane.spec.task import INPUTS, TaskSpec
from evolane_env.kernels.walker.render import shrink
from evolane_rl import state
from evolane_rl.admission import LearningJobs
from evolane_rl.export import model_to_encoder, model_to_policy
from evolane_rl.frames import FrameReader, shift_randomly
from evolane_rl.models import build_model
from evolane_rl.training import Training
from evolane_rl.vec_env import EvolaneVecEnv

TINY = [
    "task.max_steps=10",
    "rl.interval_steps=32",
    "rl.screening_episodes=1",
    "rl.validation_episodes=2",
    "score.episodes=2",
    "score.video=false",
    "stop.steps=64",
]
OWN_TINY = {
    "sac": [
        "worlds=4",
        "buffer_size=100",
        "learning_starts=24",
        "batch_size=8",
        "gradient_steps=1",
    ],
    "ppo": ["worlds=4", "n_steps=8", "batch_size=16", "n_epochs=1"],
}


def tiny(algorithm):
    return [*TINY, *(f"{algorithm}.{pair}" for pair in OWN_TINY[algorithm])]


def prepare(folder, address, algorithm, *changes):
    spec = load_run_spec(f"walker-{algorithm}", [*tiny(algorithm), *changes])
    env = EvolaneVecEnv(spec.learner.worlds, spec.task.model_dump(), address)
    return Training(folder, spec, env, Rollouts(address, 1, DEFAULT_ENCODER.read_bytes()), "cpu")


def run(training, on_progress=lambda: None):
    return training.run(lambda: False, on_progress)


class FreshWorlds(gymnasium.Wrapper):
    """Stock, with a new world and the next of its seeds for each episode."""

    def __init__(self, seed, stride, limit):
        self.make = lambda: gymnasium.make("BipedalWalker-v3", limit)
        super().__init__(self.make())
        self.seeds = iter(range(seed, 10**6, stride))

    def reset(self, **_):
        self.env = self.make()
        return self.env.reset(seed=next(self.seeds))


def test_vec_env_on_stock_is_dummy_vec_env(env_address):
    ours = EvolaneVecEnv(3, {"engine": "stock", "max_steps": 70}, env_address)
    dummy = DummyVecEnv([lambda i=i: FreshWorlds(5 + i, 3, 70) for i in range(3)])
    assert (ours.observation_space, ours.action_space) == (
        dummy.observation_space,
        dummy.action_space,
    )
    ours.seed(5)
    assert np.array_equal(ours.reset(), dummy.reset())
    time_outs = []
    for actions in np.random.default_rng(0).uniform(-1, 1, (400, 3, 4)).astype(np.float32):
        got, wanted = ours.step(actions), dummy.step(actions)
        assert [part.dtype for part in got[:3]] == [part.dtype for part in wanted[:3]]
        assert np.array_equal(got[0], wanted[0])
        assert got[1] == pytest.approx(wanted[1], abs=1e-5)
        assert np.array_equal(got[2], wanted[2])
        for own, other in zip(got[3], wanted[3], strict=True):
            assert own["TimeLimit.truncated"] == other["TimeLimit.truncated"]
            assert np.array_equal(*(each.get("terminal_observation") for each in (own, other)))
            time_outs += [own["TimeLimit.truncated"]] if "episode" in own else []
    assert set(time_outs) == {True, False}


def test_vec_env_serves_a_users_script_without_a_server():
    env = EvolaneVecEnv(4, {"max_steps": 20})
    model = PPO("MlpPolicy", env, n_steps=32, n_epochs=1, seed=0).learn(128)
    assert {episode["l"] for episode in model.ep_info_buffer} == {20}
    assert -20 < evaluate_policy(model, env, 4, warn=False)[0] < 20
    env.close()


def test_vec_env_names_bad_input(env_address):
    with pytest.raises(InputError, match="did you mean reward"):
        EvolaneVecEnv(1, {"rewrad": "sparse"}, env_address)
    env = EvolaneVecEnv(2, server=env_address)
    env.reset()
    with pytest.raises(InputError, match="world 1"):
        env.step(np.array([[0] * 4, [np.nan] * 4]))
    assert env.reset().shape == (2, 24)


def test_lost_replica_cuts_the_episodes_in_flight_and_training_goes_on(tmp_path, sockets):
    servers = [serve_env(address := f"unix:{sockets}/lost")]
    training = prepare(tmp_path, address, "sac", "task.max_steps=50", "sac.n_steps=1")

    def lose_replica():
        if training.learner.num_timesteps == 20:
            servers.pop().stop(0)
            servers.append(serve_env(address))

    assert run(training, lose_replica) == "steps"
    servers.pop().stop(0)
    buffer = training.learner.replay_buffer
    assert training.totals.lost_streams == 1
    assert np.flatnonzero(buffer.dones.all(axis=1)).tolist() == [5]
    assert np.array_equal(buffer.timeouts, buffer.dones)
    assert not np.array_equal(buffer.observations[6], buffer.observations[0]), "seeds repeated"


@pytest.mark.parametrize("reward", ["dense", "sparse"])
@pytest.mark.parametrize("name", INPUTS["walker"])
@pytest.mark.parametrize("algorithm", ["sac", "ppo"])
def test_every_input_and_reward_trains_and_exports_what_predict_does(
    tmp_path, env_address, algorithm, name, reward
):
    is_frame = name.startswith("frames")
    changes = [f"task.input={name}", f"task.reward={reward}", f"rl.random_shift={2 * is_frame}"]
    training = prepare(tmp_path, env_address, algorithm, *changes)
    model, before = training.learner, model_to_policy(training.learner).weight
    assert run(training) == "steps"
    assert len(history_of(tmp_path)) == 2
    assert not np.array_equal(model_to_policy(model).weight, before)
    if algorithm == "sac":
        assert model.replay_buffer.rewards.any() == (reward == "dense")

    draw = np.random.default_rng(0)
    if is_frame:
        frames = seen = draw.integers(0, 256, (9, 1, 128, 128), np.uint8)
        if name == "frames32":
            shrink(frames[:, 0].copy(), seen := np.empty((9, 32, 32), np.uint8))
            seen = seen[:, None]
        (obs,) = onnxruntime.InferenceSession(model_to_encoder(model)).run(None, {"frames": frames})
    else:  # far enough from the mean to be clipped
        obs = seen = draw.normal(0, 1, (9, *model.observation_space.shape)).astype(np.float32)
    if normaliser := model.get_vec_normalize_env():
        seen = normaliser.normalize_obs(seen)
    wanted = model.predict(seen, deterministic=True)[0]
    exported = onnxruntime.InferenceSession(policy_to_onnx(model_to_policy(model)))
    assert exported.run(None, {"obs": obs})[0] == pytest.approx(wanted, abs=1e-5)
    assert wanted.std(axis=0).max() > 1e-4


def test_random_shift_moves_each_frame_on_its_own_and_only_in_updates():
    torch.manual_seed(0)
    frame = torch.arange(32.0 * 32).reshape(1, 1, 32, 32)
    padded = np.pad(frame[0, 0], 2, "edge")
    crops = {padded[y : y + 32, x : x + 32].tobytes() for y in range(5) for x in range(5)}
    shifted = shift_randomly(frame.repeat(500, 1, 1, 1), 2)
    assert {one.numpy().tobytes() for one in shifted} == crops

    reader = FrameReader(gymnasium.spaces.Box(0, 255, (1, 32, 32), np.uint8), 2)
    twins = frame.repeat(8, 1, 1, 1) / 1000
    assert reader.train()(twins).std(dim=0).max() > 1e-4
    assert reader.eval()(twins).std(dim=0).max() < 1e-6


@pytest.mark.parametrize("steps", [64, 160], ids=["part filled", "wrapped around"])
@pytest.mark.parametrize("algorithm", ["sac", "ppo"])
def test_resumed_run_has_the_saved_state(tmp_path, env_address, monkeypatch, algorithm, steps):
    monkeypatch.setattr(state, "_PIECE_BYTES", 1000)
    changes = [f"{algorithm}.normalise_{what}=true" for what in ("observations", "rewards")]
    first = prepare(tmp_path, env_address, algorithm, *changes, f"stop.steps={steps}")
    run(first)
    second = prepare(tmp_path, env_address, algorithm, *changes, f"stop.steps={steps + 64}")
    old, new = first.learner, second.learner

    assert (new.num_timesteps, new._n_updates) == (steps, old._n_updates)
    assert second.totals == first.totals
    for name, parts in old.get_parameters().items():  # the library's own list of what it saves
        restored = new.get_parameters()[name]
        torch.testing.assert_close(*(p.get("state", p) for p in (restored, parts)), rtol=0, atol=0)
    for name in ("obs_rms", "ret_rms"):
        np.testing.assert_equal(vars(getattr(new.env, name)), vars(getattr(old.env, name)))
    if algorithm == "sac":
        assert new.log_ent_coef.item() == old.log_ent_coef.item()
        buffer = old.replay_buffer
        in_flight = buffer.dones[buffer.pos - 1] == 0
        buffer.dones[buffer.pos - 1, in_flight] = buffer.timeouts[buffer.pos - 1, in_flight] = 1
        for name, value in vars(buffer).items():
            np.testing.assert_equal(getattr(new.replay_buffer, name), value, name)

    new.action_space.sample = lambda: pytest.fail("the warm-up was repeated")
    assert run(second) == "steps"
    assert new._n_updates - old._n_updates == {"sac": 16, "ppo": 2}[algorithm]
    steps_in_history = [int(row["training_steps"]) for row in history_of(tmp_path)]
    assert steps_in_history == list(range(32, steps + 65, 32))
    with zipfile.ZipFile(tmp_path / store.CHECKPOINT) as archive:
        for member in archive.namelist():
            np.lib.format.read_array(archive.open(member), allow_pickle=False)


@pytest.mark.parametrize("change", ["sac.net_arch=[8]", "sac.buffer_size=200"])
def test_checkpoint_that_no_longer_fits_its_spec_is_refused(tmp_path, env_address, change):
    run(prepare(tmp_path, env_address, "sac"))
    with pytest.raises(InputError, match="the spec and the checkpoint differ"):
        prepare(tmp_path, env_address, "sac", change)


def test_champion_is_the_best_on_validation_seeds_under_the_tasks_own_reward(
    tmp_path, env_address, rollouts
):
    changes = ["task.max_steps=300", "task.fall_penalty=0", "stop.steps=320", "seed=1"]
    training = prepare(tmp_path, env_address, "sac", *changes)
    run(training)
    task = TaskSpec(max_steps=300, stall_steps=100)
    (episodes,) = rollouts.play(task, training.champions[-1:], [2_000_000, 2_000_001])
    assert training.totals.validation_score == pytest.approx(np.mean([e.score for e in episodes]))
    rows = history_of(tmp_path)
    assert training.totals.validation_score == max(float(r["validation_score"]) for r in rows)
    assert min(float(row["screening_score"]) for row in rows) < -80


@pytest.mark.parametrize(
    ("rule", "status", "intervals"),
    [
        ("generations=1", "generations", 1),
        ("generations=3", "generations", 3),
        ("target=-500", "target", 1),
    ],
)
def test_stop_rules_count_intervals(tmp_path, env_address, rule, status, intervals):
    training = prepare(tmp_path, env_address, "ppo", "stop.steps=1000", f"stop.{rule}")
    assert run(training) == status
    assert len(history_of(tmp_path)) == intervals


@pytest.mark.parametrize(("algorithm", "kind"), [("sac", SAC), ("ppo", PPO)])
def test_one_setting_gives_the_librarys_defaults(env_address, algorithm, kind):
    spec = load_run_spec(f"walker-{algorithm}", ["rl.library_defaults=true"])
    assert spec.task == TaskSpec()

    def learned(make):
        model = make(env := EvolaneVecEnv(spec.learner.worlds, server=env_address))
        env.seed(0)
        model.learn(110)
        return model_to_policy(model).weight, model.seed

    ours, seed = learned(lambda env: build_model(spec, env, "cpu"))
    theirs, _ = learned(lambda env: kind("MlpPolicy", env, seed=seed, device="cpu"))
    assert ours == pytest.approx(theirs, abs=1e-4)


def test_buffer_that_cannot_fit_is_refused_with_both_sizes(env_address):
    spec = load_run_spec("walker-sac", ["task.input=frames128", "sac.buffer_size=1000000000"])
    with pytest.raises(InputError, match=r"needs 32,796\.0 GB, but [\d,.]+ GB .*sac.buffer_size"):
        LearningJobs(env_address, 1).prepare(spec.to_toml(), {})


def test_run_for_another_service_is_refused(env_address):
    with pytest.raises(InputError, match="neat runs on the evolver service"):
        LearningJobs(env_address, 1).prepare(load_run_spec("walker-neat").to_toml(), {})


@pytest.mark.parametrize(
    ("preset", "change", "message"),
    [
        ("walker-neat", "algorithm=sac", "a preset of that algorithm"),
        ("walker-sac", "neat.pop_size=10", "sac does not read"),
        ("walker-sac", "rl.random_shift=4", "task.input is sensors"),
        ("walker-sac", "start_from=x", "takes a population"),
        ("walker-sac", "rl.library_defaults=maybe", "rl.library_defaults is 'maybe'"),
    ],
)
def test_setting_without_an_effect_is_refused(preset, change, message):
    with pytest.raises(InputError, match=message):
        load_run_spec(preset, [change])


def test_run_is_scored_logged_and_repeatable(tmp_path):
    first, again = tmp_path / "first", tmp_path / "again"
    evolane("run", "walker-ppo", "--out", first, *settings(*tiny("ppo"), "task.max_steps=100"))
    result = result_of(first)
    assert (result["status"], result["training_steps"]) == ("steps", 64)
    assert "stable_baselines3" in result["versions"]
    assert plain_loop.scores(first) == pytest.approx(result["scores"], abs=1e-3)
    assert "data:image/svg+xml" in (first / "report.html").read_text()
    board = EventAccumulator(str(first)).Reload()
    assert [point.step for point in board.Scalars("eval/mean_reward")] == [32, 64]
    assert board.Scalars("train/value_loss")

    evolane("run", first / "spec.toml", "--out", again, "--replicas", 1)
    assert history_of(again) == history_of(first)
    assert (again / "policy.onnx").read_bytes() == (first / "policy.onnx").read_bytes()


def test_run_on_frames_survives_ctrl_c_and_earns_its_score_from_its_two_files(tmp_path):
    changes = settings(*tiny("sac"), "task.input=frames32", "stop.steps=1000000")
    command = [*EVOLANE, "run", "walker-sac", "--replicas", "1", "--out", str(tmp_path), *changes]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as cli:
        try:
            wait_until(lambda: (tmp_path / "history.csv").exists() and history_of(tmp_path))
        finally:
            cli.send_signal(signal.SIGINT)
        cli.communicate()
    assert cli.returncode == 130
    steps = result_of(tmp_path)["training_steps"] + 40
    evolane("resume", tmp_path, "--steps", steps, "--replicas", 1)
    result = result_of(tmp_path)
    assert (result["status"], result["training_steps"]) == ("steps", steps)
    assert plain_loop.scores(tmp_path) == pytest.approx(result["scores"], abs=1e-3)
    assert json.loads(evolane("eval", tmp_path, "--json").stdout)["scores"] == result["scores"]
