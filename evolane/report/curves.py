"""Learning curves of several methods, each with several runs of unequal length."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, NullFormatter
from scipy.ndimage import gaussian_filter1d

from evolane.policy.format import Doubles
from evolane.report import chart
from evolane.results import Run
from evolane.study.statistics import mean_band

AXES = {
    "training_steps": "environment steps in training",
    "training_episodes": "episodes in training",
    "seconds": "wall time (s)",
}
QUANTITIES = {
    "validation_score": "champion's validation score",
    "best_return": "best training episode",
}
_POINTS = 120
_SMOOTHING_POINTS = 2.4
_SIGMA = "\N{GREEK SMALL LETTER SIGMA}"
_SMOOTHING = f"Gaussian smoothing, {_SIGMA} = {_SMOOTHING_POINTS / _POINTS:.0%} of each curve"
_LOG_RATIO = 20  # between the longest and the shortest method
_LONGEST_LABEL = 44
_TAB20 = [colormaps["tab20"](i) for i in range(20)]
COLOURS = _TAB20[::2] + _TAB20[1::2]

Curves = dict[str, Doubles]


def curves_of(run: Run) -> Curves:
    """The same columns for every algorithm."""
    history = run.history()
    counted = "training_steps" in history  # if not, only the totals with validation are known
    return {
        "generation": history["generation"],
        "training_steps": history["training_steps" if counted else "env_steps"],
        "training_episodes": history["training_episodes"].cumsum()
        if counted
        else history["episodes"],
        "all_steps": history["env_steps"],
        "seconds": history["seconds"],
        "validation_score": history["validation_score"],
        "best_return": history["best_return" if counted else "best_fitness"],
    }


@dataclass(frozen=True)
class Aligned:
    """Runs at common places, from where all have a value to where the longest ends."""

    x: Doubles
    values: Doubles  # [run, place]; each run's latest value, which an ended run keeps
    ends: Doubles


def align(runs: Sequence[tuple[Doubles, Doubles]], logarithmic: bool) -> Aligned:
    ends = np.array([x[-1] for x, _ in runs])
    start = max(x[0] for x, _ in runs)
    spaced = np.geomspace if logarithmic else np.linspace
    grid = np.unique(np.r_[spaced(start, ends.max(), _POINTS).clip(start), max(ends.min(), start)])
    values = [y[np.searchsorted(x, grid, side="right") - 1] for x, y in runs]
    return Aligned(grid, np.array(values), ends)


def short(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"


def _draw(axes: Axes, aligned: Aligned, colour: object, smoothed: bool) -> None:
    x, raw = aligned.x, aligned.values
    singles = [np.c_[x, y][x <= end] for y, end in zip(raw, aligned.ends, strict=True)]
    axes.add_collection(LineCollection(singles, colors=[colour], linewidths=0.5, alpha=0.3))
    values = gaussian_filter1d(raw, _SMOOTHING_POINTS, mode="nearest") if smoothed else raw
    mean, split = values.mean(axis=0), max(aligned.ends.min(), x[0])
    if smoothed:
        axes.plot(x, raw.mean(axis=0), color=colour, linewidth=0.7)
    if len(raw) > 1:
        band = mean_band(values)
        axes.fill_between(x, mean - band, mean + band, color=colour, alpha=0.13, linewidth=0)
        axes.plot(x, values.max(axis=0), color=colour, linewidth=1, linestyle=":")
    axes.plot(x[x <= split], mean[x <= split], color=colour, linewidth=2.2)
    axes.plot(x[x >= split], mean[x >= split], color=colour, linewidth=1.6, linestyle="--")
    axes.plot(aligned.ends, raw[:, -1], "|", color=colour, markersize=7)


def draw_curves(methods: Mapping[str, Sequence[Curves]], axis: str, quantity: str) -> Figure:
    smoothed = quantity == "best_return"
    figure, axes = chart(AXES[axis], QUANTITIES[quantity], legend_rows=len(methods) + smoothed)
    known = {name: _known(runs, axis, quantity) for name, runs in methods.items()}
    lengths = [max(x[-1] for x, _ in runs) for runs in known.values() if runs]
    logarithmic = bool(lengths) and max(lengths) > _LOG_RATIO * min(lengths)
    if logarithmic:
        axes.set(xscale="log", xlabel=f"{AXES[axis]}, logarithmic")
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.xaxis.set_major_formatter(EngFormatter(sep="") if axis != "seconds" else "{x:,g}")
    handles, labels = [], []
    for (name, runs), colour in zip(known.items(), COLOURS, strict=False):
        if runs:
            _draw(axes, align(runs, logarithmic), colour, smoothed)
        handles.append(Line2D([], [], color=colour, linewidth=2.2))
        labels.append(f"{short(name)} (n = {len(runs)})")
    if lengths:  # a few runs' interval can be far wider than anything that happened
        seen = np.concatenate([y for runs in known.values() for _, y in runs])
        margin = 0.08 * np.ptp(seen) or 1
        axes.set_ylim(seen.min() - margin, seen.max() + margin)
    if smoothed:
        handles.append(Line2D([], [], linestyle=""))
        labels.append(f"{_SMOOTHING}; thin lines are raw")
    figure.legend(handles, labels, loc="lower left", frameon=False, fontsize=10)
    return figure


def _known(runs: Sequence[Curves], axis: str, quantity: str) -> list[tuple[Doubles, Doubles]]:
    masks = [np.isfinite(run[quantity]) & (run[axis] > 0) for run in runs]
    return [(run[axis][m], run[quantity][m]) for run, m in zip(runs, masks, strict=True) if m.any()]
