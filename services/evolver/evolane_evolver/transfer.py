"""Starting from another run's population, which may have had other inputs."""

import random
from typing import Any

import numpy as np

from evolane import seeds
from evolane.errors import InputError
from evolane.files import Arrays, section
from evolane.policy.format import Doubles, Policy, unpack
from evolane.rollouts import Rollouts
from evolane.rpc.arrays import from_message
from evolane.spec.run import RunSpec
from evolane.walker import ACTION_SIZE, SENSOR_SIZE, STATE_SIZE
from evolane_evolver.genes import genomes_from_arrays
from evolane_evolver.genome import Genome, to_policy
from evolane_evolver.interface import Interface
from evolane_evolver.neat_population import NeatPopulation

_FITTING_EPISODES = 16
_RIDGE = 1e-4


def check_transfer(checkpoint: dict[str, Any], spec: RunSpec, interface: Interface) -> None:
    old = checkpoint.get("population")
    if not old or not old.get("species"):
        raise InputError("start_from should be the checkpoint of a NEAT run that is not extinct")
    if old.get("outputs", ACTION_SIZE) != interface.outputs:
        raise InputError(f"the start_from population did not evolve on {spec.task.title}")
    sizes = {old["inputs"], interface.inputs}
    if len(sizes) > 1 and (sizes != {STATE_SIZE, SENSOR_SIZE} or spec.task.name != "walker"):
        raise InputError(
            f"the start_from population has {old['inputs']} inputs, which have nothing in common "
            f"with the {interface.inputs} of this task"
        )
    if old["feed_forward"] != spec.neat.feed_forward:
        raise InputError(
            f"the start_from population needs neat.feed_forward = {old['feed_forward']}"
        )


def fit_lidar(rollouts: Rollouts, spec: RunSpec, champion: Policy) -> Doubles:
    """Each lidar reading as a linear function of the 14 values and 1, along the champion's gait."""
    task = spec.task.for_validation().changed(input="sensors")
    courses = seeds.training(spec.seed, 0, _FITTING_EPISODES)
    (episodes,) = rollouts.play(task, [champion], courses, record_sensors=True)
    sensors = np.concatenate([from_message(e.sensors, "sensors") for e in episodes])
    sensors = (sensors - champion.shift) * champion.scale
    known = np.c_[sensors[:, :STATE_SIZE], np.ones(len(sensors))]
    moments = known.T @ known + _RIDGE * len(known) * np.eye(STATE_SIZE + 1)
    return np.linalg.solve(moments, known.T @ sensors[:, STATE_SIZE:]).T


def replace_lidar(genome: Genome, estimates: Doubles, config: Any) -> None:
    """Merely cutting the lidar links would shift every sum, and the walker would fall."""
    for source, target in [key for key in genome.connections if key[0] < -STATE_SIZE]:
        gene, node = genome.connections.pop((source, target)), genome.nodes[target]
        if not gene.enabled or node.aggregation != "sum":
            continue
        *weights, constant = (gene.weight * estimates[-1 - source - STATE_SIZE]).tolist()
        node.bias += node.response * constant
        for index, weight in enumerate(weights):
            kept = genome.connections.get((-1 - index, target))
            if kept is None:
                genome.add_connection(config, -1 - index, target, weight, True)
            else:
                kept.weight, kept.enabled = weight + kept.weight * kept.enabled, True


def transfer(
    checkpoint: tuple[dict[str, Any], Arrays],
    population: NeatPopulation,
    spec: RunSpec,
    rollouts: Rollouts,
) -> None:
    header, arrays = checkpoint[0]["population"], checkpoint[1]
    leading_scout = section("scouting", arrays)
    genomes = list(genomes_from_arrays(leading_scout or section("population", arrays)).values())
    random.seed(spec.seed)
    population.restore_counters(header)
    if leading_scout:  # the stored age is that of the scout which was under way
        population.age = spec.evolution.scout_generations
    config = population.genome_config
    if header["inputs"] > config.num_inputs:
        if leading_scout:  # the run's champion may be another scout's, so take an elite's gait
            sensors = Interface.of(rollouts.describe(spec.task.changed(input="sensors")))
            walker = to_policy(genomes[0], sensors, not header["feed_forward"])
        else:
            walker = unpack(section("champions", arrays))[-1]
        estimates = fit_lidar(rollouts, spec, walker)
        for genome in genomes:
            replace_lidar(genome, estimates, config)
    for genome in genomes:
        for index in range(header["inputs"], config.num_inputs):
            for output in config.output_keys:
                genome.add_connection(config, -1 - index, output, 0.0, True)
    population.adopt(genomes)
