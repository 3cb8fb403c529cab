"""One run, from its folder's spec to its result."""

import gc
from typing import Any

from evolane import store
from evolane.errors import StoppedError
from evolane.files import write_file
from evolane.jobs.process import Job, run_job
from evolane.training.ending import end_run
from evolane.training.opening import open_run
from evolane_evolver.evolution import Evolution
from evolane_evolver.interface import Interface


def evolve(job: Job) -> None:
    gc.set_threshold(200_000)  # genes form no cycles, and there are millions of them
    spec, rollouts = open_run(job)
    task = rollouts.describe(spec.task)
    evolution = Evolution(job.folder, spec, rollouts, Interface.of(task))
    population = evolution.population

    def show_progress() -> None:
        figures = evolution.totals.progress(spec.stop, evolution.totals.env_steps)
        job.report("evolving", f"generation {population.generation}", **figures)

    status = evolution.run(lambda: job.stopping, show_progress)
    if not evolution.champions:
        raise StoppedError
    champion = evolution.champions[-1]
    if spec.task.input.startswith("frames"):
        from evolane.policy.frames import plain_frame_encoder  # slow to import

        write_file(job.folder / store.ENCODER, plain_frame_encoder(spec.task.input == "frames32"))

    def sections() -> list[Any]:
        from evolane_evolver.report import evolution_sections  # slow to import

        return evolution_sections(spec, evolution.history.rows(), champion)

    fields = {"generations": population.generation}
    end_run(job, spec, rollouts, task, status, champion, evolution.totals, fields, sections)


if __name__ == "__main__":
    run_job(evolve)
