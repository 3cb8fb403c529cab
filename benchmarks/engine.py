"""`evolane/Walker-v0` against EnvPool and stock Gymnasium: one core, random actions, resets.

With the argument avx2, Numba compiles for a processor without AVX-512.
"""

import os
import statistics
import sys
import time

import envpool
import gymnasium
import numpy as np

import evolane_env  # noqa: F401
from benchmarks.timing import keep_to_one_core

SECONDS = 1.5
ROUNDS = 3


def rate(envs, worlds, duration=SECONDS):
    shape = 997, worlds, envs.action_space.shape[-1]
    actions = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
    envs.reset()
    for action in actions[:100]:  # until episodes have begun to end
        envs.step(action)
    steps, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < duration:
        envs.step(actions[steps % len(actions)])
        steps += 1
    return steps * worlds / elapsed


def envpool_walker(worlds):
    return envpool.make_gymnasium("BipedalWalker-v3", num_envs=worlds, num_threads=1)


if __name__ == "__main__":
    keep_to_one_core()
    if "avx2" in sys.argv:
        os.environ |= {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    stock = rate(gymnasium.make_vec("BipedalWalker-v3", 1), 1)
    print(f"stock Gymnasium, 1 world: {stock:,.0f} steps/s")
    for worlds in (1, 32, 256):
        both = gymnasium.make_vec("evolane/Walker-v0", worlds), envpool_walker(worlds)
        rounds = [[rate(envs, worlds) for envs in both] for _ in range(ROUNDS)]
        ours, peer = map(statistics.median, zip(*rounds, strict=True))
        print(f"{worlds:5} worlds: {ours:9,.0f} steps/s, EnvPool {peer:7,.0f}: {ours / peer:.1f}x")
