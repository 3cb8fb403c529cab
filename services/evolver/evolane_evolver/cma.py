"""CMA-ES, by the `cmaes` library, on networks of one fixed shape."""

from typing import Any

import numpy as np
from cmaes import CMA

from evolane.files import Arrays
from evolane.policy.format import Doubles
from evolane.spec.cma import CmaSpec
from evolane_evolver.fixed_shape import FixedShapePopulation
from evolane_evolver.interface import Interface

# What `tell` changes. The library offers its state only to pickle.
_LEARNED = ("_mean", "_sigma", "_C", "_B", "_D", "_p_sigma", "_pc", "_g")
# Where fitness says nothing, the distribution drifts until the library's arithmetic fails.
_SHORTEST_STEP, _LONGEST_STEP = 1e-9, 1e3
_MOST_ELONGATED = 1e6


class CmaPopulation(FixedShapePopulation):
    def __init__(self, spec: CmaSpec, interface: Interface) -> None:
        super().__init__(spec.hidden, spec.population, interface)
        self._spec = spec
        self._strategy = self._new_strategy(np.zeros(self._sizes.sum()))

    def _new_strategy(self, mean: Doubles) -> Any:
        return CMA(mean, self._spec.sigma, population_size=self._spec.population)

    def _start(self) -> None:
        self._strategy = self._new_strategy(np.zeros(self._sizes.sum()))
        self._sample()

    def _sample(self) -> None:
        """As the library's `ask` (equations 38 to 40 of Hansen's tutorial), but all at once."""
        strategy = self._strategy
        axes, lengths = strategy._eigen_decomposition()
        steps = (self._random.standard_normal(self.genomes.shape) * lengths) @ axes.T
        self.genomes = strategy.mean + strategy._sigma * steps

    def _breed(self, fitness: Doubles) -> None:
        self._strategy.tell(list(zip(self.genomes, -fitness, strict=True)))
        lengths = self._strategy._sigma * self._strategy._eigen_decomposition()[1]
        shortest, longest = lengths.min(), lengths.max()
        ceiling = min(_LONGEST_STEP, _MOST_ELONGATED * shortest)
        if not (shortest > _SHORTEST_STEP and longest < ceiling):  # also when they are NaN
            self._strategy = self._new_strategy(self._strategy.mean)
        self._sample()

    def history_columns(self) -> dict[str, Any]:
        return {"sigma": float(self._strategy._sigma)}

    def lineage(self) -> Arrays:
        learned = {name: np.array(getattr(self._strategy, name)) for name in _LEARNED}
        return super().lineage() | learned

    def take_up(self, lineage: Arrays) -> None:
        super().take_up(lineage)
        for name in _LEARNED:
            array = lineage[name]
            setattr(self._strategy, name, array.copy(order="K") if array.ndim else array.item())
