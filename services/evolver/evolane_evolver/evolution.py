"""The ask/tell loop: fitness, choice of the champion, stop rules and checkpoints."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from evolane import seeds, store
from evolane.errors import StoppedError, UnreachableError
from evolane.files import decode_archive, prefixed, section, write_file
from evolane.policy.format import Policy, encode_policies, pack, unpack
from evolane.rollouts import Rollouts
from evolane.spec.run import RunSpec
from evolane.training.champions import Arena, challenge
from evolane.training.checkpoints import save_checkpoint, whole_checkpoint
from evolane.training.totals import Totals, meets_lap_criterion
from evolane_evolver.cma import CmaPopulation
from evolane_evolver.ga import GaPopulation
from evolane_evolver.interface import Interface
from evolane_evolver.neat_population import NeatPopulation
from evolane_evolver.population import Population
from evolane_evolver.scouting import Scouting
from evolane_evolver.transfer import transfer

# Each takes the spec's table of the same name.
POPULATIONS: dict[str, Callable[[Any, Interface], Population]] = {
    "neat": NeatPopulation,
    "ga": GaPopulation,
    "cma": CmaPopulation,
}

_CHECKPOINT_SECONDS = 5.0
_CRITERIA: dict[str, Callable[[Sequence[float]], float]] = {
    "max": max,
    "min": min,
    "mean": statistics.fmean,
}


@dataclass
class _Totals(Totals):
    best_fitness: float | None = None
    last_criterion: float | None = None  # neat.fitness_criterion of the last generation


class Evolution:
    def __init__(
        self, folder: Path, spec: RunSpec, rollouts: Rollouts, interface: Interface
    ) -> None:
        self._folder, self._spec, self._rollouts = folder, spec, rollouts
        kind = POPULATIONS[spec.algorithm]
        self.population = kind(getattr(spec, spec.algorithm), interface)
        self._scouting = Scouting(spec)
        self.totals = _Totals()
        self.champions: list[Policy] = []
        if checkpoint := whole_checkpoint(folder):
            header, arrays = self._read(checkpoint.name)
            stored = header["totals"]  # where training was not counted apart, everything counts
            self.totals = _Totals(**{"training_steps": stored["env_steps"], **stored})
            self.champions = unpack(section("champions", arrays))
            self.population.restore(header["population"], section("population", arrays))
            leader = section("scouting", arrays)
            self._scouting.restore(header["scouting"], leader, self.population.generation)
        elif spec.start_from:
            assert isinstance(self.population, NeatPopulation)  # the spec has seen to that
            transfer(self._read(store.START), self.population, spec, rollouts)
        else:
            self.population.begin(spec.seed)
        self.history = store.History(folder, self.population.generation)

    def _read(self, name: str) -> Any:
        return decode_archive((self._folder / name).read_bytes(), name)

    def run(self, interrupted: Callable[[], bool], on_generation: Callable[[], None]) -> str:
        """Evolve until a stop rule holds, and return its name."""
        started = time.monotonic() - self.totals.train_seconds
        deadline = started + 60 * self._spec.stop.minutes
        next_checkpoint = 0.0

        def should_stop() -> bool:
            # The first generation always ends, so that there is a champion to score.
            return interrupted() or (bool(self.champions) and time.monotonic() > deadline)

        try:
            while not (status := self._reason_to_stop()):
                if should_stop():
                    raise StoppedError
                self._generation(should_stop, started)
                on_generation()
                if time.monotonic() > next_checkpoint:
                    self._save()
                    next_checkpoint = time.monotonic() + _CHECKPOINT_SECONDS
        except StoppedError:
            status = "interrupted" if interrupted() else "minutes"
            self.totals.train_seconds = time.monotonic() - started
        except UnreachableError:  # no env replica came back, but the population is sound
            self._save()
            raise
        self._save()
        return status

    def _reason_to_stop(self) -> str:
        neat, totals = self._spec.neat, self.totals
        criterion = None if neat.no_fitness_termination else totals.last_criterion
        return totals.reason_to_stop(
            self._spec.stop,
            self.population.generation,
            fitness_threshold=criterion is not None and criterion >= neat.fitness_threshold,
            extinct=not self.population,
        )

    def _generation(self, should_stop: Callable[[], bool], started: float) -> None:
        """Nothing changes until every episode has been played, so a stop loses only this one."""
        spec, settings = self._spec, self._spec.evolution
        number = self.population.generation + 1
        arena = Arena(self._rollouts, should_stop)
        policies = self.population.ask()
        courses = seeds.training(spec.seed, number, settings.episodes_in(self.population.age))
        is_scout = self._scouting.is_under_way
        fitness = arena.mean_scores(
            self._scouting.task if is_scout else spec.task, policies, courses
        )
        dense = [episode.dense_return for episode in arena.played]
        dense_returns = np.reshape(dense, (len(policies), -1)).mean(1)
        laps = np.reshape([episode.laps for episode in arena.played], (len(policies), -1)).min(1)
        steps, scores = sum(e.steps for e in arena.played), [e.score for e in arena.played]
        totals = replace(self.totals, training_steps=self.totals.training_steps + steps)
        totals.book_training(scores)
        if is_trained := totals.trained is None and meets_lap_criterion(laps.tolist()):
            totals.mark_trained(number, totals.env_steps)  # again below, with all its cost
        criterion = _CRITERIA[spec.neat.fitness_criterion](fitness.tolist())
        is_last = (
            number == spec.stop.generations
            or totals.spent(spec.stop)
            or (not spec.neat.no_fitness_termination and criterion >= spec.neat.fitness_threshold)
        )
        is_due = number % settings.validate_every == 0 and not self._scouting.trails(fitness)
        if number == 1 or is_due or is_last:
            ranked = np.argsort(-fitness, kind="stable")[: settings.candidates]
            candidates, to_beat = [policies[index] for index in ranked], totals.validation_score
            outcome = challenge(arena, spec.task, settings, candidates, number, to_beat)
            outcome.settle(self.champions, totals)

        self.totals = totals
        if totals.best_fitness is None or fitness.max() > totals.best_fitness:
            totals.best_fitness, totals.last_improvement = float(fitness.max()), number
        totals.last_criterion = criterion
        arena.book(totals)
        own_columns = self.population.history_columns()
        if spec.task.name == "car":
            own_columns["fitness"] = " ".join(f"{value:.4g}" for value in fitness)
        self.population.tell(fitness.tolist())
        if is_scout:
            self._scouting.judge(self.population, fitness)
        totals.train_seconds = time.monotonic() - started
        if is_trained:
            totals.mark_trained(number, totals.env_steps)
        self.history.append(
            {
                "generation": number,
                "env_steps": totals.env_steps,
                "episodes": totals.episodes,
                "training_steps": totals.training_steps,
                "training_episodes": len(scores),
                "seconds": round(totals.train_seconds, 3),
                "best_fitness": fitness.max(),
                "mean_fitness": fitness.mean(),
                "best_return": max(scores),
                "best_dense_return": dense_returns[fitness.argmax()],
                "mean_dense_return": dense_returns.mean(),
                "validation_score": totals.validation_score,
                **own_columns,
            }
        )

    def _save(self) -> None:
        if not self.champions:
            return
        population, genes = self.population.state()
        scouting, leader = self._scouting.state()
        header = {"totals": asdict(self.totals), "population": population, "scouting": scouting}
        self.history.sync()
        arrays = prefixed("population", genes) | prefixed("champions", pack(self.champions))
        arrays |= prefixed("scouting", leader)
        save_checkpoint(self._folder, header, arrays)
        write_file(self._folder / store.CHAMPIONS, encode_policies(self.champions))
