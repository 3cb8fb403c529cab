"""How long users wait before anything happens, beside importing Gymnasium and neat-python."""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.timing import EVOLANE, best_seconds


def quietly(*command):
    return best_seconds(lambda: subprocess.run(command, capture_output=True))


def to_first_generation(**environment):
    with tempfile.TemporaryDirectory() as folder:
        started, command = time.perf_counter(), [*EVOLANE, "run", "walker-neat", "--out", folder]
        with subprocess.Popen(
            command, env=os.environ | environment, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL
        ) as cli:
            next(line for line in cli.stderr if b"generation 1" in line)
            elapsed = time.perf_counter() - started
            cli.terminate()
            cli.communicate()
    return elapsed


if __name__ == "__main__":
    baseline = quietly(sys.executable, "-c", "import gymnasium.envs.box2d, neat")
    with tempfile.TemporaryDirectory() as cache:
        waits = {
            "--help": quietly(*EVOLANE, "--help"),
            "a bad spec": quietly(*EVOLANE, "run", "walker-neat", "--set", "neat.popsize=3"),
            "first generation, cold": to_first_generation(NUMBA_CACHE_DIR=cache),
            "first generation, warm": to_first_generation(NUMBA_CACHE_DIR=cache),
        }
    print(f"baseline {baseline:.2f} s")
    for name, wait in waits.items():
        print(f"{name}: {wait:.2f} s, {wait / baseline:.1f} times the baseline")
