"""A run's running totals, and the stop rules that read them."""

import math
from collections.abc import Iterable, Sequence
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
    training_steps: int = 0  # these two leave out the choosing of champions
    training_episodes: int = 0
    best_episode: float | None = None
    episodes_at_best: int = 0
    train_seconds: float = 0.0
    validation_score: float | None = None
    champion_generation: int = 0
    last_improvement: int = 0
    trained: dict[str, float] | None = None  # when the car first met the lap criterion

    def book_training(self, scores: Sequence[float]) -> None:
        """Of episodes that have just ended."""
        self.training_episodes += len(scores)
        if scores and (self.best_episode is None or max(scores) > self.best_episode):
            self.best_episode, self.episodes_at_best = max(scores), self.training_episodes

    def mark_trained(self, generation: int, steps: int) -> None:
        self.trained = {"seconds": self.train_seconds, "generation": generation, "steps": steps}

    def spent(self, stop: StopSpec) -> str:
        """The first rule that holds, of those that training alone decides."""
        best = -math.inf if self.best_episode is None else self.best_episode
        return _first(
            episode_score=best >= stop.episode_score,
            trained=stop.trained and self.trained is not None,
            steps=self.training_steps >= stop.steps,
            episodes=self.training_episodes >= stop.episodes,
            patience=self.training_episodes - self.episodes_at_best >= stop.patience,
        )

    def is_out_of_time(self, stop: StopSpec) -> bool:
        return self.train_seconds >= 60 * stop.minutes

    def reason_to_stop(self, stop: StopSpec, generation: int, **own: bool) -> str:
        """The first rule that holds, an algorithm's `own` among them, once there is a champion."""
        if self.validation_score is None:
            return ""
        return (
            _first(target=self.validation_score >= stop.target, **own)
            or self.spent(stop)
            or _first(
                generations=generation >= stop.generations,
                stagnation=generation - self.last_improvement >= stop.stagnation,
                minutes=self.is_out_of_time(stop),
            )
        )

    def progress(self, stop: StopSpec, steps: int) -> dict[str, float | None]:
        """For `Job.report`."""
        seconds_left = max(60 * stop.minutes - self.train_seconds, 0)
        return {
            "best_score": self.validation_score,
            "steps_per_second": steps / self.train_seconds,
            "seconds_left": seconds_left if math.isfinite(seconds_left) else None,
        }


def _first(**rules: bool) -> str:
    return next((name for name, holds in rules.items() if holds), "")
