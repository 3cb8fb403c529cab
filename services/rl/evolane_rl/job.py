"""One run, from its folder's spec to its result."""

from typing import Any

import torch

from evolane.devices import torch_device
from evolane.errors import StoppedError
from evolane.jobs.process import Job, run_job
from evolane.training.ending import end_run
from evolane.training.opening import open_run
from evolane_rl.admission import check_memory
from evolane_rl.training import Training
from evolane_rl.vec_env import EvolaneVecEnv


def _tune_torch(threads: int) -> None:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Adam's moments of dead units decay into the slow range
    torch.distributions.Distribution.set_default_validate_args(False)


def learn(job: Job) -> None:
    (spec, rollouts), settings = open_run(job), job.settings
    task = rollouts.describe(spec.task)
    check_memory(spec, task)
    # Dense layers this small only lose from a second thread.
    _tune_torch(settings["threads"] if spec.learns_encoder else 1)
    device = torch_device(settings["device"])
    env = EvolaneVecEnv(spec.learner.worlds, spec.task.model_dump(), settings["env"], spec.encoder)
    training = Training(job.folder, spec, env, rollouts, device)
    totals, learner = training.totals, training.learner

    def show_progress() -> None:
        steps = learner.num_timesteps
        job.report("learning", f"step {steps:,}", **totals.progress(spec.stop, steps))

    status = training.run(lambda: job.stopping, show_progress)
    env.close()
    if not training.champions:
        raise StoppedError
    if spec.learns_encoder:
        rollouts.encoder = training.champion_encoder
        task = rollouts.describe(spec.champion_task)

    def sections() -> list[Any]:
        from evolane_rl.report import learning_sections  # slow to import

        return learning_sections(spec, training.history.rows())

    fields = {
        "generations": totals.intervals,
        "stepping_seconds": totals.stepping_seconds,
        "lost_streams": totals.lost_streams,
        "training_device": device,
    }
    end_run(job, spec, rollouts, task, status, training.champions[-1], totals, fields, sections)


if __name__ == "__main__":
    run_job(learn)
