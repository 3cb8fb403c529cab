"""Runs an `evolane encoder` command as a job of the vision service."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import typer

from evolane import store
from evolane.cli.champion import read_champions
from evolane.cli.display import say, show, show_table
from evolane.cli.local import local_services, require
from evolane.cli.runs import INTERRUPTED, evolver, read_encoder, stored_spec
from evolane.cli.training import TrainingClient, new_folder
from evolane.errors import InputError
from evolane.files import encode_archive
from evolane.policy.format import pack
from evolane.spec.encoder import MAX_SOURCES, EncoderSpec, source_file
from evolane.spec.load import load_run_spec

# Each seed finds its own gait, and an encoder must be accurate on gaits that it has not seen.
_GAITS = 8
_GAIT_SETTINGS = [
    "evolution.scouts=3",
    "stop.generations=155",
    "evolution.validation_episodes=16",
    "score.episodes=1",
    "score.video=false",
]


def _source_files(folder: Path, number: int) -> dict[str, bytes]:
    spec = stored_spec(folder)
    files = {
        source_file(number): encode_archive(
            {"input": spec.task.input}, pack(read_champions(folder))
        )
    }
    if spec.task.input == "encoder":
        files[f"source-{number}.onnx"] = read_encoder(spec.encoder)
    return files


def _evolve_gaits(parent: Path, seed: int) -> list[Path]:
    folders = [parent / str(number) for number in range(_GAITS)]
    with evolver(None, False, "cpu", None) as client:
        for number, folder in enumerate(folders):
            say(f"evolving policies to collect with, {number + 1} of {_GAITS}")
            own_seed = (seed * _GAITS + number + 1000) % 2**63
            spec = load_run_spec("walker-neat", [*_GAIT_SETTINGS, f"seed={own_seed}"])
            folder.mkdir()
            result = client.start(client.run_id_for(folder, spec.name), folder, spec.to_toml(), {})
            if result["status"] == "interrupted":
                raise typer.Exit(INTERRUPTED)
    return folders


def _gather_sources(spec: EncoderSpec, sources: list[Path]) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory(prefix="evolane-gaits-") as scratch:
        if not sources and spec.data.random_share < 1:
            sources = _evolve_gaits(Path(scratch), spec.seed)
        return {
            k: v for i, folder in enumerate(sources) for k, v in _source_files(folder, i).items()
        }


def run_encoder_job(
    spec: EncoderSpec,
    sources: list[Path] | None,
    out: Path | None,
    server: str | None,
    device: str,
    encoder: str | None = None,
) -> None:
    if sources and spec.dataset:
        raise InputError("give either --dataset or --from, not both")
    if len(sources or []) > MAX_SOURCES:
        raise InputError(f"at most {MAX_SOURCES} runs can be given with --from")
    if not server:
        require("onnxruntime", *(["torch", "onnxscript"] if spec.job in ("train", "sweep") else []))
        if spec.dataset and not Path(spec.dataset, store.DATASET).is_file():
            raise InputError(f"{spec.dataset} is not a folder with a {store.DATASET}")
    files = {store.ENCODER: read_encoder(encoder)} if spec.job == "eval" else {}

    name = f"encoder-{spec.job}"
    with new_folder(out, name) as folder, ExitStack() as stack:
        if not spec.dataset:
            files |= _gather_sources(spec, sources or [])
        if server:
            client = TrainingClient(server)
        else:
            local = stack.enter_context(
                local_services(trainer="vision", encodes=True, device=device)
            )
            client = TrainingClient(local.vision, local)
            spec = spec.changed(dataset=spec.dataset and local.link(Path(spec.dataset)))
        result = client.start(client.run_id_for(folder, name), folder, spec.to_toml(), files)

    for table in ("splits", "ranking", "errors"):
        if result.get(table):
            show_table(result[table])
            show("")
    if result["status"] == "interrupted":
        show(f"stopped; what was finished is in {folder}")
        raise typer.Exit(INTERRUPTED)
    for file in (store.DATASET, store.ENCODER, store.REPORT):
        if (folder / file).exists():
            show(f"{file.partition('.')[0]}: {folder / file}")
