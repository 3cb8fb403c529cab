"""What follows training: the export, the score, the report and the result."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from evolane import store
from evolane.errors import StoppedError
from evolane.files import write_file
from evolane.jobs.process import Job
from evolane.laps import time_laps, track_of
from evolane.policy.actions import Actions
from evolane.policy.format import Policy
from evolane.rollouts import Rollouts
from evolane.scoring import film, score
from evolane.spec.run import RunSpec
from evolane.training.totals import Totals
from evolane.v1.env_pb2 import DescribeResponse

if TYPE_CHECKING:
    from evolane.report import Section

_NO_SCORE = {"score_mean": None, "score_episodes": 0}


def _score(
    job: Job, spec: RunSpec, rollouts: Rollouts, champion: Policy, films: bool
) -> tuple[dict[str, Any], bytes]:
    episodes, task = spec.score.episodes, spec.champion_task
    scores = score(
        rollouts,
        task,
        champion,
        episodes,
        should_stop=lambda: job.stopping,
        on_progress=lambda done: job.report("scoring", f"episode {done} of {episodes}"),
    )
    if not films:
        return scores, b""
    job.report("filming")
    return scores, film(rollouts, task, champion, should_stop=lambda: job.stopping)[0]


def end_run(
    job: Job,
    spec: RunSpec,
    rollouts: Rollouts,
    task: DescribeResponse,
    status: str,
    champion: Policy,
    totals: Totals,
    own_fields: dict[str, Any],
    own_sections: Callable[[], list["Section"]],
) -> None:
    from evolane.policy.export import policy_to_onnx  # slow to import

    write_file(job.folder / store.POLICY, policy_to_onnx(champion, Actions.of(task)))
    scores: dict[str, Any] = _NO_SCORE
    video, trial = b"", None
    try:
        job.check_stop()
        if spec.task.name == "car":
            job.report("timing laps")
            trial = time_laps(rollouts, spec.task, champion, lambda: job.stopping)
        scores, video = _score(job, spec, rollouts, champion, spec.score.video and task.can_film)
    except StoppedError:
        status = "interrupted"

    result = {
        "name": spec.name,
        "algorithm": spec.algorithm,
        "task": spec.task.name,
        "seed": spec.seed,
        "env_steps": totals.env_steps,
        "episodes": totals.episodes,
        "training_steps": totals.training_steps,
        "training_episodes": totals.training_episodes,
        "best_episode_score": totals.best_episode,
        "train_seconds": totals.train_seconds,
        "validation_score": totals.validation_score,
        "champion_generation": totals.champion_generation,
        **own_fields,
        "stop": {key: value if math.isfinite(value) else None for key, value in spec.stop},
        **scores,
        "encoder_provider": task.encoder_provider or None,
        "versions": dict(task.versions),
    }
    if spec.task.name == "car":
        untimed = {"track_length_m": track_of(rollouts, spec.task).length, "best_lap_seconds": None}
        result |= {"trained": totals.trained, **(trial.fields() if trial else untimed)}
    job.report("writing the report")
    from evolane.report.run import write_run_report  # slow to import

    write_run_report(job.folder, spec, {"status": status, **result}, video, trial, own_sections())
    store.write_result(job.folder, status, **result)
