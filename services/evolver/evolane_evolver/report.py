"""Evolution's part of a run's `report.html`."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from evolane.policy.format import Policy
from evolane.report import Section, chart
from evolane.report.network import MAX_LINKS, draw_network
from evolane.report.run import Rows, curves
from evolane.spec.run import RunSpec

_MAX_SPECIES_COLUMNS = 400
_MAX_SPECIES_BANDS = 200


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


def _genomes(rows: Rows) -> Figure:
    figure, axes = chart("genome", "fitness")
    fitness = np.concatenate([np.array(row["fitness"].split(), float) for row in rows])
    axes.plot(np.arange(len(fitness)) + 1, fitness, ".", markersize=2, alpha=0.5, rasterized=True)
    return figure


def evolution_sections(spec: RunSpec, rows: Rows, champion: Policy) -> list[Section]:
    lines = {"best_fitness": "best", "mean_fitness": "mean", "validation_score": "champion"}
    note = "Each generation's fitness, unsmoothed, and the champion's mean on validation seeds."
    if spec.evolution.scouts and not spec.start_from:
        note += " It starts over for each scout; the best goes on."
    sections = [Section("Learning", note, curves(rows, "env_steps", lines, "score"))]
    if spec.task.reward == "sparse":
        lines = {"best_dense_return": "fittest genome", "mean_dense_return": "mean"}
        note = "What Gymnasium's reward would have paid. Selection never saw it."
        sections.append(Section("Dense return", note, curves(rows, "env_steps", lines, "return")))
    if "fitness" in rows[0]:
        sections.append(Section("Fitness of each genome", "In the order of play.", _genomes(rows)))
    if spec.algorithm == "neat":
        sections.append(Section("Species", "Each band is one species.", _species(rows)))
    links = len(champion.source)
    note = (
        f"Hidden nodes: {len(champion.bias) - len(champion.outputs)}. Links: {links}"
        f"{f', of which the strongest {MAX_LINKS} are drawn' if links > MAX_LINKS else ''}. "
        "Blue is positive, red negative."
    )
    sections.append(Section("Network", note, draw_network(champion, spec.task)))
    return sections
