"""The spec of a training run. docs/specs.md explains each setting."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from evolane.spec.base import Table
from evolane.spec.cma import CmaSpec
from evolane.spec.ga import GaSpec
from evolane.spec.neat import NeatSpec
from evolane.spec.rl import PpoSpec, RlSpec, SacSpec
from evolane.spec.task import TaskSpec

MAX_GENERATIONS = 1_000_000
MAX_STEPS = 10**12
MAX_SCORE_EPISODES = 10_000

# Each algorithm's service, and the tables that it alone reads.
TRAINERS = {"neat": "evolver", "ga": "evolver", "cma": "evolver", "sac": "rl", "ppo": "rl"}
_OWN_TABLES = {
    "neat": {"evolution", "neat"},
    "ga": {"evolution", "ga"},
    "cma": {"evolution", "cma"},
    "sac": {"rl", "sac"},
    "ppo": {"rl", "ppo"},
}


def unread_tables(algorithm: str) -> set[str]:
    return set[str]().union(*_OWN_TABLES.values()) - _OWN_TABLES[algorithm]


class EvolutionSpec(Table):
    episodes: int = Field(4, ge=1, le=100)
    ramp_generations: int = Field(50, ge=0)
    scouts: int = Field(0, ge=0, le=1000)
    scout_generations: int = Field(40, ge=1, le=10_000)
    scout_first_check: int = Field(0, ge=0)
    scout_target: float = Field(math.inf, gt=-math.inf, allow_inf_nan=True)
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
    steps: int = Field(MAX_STEPS, ge=1, le=MAX_STEPS)
    stagnation: int = Field(MAX_GENERATIONS, ge=1, le=MAX_GENERATIONS)
    trained: bool = False
    # These three read single training episodes, whatever the algorithm.
    episodes: int = Field(MAX_STEPS, ge=1, le=MAX_STEPS)
    episode_score: float = Field(math.inf, gt=-math.inf, allow_inf_nan=True)
    patience: int = Field(MAX_STEPS, ge=1, le=MAX_STEPS)


class ScoreSpec(Table):
    episodes: int = Field(100, ge=1, le=MAX_SCORE_EPISODES)
    video: bool = True


class RunSpec(Table):
    name: str = Field("run", min_length=1, max_length=100)
    algorithm: Literal["neat", "ga", "cma", "sac", "ppo"] = "neat"
    seed: int = Field(0, ge=0, lt=2**63)
    # Paths. The CLI sends the files along, and the run's own spec names its copies.
    encoder: str | None = None
    start_from: str | None = None
    task: TaskSpec = Field(default_factory=TaskSpec)
    evolution: EvolutionSpec = Field(default_factory=EvolutionSpec)
    stop: StopSpec = Field(default_factory=StopSpec)
    score: ScoreSpec = Field(default_factory=ScoreSpec)
    neat: NeatSpec = Field(default_factory=NeatSpec)
    ga: GaSpec = Field(default_factory=GaSpec)
    cma: CmaSpec = Field(default_factory=CmaSpec)
    rl: RlSpec = Field(default_factory=RlSpec)
    sac: SacSpec = Field(default_factory=SacSpec)
    ppo: PpoSpec = Field(default_factory=PpoSpec)

    @property
    def trainer(self) -> str:
        return TRAINERS[self.algorithm]

    @property
    def learner(self) -> SacSpec | PpoSpec:
        return self.sac if self.algorithm == "sac" else self.ppo

    @property
    def learns_encoder(self) -> bool:
        """RL on frames has convolutions. They become the champion's encoder."""
        return self.trainer == "rl" and self.task.input.startswith("frames")

    @property
    def champion_task(self) -> TaskSpec:
        """The task as the champion's policy meets it."""
        return self.task.changed(input="encoder") if self.learns_encoder else self.task

    @property
    def encodes(self) -> bool:
        """Whether it needs the vision service."""
        return self.champion_task.input == "encoder"

    def _unused(self) -> set[str]:
        return unread_tables(self.algorithm)

    @model_validator(mode="after")
    def _every_setting_has_an_effect(self) -> Self:
        for name in sorted(self._unused()):
            table = getattr(self, name)
            for key in table.model_dump(exclude_defaults=True):
                raise ValueError(
                    f"{name}.{key} is set, but {self.algorithm} does not read [{name}]; "
                    f"start from a preset of that algorithm, which `evolane presets` lists"
                )
        if self.algorithm != "neat" and self.start_from:
            raise ValueError(
                f"start_from takes a population of NEAT's, and this is {self.algorithm}"
            )
        if self.stop.trained and self.task.name != "car":
            raise ValueError("stop.trained counts laps, which only the car drives")
        if self.rl.random_shift and not self.learns_encoder:
            raise ValueError(f"rl.random_shift moves frames, but task.input is {self.task.input}")
        return self
