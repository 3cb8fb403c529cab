"""`evolane/Walker-v0` against EnvPool and stock Gymnasium: one core, random actions, resets."""

import os
import time

import envpool
import gymnasium
import numpy as np

import evolane_env  # noqa: F401

SECONDS = 3


def rate(envs, worlds):
    shape = 997, worlds, envs.action_space.shape[-1]
    actions = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
    envs.reset()
    for action in actions[:100]:  # until episodes have begun to end
        envs.step(action)
    steps, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < SECONDS:
        envs.step(actions[steps % len(actions)])
        steps += 1
    return steps * worlds / elapsed


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    stock = rate(gymnasium.make_vec("BipedalWalker-v3", 1), 1)
    print(f"stock Gymnasium, 1 world: {stock:,.0f} steps/s")
    for worlds in (1, 32, 256, 1024):
        ours = rate(gymnasium.make_vec("evolane/Walker-v0", worlds), worlds)
        pool = envpool.make_gymnasium("BipedalWalker-v3", num_envs=worlds, num_threads=1)
        peer = rate(pool, worlds)
        print(f"{worlds:5} worlds: {ours:9,.0f} steps/s, EnvPool {peer:7,.0f}: {ours / peer:.1f}x")
