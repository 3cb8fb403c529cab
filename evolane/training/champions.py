"""Choosing a champion on seeds that training never sees."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from evolane import seeds
from evolane.policy.format import Doubles, Policy
from evolane.rollouts import Rollouts
from evolane.spec.task import TaskSpec
from evolane.training.totals import Totals
from evolane.v1.env_pb2 import Episode

_MAX_CHAMPIONS = 16


class Trials(Protocol):
    @property
    def screening_episodes(self) -> int: ...

    @property
    def validation_episodes(self) -> int: ...


class Arena:
    """Plays policies, and keeps the episodes so that their cost can be booked."""

    def __init__(self, rollouts: Rollouts, should_stop: Callable[[], bool]) -> None:
        self._rollouts, self._should_stop = rollouts, should_stop
        self.played: list[Episode] = []

    def mean_scores(
        self, task: TaskSpec, policies: Sequence[Policy], courses: list[int]
    ) -> Doubles:
        episodes = self._rollouts.play(task, policies, courses, self._should_stop)
        self.played.extend(episode for own in episodes for episode in own)
        return np.array([statistics.fmean(e.score for e in own) for own in episodes])

    def book(self, totals: Totals) -> None:
        totals.env_steps += sum(episode.steps for episode in self.played)
        totals.episodes += len(self.played)


@dataclass(frozen=True)
class Challenge:
    generation: int
    policy: Policy
    screening_score: float
    winning_score: float | None  # on the validation seeds, if it beat the champion there

    def settle(self, champions: list[Policy], totals: Totals) -> None:
        """`champions` is oldest first. Encoders learn from the weak ones too."""
        if self.winning_score is None:
            return
        if len(champions) == _MAX_CHAMPIONS:
            del champions[1::2]
        champions.append(self.policy)
        totals.validation_score = self.winning_score
        totals.champion_generation = totals.last_improvement = self.generation


def challenge(
    arena: Arena,
    task: TaskSpec,
    trials: Trials,
    candidates: Sequence[Policy],
    generation: int,
    to_beat: float | None,
) -> Challenge:
    """A top scorer is often just lucky, so it has to win twice, on two other sets of seeds."""
    task, bar = task.for_validation(), -np.inf if to_beat is None else to_beat
    courses = seeds.screening(generation, trials.screening_episodes)
    screened = arena.mean_scores(task, candidates, courses)
    challenger, winning_score = candidates[int(screened.argmax())], None
    if screened.max() > bar:
        courses = seeds.consecutive(seeds.FIRST_VALIDATION, trials.validation_episodes)
        (validated,) = arena.mean_scores(task, [challenger], courses).tolist()
        winning_score = validated if validated > bar else None
    return Challenge(generation, challenger, float(screened.max()), winning_score)
