"""A run's best lap against a point mass on a published race line.

    python -m benchmarks.laps RUN_FOLDER RACE_LINE.csv

The point mass has the car's grip in every direction, its power and its drag, and like the car it
drives with half of its weight.
"""

import json
import math
import sys
from pathlib import Path

import numpy as np

from evolane.car import GRAVITY, Chassis


def point_mass_lap(line):
    """Seconds for a flying lap of points, as complex numbers."""
    car = Chassis()
    grip, onward = car.grip * GRAVITY, np.roll(line, -1) - line
    lengths = abs(onward)
    curvature = abs(np.angle(onward / np.roll(onward, 1))) / ((lengths + np.roll(lengths, 1)) / 2)
    speeds, count = np.sqrt(grip / curvature.clip(1e-5)), len(line)

    def spare_grip(i):
        return math.sqrt(max(grip**2 - (speeds[i] ** 2 * curvature[i]) ** 2, 0))

    def drag(i):
        return (car.air_drag * speeds[i] + car.rolling_drag) * speeds[i] / car.mass

    slowest = speeds.argmin()
    for i in (slowest + np.arange(count)) % count:
        gain = min(spare_grip(i), grip / 2, car.power / car.mass / speeds[i]) - drag(i)
        ahead = (i + 1) % count
        speeds[ahead] = min(speeds[ahead], math.sqrt(speeds[i] ** 2 + 2 * gain * lengths[i]))
    for i in (slowest - np.arange(count)) % count:
        loss = spare_grip(i) + drag(i)
        speeds[i - 1] = min(speeds[i - 1], math.sqrt(speeds[i] ** 2 + 2 * loss * lengths[i - 1]))
    return (2 * lengths / (speeds + np.roll(speeds, -1))).sum()


if __name__ == "__main__":
    best = json.loads(Path(sys.argv[1], "result.json").read_text())["best_lap_seconds"]
    reference = point_mass_lap(np.loadtxt(sys.argv[2], delimiter=",", usecols=(0, 1)) @ [1, 1j])
    ours = f"{best:.2f} s ({best / reference - 1:+.1%})" if best else "no lap"
    print(f"point mass {reference:.2f} s; the run {ours}")
