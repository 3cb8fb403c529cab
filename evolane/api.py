"""Runs and studies from Python. docs/python.md shows them in use."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from evolane.errors import EvolaneError
from evolane.jobs.client import raise_if_failed, trainer_client
from evolane.results import Run
from evolane.run_folders import files_for, new_folder
from evolane.spec.load import load_run_spec
from evolane.study.conductor import run_study
from evolane.study.groups import Collection
from evolane.study.plan import load_study
from evolane.study.shelf import default_folder

__all__ = ["EvolaneError", "Run", "load", "report", "run", "study"]

Device = Literal["auto", "cpu", "cuda"]


def _listed(values: str | Sequence[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


def run(
    source: str | Path,
    settings: Mapping[str, Any] | None = None,
    *,
    out: str | Path | None = None,
    server: str | Sequence[str] = (),
    device: Device = "auto",
    imports: str | Sequence[str] = (),
) -> Run:
    """Train a preset or a spec's file to its end. Interrupted, the run saves and stops."""
    spec = load_run_spec(str(source), settings or {})
    files = files_for(spec)
    options = {"encodes": spec.encodes, "device": device, "imports": _listed(imports)}
    with (
        new_folder(Path(out) if out else None, spec.name) as folder,
        trainer_client(spec.trainer, _listed(server), **options) as client,
    ):
        client.start(run_id := client.run_id_for(folder, spec.name), spec.to_toml(), files)
        try:
            result = client.watch(run_id)
        except KeyboardInterrupt:
            client.cancel(run_id)
            client.watch(run_id)
            client.fetch(run_id, folder)
            raise
        client.fetch(run_id, folder)
    raise_if_failed(result)
    return Run.load(folder)


def study(
    source: str | Path,
    settings: Mapping[str, Any] | None = None,
    *,
    out: str | Path | None = None,
    seeds: int | None = None,
    scale: float = 1.0,
    jobs: int | None = None,
    server: str | Sequence[str] = (),
    device: Device = "auto",
    imports: str | Sequence[str] = (),
) -> Path:
    """Make the runs that a study lacks, and return its folder. Failures raise after the rest."""
    plan = load_study(str(source), settings, seeds, scale)
    folder = Path(out) if out else default_folder(plan.name)
    trials = run_study(plan, folder, _listed(server), jobs, device=device, imports=_listed(imports))
    if failed := [trial for trial in trials if trial.error]:
        raise EvolaneError(
            f"{len(failed)} of {len(trials)} runs in {folder} failed; the first: {failed[0].error}"
        )
    return folder


def load(*folders: str | Path) -> list[Run]:
    """The ended runs in these folders, or of these studies."""
    return Collection([Path(folder) for folder in folders]).runs


def report(
    *folders: str | Path, out: str | Path, figures: Literal["svg", "pdf"] = "svg"
) -> dict[str, list[dict[str, Any]]]:
    """Write a report, and return its tables `runs`, `summary` and `comparisons`."""
    from evolane.report.study import write_study_report  # slow to import

    return write_study_report([Path(folder) for folder in folders], Path(out), figures)
