"""The four services' memory, while they take one run after another for MINUTES (default 20)."""

import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import count

from benchmarks.services import free_address, served
from evolane.jobs.client import Servers
from evolane.run_folders import files_for
from evolane.spec.load import load_run_spec

WARMING_ROUNDS = 2
BRIEF = ["stop.minutes=0.1", "task.max_steps=300", "score.episodes=2"]
RUNS = {
    "walker-neat": ["evolution.validation_episodes=32"],
    "walker-pixels": ["evolution.validation_episodes=8"],
    "walker-sac": ["rl.interval_steps=2000", "rl.validation_episodes=8", "sac.learning_starts=500"],
    "car-ga": [],
}


def own_megabytes(process):
    """Without the libraries' pages: the kernel drops idle ones, which would hide a leak."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6


def soak(store, minutes):
    with ExitStack() as stack:
        vision = free_address()
        env, process = stack.enter_context(served("env", "--vision", vision))
        processes, addresses = {"env": process}, []
        for name in ("vision", "evolver", "rl"):
            service = served(
                name, "--env", env, "--runs", store, address=vision if name == "vision" else None
            )
            address, processes[name] = stack.enter_context(service)
            addresses.append(address)
        servers, readings, started = Servers(addresses), [], time.monotonic()
        for number in count():
            if number == WARMING_ROUNDS:
                started = time.monotonic()
            for preset, own in RUNS.items():
                spec = load_run_spec(preset, [*BRIEF, *own, f"seed={number}"])
                client = servers.trainer(spec.trainer)
                client.start(run_id := f"{preset}-{number}", spec.to_toml(), files_for(spec))
                assert client.watch(run_id)["score_episodes"] == 2
            readings.append({name: own_megabytes(p) for name, p in processes.items()})
            print(
                number, *(f"{name} {size:.0f}" for name, size in readings[-1].items()), flush=True
            )
            if number >= WARMING_ROUNDS and time.monotonic() - started > 60 * minutes:
                break
    return readings[WARMING_ROUNDS - 1 :]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        readings = soak(scratch, float(sys.argv[1]) if sys.argv[1:] else 20)
    print(f"{len(RUNS) * (len(readings) - 1)} runs")
    for name, first in readings[0].items():
        last, most = readings[-1][name], max(reading[name] for reading in readings)
        print(
            f"{name}: {first:.0f} MB to {last:.0f} MB ({last / first - 1:+.1%}), at most {most:.0f}"
        )
