"""`evolane run` and `evolane resume`."""

import math
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer

from evolane import store
from evolane.cli.display import describe_score, say, show
from evolane.cli.local import local_services
from evolane.cli.training import TrainingClient, new_folder
from evolane.errors import InputError
from evolane.reading import read_bytes
from evolane.spec.load import load_run_spec
from evolane.spec.run import RunSpec, StopSpec
from evolane.task_files import file_of, read_task_files

INTERRUPTED = 130
MAX_STORED_BYTES = 150 * 2**20

_REASONS = {
    "target": "reached its target",
    "fitness_threshold": "reached neat.fitness_threshold",
    "minutes": "used its minutes",
    "generations": "used its generations",
    "trained": "met the three-lap criterion",
    "steps": "used its steps",
    "stagnation": "stopped improving",
    "extinct": "lost all its species",
}


def stored_spec(folder: Path, settings: list[str] | None = None) -> RunSpec:
    if "job" in store.read_result(folder):
        raise InputError(f"{folder} holds an encoder job, not a run")
    return load_run_spec(str(folder / store.SPEC), settings or [])


def champion_files(folder: Path, spec: RunSpec) -> dict[str, bytes]:
    return read_task_files(spec.champion_task, folder if spec.learns_encoder else spec.encoder)


@contextmanager
def trainer_of(
    spec: RunSpec, server: str | None, device: str, replicas: int | None
) -> Iterator[TrainingClient]:
    if server:
        yield TrainingClient(server)
        return
    encodes = spec.champion_task.input == "encoder"
    with local_services(
        trainer=spec.trainer, encodes=encodes, device=device, replicas=replicas
    ) as local:
        yield TrainingClient(local.trainer, local)


def start_run(
    spec: RunSpec, out: Path | None, server: str | None, device: str, replicas: int | None
) -> None:
    files = read_task_files(spec.task, spec.encoder)
    if spec.start_from:
        files[store.START] = read_bytes(
            file_of(Path(spec.start_from), store.CHECKPOINT), MAX_STORED_BYTES
        )
    with (
        new_folder(out, spec.name) as folder,
        trainer_of(spec, server, device, replicas) as client,
    ):
        run_id = client.run_id_for(folder, spec.name)
        result = client.start(run_id, folder, spec.to_toml(), files)
    _conclude(result, folder, [run_id, "--server", server] if server else [str(folder)])


def resume_run(
    which: str, budget: Mapping[str, float], server: str | None, device: str, replicas: int | None
) -> None:
    if server:
        with new_folder(None, which) as folder:
            result = TrainingClient(server).resume(which, folder, **budget)
        return _conclude(result, folder, [which, "--server", server])

    folder = Path(which)
    spec = stored_spec(folder, [f"stop.{key}={value}" for key, value in budget.items()])
    result = store.read_result(folder)
    if result["status"] in store.UNFINISHED or budget or spec.stop != _stop_of(result):
        with trainer_of(spec, None, device, replicas) as client:
            result = client.resume(client.run_id_for(folder, spec.name), folder, **budget)
    else:
        say(f"the run has ended; to go on, raise its limits in {folder / store.SPEC} or by option")
    return _conclude(result, folder, [which])


def _stop_of(result: Mapping[str, Any]) -> StopSpec:
    limits = result["stop"].items()
    return StopSpec.checked({key: math.inf if value is None else value for key, value in limits})


def _conclude(result: Mapping[str, Any], folder: Path, resume_arguments: list[str]) -> None:
    if result["status"] == "interrupted":
        show(f"stopped and saved; continue with: evolane resume {shlex.join(resume_arguments)}")
        raise typer.Exit(INTERRUPTED)
    cost = (
        f"{result['training_steps']:,} training steps"
        if "training_steps" in result
        else f"{result['generations']} generations, {result['env_steps']:,} steps"
    )
    show(f"the run {_REASONS[result['status']]} after {cost} and {result['train_seconds']:.0f} s")
    show(describe_score(result))
    show(f"report: {folder / store.REPORT}")
