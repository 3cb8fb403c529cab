"""Runs an `evolane encoder` command as a job of the vision service."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import typer

from evolane import store
from evolane.cli.champion import read_champions
from evolane.cli.display import show, show_table
from evolane.cli.gaits import train_gaits
from evolane.cli.local import local_services, require
from evolane.cli.runs import INTERRUPTED, champion_files, stored_spec
from evolane.cli.training import TrainingClient, new_folder
from evolane.errors import InputError
from evolane.files import encode_archive
from evolane.policy.format import pack
from evolane.spec.encoder import MAX_SOURCES, EncoderSpec, source_file
from evolane.task_files import read_encoder


def _source_files(folder: Path, number: int) -> dict[str, bytes]:
    spec = stored_spec(folder)
    if spec.task.name != "walker":
        raise InputError(f"{folder} is a run of the {spec.task.name}, which has no frames")
    files = {
        source_file(number): encode_archive(
            {"input": spec.champion_task.input}, pack(read_champions(folder))
        )
    }
    if encoder := champion_files(folder, spec).get(store.ENCODER):
        files[f"source-{number}.onnx"] = encoder
    return files


def _gather_sources(spec: EncoderSpec, sources: list[Path]) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory(prefix="evolane-gaits-") as scratch:
        if not sources and spec.data.random_share < 1:
            sources = train_gaits(Path(scratch), spec.seed)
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
