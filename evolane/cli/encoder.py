"""The `evolane encoder` commands and their options."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from evolane.cli.options import (
    Device,
    DeviceName,
    Minutes,
    Out,
    Seed,
    Server,
    Settings,
    as_settings,
)

app = typer.Typer(
    help="Collect frames, and train and rate the CNNs that read them.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Sources = Annotated[
    list[Path] | None,
    Option(
        "--from",
        metavar="DIR",
        help="Collect with this run's champions. Repeatable. Default: evolve some first.",
    ),
]
Dataset = Annotated[
    str | None,
    Option(metavar="DIR|ID", help="An earlier job's frames: a folder, or with --server an id."),
]


def _run(job: str, settings: list[str] | None, flags: dict[str, object], **options: Any) -> None:
    from evolane.spec.encoder import EncoderSpec
    from evolane.spec.load import parse_settings

    spec = EncoderSpec.checked(parse_settings(as_settings(settings, flags)) | {"job": job})

    from evolane.cli.encoder_jobs import run_encoder_job

    run_encoder_job(spec, **options)


@app.command()
def collect(
    sources: Sources = None,
    out: Out = None,
    seed: Seed = None,
    settings: Settings = None,
    server: Server = None,
    device: Device = DeviceName.auto,
) -> None:
    """Record frames and true state from random, weak and good policies."""
    _run(
        "collect", settings, {"seed": seed}, sources=sources, out=out, server=server, device=device
    )


@app.command()
def train(
    dataset: Dataset = None,
    sources: Sources = None,
    out: Out = None,
    seed: Seed = None,
    minutes: Minutes = None,
    settings: Settings = None,
    server: Server = None,
    device: Device = DeviceName.auto,
) -> None:
    """Train an encoder, export it as encoder.onnx, and rate it on stock frames."""
    flags: dict[str, object] = {"seed": seed, "dataset": dataset, "training.minutes": minutes}
    _run("train", settings, flags, sources=sources, out=out, server=server, device=device)


@app.command("eval")
def evaluate(
    encoder: Annotated[
        str | None, Argument(help="An ONNX file, or a folder with one. Default: the shipped one.")
    ] = None,
    dataset: Dataset = None,
    sources: Sources = None,
    out: Out = None,
    seed: Seed = None,
    settings: Settings = None,
    server: Server = None,
    device: Device = DeviceName.auto,
) -> None:
    """Show an encoder's error for each of the 14 values, on stock frames."""
    flags: dict[str, object] = {"seed": seed, "dataset": dataset}
    settings = ["data.frames=0", *(settings or [])]
    _run(
        "eval",
        settings,
        flags,
        sources=sources,
        out=out,
        server=server,
        device=device,
        encoder=encoder,
    )


@app.command()
def sweep(
    dataset: Dataset = None,
    sources: Sources = None,
    out: Out = None,
    seed: Seed = None,
    minutes: Annotated[float | None, Option(help="The training time of each cell.")] = None,
    settings: Settings = None,
    server: Server = None,
    device: Device = DeviceName.auto,
) -> None:
    """Train a grid of architectures, optimisers and losses, and rank it."""
    flags: dict[str, object] = {"seed": seed, "dataset": dataset, "training.minutes": minutes}
    _run("sweep", settings, flags, sources=sources, out=out, server=server, device=device)
