"""neat-python's speciation, measuring from a representative to all the others at once."""

from collections.abc import Callable, Sequence
from typing import Any

import neat
import numpy as np
from neat.species import Species
from numpy.typing import NDArray

from evolane.policy.format import Doubles
from evolane_evolver.genes import genomes_to_arrays
from evolane_evolver.genome import Genome


class _Genes:
    """One kind of gene, of all genomes end to end."""

    def __init__(self, genes: NDArray[Any], keys: NDArray[Any], counts: NDArray[Any]) -> None:
        self._genes, self._counts = genes, counts
        self._owners = np.repeat(np.arange(len(counts)), counts)
        self._starts = np.cumsum(counts) - counts
        distinct, self._kinds = np.unique(keys, return_inverse=True)
        self._kind_count = len(distinct)

    def distances(
        self, genome: int, numbers: list[str], choices: list[str], config: Any
    ) -> Doubles:
        own = np.arange(self._counts[genome]) + self._starts[genome]
        twin_of_kind = np.full(self._kind_count, -1)
        twin_of_kind[self._kinds[own]] = own
        twins, genes, size = twin_of_kind[self._kinds], self._genes, len(self._counts)
        is_shared = twins >= 0
        differences = sum(abs(genes[name] - genes[name][twins]) for name in numbers)
        differences += sum(genes[name] != genes[name][twins] for name in choices)
        disjoint = len(own) + self._counts - 2 * np.bincount(self._owners, is_shared, size)
        total = disjoint * config.compatibility_disjoint_coefficient
        differing = np.bincount(self._owners, differences * is_shared, size)
        total = total + differing * config.compatibility_weight_coefficient
        return np.asarray(total / np.maximum(self._counts, max(len(own), 1)))


def measure(genomes: Sequence[Genome], config: Any) -> Callable[[int], Doubles]:
    """The compatibility distances from the genome at a place to all of them."""
    arrays = genomes_to_arrays(genomes)
    counts, genes = arrays["genomes"], arrays["connections"]
    nodes = _Genes(arrays["nodes"], arrays["nodes"]["key"], counts["nodes"])
    keys = genes["source"].astype(np.int64) * 2**32 + genes["target"]
    links = _Genes(genes, keys, counts["connections"])
    return lambda place: (
        nodes.distances(place, ["bias", "response"], ["activation", "aggregation"], config)
        + links.distances(place, ["weight"], ["enabled"], config)
    )


class SpeciesSet(neat.DefaultSpeciesSet):  # type: ignore[misc]
    def speciate(self, config: Any, population: dict[int, Genome], generation: int) -> None:
        genomes, old = [population[key] for key in sorted(population)], sorted(self.species)
        size, threshold = len(genomes), self.species_set_config.compatibility_threshold
        former = [self.species[key].representative for key in old]
        distances = measure([*genomes, *former], config.genome_config)

        # Each species is now represented by the genome that is nearest to its former one.
        is_free, leaders = np.ones(size, bool), {}
        for number, key in enumerate(old):
            leaders[key] = int(np.where(is_free, distances(size + number)[:size], np.inf).argmin())
            is_free[leaders[key]] = False

        # The others join the nearest in turn. One that is near none founds a species.
        nearest, homes = np.full(size, np.inf), np.zeros(size, int)

        def attract(key: int, first: int) -> None:
            own = distances(leaders[key])[:size]
            is_nearer = (own < nearest) & (np.arange(size) >= first)
            nearest[is_nearer], homes[is_nearer] = own[is_nearer], key

        for key in old:
            attract(key, 0)
        while len(strays := np.flatnonzero(is_free & (nearest >= threshold))):
            leaders[key := next(self.indexer)] = founder = int(strays[0])
            is_free[founder] = False
            attract(key, founder)

        for key, leader in leaders.items():
            places = [leader, *np.flatnonzero(is_free & (homes == key)).tolist()]
            species = self.species.setdefault(key, Species(key, generation))
            species.update(genomes[leader], {genomes[i].key: genomes[i] for i in places})
