"""The population and the ask/tell loop."""

import json
import random
import shutil
from types import SimpleNamespace

import neat
import numpy as np
import pytest
from neat.reporting import ReporterSet
from support import SMALL, history_of, plain_interface

from evolane import seeds, store
from evolane.policy.format import pack
from evolane.spec.load import load_run_spec
from evolane.spec.neat import NeatSpec
from evolane_evolver.evolution import Evolution
from evolane_evolver.genes import genomes_to_arrays
from evolane_evolver.genome import Genome, to_policy
from evolane_evolver.interface import Interface
from evolane_evolver.neat_population import NeatPopulation, library_settings
from evolane_evolver.speciation import SpeciesSet, measure
from evolane_evolver.transfer import replace_lidar

RESTLESS = {
    "pop_size": 30,
    "node_add_prob": 0.5,
    "conn_add_prob": 0.8,
    "node_delete_prob": 0.2,
    "max_stagnation": 3,
}


def breed(population, generations):
    for _ in range(generations):
        population.tell([float(np.sin(policy.weight.sum())) for policy in population.ask()])


def begun(inputs=5, seed=0, **settings):
    population = NeatPopulation(NeatSpec(**settings), plain_interface(inputs))
    population.begin(seed)
    return population


def same(one, other):
    return all(np.array_equal(one[name], other[name]) for name in one)


def evolve(folder, rollouts, *settings, interrupted=lambda: False):
    folder.mkdir(exist_ok=True)
    spec = load_run_spec("walker-neat", [*SMALL, *settings])
    evolution = Evolution(folder, spec, rollouts, Interface.of(rollouts.describe(spec.task)))
    return evolution, evolution.run(interrupted, lambda: None)


@pytest.mark.parametrize("feed_forward", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_restored_population_breeds_exactly_like_one_that_was_never_saved(seed, feed_forward):
    straight = begun(seed=seed, feed_forward=feed_forward, **RESTLESS)
    breed(straight, 20)
    saved = begun(seed=seed, feed_forward=feed_forward, **RESTLESS)
    for _ in range(5):
        breed(saved, 4)
        header, arrays = saved.state()
        saved = begun(seed=99, feed_forward=feed_forward, **RESTLESS)
        saved._species.species.clear()
        saved.restore(json.loads(json.dumps(header)), arrays)
    assert same(
        genomes_to_arrays(saved.genomes.values()), genomes_to_arrays(straight.genomes.values())
    )
    assert saved.species_sizes() == straight.species_sizes()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"weight_replace_rate": 0.1, "weight_max_value": 0.2, "enabled_mutate_rate": 0.2},
        {"initial_connection": "unconnected", "activation_options": "tanh relu"}
        | {"activation_mutate_rate": 0.3, "enabled_rate_to_true_add": 0.1},
    ],
)
def test_quick_genes_breed_and_speciate_as_the_librarys_do(settings):
    spec, outcomes = NeatSpec(**RESTLESS, **settings), []
    for kind in (Genome, neat.DefaultGenome):
        config = kind.parse_config(library_settings(spec, plain_interface(5)))
        config.innovation_tracker = neat.InnovationTracker()
        random.seed(0)
        genomes = [kind(key) for key in range(60)]
        for genome in genomes:
            genome.fitness = random.random()
            if genome.key < 4:
                genome.configure_new(config)
            else:
                genome.configure_crossover(*random.sample(genomes[: genome.key][-6:], 2), config)
                genome.mutate(config)
        outcomes.append(genomes)
    ours, theirs = outcomes
    assert same(genomes_to_arrays(ours), genomes_to_arrays(theirs))
    distances = measure(ours, config)
    for place, one in enumerate(theirs):
        assert distances(place) == pytest.approx([one.distance(o, config) for o in theirs], 1e-12)

    threshold = SimpleNamespace(compatibility_threshold=np.median(distances(30)) * 0.51)
    sets = [kind(threshold, ReporterSet()) for kind in (SpeciesSet, neat.DefaultSpeciesSet)]
    for generation in range(4):
        population = {genome.key: genome for genome in theirs[5 * generation :][:45]}
        for own in sets:
            own.speciate(SimpleNamespace(genome_config=config), population, generation)
        our_species, species = (
            [
                (key, s.created, s.representative.key, list(s.members))
                for key, s in own.species.items()
            ]
            for own in sets
        )
        assert our_species == species
    assert 3 < len(species) < 45


@pytest.mark.parametrize("target", [0, 50])
def test_more_species_than_the_population_can_hold_do_not_crash_it(target):
    population = begun(pop_size=20, elitism=3, compatibility_threshold=1e-4, target_species=target)
    for _ in range(30):
        breed(population, 1)
        assert len(population.genomes) == 20
        assert 1 < len(population.species_sizes()) <= 6


@pytest.mark.parametrize(("threshold", "at_first"), [(5, 1), (0.01, 30)])
def test_species_count_keeps_returning_to_its_target_and_nothing_piles_up(threshold, at_first):
    population, counts = begun(pop_size=60, target_species=6, compatibility_threshold=threshold), []
    counts.append(len(population.species_sizes()))
    for _ in range(400):
        breed(population, 1)
        counts.append(len(population.species_sizes()))
    assert abs(counts[0] - at_first) <= at_first / 2
    # Species appear in bursts and leave only by stagnating, so the target is the swings' low end.
    assert 6 in counts[200:]
    assert 6 <= np.median(counts[200:]) <= 3 * 6
    assert not population._reproduction.ancestors
    assert all(
        len(species.fitness_history) <= 1 for species in population._species.species.values()
    )


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        (["stop.generations=3"], "generations"),
        (["stop.target=-500"], "target"),
        (["stop.minutes=0.0001"], "minutes"),
        (["stop.stagnation=2", "task.reward=sparse", "task.max_steps=5"], "stagnation"),
        (["neat.no_fitness_termination=false", "neat.fitness_threshold=-500"], "fitness_threshold"),
        (
            [
                "neat.max_stagnation=1",
                "neat.species_elitism=0",
                "task.reward=sparse",
                "task.max_steps=5",
            ],
            "extinct",
        ),
    ],
)
def test_each_stop_has_its_name_and_leaves_a_champion(tmp_path, rollouts, settings, status):
    assert evolve(tmp_path, rollouts, *settings)[1] == status
    assert (tmp_path / store.CHAMPIONS).exists()
    assert evolve(tmp_path, rollouts, *settings)[1] == status


def test_champion_earns_its_recorded_score_on_the_validation_seeds(tmp_path, rollouts):
    evolution, _ = evolve(
        tmp_path,
        rollouts,
        "stop.generations=9",
        "task.fall_penalty=0",
        "task.observation_noise=0.5",
    )
    task = load_run_spec("walker-neat", SMALL).task
    played = rollouts.play(task, evolution.champions, seeds.consecutive(seeds.FIRST_VALIDATION, 4))
    means = [np.mean([episode.score for episode in own]) for own in played]
    assert means == sorted(means)
    assert means[-1] == pytest.approx(evolution.totals.validation_score)


def test_interrupted_run_goes_on_as_if_it_had_not_been(tmp_path, rollouts):
    straight, _ = evolve(tmp_path / "a", rollouts, "stop.generations=7")
    calls = iter(range(100))
    assert (
        evolve(tmp_path / "b", rollouts, "stop.generations=7", interrupted=lambda: next(calls) > 2)[
            1
        ]
        == "interrupted"
    )
    assert 0 < len(history_of(tmp_path / "b")) < 7
    with (tmp_path / "b" / store.HISTORY).open("a") as history:
        history.write("99,half a row that a crash left")
    resumed, _ = evolve(tmp_path / "b", rollouts, "stop.generations=7")
    assert history_of(tmp_path / "b") == history_of(tmp_path / "a")
    assert same(pack(resumed.champions), pack(straight.champions))


def test_best_scout_goes_on_also_after_a_resume_and_in_another_run(tmp_path, rollouts):
    rules = ["evolution.scouts=4", "evolution.scout_generations=2", "seed=1"]

    def weights_after(generations, name, *settings):
        folder = tmp_path / name

        def interrupted():
            return generations == 0 or len(history_of(folder)) >= generations

        evolution, _ = evolve(folder, rollouts, *rules, *settings, interrupted=interrupted)
        return pack(evolution.population.ask())["weight"]

    winner = weights_after(8, "straight")
    best = [float(row["best_fitness"]) for row in history_of(tmp_path / "straight")]
    number = 1 + np.reshape(best, (4, 2)).mean(axis=1).argmax()
    assert 1 < number < 4, "choose a seed whose winner is neither the first scout nor the last"

    weights_after(7, "resumed")
    (tmp_path / "heir").mkdir()
    shutil.copy(tmp_path / "resumed" / store.CHECKPOINT, tmp_path / "heir" / store.START)
    assert np.array_equal(weights_after(0, "heir", f"start_from={store.START}"), winner)
    assert np.array_equal(weights_after(8, "resumed"), winner)
    assert np.array_equal(weights_after(2 * number, "fewer", f"evolution.scouts={number}"), winner)


def test_network_without_lidar_acts_as_before_when_the_estimate_is_exact():
    population = begun(24, **RESTLESS)
    breed(population, 15)
    draw = np.random.default_rng(0).normal
    estimates, state = draw(0, 0.2, (10, 15)), draw(0, 0.3, 14)
    for genome in population.genomes.values():
        before = neat.nn.FeedForwardNetwork.create(genome, population._config)
        wanted = before.activate([*state, *estimates @ [*state, 1]])
        replace_lidar(genome, estimates, population.genome_config)
        after = neat.nn.FeedForwardNetwork.create(genome, population._config)
        assert after.activate([*state, *[np.nan] * 10]) == pytest.approx(wanted)
        to_policy(genome, plain_interface(14), recurrent=False).check()
