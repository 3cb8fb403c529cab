"""`evolane eval` and `evolane replay`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evolane import store
from evolane.cli.display import describe_score, live_line, show
from evolane.errors import InputError
from evolane.files import write_file
from evolane.laps import time_laps
from evolane.local import local_services
from evolane.rollouts import Rollouts
from evolane.run_folders import champion_files, read_champions, stored_spec
from evolane.scoring import film, score
from evolane.seeds import FIRST_SCORING


@contextmanager
def _rollouts(files: dict[str, bytes], **options: Any) -> Iterator[Rollouts]:
    with local_services(encodes=store.ENCODER in files, **options) as local:
        yield Rollouts.with_files(local.env, local.replicas, files)


def score_champion(
    folder: Path, settings: list[str], seed: int | None, as_json: bool, **local: Any
) -> None:
    spec, champion = stored_spec(folder, settings), read_champions(folder)[-1]
    episodes = spec.score.episodes
    with _rollouts(champion_files(folder, spec), **local) as rollouts, live_line() as update:
        result = score(
            rollouts,
            spec.champion_task,
            champion,
            episodes,
            FIRST_SCORING if seed is None else seed,
            on_progress=lambda done: update(f"scoring: episode {done} of {episodes}"),
        )
        if spec.task.name == "car":
            result |= time_laps(rollouts, spec.task, champion).fields()
    show(json.dumps(result, indent=1) if as_json else describe_score(result))


def film_champion(
    folder: Path, settings: list[str], seed: int | None, out: Path | None, **local: Any
) -> None:
    spec, champion = stored_spec(folder, settings), read_champions(folder)[-1]
    seed = FIRST_SCORING if seed is None else seed
    out = out or folder / f"replay-{seed}.mp4"
    if out.exists() or out.suffix.lower() != ".mp4":
        raise InputError(f"--out should be a new .mp4 file, which {out} is not")
    out.parent.mkdir(parents=True, exist_ok=True)
    with _rollouts(champion_files(folder, spec), replicas=1, **local) as rollouts:
        video, episode_score = film(rollouts, spec.champion_task, champion, seed)
    write_file(out, video)
    show(f"score {episode_score:.1f} on seed {seed}; video: {out}")
