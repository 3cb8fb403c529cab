"""The evolver's own checks of a new run."""

import math
from collections.abc import Mapping

from evolane import store
from evolane.errors import InputError
from evolane.files import decode_archive
from evolane.policy.format import MAX_NODES
from evolane.spec.run import RunSpec
from evolane.training.admission import RunJobs
from evolane.v1.env_pb2 import DescribeResponse
from evolane_evolver.fixed_shape import matrix_shapes
from evolane_evolver.interface import Interface
from evolane_evolver.transfer import check_transfer

# A gene is a Python object of about 200 bytes, and two generations are alive at once.
MAX_GENES = 5_000_000
MAX_GA_GENES = 20_000_000
# The library's update holds a square matrix for each genome, twice.
MAX_CMA_ENTRIES = 100_000_000


class EvolutionJobs(RunJobs):
    trainer = "evolver"
    module = "evolane_evolver.job"

    def check(self, spec: RunSpec, task: DescribeResponse, files: Mapping[str, bytes]) -> None:
        interface = Interface.of(task)
        if spec.algorithm == "ga":
            _check_ga_size(spec, interface)
        elif spec.algorithm == "cma":
            _check_cma_size(spec, interface)
        else:
            _check_size(spec, interface)
        if spec.start_from:
            check_transfer(decode_archive(files[store.START], "start_from")[0], spec, interface)


def _check_ga_size(spec: RunSpec, interface: Interface) -> None:
    genes = spec.ga.population * sum(map(math.prod, matrix_shapes(spec.ga.hidden, interface)))
    nodes = sum(spec.ga.hidden) + interface.outputs
    if genes > MAX_GA_GENES or nodes > MAX_NODES:
        raise InputError(
            f"the population would have {genes:,} genes and {nodes:,} nodes in a network, and the "
            f"limits are {MAX_GA_GENES:,} and {MAX_NODES:,}; lower ga.population or ga.hidden"
        )


def _check_cma_size(spec: RunSpec, interface: Interface) -> None:
    weights = sum(map(math.prod, matrix_shapes(spec.cma.hidden, interface)))
    if weights > (most := math.isqrt(MAX_CMA_ENTRIES // spec.cma.population)):
        raise InputError(
            f"the network would have {weights:,} weights, and with this population the limit is "
            f"{most:,}; lower cma.hidden or cma.population"
        )


def _check_size(spec: RunSpec, interface: Interface) -> None:
    neat = spec.neat
    if neat.num_inputs not in (None, interface.inputs):
        raise InputError(
            f"neat.num_inputs is {neat.num_inputs}, but task.input = {spec.task.input} "
            f"gives {interface.inputs} values"
        )
    if neat.num_outputs not in (None, interface.outputs):
        raise InputError(
            f"neat.num_outputs is {neat.num_outputs}, but there are {interface.outputs} actions"
        )
    kind, *share = neat.initial_connection.split()
    nodes = neat.num_hidden + interface.outputs
    wired = float(share[0]) if share else kind.startswith("full")
    genes = round(neat.pop_size * nodes * (1 + wired * interface.inputs))
    if genes > MAX_GENES:
        raise InputError(
            f"the first population would have {genes:,} genes, and the limit is {MAX_GENES:,}; "
            "lower neat.pop_size, or use a partial neat.initial_connection"
        )
