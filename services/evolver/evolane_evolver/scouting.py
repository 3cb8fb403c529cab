"""A race between short-lived populations, whose winner goes on.

A population keeps the gait that it first finds, and most gaits are too slow to reach 300.
"""

import statistics
from typing import Any

from evolane.files import Arrays
from evolane.policy.format import Doubles
from evolane.spec.run import RunSpec
from evolane_evolver.population import Population

_JUDGED_GENERATIONS = 5


class Scouting:
    def __init__(self, spec: RunSpec) -> None:
        settings = spec.evolution
        self._generations = settings.scout_generations
        self._first_check, self._target = settings.scout_first_check, settings.scout_target
        self._scouts = 0 if spec.start_from else settings.scouts
        # Speed alone counts. Punished for falling, young populations learn to stand or creep.
        steps = min(spec.task.max_steps, settings.scout_steps)
        self.task = spec.task.unpunished().changed(max_steps=steps)
        self._ended = 0
        self._recent: list[float] = []
        self._checks: list[list[float]] = []  # at each, the fitness of the scouts that got there
        self._leading_fitness: float | None = None
        self._leader: Arrays = {}

    @property
    def is_under_way(self) -> bool:
        return self._ended < self._scouts

    def trails(self, fitness: Doubles) -> bool:
        """Whether this generation is too far behind for a challenge to be worth its episodes."""
        bar = self._leading_fitness
        return bool(self._first_check and bar is not None and fitness.max() < bar)

    def judge(self, population: Population, fitness: Doubles) -> None:
        """Call it after `tell`. At the end of a scout's life, it puts the next one in its place."""
        self._recent = [*self._recent, float(fitness.max())][-_JUDGED_GENERATIONS:]
        own = statistics.fmean(self._recent)
        if not population:
            return
        if population.age < self._generations:
            if self._passes(population.age, own):
                return
        elif self._leading_fitness is None or own > self._leading_fitness:
            self._leading_fitness, self._leader = own, population.lineage()
        is_good_enough = population.age == self._generations and own >= self._target
        self._ended, self._recent = self._scouts if is_good_enough else self._ended + 1, []
        if self.is_under_way:
            population.begin_again()
        else:
            population.take_up(self._leader)
            population.age = self._generations
            self._leading_fitness, self._leader, self._checks = None, {}, []

    def _passes(self, age: int, own: float) -> bool:
        """The median stopping rule. The first scout passes every check, so there is a leader."""
        check, since = divmod(age - self._first_check, _JUDGED_GENERATIONS)
        if not self._first_check or check < 0 or since:
            return True
        if check == len(self._checks):
            self._checks.append([])
        self._checks[check].append(own)
        return own >= statistics.median(self._checks[check])

    def state(self) -> tuple[dict[str, Any], Arrays]:
        header = {
            "ended": self._ended,
            "recent": self._recent,
            "checks": self._checks,
            "leading_fitness": self._leading_fitness,
        }
        return header, self._leader

    def restore(self, header: dict[str, Any], arrays: Arrays, generation: int) -> None:
        # A stored run whose scouts all lived in full may lack these two.
        self._ended = header.get("ended", generation // self._generations)
        self._checks = header.get("checks", [])
        self._recent, self._leading_fitness = header["recent"], header["leading_fitness"]
        self._leader = arrays
