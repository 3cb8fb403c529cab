"""One run, from its folder's spec to its result."""

import math
from typing import Any

from evolane import store
from evolane.errors import StoppedError
from evolane.files import write_file
from evolane.jobs.process import Job, run_job
from evolane.policy.format import Policy
from evolane.rollouts import Rollouts
from evolane.scoring import film, score
from evolane.spec.run import RunSpec
from evolane_evolver.evolution import Evolution
from evolane_evolver.interface import Interface

_NO_SCORE = {"score_mean": None, "score_episodes": 0}


def _export(job: Job, spec: RunSpec, champion: Policy) -> None:
    from evolane.policy.export import plain_frame_encoder, policy_to_onnx  # slow to import

    write_file(job.folder / store.POLICY, policy_to_onnx(champion))
    if spec.task.input.startswith("frames"):
        write_file(job.folder / store.ENCODER, plain_frame_encoder(spec.task.input == "frames32"))


def _score(
    job: Job, spec: RunSpec, rollouts: Rollouts, champion: Policy
) -> tuple[dict[str, Any], bytes]:
    episodes = spec.score.episodes
    scores = score(
        rollouts,
        spec.task,
        champion,
        episodes,
        should_stop=lambda: job.stopping,
        on_progress=lambda done: job.report("scoring", f"episode {done} of {episodes}"),
    )
    if not spec.score.video:
        return scores, b""
    job.report("filming")
    return scores, film(rollouts, spec.task, champion, should_stop=lambda: job.stopping)[0]


def evolve(job: Job) -> None:
    spec = RunSpec.from_toml(job.spec_text())
    encoder = (job.folder / store.ENCODER).read_bytes() if spec.task.input == "encoder" else b""
    rollouts = Rollouts(job.settings["env"], job.settings["env_replicas"], encoder)
    task = rollouts.describe(spec.task)
    evolution = Evolution(job.folder, spec, rollouts, Interface.of(task))
    totals = evolution.totals

    def show_progress() -> None:
        seconds_left = max(60 * spec.stop.minutes - totals.train_seconds, 0)
        job.report(
            "evolving",
            f"generation {evolution.population.generation}",
            best_score=totals.validation_score,
            steps_per_second=totals.env_steps / totals.train_seconds,
            seconds_left=seconds_left if math.isfinite(seconds_left) else None,
        )

    status = evolution.run(lambda: job.stopping, show_progress)
    if not evolution.champions:
        raise StoppedError
    champion = evolution.champions[-1]
    _export(job, spec, champion)
    scores: dict[str, Any] = _NO_SCORE
    video = b""
    try:
        job.check_stop()
        scores, video = _score(job, spec, rollouts, champion)
    except StoppedError:
        status = "interrupted"

    result = {
        "name": spec.name,
        "seed": spec.seed,
        "generations": evolution.population.generation,
        "env_steps": totals.env_steps,
        "episodes": totals.episodes,
        "train_seconds": totals.train_seconds,
        "validation_score": totals.validation_score,
        "champion_generation": totals.champion_generation,
        "encoder_provider": task.encoder_provider or None,
        "stop": {key: value if math.isfinite(value) else None for key, value in spec.stop},
        **scores,
    }
    job.report("writing the report")
    from evolane_evolver.report import write_run_report  # slow to import

    write_run_report(
        job.folder, spec, {"status": status, **result}, evolution.history.rows(), champion, video
    )
    store.write_result(job.folder, status, **result)


if __name__ == "__main__":
    run_job(evolve)
