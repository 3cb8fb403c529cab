"""Genomes as arrays. Genes keep their order, because mutation draws random numbers in it."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from neat.genes import DefaultNodeGene

from evolane.files import Arrays
from evolane.policy.functions import ACTIVATIONS, AGGREGATIONS
from evolane_evolver.genome import Connection, Genome

_GENOME = np.dtype([("key", "i8"), ("nodes", "i8"), ("connections", "i8")])
_NODE = np.dtype(
    [("key", "i8"), ("bias", "f8"), ("response", "f8"), ("activation", "u1"), ("aggregation", "u1")]
)
_CONNECTION = np.dtype(
    [("source", "i4"), ("target", "i4"), ("innovation", "i8"), ("weight", "f8"), ("enabled", "?")]
)


def genomes_to_arrays(population: Iterable[Genome]) -> Arrays:
    genomes = list(population)
    nodes = (
        (
            n.key,
            n.bias,
            n.response,
            ACTIVATIONS.index(n.activation),
            AGGREGATIONS.index(n.aggregation),
        )
        for genome in genomes
        for n in genome.nodes.values()
    )
    connections = (
        (*c.key, c.innovation, c.weight, c.enabled)
        for genome in genomes
        for c in genome.connections.values()
    )
    return {
        "genomes": np.array([(g.key, len(g.nodes), len(g.connections)) for g in genomes], _GENOME),
        "nodes": np.fromiter(nodes, _NODE),
        "connections": np.fromiter(connections, _CONNECTION),
    }


def genomes_from_arrays(arrays: Arrays) -> dict[int, Genome]:
    nodes, connections = iter(arrays["nodes"].tolist()), iter(arrays["connections"].tolist())
    population = {}
    for genome_key, node_count, connection_count in arrays["genomes"].tolist():
        genome = population[genome_key] = Genome(genome_key)
        for key, bias, response, activation, aggregation in islice(nodes, node_count):
            node = genome.nodes[key] = DefaultNodeGene(key)
            node.bias, node.response = bias, response
            node.activation, node.aggregation = ACTIVATIONS[activation], AGGREGATIONS[aggregation]
            node.time_constant = 1.0  # for continuous-time networks, which evolane does not build
        for source, target, innovation, weight, enabled in islice(connections, connection_count):
            gene = Connection((source, target), innovation)
            gene.weight, gene.enabled = weight, enabled
            genome.connections[gene.key] = gene
    return population
