"""Walkers to collect frames with, for an encoder job that is given none.

Each seed finds its own gait, and an encoder must be accurate on gaits that it has not seen.
"""

from importlib.util import find_spec
from pathlib import Path

import typer

from evolane.cli.display import say
from evolane.cli.training import INTERRUPTED, follow
from evolane.jobs.client import TrainingClient
from evolane.local import local_services
from evolane.spec.load import load_run_spec

_ROUNDS = 4
_BRIEF = ["score.episodes=1", "score.video=false", "task.max_steps=400", "task.fall_penalty=0"]
_EVOLVED = [
    "evolution.scouts=0",
    "evolution.validate_every=5",
    "evolution.candidates=4",
    "evolution.screening_episodes=16",
    "evolution.validation_episodes=16",
    "stop.generations=70",
]
_LEARNED = ["rl.interval_steps=100000", "rl.validation_episodes=16", "stop.steps=800000"]


def train_gaits(parent: Path, seed: int) -> list[Path]:
    specs = [load_run_spec("walker-neat", _BRIEF + _EVOLVED)] * 2
    if find_spec("stable_baselines3"):  # in so short a time, only PPO learns to run
        specs.append(load_run_spec("walker-ppo", _BRIEF + _LEARNED))
    folders: list[Path] = []
    trainers = {spec.trainer for spec in specs}
    with local_services(trainers=trainers, device="cpu") as local:
        clients = {name: TrainingClient(local.address(name), local) for name in trainers}
        for number in range(1, _ROUNDS + 1):
            names = ", ".join(spec.name for spec in specs)
            say(f"training policies to collect with, round {number} of {_ROUNDS}: {names}")
            runs = []
            for spec in specs:
                folders.append(folder := parent / str(len(folders)))
                folder.mkdir()
                own_seed = (seed * 100 + 1000 + len(folders)) % 2**63
                client = clients[spec.trainer]
                run_id = client.run_id_for(folder, spec.name)
                client.start(run_id, spec.changed(seed=own_seed).to_toml(), {})
                runs.append((client, run_id, folder))
            for client, run_id, folder in runs:
                if follow(client, run_id, folder)["status"] == "interrupted":
                    raise typer.Exit(INTERRUPTED)
    return folders
