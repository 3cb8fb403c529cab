"""Whole runs through the CLI, against neat-python with Gymnasium in two processes."""

import csv
import json
import multiprocessing
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import gymnasium
import neat
import numpy as np
import onnxruntime

from benchmarks.breeding import plain_config
from benchmarks.timing import measure_command
from evolane.spec.load import DEFAULT_ENCODER

PEER_SECONDS = 20


@cache
def encoder():
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(DEFAULT_ENCODER, options)


def peer_episode(network, pixels):
    env = gymnasium.make("BipedalWalker-v3", render_mode="rgb_array")
    obs, _ = env.reset(seed=0)
    frames, total, steps, done = [], 0.0, 0, False
    while not done:
        if pixels:
            grey = np.rint(env.render()[200:328, 56:184] @ [0.299, 0.587, 0.114]).astype(np.uint8)
            frames = [*frames[1:], grey] if frames else [grey] * encoder().get_inputs()[0].shape[1]
            obs = encoder().run(None, {"frames": np.array([frames])})[0][0]
        obs, reward, terminated, truncated, _ = env.step(np.array(network.activate(obs.tolist())))
        total, steps, done = total + reward, steps + 1, terminated or truncated
    return total, steps


def peer_rate(pixels):
    config = plain_config(14 if pixels else 24, population=16 if pixels else 128)
    population, steps = neat.Population(config, seed=0), 0
    with multiprocessing.get_context("spawn").Pool(2) as pool:

        def evaluate(genomes, config):
            nonlocal steps
            tasks = [(neat.nn.FeedForwardNetwork.create(g, config), pixels) for _, g in genomes]
            for (_, genome), result in zip(
                genomes, pool.starmap(peer_episode, tasks, 1), strict=True
            ):
                genome.fitness, steps = result[0], steps + result[1]

        pool.map(time.sleep, [2, 2], 1)  # the peer's start-up is not counted
        started = time.perf_counter()
        while (elapsed := time.perf_counter() - started) < PEER_SECONDS:
            population.run(evaluate, 1)
    return steps / elapsed


def measure_run(*arguments):
    """The result, the whole command's seconds, and the peak of all resident memory."""
    with tempfile.TemporaryDirectory() as folder:
        elapsed, peak = measure_command("run", *arguments, "--out", folder)
        result = json.loads(Path(folder, "result.json").read_text())
        result["history"] = list(
            csv.DictReader(Path(folder, "history.csv").read_text().splitlines())
        )
    return result, elapsed, peak


if __name__ == "__main__":
    runs = {
        "walker-neat": ["--seed", "4"],
        "walker-pixels-sparse": ["--seed", "11", "--minutes", "1.5", "--set", "score.episodes=2"],
    }
    for preset in sys.argv[1:] or runs:
        peer = peer_rate("pixels" in preset)
        result, elapsed, memory = measure_run(preset, *runs[preset])
        training, whole = (result["env_steps"] / s for s in (result["train_seconds"], elapsed))
        print(
            f"{preset}: peer {peer:,.0f} steps/s; "
            f"training {training:,.0f} ({training / peer:.1f}x); "
            f"whole command {whole:,.0f} ({whole / peer:.1f}x); {memory / 1e9:.2f} GB"
        )
