"""neat-python's reproduction and speciation, behind ask and tell."""

import random
from collections.abc import Sequence
from itertools import count
from types import SimpleNamespace
from typing import Any

import neat
from neat.reporting import ReporterSet
from neat.species import Species

from evolane.files import Arrays
from evolane.policy.format import Policy
from evolane.spec.neat import NUMBER_GENES, SECTIONS, NeatSpec
from evolane_evolver.genes import genomes_from_arrays, genomes_to_arrays
from evolane_evolver.genome import Genome, to_policy
from evolane_evolver.interface import Interface
from evolane_evolver.speciation import SpeciesSet

_STEERING = 1.05


class _Reproduction(neat.DefaultReproduction):  # type: ignore[misc]
    @staticmethod
    def compute_spawn(fitness: Any, sizes: Any, pop_size: int, min_species_size: int) -> list[int]:
        # The library takes back at most one surplus child per species, and raises if more remain.
        spawn: list[int] = neat.DefaultReproduction.compute_spawn(
            fitness, sizes, pop_size, min_species_size
        )
        while sum(spawn) > pop_size + 1:
            spawn[spawn.index(max(spawn))] -= 1
        return spawn


def library_settings(spec: NeatSpec, interface: Interface) -> dict[str, str]:
    """As a config file would hold them."""
    sizes = {"num_inputs": interface.inputs, "num_outputs": interface.outputs}
    return {key: " ".join(str(value).split()) for key, value in (spec.model_dump() | sizes).items()}


def library_config(spec: NeatSpec, interface: Interface) -> Any:
    """What `neat.Config` would make of a file with these settings."""
    text = library_settings(spec, interface)

    def parse(kind: Any) -> Any:
        return kind.parse_config({key: text[key] for key in SECTIONS[kind.__name__]})

    return SimpleNamespace(
        genome_type=Genome,
        genome_config=Genome.parse_config(text),
        species_set_config=parse(neat.DefaultSpeciesSet),
        stagnation_config=parse(neat.DefaultStagnation),
        reproduction_config=parse(neat.DefaultReproduction),
    )


class NeatPopulation:
    """Draws from the global `random`, as the library does, so a process holds only one."""

    def __init__(self, spec: NeatSpec, interface: Interface) -> None:
        self._spec, self._interface = spec, interface
        self._config = config = library_config(spec, interface)
        stagnation = neat.DefaultStagnation(config.stagnation_config, ReporterSet())
        self._reproduction = _Reproduction(config.reproduction_config, ReporterSet(), stagnation)
        self._species = SpeciesSet(config.species_set_config, ReporterSet())
        self.genome_config = config.genome_config
        self.genome_config.node_indexer = count(interface.outputs)
        self.genome_config.innovation_tracker = self._reproduction.innovation_tracker
        self.genomes: dict[int, Genome] = {}
        self.generation = 0
        self.age = 0  # also counts the generations of the run that this one started from

    def __len__(self) -> int:
        return len(self.genomes)

    def begin(self, seed: int) -> None:
        random.seed(seed)
        self._populate(self._create())

    def begin_again(self) -> None:
        self.age = 0
        self._species.species.clear()
        self._config.species_set_config.compatibility_threshold = self._spec.compatibility_threshold
        self._populate(self._create())

    def adopt(self, genomes: Sequence[Genome]) -> None:
        """Go on with these genomes instead, repeated or cut to this population's size."""
        source = [genomes[i % len(genomes)] for i in range(self._spec.pop_size)]
        arrays = genomes_to_arrays(source)
        arrays["genomes"]["key"] = [next(self._reproduction.genome_indexer) for _ in source]
        self._species.species.clear()
        self._populate(genomes_from_arrays(arrays))

    def lineage(self) -> Arrays:
        return genomes_to_arrays(self.genomes.values())

    def take_up(self, lineage: Arrays) -> None:
        self.adopt(list(genomes_from_arrays(lineage).values()))

    def ask(self) -> list[Policy]:
        recurrent = not self._spec.feed_forward
        return [to_policy(genome, self._interface, recurrent) for genome in self.genomes.values()]

    def tell(self, fitness: Sequence[float]) -> None:
        for genome, value in zip(self.genomes.values(), fitness, strict=True):
            genome.fitness = value
        self._anneal()
        children = self._reproduction.reproduce(
            self._config, self._species, self._spec.pop_size, self.generation
        )
        self._populate(children or (self._create() if self._spec.reset_on_extinction else {}))
        self.generation += 1
        self.age += 1

    def _anneal(self) -> None:
        """Large steps find a gait, but then make most children fall; small ones polish it."""
        spec = self._spec
        share = spec.final_mutation_share ** min(self.age / spec.annealing_generations, 1)
        for name in (f"{gene}_mutate_power" for gene in NUMBER_GENES):
            setattr(self.genome_config, name, share * getattr(spec, name))

    def species_sizes(self) -> dict[int, int]:
        return {key: len(species.members) for key, species in self._species.species.items()}

    def history_columns(self) -> dict[str, Any]:
        species = self.species_sizes()
        sizes = " ".join(f"s{key}={size}" for key, size in species.items())
        return {"species": len(species), "species_sizes": sizes}

    def _create(self) -> dict[int, Genome]:
        return dict(self._reproduction.create_new(Genome, self.genome_config, self._spec.pop_size))

    def _populate(self, genomes: dict[int, Genome]) -> None:
        self.genomes = genomes
        self._reproduction.ancestors.clear()  # it would grow for ever
        if genomes:
            self._speciate()

    def _speciate(self) -> None:
        spec, species_set, settings = self._spec, self._species, self._config.species_set_config
        room = spec.pop_size // max(spec.elitism, spec.min_species_size)
        known, threshold = set(species_set.species), settings.compatibility_threshold
        species_set.speciate(self._config, self.genomes, self.generation)
        while len(species_set.species) > room:  # reproduction would raise
            species_set.species = {k: s for k, s in species_set.species.items() if k in known}
            settings.compatibility_threshold *= 1.5
            species_set.speciate(self._config, self.genomes, self.generation)
        if spec.target_species:
            threshold, present = settings.compatibility_threshold, set(species_set.species)
            if len(present) < spec.target_species:
                threshold = max(threshold / _STEERING, 1e-6)
            # Species never merge, so a higher threshold helps only while new ones still appear.
            elif len(present) > spec.target_species and present - known:
                threshold *= _STEERING
        settings.compatibility_threshold = threshold
        for species in species_set.species.values():
            species.fitness_history = sorted(species.fitness_history)[-1:]  # only the best is read

    def _counters(self) -> list[tuple[Any, str]]:
        return [
            (self._reproduction, "genome_indexer"),
            (self.genome_config, "node_indexer"),
            (self._species, "indexer"),
        ]

    def state(self) -> tuple[dict[str, Any], Arrays]:
        counters = {}
        for owner, name in self._counters():  # reading a counter advances it, so put it back
            counters[name] = next(getattr(owner, name))
            setattr(owner, name, count(counters[name]))
        header = {
            "inputs": self._interface.inputs,
            "outputs": self._interface.outputs,
            "feed_forward": self._spec.feed_forward,
            "generation": self.generation,
            "age": self.age,
            "counters": counters,
            "innovation": self._reproduction.innovation_tracker.global_counter,
            "threshold": self._config.species_set_config.compatibility_threshold,
            "random": random.getstate(),
            "species": [
                {
                    "key": species.key,
                    "created": species.created,
                    "last_improved": species.last_improved,
                    "fitness_history": species.fitness_history,
                    "representative": species.representative.key,
                    "members": list(species.members),
                }
                for species in self._species.species.values()
            ],
        }
        return header, self.lineage()

    def restore_counters(self, header: dict[str, Any]) -> None:
        self.age = header["age"]
        for owner, name in self._counters():
            setattr(owner, name, count(header["counters"][name]))
        self._reproduction.innovation_tracker.global_counter = header["innovation"]
        if self._spec.target_species:
            self._config.species_set_config.compatibility_threshold = header["threshold"]

    def restore(self, header: dict[str, Any], arrays: Arrays) -> None:
        self.genomes, self.generation = genomes_from_arrays(arrays), header["generation"]
        self.restore_counters(header)
        for saved in header["species"]:
            species = self._species.species[saved["key"]] = Species(saved["key"], saved["created"])
            species.last_improved = saved["last_improved"]
            species.fitness_history = saved["fitness_history"]
            members = {key: self.genomes[key] for key in saved["members"]}
            species.update(members[saved["representative"]], members)
        version, words, next_gauss = header["random"]
        random.setstate((version, tuple(words), next_gauss))
