"""Clocks and memory readings that several benchmarks use."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil

EVOLANE = [sys.executable, "-m", "evolane"]


def keep_to_one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def best_seconds(work, repeats=3):
    return min(seconds(work) for _ in range(repeats))


def measure_command(*arguments):
    """Its seconds, and the peak of all its processes' resident memory together."""
    command, peak, started = [*EVOLANE, *map(str, arguments)], 0, time.perf_counter()
    cli = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while cli.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(p.memory_info().rss for p in [cli, *cli.children(True)]))
        time.sleep(0.1)
    if cli.returncode:
        raise subprocess.CalledProcessError(cli.returncode, command)
    return time.perf_counter() - started, peak
