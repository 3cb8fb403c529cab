"""Scores that anyone can check: unseen seeds, no cut-off, and for the walker stock Gymnasium."""

import statistics
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from evolane import seeds
from evolane.policy.format import Policy
from evolane.rollouts import Rollouts
from evolane.spec.task import TaskSpec


def score(
    rollouts: Rollouts,
    task: TaskSpec,
    policy: Policy,
    episodes: int,
    first_seed: int = seeds.FIRST_SCORING,
    should_stop: Callable[[], bool] = lambda: False,
    on_progress: Callable[[int], None] = lambda finished: None,
) -> dict[str, Any]:
    """The score's part of `result.json`."""
    unseen = seeds.consecutive(first_seed, episodes)
    (played,) = rollouts.play(task.for_scoring(), [policy], unseen, should_stop, on_progress)
    scores = [episode.score for episode in played]
    return {
        "task": task.name,
        "score_mean": statistics.fmean(scores),
        "score_std": statistics.stdev(scores) if episodes > 1 else None,
        "score_episodes": episodes,
        "score_first_seed": first_seed,
        "score_endings": dict(Counter(episode.ending for episode in played)),
        "dense_return_mean": statistics.fmean(episode.dense_return for episode in played),
        "scores": scores,
    }


def where_scored(result: Mapping[str, Any]) -> str:
    if "track_length_m" in result:
        return "from unseen starts"
    task = result.get("task", "walker")
    return f"of stock {'BipedalWalker-v3' if task == 'walker' else task}"


def film(
    rollouts: Rollouts,
    task: TaskSpec,
    policy: Policy,
    seed: int = seeds.FIRST_SCORING,
    should_stop: Callable[[], bool] = lambda: False,
) -> tuple[bytes, float]:
    """One scoring episode as MP4, and its score."""
    ((episode,),) = rollouts.play(
        task.for_scoring(), [policy], [seed], should_stop, record_video=True
    )
    return episode.video, episode.score
