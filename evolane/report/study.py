"""The report that compares runs: `report.html`, and its tables and figures as files."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from evolane import store
from evolane.errors import InputError
from evolane.files import write_file
from evolane.report import Section, chart, rendered, write_page
from evolane.report.curves import AXES, COLOURS, QUANTITIES, curves_of, draw_curves, short
from evolane.report.tables import write_rows, write_table
from evolane.study.findings import Row, comparison_rows, run_rows, summary_rows
from evolane.study.groups import Collection, Group, Measure
from evolane.study.shelf import plain_name
from evolane.study.statistics import FEWEST_FOR_INTERVALS

FILES = "report-files"
_FIGURE_NAME = re.compile(r"\d+-[a-z0-9-]+\.(svg|pdf)")
_CURVE_COLUMNS = ("generation", *AXES, "all_steps", *QUANTITIES)
_UNEQUAL = 1.25

_SUMMARY_NOTE = (
    "One value a run. In brackets are 95% bootstrap intervals, given from "
    f"{FEWEST_FOR_INTERVALS} runs. The interquartile mean leaves out the best and worst quarter."
)
_COMPARISON_NOTE = (
    "The chance is that a run of the first method beats a run of the second. The test is "
    "Mann\N{EN DASH}Whitney's, two-sided, with Holm's correction over this table, at 5%."
)
_CURVE_NOTE = (
    "Thick: the mean, with its 95% interval. Dotted: the maximum. Faint: single runs, each ending "
    "at a tick. Where the mean is dashed, some runs have ended and count with their last value."
)
_QUANTITY_NOTES = {
    "validation_score": "The best policy so far, on seeds that training never sees. Unsmoothed.",
    "best_return": "Of each generation or interval, with exploration and reward shaping.",
}


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.1f}" if abs(value) >= 100 else f"{value:.2f}"


def _with_interval(row: Row, name: str) -> str:
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    return _number(row[name]) + ("" if low is None else f" [{_number(low)}, {_number(high)}]")


def _summary_section(measure: Measure, rows: Sequence[Row]) -> Section:
    table = [
        {
            "method": row["method"],
            "runs": row["runs"]
            if row["reached"] == row["runs"]
            else f"{row['reached']} of {row['runs']}",
            "mean": _with_interval(row, "mean"),
            "interquartile mean": _with_interval(row, "iqm"),
            "best": _number(row["best"]),
            "training steps": f"{row['mean_training_steps']:,.0f}",
            "training time": f"{row['mean_train_seconds']:,.0f} s",
        }
        for row in rows
    ]
    note = _SUMMARY_NOTE
    if any(row["reached"] < row["runs"] for row in rows):
        note += " Runs that never got there are left out here, and rank last in the tests."
    for column, name in (("mean_training_steps", "steps"), ("mean_train_seconds", "times")):
        if max(spent := [row[column] for row in rows]) > _UNEQUAL * min(spent):
            note += f" The methods' {name} were not equal."
    return Section(measure.name.capitalize(), note, table=table, wide=True)


def _comparison_section(measure: Measure, rows: Sequence[Row]) -> Section:
    table = [
        {
            "verdict": row["verdict"],
            "first": row["method"],
            "second": row["other"],
            "chance": _with_interval(row, "chance_to_beat"),
            "p": f"{row['p']:.2g}",
            "corrected p": f"{row['holm_p']:.2g}",
        }
        for row in rows
    ]
    return Section(f"Differences in {measure.name}", _COMPARISON_NOTE, table=table, wide=True)


def _draw_values(group: Group, measure: Measure, rows: Sequence[Row]) -> Figure:
    figure, axes = chart(measure.name, "")
    figure.set_figheight(height := max(3.8, 0.8 + 0.5 * len(rows)))
    figure.subplots_adjust(left=0.04, bottom=0.55 / height)
    for place, (row, colour) in enumerate(zip(rows, COLOURS, strict=False)):
        values = measure.values(group.methods[row["method"]])
        spread = np.linspace(-0.12, 0.12, len(values))
        axes.plot(values, place + spread, "o", color=colour, alpha=0.65, markersize=5)
        if row["mean"] is not None:
            axes.plot(row["mean"], place, "|", color="black", markersize=16)
        if row["mean_low"] is not None:
            axes.plot([row["mean_low"], row["mean_high"]], [place, place], color="black")
        axes.text(0, place - 0.25, short(row["method"]), transform=axes.get_yaxis_transform())
    axes.set(yticks=[], ylim=(len(rows) - 0.6, -0.6))
    axes.spines["left"].set_visible(False)
    return figure


def _champions(group: Group) -> Iterator[Section]:
    for method, runs in group.methods.items():
        ranked = sorted(runs, key=lambda run: -run.result["score_mean"])
        for rank, run in enumerate(ranked, 1):
            if video := run.video():
                note = (
                    f"Seed {run.spec.seed}, which ranks {rank} of {len(runs)} with "
                    f"a mean of {_number(run.score)}. This episode earned "
                    f"{_number(run.result['scores'][0])}."
                )
                yield Section(method, note, video=video, narrow=True)
                break


class _Writer:
    def __init__(self, folder: Path, figure_format: str) -> None:
        self._files, self._format = folder / FILES, figure_format
        self._files.mkdir(parents=True, exist_ok=True)
        for path in self._files.iterdir():
            if _FIGURE_NAME.fullmatch(path.name):  # of an earlier report
                path.unlink()
        self.tables: dict[str, list[Row]] = {"runs": [], "summary": [], "comparisons": []}

    def _figure(self, prefix: str, title: str, note: str, figure: Figure) -> Section:
        svg = rendered(figure, "svg")
        content = svg if self._format == "svg" else rendered(figure, self._format)
        write_file(self._files / f"{prefix}-{plain_name(title)}.{self._format}", content)
        return Section(title, note, svg)

    def sections(self, number: int, group: Group) -> Iterator[Section]:
        prefix = f"{number}-{plain_name(group.title)}"
        note = "These methods' rewards differ, so their scores and curves have no common scale."
        yield Section(group.title, "" if group.shares_a_scale else note, heading=True)
        self.tables["runs"] += run_rows(group)
        summaries = {measure: summary_rows(group, measure) for measure in group.measures}
        for measure, summary in summaries.items():
            self.tables["summary"] += summary
            yield _summary_section(measure, summary)
            if comparisons := comparison_rows(group, measure):
                self.tables["comparisons"] += comparisons
                yield _comparison_section(measure, comparisons)
        yield from _champions(group)
        for measure, summary in summaries.items():
            note = "A dot for each run, and the mean with its interval."
            figure = _draw_values(group, measure, summary)
            yield self._figure(prefix, f"Each run's {measure.name}", note, figure)
        curves = {name: [curves_of(run) for run in runs] for name, runs in group.methods.items()}
        for quantity, what in QUANTITIES.items():
            for position, (axis, against) in enumerate(AXES.items()):
                note = "" if position else f"{_QUANTITY_NOTES[quantity]} {_CURVE_NOTE}"
                title = f"{what.capitalize()} by {against.partition(' in ')[0].partition(' (')[0]}"
                yield self._figure(prefix, title, note, draw_curves(curves, axis, quantity))

    def write_tables(self, groups: Sequence[Group], left_out: Sequence[Mapping[str, Any]]) -> None:
        for name, rows in (self.tables | {"left-out": left_out}).items():
            write_table(self._files / f"{name}.csv", rows)
        points = (
            (group.title, method, run.spec.seed, *point)
            for group in groups
            for method, runs in group.methods.items()
            for run in runs
            for point in np.transpose([*map(curves_of(run).get, _CURVE_COLUMNS)]).tolist()
        )
        write_rows(self._files / "curves.csv", ("group", "method", "seed", *_CURVE_COLUMNS), points)


def write_study_report(
    folders: Sequence[Path], out: Path, figure_format: str = "svg"
) -> dict[str, list[Row]]:
    """Returns its tables."""
    if (out / store.RESULT).exists():
        raise InputError(f"{out} is a run's folder, with a report of its own; choose another --out")
    collection = Collection(folders)
    groups, writer = collection.groups(), _Writer(out, figure_format)
    left_out = [asdict(run) for run in collection.left_out]
    sections = [s for number, group in enumerate(groups, 1) for s in writer.sections(number, group)]
    if left_out:
        note = "None of these counts below. If failing goes with a method, that flatters it."
        sections.insert(0, Section("Runs that are left out", note, table=left_out, wide=True))
    writer.write_tables(groups, left_out)
    runs = collection.runs
    facts = {
        "runs": f"{len(runs):,}",
        "left out": f"{len(left_out):,}",
        "steps in all": f"{sum(run.result['env_steps'] for run in runs):,}",
        "training in all": f"{sum(run.result['train_seconds'] for run in runs) / 60:,.1f} min",
    }
    write_page(
        out / store.REPORT, ", ".join(dict.fromkeys(collection.titles))[:200], facts, sections
    )
    return writer.tables
