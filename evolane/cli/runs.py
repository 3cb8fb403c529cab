"""`evolane run` and `evolane resume`."""

import math
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import typer

from evolane import store
from evolane.cli.display import describe_score, say, show
from evolane.cli.training import INTERRUPTED, command_for, follow
from evolane.errors import InputError
from evolane.jobs.client import Servers, TrainingClient, new_id, trainer_client
from evolane.run_folders import files_for, new_folder, stored_spec
from evolane.spec.run import TRAINERS, RunSpec, StopSpec

_REASONS = {
    "target": "reached its target",
    "fitness_threshold": "reached neat.fitness_threshold",
    "minutes": "used its minutes",
    "generations": "used its generations",
    "trained": "met the three-lap criterion",
    "steps": "used its steps",
    "episodes": "used its episodes",
    "episode_score": "reached stop.episode_score in an episode",
    "patience": "stopped finding better episodes",
    "stagnation": "stopped improving",
    "extinct": "lost all its species",
}


def _check_detaching(servers: list[str] | None, out: Path | None) -> None:
    if not servers:
        raise InputError("--detach needs --server: local services end with the command")
    if out:
        raise InputError("--detach fetches nothing; give --out to `evolane fetch` later")


def _leave(client: TrainingClient, run_id: str) -> None:
    show(run_id)
    say(f"see it with: {command_for('watch', run_id, client)}")


def _see_through(client: TrainingClient, run_id: str, folder: Path) -> None:
    resume = (
        shlex.join(["evolane", "resume", str(folder)])
        if client.local
        else command_for("resume", run_id, client)
    )
    conclude(follow(client, run_id, folder), resume)
    show(f"report: {folder / store.REPORT}")


def start_run(
    spec: RunSpec, out: Path | None, servers: list[str] | None, detach: bool, **local: Any
) -> None:
    files = files_for(spec)
    if detach:
        _check_detaching(servers, out)
        with trainer_client(spec.trainer, servers, **local) as client:
            client.start(run_id := new_id(spec.name), spec.to_toml(), files)
        return _leave(client, run_id)
    with (
        new_folder(out, spec.name) as folder,
        trainer_client(spec.trainer, servers, encodes=spec.encodes, **local) as client,
    ):
        client.start(run_id := client.run_id_for(folder, spec.name), spec.to_toml(), files)
        return _see_through(client, run_id, folder)


def resume_run(
    which: str,
    budget: Mapping[str, float],
    out: Path | None,
    servers: list[str] | None,
    detach: bool,
    **local: Any,
) -> None:
    if detach:
        _check_detaching(servers, out)
    if servers:
        client = Servers(servers).holding(which)
        with new_folder(out, which) as folder:
            client.resume(which, **budget)
            return _leave(client, which) if detach else _see_through(client, which, folder)
    if out:
        raise InputError("a local run goes on in its own folder; --out is for --server")

    folder = Path(which)
    spec = stored_spec(folder, [f"stop.{key}={value}" for key, value in budget.items()])
    result = store.read_result(folder)
    if not store.has_ended(result) or budget or spec.stop != _stop_of(result):
        with trainer_client(spec.trainer, None, encodes=spec.encodes, **local) as client:
            client.resume(run_id := client.run_id_for(folder, spec.name), **budget)
            return _see_through(client, run_id, folder)
    say(f"the run has ended; to go on, raise its limits in {folder / store.SPEC} or by option")
    conclude(result, "")
    return show(f"report: {folder / store.REPORT}")


def _stop_of(result: Mapping[str, Any]) -> StopSpec:
    limits = result["stop"].items()
    return StopSpec.checked({key: math.inf if value is None else value for key, value in limits})


def conclude(result: Mapping[str, Any], resume_command: str) -> None:
    if result["status"] == "interrupted":
        show(f"stopped and saved; continue with: {resume_command}")
        raise typer.Exit(INTERRUPTED)
    cost = (
        f"{result['training_steps']:,} training steps"
        if TRAINERS[result["algorithm"]] == "rl"
        else f"{result['generations']} generations, {result['env_steps']:,} steps"
    )
    show(f"the run {_REASONS[result['status']]} after {cost} and {result['train_seconds']:.0f} s")
    show(describe_score(result))
