"""A run's running totals, and the stop rules that read them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from evolane.car import TRAINED_LAPS
from evolane.spec.run import StopSpec


def meets_lap_criterion(laps: Iterable[int]) -> bool:
    """From the laps of successive genomes or episodes."""
    return any(min(pair) >= TRAINED_LAPS for pair in pairwise(laps))


@dataclass
class Totals:
    env_steps: int = 0
    episodes: int = 0
    train_seconds: float = 0.0
    validation_score: float | None = None
    champion_generation: int = 0
    last_improvement: int = 0
    trained: dict[str, float] | None = None  # when the car first met the lap criterion

    def mark_trained(self, generation: int, steps: int) -> None:
        self.trained = {"seconds": self.train_seconds, "generation": generation, "steps": steps}

    def reason_to_stop(self, stop: StopSpec, generation: int, steps: int, **own: bool) -> str:
        """The first rule that holds, an algorithm's `own` among them, once there is a champion."""
        if self.validation_score is None:
            return ""
        rules = {
            "target": self.validation_score >= stop.target,
            **own,
            "trained": stop.trained and self.trained is not None,
            "generations": generation >= stop.generations,
            "steps": steps >= stop.steps,
            "stagnation": generation - self.last_improvement >= stop.stagnation,
            "minutes": self.train_seconds >= 60 * stop.minutes,
        }
        return next((name for name, holds in rules.items() if holds), "")

    def progress(self, stop: StopSpec, steps: int) -> dict[str, float | None]:
        """For `Job.report`."""
        seconds_left = max(60 * stop.minutes - self.train_seconds, 0)
        return {
            "best_score": self.validation_score,
            "steps_per_second": steps / self.train_seconds,
            "seconds_left": seconds_left if math.isfinite(seconds_left) else None,
        }
