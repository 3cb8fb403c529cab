"""`evolane study` and `evolane report`."""

import math
import signal
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import typer

from evolane import store
from evolane.cli.display import describe_progress, live_line, say, show, show_table
from evolane.cli.training import INTERRUPTED
from evolane.study.conductor import Trial, run_study, take_stock, trials_of
from evolane.study.plan import Study, describe_budget
from evolane.study.shelf import Shelf


def show_plan(study: Study, folder: Path) -> None:
    trials = trials_of(study)
    take_stock(trials, Shelf(folder, study.name))
    cells: dict[str, list[Trial]] = {}
    for trial in trials:
        cells.setdefault(trial.spec.name, []).append(trial)
    show_table(
        [
            {
                "cell": name,
                "runs": len(own),
                "done": sum(trial.is_settled for trial in own),
                "stops at the first of": describe_budget(own[0].spec.stop),
            }
            for name, own in cells.items()
        ]
    )
    minutes = [trial.spec.stop.minutes for trial in trials if not trial.is_settled]
    total = sum(minutes)
    bound = f"at most {total:,.0f} minutes of training" if math.isfinite(total) else "no time limit"
    show(f"{len(cells)} cells, {len(trials)} runs; {len(minutes)} to make, with {bound}")


def _progress(update: Callable[[str], None]) -> Callable[[Sequence[Trial]], None]:
    told: set[Trial] | None = None

    def tell(trials: Sequence[Trial]) -> None:
        nonlocal told
        settled = [trial for trial in trials if trial.is_settled]
        told = set(settled) if told is None else told
        for trial in settled:
            if trial not in told:
                told.add(trial)
                score = trial.folder and store.read_result(trial.folder)["score_mean"]
                outcome = f"failed: {trial.error}" if trial.error else f"score {score:.1f}"
                say(f"{trial.spec.name}, seed {trial.spec.seed}: {outcome}")
        running = [(trial.spec, p) for trial in trials if (p := trial.progress)]
        lines = [f"{spec.name}, seed {spec.seed}, {describe_progress(p)}" for spec, p in running]
        update(": ".join([f"{len(settled)} of {len(trials)} runs done", *lines[:1]]))

    return tell


def conduct_study(study: Study, folder: Path, figures: str, **options: Any) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with live_line() as update:
            trials = run_study(study, folder, show=_progress(update), **options)
    except KeyboardInterrupt:
        show(f"stopped; the same command goes on from here, and `evolane report` reads {folder}")
        raise typer.Exit(INTERRUPTED) from None
    report([folder], folder, figures)
    if failed := sum(bool(trial.error) for trial in trials):
        say(f"error: {failed} of {len(trials)} runs failed; the same command tries them again")
        raise typer.Exit(1)


def report(folders: Sequence[Path], out: Path | None, figures: str) -> None:
    from evolane.report.study import FILES, write_study_report  # slow to import

    holds_runs = len(folders) == 1 and not (folders[0] / store.RESULT).exists()
    out = out or (folders[0] if holds_runs else Path("report"))
    tables = write_study_report(folders, out, figures)
    for key in dict.fromkeys((row["group"], row["measure"]) for row in tables["summary"]):
        means, tests = (
            [row for row in tables[name] if (row["group"], row["measure"]) == key]
            for name in ("summary", "comparisons")
        )
        show(": ".join(key))
        for row in means:
            mean = "none" if row["mean"] is None else f"{row['mean']:.1f}"
            show(f"  {row['method']}: mean {mean}, from {row['reached']} of {row['runs']} runs")
        for row in tests:
            show(f"  {row['method']} against {row['other']}: {row['verdict']}")
    show(f"report: {out / store.REPORT}; tables and figures: {out / FILES}")
