"""`evolane/Car-v0` against `evolane/Walker-v0`, and on a track file with 100 times the points.

One core, random actions, resets included.
"""

import tempfile
from pathlib import Path

import gymnasium
import numpy as np

from benchmarks.engine import rate
from benchmarks.timing import keep_to_one_core
from evolane.spec.load import load_run_spec
from evolane.track.circuits import built_in


def track_file(folder, times):
    """The same road, described by more points."""
    line = built_in("random-1")[:, :4]
    places = np.arange(len(line) * times) / times
    columns = [np.interp(places, np.arange(len(line)), own, period=len(line)) for own in line.T]
    path = Path(folder, f"{times}.csv")
    header = "x_m,y_m,w_tr_right_m,w_tr_left_m"
    np.savetxt(path, np.column_stack(columns), "%.6f", ",", header=header)
    return path


def car_rate(worlds, **settings):
    return rate(gymnasium.make_vec("evolane/Car-v0", worlds, **settings), worlds)


if __name__ == "__main__":
    keep_to_one_core()
    rays = load_run_spec("car-ga").task.car.rays
    for worlds in (1, 32, 256, 1024):
        walker = rate(gymnasium.make_vec("evolane/Walker-v0", worlds), worlds)
        car, preset = (car_rate(worlds, track="circuit2", **own) for own in ({}, {"rays": rays}))
        print(
            f"{worlds:5} worlds: walker {walker:9,.0f} steps/s; car {car:9,.0f} "
            f"({car / walker:.1f}x); with {len(rays)} rays {preset:9,.0f} ({preset / walker:.1f}x)"
        )
    with tempfile.TemporaryDirectory() as folder:
        few, many = (car_rate(256, track=track_file(folder, times)) for times in (1, 100))
    print(f"a step on 100 times the points costs {few / many:.2f}x")
