"""Kovalský's trial of a trained car: from the line, one lap to warm up and three timed ones."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolane.car import MAX_STEPS, STEPS_PER_SECOND, TRACE_SPEED
from evolane.policy.format import Policy
from evolane.rollouts import Rollouts
from evolane.rpc.arrays import from_message
from evolane.spec.task import TaskSpec
from evolane.track import load_track
from evolane.track.geometry import Track

_LAPS = 4
_PATIENCE_STEPS = 30 * STEPS_PER_SECOND  # for a car that stands still


@dataclass(frozen=True)
class Trial:
    track: Track
    lap_seconds: list[float]
    ending: str
    trace: NDArray[np.float32]

    def _steps(self, first_lap: int, end_lap: int) -> NDArray[np.float32]:
        starts = np.cumsum([0, *self.lap_seconds]) * STEPS_PER_SECOND
        return self.trace[int(np.ceil(starts[first_lap])) : int(np.ceil(starts[end_lap]))]

    def best_lap(self) -> NDArray[np.float32]:
        """Its part of the trace, or all of that if there was no lap."""
        if not self.lap_seconds:
            return self.trace
        number = int(np.argmin(self.lap_seconds))
        return self._steps(number, number + 1)

    def fields(self) -> dict[str, Any]:
        """The trial's part of `result.json`."""
        laps, timed = self.lap_seconds, self.lap_seconds[1:]
        speeds = self._steps(1, len(laps))[:, TRACE_SPEED] if timed else None
        return {
            "track_length_m": self.track.length,
            "lap_seconds": laps,
            "laps_ending": self.ending,
            "best_lap_seconds": min(laps, default=None),
            "mean_lap_seconds": statistics.fmean(timed) if timed else None,
            "top_speed": None if speeds is None else float(speeds.max()),
            "mean_speed": None if speeds is None else float(speeds.mean()),
        }


def track_of(rollouts: Rollouts, task: TaskSpec) -> Track:
    return load_track(task.car.track, task.car.scale, rollouts.track)


def time_laps(
    rollouts: Rollouts,
    task: TaskSpec,
    policy: Policy,
    should_stop: Callable[[], bool] = lambda: False,
) -> Trial:
    task = task.for_scoring().changed(max_steps=MAX_STEPS, stall_steps=_PATIENCE_STEPS)
    task = task.with_car(start="line", laps=_LAPS)
    ((episode,),) = rollouts.play(task, [policy], [0], should_stop, record_trace=True)
    trace = from_message(episode.trace, "trace")
    return Trial(track_of(rollouts, task), list(episode.lap_seconds), episode.ending, trace)
