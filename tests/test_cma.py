"""CMA-ES behind ask and tell, and the stop rules that read single episodes."""

import numpy as np
import pytest
from cmaes import CMA
from support import history_of, plain_interface

from evolane.errors import InputError
from evolane.policy.format import encode_policies
from evolane.spec.cma import CmaSpec
from evolane.spec.load import load_run_spec
from evolane_evolver.admission import EvolutionJobs
from evolane_evolver.cma import CmaPopulation
from evolane_evolver.evolution import Evolution
from evolane_evolver.interface import Interface

SMALL = {
    "cma": {"population": 12, "hidden": [2]},
    "task.max_steps": 80,
    "evolution": {"scouts": 2, "scout_generations": 3, "validate_every": 1},
    "evolution.screening_episodes": 2,
    "evolution.validation_episodes": 2,
}


def ellipsoid(genomes):
    return -((genomes - 1) ** 2 * 10.0 ** np.arange(4)).sum(axis=1)


def evolve(folder, rollouts, **stop):
    folder.mkdir(exist_ok=True)
    spec = load_run_spec("walker-cma", SMALL | {"stop": stop})
    evolution = Evolution(folder, spec, rollouts, Interface.of(rollouts.describe(spec.task)))
    return evolution.run(lambda: False, lambda: None), evolution


def test_samples_are_the_librarys_own_and_find_the_optimum():
    class SameNumbers:
        def __init__(self):
            self._random = np.random.default_rng(3)

        def randn(self, count):
            return self._random.standard_normal(count)

    population = CmaPopulation(CmaSpec(population=16, sigma=0.5), plain_interface(3, 1))
    population.begin(3)
    library = CMA(np.zeros(4), 0.5, population_size=16)
    library._rng = SameNumbers()
    for generation in range(60):
        if generation < 10:
            asked = np.array([library.ask() for _ in range(16)])
            assert population.genomes == pytest.approx(asked)
            library.tell(list(zip(asked, -ellipsoid(asked), strict=True)))
        population.tell(ellipsoid(population.genomes))
    assert population.genomes == pytest.approx(1, abs=0.01)


def test_flat_fitness_never_breaks_it():
    population = CmaPopulation(CmaSpec(population=8), plain_interface(1, 1))
    population.begin(0)
    for _ in range(3000):
        population.tell([0.0] * 8)
    assert np.isfinite(population.genomes).all()


@pytest.mark.parametrize("pause", [2, 4, 7], ids=["first scout", "second scout", "afterwards"])
def test_resumed_run_matches_an_uninterrupted_one(tmp_path, rollouts, pause):
    _, whole = evolve(tmp_path / "whole", rollouts, generations=9)
    evolve(tmp_path / "paused", rollouts, generations=pause)
    _, resumed = evolve(tmp_path / "paused", rollouts, generations=9)
    assert history_of(tmp_path / "paused") == history_of(tmp_path / "whole")
    assert (resumed.population.genomes == whole.population.genomes).all()
    assert encode_policies(resumed.champions[-1:]) == encode_policies(whole.champions[-1:])


def test_network_too_large_for_a_covariance_matrix_is_refused(env_address):
    spec = load_run_spec("walker-cma", ["cma.hidden=[64, 64]"])
    with pytest.raises(InputError, match=r"6,020 weights.*cma\.hidden"):
        EvolutionJobs(env_address, 1).prepare(spec.to_toml(), {})


def test_budgets_count_training_alone_and_rules_read_single_episodes(tmp_path, rollouts):
    assert evolve(tmp_path / "all", rollouts, episodes=12 * 20)[0] == "episodes"
    rows = history_of(tmp_path / "all")
    assert len(rows) == 20
    assert int(rows[4]["training_steps"]) < int(rows[4]["env_steps"])
    best = np.array([float(row["best_return"]) for row in rows])
    records = np.flatnonzero(best > np.r_[-np.inf, np.maximum.accumulate(best)[:-1]])
    stale = next(g for g in range(20) if g - records[records <= g].max() >= 2)
    for rule, value, last in [
        ("steps", int(rows[4]["training_steps"]), 4),
        ("episode_score", best.max(), best.argmax()),
        ("patience", 24, stale),
    ]:
        status, evolution = evolve(tmp_path / rule, rollouts, **{rule: value})
        assert (status, evolution.population.generation) == (rule, last + 1)
