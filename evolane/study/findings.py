"""A group's numbers, as tidy rows."""

from typing import Any

import numpy as np

from evolane.study.groups import Group, Measure
from evolane.study.statistics import Interval, bootstrap_interval, compare, interquartile_mean

Row = dict[str, Any]

_RESULT_FIELDS = (
    "status",
    "score_mean",
    "score_std",
    "score_episodes",
    "dense_return_mean",
    "best_episode_score",
    "training_steps",
    "training_episodes",
    "env_steps",
    "generations",
    "train_seconds",
)
_CAR_FIELDS = ("best_lap_seconds", "mean_lap_seconds", "top_speed", "mean_speed")


def _bounds(name: str, interval: Interval) -> Row:
    low, high = interval or (None, None)
    return {f"{name}_low": low, f"{name}_high": high}


def run_rows(group: Group) -> list[Row]:
    rows = []
    for method, runs in group.methods.items():
        for run in runs:
            spec, result = run.spec, run.result
            row = {"group": group.title, "method": method, "seed": spec.seed}
            row |= {"algorithm": spec.algorithm, "task": spec.task.name}
            row |= {"input": spec.task.input, "reward": spec.task.reward}
            row |= {name: result.get(name) for name in _RESULT_FIELDS}
            if spec.task.name == "car":
                row |= {name: result.get(name) for name in _CAR_FIELDS}
                row |= {f"trained_{k}": value for k, value in (result["trained"] or {}).items()}
            rows.append(row | {"folder": run.folder.name})
    return rows


def summary_rows(group: Group, measure: Measure) -> list[Row]:
    """Over the runs that have a value, which `reached` counts."""
    rows = []
    for method, runs in group.methods.items():
        values = measure.values(runs)
        values = values[np.isfinite(values)]
        row: Row = {"group": group.title, "measure": measure.name, "method": method}
        row |= {"runs": len(runs), "reached": len(values)}
        for name, statistic in (("mean", np.mean), ("iqm", interquartile_mean)):
            row[name] = float(statistic(values)) if len(values) else None
            row |= _bounds(name, bootstrap_interval(statistic, values))
        row["best"] = float(values[(measure.sign * values).argmax()]) if len(values) else None
        steps = [run.result.get("training_steps", run.result["env_steps"]) for run in runs]
        row["mean_training_steps"] = float(np.mean(steps))
        row["mean_train_seconds"] = float(np.mean([run.result["train_seconds"] for run in runs]))
        rows.append(row)
    return rows


def comparison_rows(group: Group, measure: Measure) -> list[Row]:
    return [
        {
            "group": group.title,
            "measure": measure.name,
            "method": comparison.one,
            "other": comparison.other,
            "chance_to_beat": comparison.chance,
            **_bounds("chance_to_beat", comparison.chance_interval),
            "p": comparison.p,
            "holm_p": comparison.adjusted_p,
            "verdict": comparison.verdict,
        }
        for comparison in compare({name: measure.merits(r) for name, r in group.methods.items()})
    ]
