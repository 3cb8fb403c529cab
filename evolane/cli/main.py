"""The commands and their options."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from evolane.cli import encoder, remote
from evolane.cli.display import say, show, show_table
from evolane.cli.options import (
    Detach,
    Device,
    DeviceName,
    FigureFormat,
    Figures,
    Generations,
    Imports,
    Minutes,
    Out,
    Replicas,
    Seed,
    Server,
    Settings,
    Steps,
    Track,
    as_settings,
)
from evolane.errors import EvolaneError

app = typer.Typer(
    help="Train a walker or a car, by evolution or by RL, and score it on unseen episodes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(encoder.app, name="encoder")
app.add_typer(remote.app)

RunFolder = Annotated[Path, Argument(metavar="DIR", help="A run's folder.")]


@app.command()
def run(
    source: Annotated[str, Argument(metavar="PRESET|FILE.toml")],
    seed: Seed = None,
    out: Out = None,
    minutes: Minutes = None,
    generations: Generations = None,
    steps: Steps = None,
    track: Track = None,
    start_from: Annotated[
        Path | None, Option(metavar="DIR", help="Begin with this run's population.")
    ] = None,
    settings: Settings = None,
    server: Server = None,
    detach: Detach = False,
    device: Device = DeviceName.auto,
    imports: Imports = None,
    replicas: Replicas = None,
) -> None:
    """Train a policy, score it, and write a report."""
    from evolane.spec.load import load_run_spec

    flags: dict[str, object] = {
        "seed": seed,
        "stop.minutes": minutes,
        "stop.generations": generations,
        "stop.steps": steps,
        "start_from": start_from,
        "task.car.track": track,
    }
    spec = load_run_spec(source, as_settings(settings, flags))

    from evolane.cli.runs import start_run

    start_run(spec, out, server, detach, device=device, replicas=replicas, imports=imports)


@app.command()
def resume(
    which: Annotated[str, Argument(metavar="DIR|ID", help="A folder, or with --server an id.")],
    minutes: Minutes = None,
    generations: Generations = None,
    steps: Steps = None,
    server: Server = None,
    detach: Detach = False,
    out: Out = None,
    device: Device = DeviceName.auto,
    imports: Imports = None,
    replicas: Replicas = None,
) -> None:
    """Continue a run. --minutes, --generations and --steps are new totals."""
    from evolane.cli.runs import resume_run

    limits = {"minutes": minutes, "generations": generations, "steps": steps}
    budget = {name: limit for name, limit in limits.items() if limit is not None}
    resume_run(
        which, budget, out, server, detach, device=device, replicas=replicas, imports=imports
    )


@app.command()
def study(
    source: Annotated[str, Argument(metavar="PRESET|FILE.toml")],
    out: Annotated[Path | None, Option(help="Its folder. Default: studies/NAME.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List the cells and budgets.")] = False,
    seeds: Annotated[int | None, Option(min=1, help="At most this many for a cell.")] = None,
    scale: Annotated[float, Option(help="Multiply every run's budgets.")] = 1.0,
    minutes: Minutes = None,
    steps: Steps = None,
    settings: Settings = None,
    jobs: Annotated[
        int | None, Option(min=1, max=100, help="Runs at once. Default: one a core, or a server's.")
    ] = None,
    figures: Figures = FigureFormat.svg,
    server: Server = None,
    device: Device = DeviceName.auto,
    imports: Imports = None,
) -> None:
    """Make a comparison's missing runs, and write its report."""
    from evolane.spec.load import parse_settings
    from evolane.study.plan import load_study

    overrides = as_settings(settings, {"stop.minutes": minutes, "stop.steps": steps})
    plan = load_study(source, parse_settings(overrides), seeds, scale)

    from evolane.cli.study import conduct_study, show_plan
    from evolane.study.shelf import default_folder

    folder = out or default_folder(plan.name)
    if dry_run:
        show_plan(plan, folder)
    else:
        conduct_study(
            plan, folder, figures, servers=server, jobs=jobs, device=device, imports=imports
        )


@app.command()
def report(
    folders: Annotated[
        list[Path], Argument(metavar="DIR...", help="Runs, studies or their parents.")
    ],
    out: Annotated[Path | None, Option(help="Default: the one DIR, or else report/.")] = None,
    figures: Figures = FigureFormat.svg,
) -> None:
    """Compare stored runs, with curves, statistics and videos."""
    from evolane.cli.study import report

    report(folders, out, figures)


@app.command()
def presets(
    name: Annotated[str | None, Argument(help="Print this preset in full.")] = None,
) -> None:
    """List the presets."""
    from evolane.reading import read_text
    from evolane.spec import load

    if name in load.presets(load.STUDIES):
        show(read_text(load.locate(name, load.STUDIES)))
    elif name:
        show(load.load_run_spec(name).to_toml())
    else:
        for kind, known in (("run", load.presets()), ("study", load.presets(load.STUDIES))):
            show_table([{f"evolane {kind}": key, "": text} for key, text in known.items()])


def _on_track(track: str | None) -> list[str]:
    """The run's scale belongs to the run's own track."""
    return [f"task.car.track={track}", "task.car.scale=1"] if track else []


@app.command("eval")
def evaluate(
    folder: RunFolder,
    episodes: Annotated[int | None, Option(help="Default: as many as the run's score.")] = None,
    seed: Annotated[int | None, Option(min=0, max=2**62, help="The first episode's seed.")] = None,
    track: Track = None,
    settings: Settings = None,
    as_json: Annotated[bool, Option("--json", help="Print every episode's score.")] = False,
    device: Device = DeviceName.auto,
    imports: Imports = None,
) -> None:
    """Score a run's champion again. The run's folder stays as it is."""
    from evolane.cli.champion import score_champion

    score_champion(
        folder,
        _on_track(track) + as_settings(settings, {"score.episodes": episodes}),
        seed,
        as_json,
        device=device,
        imports=imports,
    )


@app.command()
def replay(
    folder: RunFolder,
    seed: Annotated[int | None, Option(min=0, max=2**62, help="The episode's seed.")] = None,
    track: Track = None,
    settings: Settings = None,
    out: Annotated[Path | None, Option(help="A new file. Default: DIR/replay-SEED.mp4.")] = None,
    device: Device = DeviceName.auto,
    imports: Imports = None,
) -> None:
    """Film a run's champion."""
    from evolane.cli.champion import film_champion

    film_champion(
        folder, _on_track(track) + (settings or []), seed, out, device=device, imports=imports
    )


def main() -> None:
    try:
        app(prog_name="evolane")
    except (EvolaneError, OSError) as error:
        say(f"error: {error}")
        sys.exit(1)
