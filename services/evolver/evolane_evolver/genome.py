"""neat-python genomes, and their conversion to a policy.

Breeding spends its time on connections. The library reaches their two attributes by name, through
several layers. These classes give the same results from the same random numbers, directly.
"""

from collections import defaultdict
from graphlib import TopologicalSorter
from random import gauss, random
from types import SimpleNamespace
from typing import Any

import neat
from neat.genes import DefaultConnectionGene, DefaultNodeGene
from neat.genome import DefaultGenomeConfig

from evolane.policy.format import Policy
from evolane.policy.functions import ACTIVATIONS, AGGREGATIONS
from evolane_evolver.interface import Interface

_SKIP_CYCLE_CHECK = SimpleNamespace(feed_forward=False)
_WEIGHT, _ENABLED = DefaultConnectionGene._gene_attributes
_STAYS_DISABLED = 0.75


class Connection(DefaultConnectionGene):  # type: ignore[misc]
    weight: float
    enabled: bool

    def __init__(self, key: tuple[int, int], innovation: int) -> None:
        self.key, self.innovation = key, innovation

    def crossover(self, other: "Connection") -> "Connection":
        child = Connection(self.key, self.innovation)
        child.weight = self.weight if random() > 0.5 else other.weight
        child.enabled = self.enabled if random() > 0.5 else other.enabled
        if not (self.enabled and other.enabled) and random() < _STAYS_DISABLED:
            child.enabled = False
        return child

    def mutate(self, config: Any) -> None:
        if (chance := random()) < config.weight_mutate_rate:
            self.weight += gauss(0.0, config.weight_mutate_power)
            if not config.weight_min_value <= self.weight <= config.weight_max_value:
                self.weight = _WEIGHT.clamp(self.weight, config)
        elif chance < config.weight_replace_rate + config.weight_mutate_rate:
            self.weight = _WEIGHT.init_value(config)
        if config.toggles_connections:
            self.enabled = _ENABLED.mutate_value(self.enabled, config)


class Genome(neat.DefaultGenome):  # type: ignore[misc]
    @classmethod
    def parse_config(cls, settings: dict[str, Any]) -> Any:
        genes = {"node_gene_type": DefaultNodeGene, "connection_gene_type": Connection}
        config = DefaultGenomeConfig(settings | genes, cls.__name__)
        rates = ("enabled_mutate_rate", "enabled_rate_to_true_add", "enabled_rate_to_false_add")
        config.toggles_connections = any(getattr(config, rate) for rate in rates)
        return config

    def configure_crossover(self, genome1: Any, genome2: Any, config: Any) -> None:
        # A child has exactly its fitter parent's connections, so it cannot gain a cycle, and the
        # library's check is quadratic in their number. `feed_forward` is all it reads of config.
        super().configure_crossover(genome1, genome2, _SKIP_CYCLE_CHECK)


def to_policy(genome: Genome, interface: Interface, recurrent: bool) -> Policy:
    """The network that neat-python would build, without the nodes that reach no output."""
    links = defaultdict(list)
    for (source, target), gene in genome.connections.items():
        if gene.enabled:
            links[target].append((source, gene.weight))
    needs: dict[int, list[int]] = {}
    waiting = list(range(interface.outputs))
    while waiting:
        if (key := waiting.pop()) not in needs:
            needs[key] = [source for source, _ in links[key] if source >= 0]
            waiting += needs[key]
    order = sorted(needs) if recurrent else list(TopologicalSorter(needs).static_order())

    # Input i has the key -1 - i.
    place = {key: interface.inputs + position for position, key in enumerate(order)}
    wires = [
        wire
        for key in order
        for wire in sorted([(place[s] if s >= 0 else -1 - s, weight) for s, weight in links[key]])
    ]
    nodes = [genome.nodes[key] for key in order]
    # A node without inputs gives activation(bias), except in a recurrent network, where it is 0.
    silent = [recurrent and not links[key] for key in order]
    return Policy.of(
        recurrent=recurrent,
        shift=interface.shift,
        scale=interface.scale,
        bias=[0 if off else node.bias for node, off in zip(nodes, silent, strict=True)],
        response=[0 if off else node.response for node, off in zip(nodes, silent, strict=True)],
        activation=[
            ACTIVATIONS.index("identity" if off else node.activation)
            for node, off in zip(nodes, silent, strict=True)
        ],
        aggregation=[AGGREGATIONS.index(node.aggregation) for node in nodes],
        link_count=[len(links[key]) for key in order],
        source=[source for source, _ in wires],
        weight=[weight for _, weight in wires],
        outputs=[place[key] for key in range(interface.outputs)],
    )
