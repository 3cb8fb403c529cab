"""Runs an `evolane encoder` command as a job of the vision service."""

import tempfile
from pathlib import Path

import typer

from evolane import store
from evolane.cli.display import show, show_table
from evolane.cli.gaits import train_gaits
from evolane.cli.training import INTERRUPTED, follow
from evolane.errors import InputError
from evolane.extras import require
from evolane.files import encode_archive
from evolane.jobs.client import trainer_client
from evolane.policy.format import pack
from evolane.run_folders import champion_files, new_folder, read_champions, stored_spec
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
    server: list[str] | None,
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
    with new_folder(out, name) as folder:
        if not spec.dataset:
            files |= _gather_sources(spec, sources or [])
        with trainer_client("vision", server, encodes=True, device=device) as client:
            if client.local and spec.dataset:
                spec = spec.changed(dataset=client.local.link(Path(spec.dataset)))
            client.start(run_id := client.run_id_for(folder, name), spec.to_toml(), files)
            result = follow(client, run_id, folder)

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
