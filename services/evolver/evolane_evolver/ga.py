"""Kovalský's genetic algorithm, on networks of one fixed shape."""

from typing import Any

import numpy as np

from evolane.policy.format import Doubles
from evolane.spec.ga import GaSpec
from evolane_evolver.fixed_shape import FixedShapePopulation
from evolane_evolver.interface import Interface


class GaPopulation(FixedShapePopulation):
    def __init__(self, spec: GaSpec, interface: Interface) -> None:
        super().__init__(spec.hidden, spec.population, interface)
        self._spec = spec

    def _start(self) -> None:
        self.genomes = self._newcomers(self._spec.population)

    def _newcomers(self, count: int) -> Doubles:
        return self._spec.initial_weight * self._random.uniform(-1, 1, (count, self._sizes.sum()))

    def _breed(self, fitness: Doubles) -> None:
        """The best stay, children of the pool follow, and newcomers fill the rest."""
        spec = self._spec
        ranked = np.argsort(-fitness, kind="stable")
        pool = np.r_[ranked[: spec.best], ranked[len(ranked) - spec.worst :]]
        # The thesis's fitness is never negative. Other rewards are raised until they are not.
        weights = fitness[pool] - min(fitness.min(), 0) + 1e-9
        couples = self._random.choice(pool, (2, spec.children), p=weights / weights.sum())
        mothers, fathers = self.genomes[couples]
        children = self._mutated(np.where(self._pick_matrices(0.5), mothers, fathers))
        newcomers = self._newcomers(spec.population - spec.best - spec.children)
        self.genomes = np.concatenate([self.genomes[ranked[: spec.best]], children, newcomers])

    def _pick_matrices(self, chance: float) -> Any:
        """For each child and gene, whether its whole matrix is picked."""
        picked = self._random.random((self._spec.children, len(self._sizes))) < chance
        return picked.repeat(self._sizes, axis=1)

    def _mutated(self, children: Doubles) -> Doubles:
        spec, random = self._spec, self._random
        changed = self._pick_matrices(spec.mutation_rate)
        changed &= random.random(children.shape) < spec.mutation_share
        moved = children + spec.mutation_power * random.uniform(-1, 1, children.shape)
        return np.where(changed, moved.clip(-spec.max_weight, spec.max_weight), children)
