"""Networks of one fixed shape, whose genome is a row of numbers: their matrices, end to end."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from evolane.errors import InputError
from evolane.files import Arrays
from evolane.policy.format import Doubles, Policy, dense_policy
from evolane.policy.functions import TANH_GAIN
from evolane_evolver.interface import Interface


def matrix_shapes(hidden: Sequence[int], interface: Interface) -> list[tuple[int, int]]:
    """Each layer's weights, then its biases."""
    widths = [interface.inputs, *hidden, interface.outputs]
    return [(nodes, columns) for reads, nodes in pairwise(widths) for columns in (reads, 1)]


class FixedShapePopulation(ABC):
    def __init__(self, hidden: Sequence[int], size: int, interface: Interface) -> None:
        shapes = matrix_shapes(hidden, interface)
        self._sizes = np.prod(shapes, axis=1)
        self.genomes: Doubles = np.empty((size, self._sizes.sum()))
        self._is_bias = np.repeat(np.arange(len(shapes)) % 2 == 1, self._sizes)
        layers = [(np.zeros(shape), np.zeros(shape[0]), "tanh") for shape in shapes[::2]]
        self._network = replace(dense_policy(layers), shift=interface.shift, scale=interface.scale)
        self.generation = self.age = 0
        self._random = np.random.default_rng(0)

    @abstractmethod
    def _start(self) -> None:
        """Fill `genomes` from nothing."""

    @abstractmethod
    def _breed(self, fitness: Doubles) -> None:
        """Replace `genomes`."""

    def __len__(self) -> int:
        return len(self.genomes)

    def begin(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self.begin_again()

    def begin_again(self) -> None:
        self.age = 0
        self._start()

    def ask(self) -> list[Policy]:
        genes = self.genomes / TANH_GAIN
        return [
            replace(self._network, weight=weights, bias=biases)
            for weights, biases in zip(
                genes[:, ~self._is_bias], genes[:, self._is_bias], strict=True
            )
        ]

    def tell(self, fitness: Sequence[float]) -> None:
        self._breed(np.array(fitness))
        self.generation += 1
        self.age += 1

    def history_columns(self) -> dict[str, Any]:
        return {}

    def lineage(self) -> Arrays:
        return {"genomes": self.genomes}

    def take_up(self, lineage: Arrays) -> None:
        if lineage["genomes"].shape != self.genomes.shape:
            raise InputError("the spec and the checkpoint differ in their sizes; undo the change")
        self.genomes = lineage["genomes"]

    def state(self) -> tuple[dict[str, Any], Arrays]:
        random = self._random.bit_generator.state
        return {"generation": self.generation, "age": self.age, "random": random}, self.lineage()

    def restore(self, header: dict[str, Any], arrays: Arrays) -> None:
        self.take_up(arrays)
        self.generation = header["generation"]
        self.age = header.get("age", self.generation)  # a stored run without scouts may lack it
        self._random.bit_generator.state = header["random"]
