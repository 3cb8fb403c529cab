"""An encoder job's `report.html`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from evolane.report import Section, chart, write_report
from evolane.walker import STATE_NAMES
from evolane_vision.learning.rating import Rating

_MAX_POINTS = 2000


def _scatter(rating: Rating) -> Figure:
    figure = Figure(figsize=(12, 7.2))
    figure.subplots_adjust(0.04, 0.04, 0.99, 0.94, wspace=0.28, hspace=0.42)
    every = -(-len(rating.true) // _MAX_POINTS)
    for index, (name, r2) in enumerate(zip(STATE_NAMES, rating.r2(), strict=True)):
        axes = figure.add_subplot(3, 5, index + 1 + (index >= 4))  # the hull, then a row a leg
        true, predicted = rating.true[::every, index], rating.predicted[::every, index]
        axes.plot([true.min(), true.max()], [true.min(), true.max()], color="grey", linewidth=0.8)
        axes.scatter(true, predicted, s=4, alpha=0.35, linewidths=0, rasterized=True)
        axes.set_title(f"{name}\nR² {r2:.3f}", fontsize=10)
    return figure


def write_encoder_report(
    folder: Path, result: Mapping[str, Any], rating: Rating, curve: Sequence[tuple[int, float]]
) -> None:
    facts = {
        "mean R²": f"{result['mean_r2']:.3f}",
        "unseen stock frames": f"{len(rating.true):,}",
        "frames seen at once": str(result["frame_count"]),
        "time a frame": f"{rating.microseconds_per_frame:,.0f} µs",
    }
    note = "The true value runs across, and the prediction upward."
    if rating.probed:
        note += " The features are not the 14 values, so this is a linear map fitted to them."
    sections = [
        Section("Predictions", note, _scatter(rating), wide=True),
        Section("Errors", table=result["errors"]),
    ]
    if curve:
        figure, axes = chart("frames seen", "training loss")
        axes.semilogy(*zip(*curve, strict=True), marker=".")
        figure.subplots_adjust(left=0.18)  # logarithmic ticks have long labels
        sections.append(Section("Training", figure=figure))
    if "ranking" in result:
        note = "By mean R² on validation episodes. The rest of this page is about the first."
        sections.insert(0, Section("Ranking", note, table=result["ranking"], wide=True))
    sections.append(Section("Dataset", table=result["splits"]))
    write_report(folder, f"encoder {result['job']}", facts, sections)
