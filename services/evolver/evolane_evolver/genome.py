"""neat-python genomes: quick crossover, and conversion to a policy."""

from collections import defaultdict
from graphlib import TopologicalSorter
from types import SimpleNamespace
from typing import Any

import neat

from evolane.policy.format import Policy
from evolane.policy.functions import ACTIVATIONS, AGGREGATIONS
from evolane_evolver.interface import Interface

_SKIP_CYCLE_CHECK = SimpleNamespace(feed_forward=False)


class Genome(neat.DefaultGenome):  # type: ignore[misc]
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
