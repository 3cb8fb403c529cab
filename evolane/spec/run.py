"""The spec of a training run. docs/specs.md explains each setting."""

import math
from typing import Literal

from pydantic import Field

from evolane.spec.base import Table
from evolane.spec.neat import NeatSpec
from evolane.spec.task import TaskSpec

MAX_GENERATIONS = 1_000_000
MAX_SCORE_EPISODES = 10_000


class EvolutionSpec(Table):
    episodes: int = Field(4, ge=1, le=100)
    ramp_generations: int = Field(50, ge=0)
    scouts: int = Field(0, ge=0, le=1000)
    scout_generations: int = Field(40, ge=1, le=10_000)
    scout_steps: int = Field(800, ge=1)
    validate_every: int = Field(5, ge=1)
    candidates: int = Field(4, ge=1, le=100)
    screening_episodes: int = Field(16, ge=1, le=1000)
    validation_episodes: int = Field(256, ge=1, le=10_000)

    def episodes_in(self, generation: int) -> int:
        """One episode tells a walker from a faller. It takes more to tell which walker is safe."""
        ramped = 1 + generation // self.ramp_generations if self.ramp_generations else self.episodes
        return min(ramped, self.episodes)


class StopSpec(Table):
    target: float = Field(math.inf, gt=-math.inf, allow_inf_nan=True)
    minutes: float = Field(10.0, gt=0, allow_inf_nan=True)
    generations: int = Field(MAX_GENERATIONS, ge=1, le=MAX_GENERATIONS)
    stagnation: int = Field(MAX_GENERATIONS, ge=1, le=MAX_GENERATIONS)


class ScoreSpec(Table):
    episodes: int = Field(100, ge=1, le=MAX_SCORE_EPISODES)
    video: bool = True


class RunSpec(Table):
    name: str = Field("run", min_length=1, max_length=100)
    algorithm: Literal["neat"] = "neat"
    seed: int = Field(0, ge=0, lt=2**63)
    # Paths. The CLI sends the files along, and the run's own spec names its copies.
    encoder: str | None = None
    start_from: str | None = None
    task: TaskSpec = Field(default_factory=TaskSpec)
    evolution: EvolutionSpec = Field(default_factory=EvolutionSpec)
    stop: StopSpec = Field(default_factory=StopSpec)
    score: ScoreSpec = Field(default_factory=ScoreSpec)
    neat: NeatSpec = Field(default_factory=NeatSpec)
