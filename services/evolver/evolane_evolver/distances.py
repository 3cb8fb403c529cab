"""neat-python's compatibility distance, from one genome to all the others at once."""

from collections.abc import Mapping
from typing import Any

import numpy as np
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


class Distances:
    """Speciation only ever measures from a species' representative, and those are few."""

    def __init__(self, genomes: Mapping[int, Genome], config: Any) -> None:
        arrays = genomes_to_arrays(genomes.values())
        nodes, links, counts = arrays["nodes"], arrays["connections"], arrays["genomes"]
        link_keys = links["source"].astype(np.int64) * 2**32 + links["target"]
        self._nodes = _Genes(nodes, nodes["key"], counts["nodes"])
        self._links = _Genes(links, link_keys, counts["connections"])
        self._places, self._config = {key: place for place, key in enumerate(genomes)}, config
        self._rows: dict[int, list[float]] = {}

    def between(self, one: int, other: int) -> float:
        if one not in self._rows:
            place, config = self._places[one], self._config
            nodes = self._nodes.distances(
                place, ["bias", "response"], ["activation", "aggregation"], config
            )
            links = self._links.distances(place, ["weight"], ["enabled"], config)
            self._rows[one] = (nodes + links).tolist()
        return self._rows[one][self._places[other]]
