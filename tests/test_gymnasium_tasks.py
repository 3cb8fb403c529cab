"""Registered Gymnasium environments as tasks."""

import sys

import gymnasium
import numpy as np
import onnxruntime
import own_envs
import plain_loop
import pytest
from support import evolane, history_of, refused, result_of, settings

from evolane import api
from evolane.errors import EvolaneError, InputError
from evolane.policy.actions import Actions
from evolane.policy.export import policy_to_onnx
from evolane.policy.format import dense_policy
from evolane.spec.task import TaskSpec
from evolane.v1.env_pb2 import DescribeRequest

FEW = {"screening_episodes": 2, "validation_episodes": 4}


def assert_score_checks(folder):
    assert plain_loop.scores(folder) == pytest.approx(result_of(folder)["scores"], abs=1e-6)


@pytest.mark.parametrize(
    "name",
    [
        "CartPole-v1",
        "LunarLander-v3",
        "MountainCarContinuous-v0",
        "BipedalWalkerHardcore-v3",
        "Pendulum-v1",
        "own/Wide-v0",
        "own/Offset-v0",
    ],
)
def test_exported_policy_plays_the_same_episodes_as_the_service(rollouts, name):
    task = TaskSpec.checked({"name": name, "max_steps": 150})
    described = rollouts.describe(task)
    random, shape = np.random.default_rng(0), (described.action_size, *described.observation_shape)
    policy = dense_policy(
        [(random.normal(0, 0.01, shape), random.normal(0, 0.01, shape[0]), "tanh")]
    )
    session = onnxruntime.InferenceSession(policy_to_onnx(policy, Actions.of(described)))
    (episodes,) = rollouts.play(task, [policy], list(range(12)))
    for seed, episode in enumerate(episodes):
        env = gymnasium.wrappers.TimeLimit(gymnasium.make(name), 150)
        (obs, _), total, terminated, truncated = env.reset(seed=seed), 0.0, False, False
        while not (terminated or truncated):
            (action,) = session.run(None, {"obs": np.float32(obs).reshape(1, -1)})[0]
            obs, reward, terminated, truncated, _ = env.step(
                action.reshape(env.action_space.shape)[()]
            )
            total += float(reward)
        assert episode.score == pytest.approx(total, abs=1e-9)
        assert episode.ending == ("terminated" if terminated else "timed_out")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cartpole-v1", "did you mean CartPole-v1?"),
        ("Walkr", "did you mean walker?"),
        ("Zzzzzzzz-v0", "--import"),
        ("FrozenLake-v1", "not a Box"),
        ("own/Nested-v0", "not a Box"),
        ("own/Many-v0", "bounded Box of floats, or Discrete"),
        ("own/Endless-v0", "bounded Box"),
        ("this:Zen-v0", "should be walker, car or a Gymnasium id"),
    ],
)
def test_unusable_task_is_refused_and_imports_nothing(env, name, message):
    with refused(message):
        env.Describe(DescribeRequest(task={"name": name}))
    assert "this" not in sys.modules


def test_settings_of_other_tasks_are_refused():
    with pytest.raises(InputError, match=r"task\.stall_steps is set"):
        TaskSpec.checked({"name": "CartPole-v1", "stall_steps": 5})


def test_reward_that_is_no_number_is_named(rollouts):
    policy = dense_policy([(np.zeros((2, 6)), np.zeros(2), "tanh")])
    with pytest.raises(EvolaneError, match="gave the reward nan"):
        rollouts.play(TaskSpec.checked({"name": "own/Broken-v0"}), [policy], [0])


def test_neat_solves_cartpole_from_a_few_lines(tmp_path):
    lines = 'task.name = "CartPole-v1"\nstop.target = 495\nevolution.validation_episodes = 32'
    (tmp_path / "pole.toml").write_text(lines)
    run = api.run(tmp_path / "pole.toml", {"score.episodes": 20}, out=tmp_path / "run")
    assert run.score >= gymnasium.spec("CartPole-v1").reward_threshold
    assert run.video()[4:8] == b"ftyp"
    assert run.history()["validation_score"][-1] >= 495
    assert_score_checks(run.folder)


def test_ppo_learns_discrete_actions_and_sac_refuses_them(tmp_path):
    (tmp_path / "pole.toml").write_text('task.name = "CartPole-v1"\nalgorithm = "ppo"')
    brief = {"ppo": {"worlds": 8, "n_steps": 128, "n_epochs": 4}, "rl": FEW, "stop.steps": 10_000}
    brief |= {"score": {"episodes": 3, "video": False}}
    run = api.run(tmp_path / "pole.toml", brief, out=tmp_path / "run")
    assert run.score > 60  # a random policy lasts 22 steps
    assert_score_checks(run.folder)
    with pytest.raises(InputError, match="discrete actions"):
        api.run(tmp_path / "pole.toml", {"algorithm": "sac"}, out=tmp_path / "other")


def test_users_environment_comes_from_the_module_that_they_name(tmp_path):
    (tmp_path / "mine.toml").write_text('task.name = "own/Wide-v0"\nalgorithm = "cma"')
    run = ["run", "mine.toml", "--generations", 12, "--out", "run", *settings("score.episodes=3")]
    assert "there is no task" in evolane(*run, cwd=tmp_path, code=1).stderr
    assert (
        "cannot import absent" in evolane(*run, "--import", "absent", cwd=tmp_path, code=1).stderr
    )
    assert (
        "on request" in evolane(*run, "--import=x", "--server=unix:x", cwd=tmp_path, code=1).stderr
    )
    output = evolane(*run, "--import", own_envs.__file__, cwd=tmp_path).stdout
    assert "of stock own/Wide-v0" in output
    assert result_of(tmp_path / "run")["score_mean"] > 0.8 * 5 * (5 + 0.5)
    assert len(history_of(tmp_path / "run")) == 12
    assert_score_checks(tmp_path / "run")
