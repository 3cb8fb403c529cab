"""The rules of the scouts' race, on fitness that the test dictates."""

import json

import numpy as np
import pytest
from support import plain_interface

from evolane.spec.load import load_run_spec
from evolane_evolver.evolution import POPULATIONS
from evolane_evolver.scouting import Scouting

RULES = ["evolution.scouts=5", "evolution.scout_generations=15", "evolution.scout_first_check=5"]
# Each scout's fitness in the three thirds of its life.
FIELD = [(4, 4, 4), (1, 9, 9), (5, 6, 8), (6, 2, 9), (3, 9, 9)]


def race(*settings, preset="walker-neat", stored=lambda header: header):
    """Each scout's lifetime, and the number of the one that goes on. Resumes at every turn."""
    spec = load_run_spec(preset, ["neat.pop_size=6"] * (preset == "walker-neat") + [*settings])
    population = POPULATIONS[spec.algorithm](getattr(spec, spec.algorithm), plain_interface(2))
    population.begin(0)
    scouting, lives, bred = Scouting(spec), [], []
    while scouting.is_under_way:
        if population.age == 0:
            lives.append(0)
            bred.append(None)
        lives[-1] += 1
        best = FIELD[len(lives) - 1][population.age // 5]
        fitness = np.linspace(0, best, len(population))
        population.tell(fitness.tolist())
        bred[-1] = [policy.weight.tolist() for policy in population.ask()]
        scouting.judge(population, fitness)
        header, leader = scouting.state()
        scouting = Scouting(spec)
        scouting.restore(stored(json.loads(json.dumps(header))), leader, population.generation)
    assert population.age == 15
    return lives, bred.index([policy.weight.tolist() for policy in population.ask()])


@pytest.mark.parametrize("preset", ["walker-neat", "walker-cma"])
def test_scout_behind_the_median_of_those_that_got_as_far_is_dropped(preset):
    assert race(*RULES, preset=preset) == ([15, 5, 15, 10, 5], 2)


def test_scout_that_ends_its_life_at_the_target_ends_the_race():
    assert race(*RULES, "evolution.scout_target=8") == ([15, 5, 15], 2)
    assert race(*RULES, "evolution.scout_target=8.5") == ([15, 5, 15, 10, 5], 2)


def test_without_checks_all_live_in_full_also_in_a_checkpoint_that_counts_no_scouts():
    def uncounted(header):
        return {name: header[name] for name in ("recent", "leading_fitness")}

    rules = [*RULES, "evolution.scout_first_check=0"]
    assert race(*rules) == race(*rules, stored=uncounted) == ([15] * 5, 1)


@pytest.mark.parametrize(("first_check", "trailing"), [(5, True), (0, False)])
def test_only_checked_scouts_behind_the_leader_trail(first_check, trailing):
    scouting = Scouting(
        load_run_spec("walker-neat", [f"evolution.scout_first_check={first_check}"])
    )
    assert not scouting.trails(np.array([0.0, 1.0]))
    scouting.restore({"recent": [], "leading_fitness": 2.0}, {}, 40)
    assert scouting.trails(np.array([0.0, 1.0])) == trailing
    assert not scouting.trails(np.array([0.0, 3.0]))
