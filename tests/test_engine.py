"""The lanes engine against unmodified Gymnasium."""

import os
import subprocess
import sys

import gymnasium
import numpy as np
import psutil
import pytest
from gymnasium.envs.box2d.bipedal_walker import BipedalWalkerHeuristics

from evolane.errors import InputError
from evolane.spec.task import TaskSpec
from evolane_env.engines.lanes import LanesEngine
from evolane_env.engines.stock import StockEngine
from evolane_env.kernels.walker.rewards import book_step
from evolane_env.kernels.walker.state import WORLD
from evolane_env.walkers import Walkers

FLAGS = [8, 13]


def random_actions(seed, steps, worlds):
    return np.random.default_rng(seed).uniform(-1, 1, (steps, worlds, 4)).astype(np.float32)


def body_field(engine, name):
    """One field of the first world's five bodies, to write to."""
    return engine._worlds.reshape(-1).view(WORLD)[0]["bodies"][name][:, None].view(np.float32)[:, 0]


def play_stock(seed, actions):
    env = gymnasium.make("BipedalWalker-v3")
    first = env.reset(seed=seed)[0]
    steps = [env.step(action) for action in actions]
    return [first, *(step[0] for step in steps)], [step[1] for step in steps]


def play_lanes(seed, actions):
    envs = gymnasium.make_vec("evolane/Walker-v0", num_envs=actions.shape[1])
    first = envs.reset(seed=seed)[0]
    steps = [envs.step(action) for action in actions]
    return np.array([first, *(step[0] for step in steps)]), np.array([step[1] for step in steps])


def test_observations_and_rewards_follow_stock_for_twenty_steps():
    actions = random_actions(0, 20, 200)
    ours, our_rewards = play_lanes(500, actions)
    stock = [play_stock(500 + world, actions[:, world]) for world in range(200)]
    gaps = abs(ours - np.stack([seen for seen, _ in stock], axis=1))
    close = np.delete(gaps, FLAGS, axis=2).max(axis=(0, 2)) <= 0.01
    print(f"within 0.01: {close.mean():.1%}; flags agree: {(gaps[1:, :, FLAGS] == 0).mean():.2%}")
    assert close.mean() >= 0.95
    assert (gaps[1:, :, FLAGS] == 0).mean() >= 0.99
    assert abs(our_rewards.T - [rewards for _, rewards in stock])[close].max() < 0.05


def test_the_stock_engines_pictures_are_gymnasiums_to_the_last_bit():
    engine, env = StockEngine(1), gymnasium.make("BipedalWalker-v3", render_mode="rgb_array")
    engine.reset(np.arange(1), [0])
    obs, gait = env.reset(seed=0)[0], BipedalWalkerHeuristics()
    for step in range(300):
        if step % 12 == 0:
            assert np.array_equal(engine.picture(0), env.render())
        action = gait.step_heuristic(obs).astype(np.float32)
        engine.step(action[None])
        obs = env.step(action)[0]
    assert env.unwrapped.scroll > 1  # so the surface was wider than the picture


def test_frames_look_like_stocks_crop_while_stumbling():
    lanes, stock, worlds = LanesEngine(6), StockEngine(6), np.arange(6)
    gaps = []
    for engine in (lanes, stock):
        engine.reset(worlds, range(6))
    for step, actions in enumerate(random_actions(1, 30, 6)):
        steps = np.full(6, step)
        gaps.append(
            abs(lanes.frames(worlds, steps).astype(int) - stock.frames(worlds, steps)).mean()
        )
        lanes.step(actions)
        stock.step(actions)
    print(f"mean difference: {np.mean(gaps):.3f} grey levels")
    assert np.mean(gaps) < 0.2


def test_frames_and_lidar_match_stock_all_along_the_course():
    """Both walkers are carried over the hills, since no two long walks stay together."""
    lanes, stock, world = LanesEngine(1), StockEngine(1), np.arange(1)
    stride, idle = 0.77, np.zeros((1, 4), np.float32)
    for hop in range(8, 108, 3):
        for engine in (lanes, stock):
            engine.reset(world, [hop])
        env = stock._envs[0]
        lift = float(np.interp(4.67 + hop * stride, env.terrain_x, env.terrain_y)) - 3
        for body in [env.hull, *env.legs]:
            body.position += (hop * stride, lift)
        body_field(lanes, "x")[:] += hop * stride
        body_field(lanes, "y")[:] += lift
        lanes.step(idle)
        stock.step(idle)
        assert lanes.sensors[0, 14:] == pytest.approx(stock.sensors[0, 14:], abs=1e-3)
        steps = np.zeros(1, np.int64)
        assert abs(lanes.frames(world, steps).astype(int) - stock.frames(world, steps)).mean() < 0.3


def test_a_world_does_not_depend_on_its_lane_or_its_neighbours():
    actions = random_actions(2, 150, 70)
    crowd = LanesEngine(70)
    crowd.reset(np.arange(70), range(70))
    for step in actions:
        crowd.step(step)
    for world in range(0, 70, 3):
        alone = LanesEngine(1)
        alone.reset(np.arange(1), [world])
        for step in actions:
            alone.step(step[world : world + 1])
        assert np.array_equal(alone.sensors[0], crowd.sensors[world])


def test_vector_env_restarts_on_the_next_step_with_stocks_next_terrain():
    ours = gymnasium.make_vec("evolane/Walker-v0", num_envs=3, max_episode_steps=4)
    stock = gymnasium.make_vec("BipedalWalker-v3", num_envs=3, max_episode_steps=4)
    assert ours.observation_space == stock.observation_space
    assert ours.action_space == stock.action_space
    assert ours.reset(seed=9)[0] == pytest.approx(stock.reset(seed=9)[0], abs=1e-4)
    for step, actions in enumerate(random_actions(3, 11, 3)):
        mine, theirs = ours.step(actions), stock.step(actions)
        assert np.array_equal(mine[2:4], theirs[2:4])
        # After a restart stock reuses its world, whose contacts then come in another order.
        if step < 4 or step % 5 == 4:
            assert mine[0] == pytest.approx(theirs[0], abs=1e-3)
            assert mine[1] == pytest.approx(theirs[1], abs=1e-3)
    heights = [env.unwrapped.terrain_y for env in stock.envs]
    assert ours._worlds.engine._terrain[:3] == pytest.approx(np.array(heights), abs=1e-5)


def test_observations_that_leave_the_declared_space_are_not_clipped():
    engine = LanesEngine(1)
    engine.reset(np.arange(1), [0])
    body_field(engine, "angle")[:] += 2 * np.pi
    engine.step(np.zeros((1, 4), np.float32))
    assert engine.sensors[0, 0] > np.pi


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_non_finite_action_is_refused_and_changes_nothing(bad):
    actions = random_actions(5, 1, 2)
    envs = gymnasium.make_vec("evolane/Walker-v0", num_envs=2)
    envs.reset(seed=0)
    with pytest.raises(InputError, match="world 1"):
        envs.step([[0, 0, 0, 0], [0, bad, 0, 0]])
    assert np.array_equal(envs.step(actions[0])[0], play_lanes(0, actions)[0][1])


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_both_rewards_match_gymnasiums_own_episode(seed):
    env = gymnasium.make("BipedalWalker-v3")
    seen, _ = env.reset(seed=seed)
    dense, sparse = (
        Walkers(TaskSpec(engine="stock", reward=kind), 1) for kind in ("dense", "sparse")
    )
    for worlds in (dense, sparse):
        worlds.reset(np.arange(1), [seed])
    walker, marks, done = BipedalWalkerHeuristics(), list(range(10, 90, 5)), False
    while not done:
        action = walker.step_heuristic(seen).astype(np.float32)
        seen, reward, terminated, truncated, _ = env.step(action)
        dense.step(action[None])
        sparse.step(action[None])
        passed = bool(marks) and env.unwrapped.hull.position.x > marks[0]
        marks = marks[passed:]
        assert [each[0] for each in dense.outcome()] == pytest.approx(
            [reward, terminated, truncated], abs=1e-4
        )
        assert sparse.outcome()[0][0] == (-100 if reward == -100 else passed)
        done = terminated or truncated
    assert len(marks) < 16
    assert sparse.episode(0).score == (-1 if reward == -100 else 16 - len(marks))
    assert sparse.episode(0).dense_return == dense.episode(0).score


@pytest.mark.parametrize(
    ("start", "most"), [(5, 17), (10, 16), (15, 15), (20, 14), (25, 13), (30, 12)]
)
def test_sparse_maximum_depends_on_the_start(start, most):
    worlds = Walkers(TaskSpec(reward="sparse", sparse_start=start), 1)
    worlds.reset(np.arange(1), [0])
    for x in np.arange(4.7, 88.8, 0.1):
        book_step(
            worlds.ledger,
            np.zeros((1, 4), "f"),
            worlds.engine.sensors,
            np.float32([[x, 0]]),
            worlds._rules,
        )
    assert (worlds.episode(0).score, worlds.episode(0).ending) == (most, "finished")


def test_stock_episodes_repeat_exactly_and_do_not_grow_memory():
    engine, world, actions = StockEngine(1), np.arange(1), random_actions(6, 60, 1)

    def episode(seed, steps):
        engine.reset(world, [seed])
        for action in actions[:steps]:
            engine.step(action)
        return engine.sensors.copy()

    first = episode(0, 60)
    for seed in range(200):
        episode(seed, 1)
    before = psutil.Process().memory_info().rss
    for seed in range(5000):
        episode(seed, 1)
    assert psutil.Process().memory_info().rss - before < 20e6
    assert np.array_equal(episode(0, 60), first)


@pytest.mark.parametrize(("features", "lanes"), [("+avx2,+avx512f", 32), ("+avx2,-avx512f", 16)])
def test_block_is_two_registers_of_the_processor_that_numba_compiles_for(features, lanes):
    program = "from evolane_env.kernels.lanes import LANES; print(LANES)"
    environment = os.environ | {"NUMBA_CPU_FEATURES": features}
    assert int(subprocess.check_output([sys.executable, "-c", program], env=environment)) == lanes
