"""The car's part of a run's `report.html`."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from evolane.car import TRACE_PROGRESS, TRACE_SPEED, TRACE_X, TRACE_Y
from evolane.laps import Trial
from evolane.report import Section, chart

_MAX_POINTS = 2000
_ALONG = "distance from the line (m)"


def _map(trial: Trial) -> Figure:
    figure, axes = chart("x (m)", "y (m)")
    track, lap = trial.track, trial.best_lap()
    for wall in (track.left, track.right):
        axes.plot(*np.r_[wall, wall[:1]].T, color="#1c2330", linewidth=0.5)
    axes.plot(*track.centre[0], "o", color="#d7263d", markersize=4, zorder=4)
    lap = lap[:: len(lap) // _MAX_POINTS + 1]
    points = lap[:, [TRACE_X, TRACE_Y]]
    pieces = list(np.stack([points[:-1], points[1:]], axis=1))
    line = LineCollection(
        pieces, array=lap[1:, TRACE_SPEED], linewidths=2.5, zorder=3, capstyle="round"
    )
    axes.add_collection(line)
    axes.set_aspect("equal", "datalim")
    figure.colorbar(line, label="speed (m/s)")
    return figure


def _speed(trial: Trial) -> Figure:
    figure, axes = chart(_ALONG, "speed (m/s)")
    lap = trial.best_lap()
    laps_before = round(lap[0, TRACE_PROGRESS] / trial.track.length)
    axes.plot(lap[:, TRACE_PROGRESS] - laps_before * trial.track.length, lap[:, TRACE_SPEED])
    axes.set(xlim=(0, trial.track.length), ylim=(0, None))
    return figure


def _elevation(trial: Trial) -> Figure:
    figure, axes = chart(_ALONG, "height (m)")
    height = trial.track.height
    axes.plot(np.linspace(0, trial.track.length, len(height) + 1), np.r_[height, height[0]])
    axes.set(xlim=(0, trial.track.length), ylim=(height.min() - 1, height.max() + 1))
    return figure


def lap_sections(trial: Trial) -> list[Section]:
    which = "The best lap" if trial.lap_seconds else "The attempt at a lap"
    rows = [
        {"lap": number or "warm-up", "seconds": f"{seconds:.2f}"}
        for number, seconds in enumerate(trial.lap_seconds)
    ]
    note = f"From rest on the line. The car {trial.ending.replace('_', ' ')}."
    return [
        Section("Driven line", f"{which}. The dot marks the line.", _map(trial)),
        Section("Speed", f"{which}.", _speed(trial)),
        Section("Elevation", "" if np.ptp(trial.track.height) else "Flat.", _elevation(trial)),
        Section("Timed laps", note, table=rows),
    ]
