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
        self._end = 0 if spec.start_from else settings.scouts * self._generations
        # Speed alone counts. Punished for falling, young populations learn to stand or creep.
        steps = min(spec.task.max_steps, settings.scout_steps)
        self.task = spec.task.unpunished().changed(max_steps=steps)
        self._recent: list[float] = []
        self._leading_fitness: float | None = None
        self._leader: Arrays = {}

    def covers(self, generation: int) -> bool:
        return generation <= self._end

    def judge(self, population: Population, fitness: Doubles) -> None:
        """Call it after `tell`. At the end of a scout's life, it puts the next one in its place."""
        self._recent = [*self._recent, float(fitness.max())][-_JUDGED_GENERATIONS:]
        if population.generation % self._generations or not population:
            return
        own, self._recent = statistics.fmean(self._recent), []
        if self._leading_fitness is None or own > self._leading_fitness:
            self._leading_fitness = own
            self._leader = population.lineage()
        if population.generation < self._end:
            population.begin_again()
        else:
            population.take_up(self._leader)
            self._leading_fitness, self._leader = None, {}

    def state(self) -> tuple[dict[str, Any], Arrays]:
        return {"recent": self._recent, "leading_fitness": self._leading_fitness}, self._leader

    def restore(self, header: dict[str, Any], arrays: Arrays) -> None:
        self._recent, self._leading_fitness = header["recent"], header["leading_fitness"]
        self._leader = arrays
