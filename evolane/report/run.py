"""What every run's `report.html` has."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from evolane.laps import Trial
from evolane.report import Section, chart, write_report
from evolane.report.laps import lap_sections
from evolane.scoring import where_scored
from evolane.spec.run import RunSpec

Rows = list[dict[str, str]]


def curves(rows: Rows, steps_column: str, lines: Mapping[str, str], y_label: str) -> Figure:
    """`lines` maps a column of the history to its label. An empty cell is a gap."""
    kind = "environment" if steps_column == "env_steps" else "training"
    figure, axes = chart(f"{kind} steps (millions)", y_label)
    steps = [int(row[steps_column]) / 1e6 for row in rows]
    for column, label in lines.items():
        is_champion = column == "validation_score"
        axes.plot(
            steps,
            [float(row[column] or "nan") for row in rows],
            label=label,
            linewidth=2 if is_champion else 1,
            drawstyle="steps-post" if is_champion else "default",
            marker="." if len(rows) < 20 else "",
        )
    axes.legend(frameon=False)
    return figure


def _scores(result: Mapping[str, Any]) -> Section:
    figure, axes = chart("score", "episodes")
    axes.hist(result["scores"], bins=30)
    endings = ", ".join(
        f"{count} {how.replace('_', ' ')}" for how, count in result["score_endings"].items()
    )
    note = f"{result['score_episodes']} episodes {where_scored(result)}: {endings}."
    return Section("Scores", note, figure)


def _lap_facts(result: Mapping[str, Any]) -> dict[str, str]:
    best, trained = result["best_lap_seconds"], result["trained"]
    return {
        "best lap": f"{best:.2f} s" if best else "none",
        "track": f"{result['track_length_m']:,.0f} m",
        "three-lap criterion": f"after {trained['seconds']:.1f} s" if trained else "not met",
    }


def write_run_report(
    folder: Path,
    spec: RunSpec,
    result: Mapping[str, Any],
    video: bytes,
    trial: Trial | None,
    own: Sequence[Section],
) -> None:
    """`own` are the algorithm's sections, its learning curve first."""
    scored = result["score_mean"] is not None
    is_car = spec.task.name == "car"
    length = "generations" if spec.trainer == "evolver" else "training_steps"
    facts = {
        "mean score" if is_car else "mean score on stock": f"{result['score_mean']:.1f}"
        if scored
        else "not yet scored",
        **(_lap_facts(result) if is_car else {}),
        "algorithm": spec.algorithm.upper(),
        "task": f"{spec.task.name}, {spec.task.input}, {spec.task.reward}",
        "stopped on": result["status"],
        length.replace("_", " "): f"{result[length]:,}",
        "steps in all": f"{result['env_steps']:,}",
        "training": f"{result['train_seconds']:.0f} s",
        "seed": str(spec.seed),
    }
    sections = [own[0], *([_scores(result)] if scored else []), *own[1:]]
    if trial:
        sections = [*lap_sections(trial), *sections]
    if video:
        note = f"The first scoring episode, which earned {result['scores'][0]:.1f}."
        note += " It plays at twice the speed." if is_car else ""
        sections.insert(0, Section("Champion", note, video=video))
    write_report(folder, spec.name, facts, sections)
