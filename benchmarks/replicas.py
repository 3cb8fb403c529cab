"""Two one-core env replicas against one, and what a generation costs the evolver."""

import os
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.services import served
from evolane import seeds
from evolane.rollouts import Rollouts
from evolane.spec.load import load_run_spec
from evolane_evolver.evolution import Evolution
from evolane_evolver.interface import Interface

ROUNDS = 12
WARMING_GENERATIONS = 60


def cpu_seconds(*processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def evolve(folder, rollouts, generations, *settings):
    spec = load_run_spec("walker-neat", ["evolution.scouts=0", *settings])
    spec = spec.changed(stop={"generations": generations})
    evolution = Evolution(folder, spec, rollouts, Interface.of(rollouts.describe(spec.task)))
    evolution.run(lambda: False, lambda: None)
    return spec, evolution


def main(folder):
    first, second = sorted(os.sched_getaffinity(0))[:2]
    with (
        served("env", core=first) as (one, env1),
        served("env", core=second) as (other, env2),
    ):
        alone, both = Rollouts(one), Rollouts(f"ipv4:{one},{other}")
        made = WARMING_GENERATIONS
        spec, evolution = evolve(folder, both, made)
        policies, ratios = evolution.population.ask(), []
        for number in range(ROUNDS):
            rates = []
            for rollouts in (alone, both):
                started = time.perf_counter()
                played = rollouts.play(spec.task, policies, seeds.training(0, number, 4))
                steps = sum(episode.steps for own in played for episode in own)
                rates.append(steps / (time.perf_counter() - started))
            ratios.append((rates[1] / rates[0], *rates))
        ratio, single, double = map(statistics.median, zip(*ratios, strict=True))
        print(f"one replica {single:,.0f} steps/s, two {double:,.0f}: {ratio:.2f}x")

        for episodes in (1, 4):
            own, envs, made = time.process_time(), cpu_seconds(env1, env2), made + 20
            fixed = [f"evolution.episodes={episodes}", "evolution.ramp_generations=0"]
            evolve(folder, both, made, *fixed)
            own, envs = (time.process_time() - own) / 20, (cpu_seconds(env1, env2) - envs) / 20
            print(
                f"a generation with {episodes} episodes: evolver {own:.3f} s, "
                f"env {envs:.3f} s, so {envs / own:.0f} replicas"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
