"""Checks a run against its task and files, before it gets a folder."""

from collections.abc import Mapping

from evolane import store
from evolane.errors import InputError
from evolane.files import decode_archive
from evolane.rollouts import Rollouts
from evolane.spec.run import RunSpec
from evolane_evolver.interface import Interface
from evolane_evolver.transfer import check_transfer

# A gene is a Python object of about 200 bytes, and two generations are alive at once.
MAX_GENES = 5_000_000


class EvolutionJobs:
    module = "evolane_evolver.job"

    def __init__(self, env: str, env_replicas: int) -> None:
        self.settings = {"env": env, "env_replicas": env_replicas}
        self._env = env

    def prepare(self, spec_toml: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
        spec = RunSpec.from_toml(spec_toml)
        # The spec's own paths mean nothing here: it is made to name the copies.
        encoder = store.ENCODER if spec.task.input == "encoder" else None
        start = store.START if spec.start_from else None
        spec = spec.changed(encoder=encoder, start_from=start)
        needed = [name for name in (encoder, start) if name]
        if sorted(files) != needed:
            raise InputError(f"this spec needs the files {needed}, but got {sorted(files)}")

        rollouts = Rollouts(self._env, 1, files.get(store.ENCODER, b""))
        interface = Interface.of(rollouts.describe(spec.task))
        _check_size(spec, interface)
        if start:
            check_transfer(decode_archive(files[start], "start_from")[0], spec, interface)
        return {**files, store.SPEC: spec.to_toml().encode()}

    def extend(self, spec_toml: str, budget: Mapping[str, float]) -> str:
        spec = RunSpec.from_toml(spec_toml)
        return spec.changed(stop=spec.stop.model_dump() | dict(budget)).to_toml()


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
