"""A run's `report.html`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from evolane.policy.format import Policy
from evolane.report import Section, chart, write_report
from evolane.report.network import MAX_LINKS, draw_network
from evolane.spec.run import RunSpec

Rows = list[dict[str, str]]

_MAX_SPECIES_COLUMNS = 400
_MAX_SPECIES_BANDS = 200


def _curves(rows: Rows, lines: Mapping[str, str], y_label: str) -> Figure:
    figure, axes = chart("environment steps (millions)", y_label)
    steps = [int(row["env_steps"]) / 1e6 for row in rows]
    for column, label in lines.items():
        is_champion = column == "validation_score"
        axes.plot(
            steps,
            [float(row[column]) for row in rows],
            label=label,
            linewidth=2 if is_champion else 1,
            drawstyle="steps-post" if is_champion else "default",
            marker="." if len(rows) < 20 else "",
        )
    axes.legend(frameon=False)
    return figure


def _species(rows: Rows) -> Figure:
    figure, axes = chart("generation", "genomes")
    rows = rows[:: -(-len(rows) // _MAX_SPECIES_COLUMNS)]
    sizes: dict[str, Any] = {}
    for column, row in enumerate(rows):
        for key, size in (pair.split("=") for pair in row["species_sizes"].split()):
            band = key if key in sizes or len(sizes) < _MAX_SPECIES_BANDS else "others"
            sizes.setdefault(band, np.zeros(len(rows)))[column] += int(size)
    axes.stackplot([int(row["generation"]) for row in rows], *sizes.values(), alpha=0.8)
    axes.margins(0)
    return figure


def _histogram(scores: list[float]) -> Figure:
    figure, axes = chart("score", "episodes")
    axes.hist(scores, bins=30)
    return figure


def write_run_report(
    folder: Path,
    spec: RunSpec,
    result: Mapping[str, Any],
    rows: Rows,
    champion: Policy,
    video: bytes,
) -> None:
    scored = result["score_mean"] is not None
    facts = {
        "mean score on stock": f"{result['score_mean']:.1f}" if scored else "not yet scored",
        "task": f"{spec.task.input}, {spec.task.reward}",
        "stopped on": result["status"],
        "generations": f"{result['generations']:,}",
        "steps": f"{result['env_steps']:,}",
        "training": f"{result['train_seconds']:.0f} s",
        "seed": str(spec.seed),
    }
    sections = []
    if video:
        note = f"The first scoring episode, which earned {result['scores'][0]:.1f}."
        sections.append(Section("Champion", note, video=video))
    lines = {"best_fitness": "best", "mean_fitness": "mean", "validation_score": "champion"}
    note = "Each generation's fitness, unsmoothed, and the champion's mean on validation seeds."
    if spec.evolution.scouts and not spec.start_from:
        note += f" It starts over for each of {spec.evolution.scouts} scouts; the best goes on."
    sections.append(Section("Learning", note, _curves(rows, lines, "score")))
    if spec.task.reward == "sparse":
        lines = {"best_dense_return": "fittest genome", "mean_dense_return": "mean"}
        note = "What Gymnasium's reward would have paid. Selection never saw it."
        sections.append(Section("Dense return", note, _curves(rows, lines, "return")))
    if scored:
        endings = ", ".join(
            f"{n} {how.replace('_', ' ')}" for how, n in result["score_endings"].items()
        )
        note = f"{result['score_episodes']} unseen episodes of stock BipedalWalker-v3: {endings}."
        sections.append(Section("Scores", note, _histogram(result["scores"])))
    sections.append(Section("Species", "Each band is one species.", _species(rows)))
    links = len(champion.source)
    note = (
        f"Hidden nodes: {len(champion.bias) - len(champion.outputs)}. Links: {links}"
        f"{f', of which the strongest {MAX_LINKS} are drawn' if links > MAX_LINKS else ''}. "
        "Blue is positive, red negative."
    )
    sections.append(Section("Network", note, draw_network(champion)))
    write_report(folder, spec.name, facts, sections)
