"""Kovalský's genetic algorithm, on networks of one fixed shape."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from evolane.errors import InputError
from evolane.files import Arrays
from evolane.policy.format import Doubles, Policy, dense_policy
from evolane.policy.functions import TANH_GAIN
from evolane.spec.ga import GaSpec
from evolane_evolver.interface import Interface


def matrix_shapes(spec: GaSpec, interface: Interface) -> list[tuple[int, int]]:
    """Each layer's weights, then its biases."""
    widths = [interface.inputs, *spec.hidden, interface.outputs]
    return [(nodes, columns) for reads, nodes in pairwise(widths) for columns in (reads, 1)]


class GaPopulation:
    """A genome is a row of `genomes`: its matrices, end to end."""

    def __init__(self, spec: GaSpec, interface: Interface) -> None:
        self._spec, self._interface = spec, interface
        self._shapes = matrix_shapes(spec, interface)
        self._sizes = np.prod(self._shapes, axis=1)
        self.genomes: Doubles = np.empty((0, self._sizes.sum()))
        self.generation = 0
        self._random = np.random.default_rng(0)

    @property
    def age(self) -> int:
        return self.generation

    def begin(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self.genomes = self._newcomers(self._spec.population)

    def _newcomers(self, count: int) -> Doubles:
        return self._spec.initial_weight * self._random.uniform(-1, 1, (count, self._sizes.sum()))

    def ask(self) -> list[Policy]:
        return [self._policy(genome) for genome in self.genomes]

    def _policy(self, genome: Doubles) -> Policy:
        parts = np.split(genome / TANH_GAIN, np.cumsum(self._sizes)[:-1])
        layers = [
            (weights.reshape(shape), biases, "tanh")
            for weights, biases, shape in zip(
                parts[::2], parts[1::2], self._shapes[::2], strict=True
            )
        ]
        interface = self._interface
        return replace(dense_policy(layers), shift=interface.shift, scale=interface.scale)

    def tell(self, fitness: Sequence[float]) -> None:
        """The best stay, children of the pool follow, and newcomers fill the rest."""
        spec, scores = self._spec, np.array(fitness)
        ranked = np.argsort(-scores, kind="stable")
        pool = np.r_[ranked[: spec.best], ranked[len(ranked) - spec.worst :]]
        # The thesis's fitness is never negative. Other rewards are raised until they are not.
        weights = scores[pool] - min(scores.min(), 0) + 1e-9
        couples = self._random.choice(pool, (2, spec.children), p=weights / weights.sum())
        mothers, fathers = self.genomes[couples]
        children = self._mutated(np.where(self._pick_matrices(0.5), mothers, fathers))
        newcomers = self._newcomers(spec.population - spec.best - spec.children)
        self.genomes = np.concatenate([self.genomes[ranked[: spec.best]], children, newcomers])
        self.generation += 1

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

    def history_columns(self) -> dict[str, Any]:
        return {}

    def state(self) -> tuple[dict[str, Any], Arrays]:
        header = {"generation": self.generation, "random": self._random.bit_generator.state}
        return header, {"genomes": self.genomes}

    def restore(self, header: dict[str, Any], arrays: Arrays) -> None:
        if arrays["genomes"].shape != (self._spec.population, self._sizes.sum()):
            raise InputError("the spec and the checkpoint differ in their sizes; undo the change")
        self.genomes, self.generation = arrays["genomes"], header["generation"]
        self._random.bit_generator.state = header["random"]
