"""Walkers to collect frames with, for an encoder job that is given none.

Each seed finds its own gait, and an encoder must be accurate on gaits that it has not seen.
"""

from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import typer

from evolane.cli.display import say
from evolane.cli.runs import INTERRUPTED, trainer_of
from evolane.spec.load import load_run_spec

_ROUNDS = 4
_BRIEF = ["score.episodes=1", "score.video=false", "task.max_steps=400", "task.fall_penalty=0"]
_EVOLVED = ["evolution.scouts=0", "evolution.validation_episodes=16", "stop.generations=70"]
_LEARNED = ["rl.interval_steps=100000", "rl.validation_episodes=16", "stop.steps=800000"]


def train_gaits(parent: Path, seed: int) -> list[Path]:
    specs = [load_run_spec("walker-neat", _BRIEF + _EVOLVED)] * 2
    if find_spec("stable_baselines3"):  # in so short a time, only PPO learns to run
        specs.append(load_run_spec("walker-ppo", _BRIEF + _LEARNED))
    folders: list[Path] = []
    with ExitStack() as stack:
        clients = {
            name: stack.enter_context(trainer_of(spec, None, "cpu", replicas=1))
            for name, spec in {spec.trainer: spec for spec in specs}.items()
        }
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
                client.begin(run_id, spec.changed(seed=own_seed).to_toml(), {})
                runs.append((client, run_id, folder))
            for client, run_id, folder in runs:
                if client.follow(run_id, folder)["status"] == "interrupted":
                    raise typer.Exit(INTERRUPTED)
    return folders
