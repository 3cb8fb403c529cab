"""One generation's reproduction and speciation, against plain neat-python."""

import random
from types import SimpleNamespace

import neat
import numpy as np

from benchmarks.timing import seconds
from evolane.spec.neat import NeatSpec
from evolane_evolver.interface import Interface
from evolane_evolver.neat_population import NeatPopulation, library_config, library_settings

POPULATION = 200


def interface(inputs):
    return Interface(np.zeros(inputs), np.ones(inputs), 4)


def plain_config(inputs, population):
    """evolane's default settings, with the library's own classes."""
    spec = NeatSpec(pop_size=population)
    parts = vars(library_config(spec, interface(inputs))) | {
        "genome_type": neat.DefaultGenome,
        "genome_config": neat.DefaultGenome.parse_config(library_settings(spec, interface(inputs))),
        "reproduction_type": neat.DefaultReproduction,
        "species_set_type": neat.DefaultSpeciesSet,
        "stagnation_type": neat.DefaultStagnation,
    }
    return SimpleNamespace(**spec.model_dump(), **parts)


def compare(inputs):
    def assign(genomes, config):
        for _, genome in genomes:
            genome.fitness = random.random()

    plain = neat.Population(plain_config(inputs, POPULATION), seed=0)
    peer = seconds(lambda: plain.run(assign, 1))
    population = NeatPopulation(NeatSpec(pop_size=POPULATION), interface(inputs))
    population.begin(0)
    ours = seconds(lambda: population.tell([random.random() for _ in range(POPULATION)]))
    print(f"{inputs:5} inputs: {ours:.3f} s, neat-python {peer:.3f} s: {peer / ours:.1f}x")


if __name__ == "__main__":
    for inputs in (24, 1024):
        compare(inputs)
