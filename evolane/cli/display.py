"""What the terminal shows. Users' text is never read as markup."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

_LOG_SECONDS = 10

_out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
_err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def show(text: str) -> None:
    """A result, on standard output."""
    _out.print(text)


def say(text: str) -> None:
    """A remark, on standard error."""
    _err.print(text)


def _cell(value: object) -> Text:
    return Text("" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value))


def show_table(rows: Sequence[Mapping[str, Any]]) -> None:
    table = Table(*(Column(name, overflow="fold") for name in rows[0]), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(_cell, row.values()))
    # An id that is cut short or folded cannot be copied, so the first column stays whole.
    table.columns[0].no_wrap = True
    table.columns[0].min_width = max(len(_cell(next(iter(row.values())))) for row in rows)
    _out.print(table, soft_wrap=False, crop=False)


def describe_progress(progress: Any) -> str:
    parts = [progress.detail] if progress.detail else []
    if progress.HasField("best_score"):
        parts.append(f"best {progress.best_score:.1f}")
    if progress.HasField("steps_per_second"):
        parts.append(f"{progress.steps_per_second:,.0f} steps/s")
    if progress.HasField("seconds_left"):
        parts.append(f"at most {timedelta(seconds=round(progress.seconds_left))} left")
    return f"{progress.stage}: {', '.join(parts)}" if parts else str(progress.stage)


def describe_score(result: Mapping[str, Any]) -> str:
    from evolane.scoring import where_scored  # slow to import

    spread = f" (standard deviation {result['score_std']:.1f})" if result["score_std"] else ""
    lines = [
        f"mean score {result['score_mean']:.1f}{spread} over {result['score_episodes']} "
        f"episodes {where_scored(result)}"
    ]
    if "lap_seconds" in result:
        laps, ending = result["lap_seconds"], result["laps_ending"].replace("_", " ")
        best = f"best lap {min(laps):.2f} s" if laps else "no lap"
        lines.append(
            f"{best} of {result['track_length_m']:,.0f} m; {ending} after {len(laps)} laps"
        )
    if trained := result.get("trained"):
        lines.append(f"met the three-lap criterion after {trained['seconds']:.1f} s of training")
    return "\n".join(lines)


@contextmanager
def live_line() -> Iterator[Callable[[str], None]]:
    """One line that changes in a terminal. In a log: each new stage, then one now and then."""
    if _err.is_terminal:
        with _err.status("starting") as status:
            yield lambda text: status.update(Text(text))
        return
    stage, due = "", 0.0

    def log(text: str) -> None:
        nonlocal stage, due
        if text.partition(":")[0] != stage or time.monotonic() > due:
            stage, due = text.partition(":")[0], time.monotonic() + _LOG_SECONDS
            say(text)

    yield log
