"""What a run's process needs before it trains."""

from evolane import store
from evolane.jobs.process import Job
from evolane.rollouts import Rollouts
from evolane.spec.load import load_run_spec
from evolane.spec.run import RunSpec
from evolane.task_files import read_task_files


def open_run(job: Job) -> tuple[RunSpec, Rollouts]:
    """Admission has made the spec's paths name the copies in the run's folder."""
    spec = load_run_spec(str(job.folder / store.SPEC))
    files = read_task_files(spec.task, spec.encoder)
    return spec, Rollouts.with_files(job.settings["env"], job.settings["env_replicas"], files)
