"""Checks an encoder job and its files, before it gets a folder."""

import argparse
import re
from collections.abc import Mapping
from importlib.util import find_spec

from evolane import store
from evolane.errors import InputError
from evolane.jobs.runner import run_folder
from evolane.spec.encoder import EncoderSpec
from evolane_vision.learning.collecting import read_sources
from evolane_vision.learning.dataset import Dataset
from evolane_vision.serving.model import Model
from evolane_vision.serving.runtime import Runtime


class EncoderJobs:
    trainer = "vision"
    module = "evolane_vision.job"

    def __init__(self, options: argparse.Namespace, runtime: Runtime) -> None:
        names = ("env", "env_replicas", "device", "threads")
        self.settings = {name: getattr(options, name) for name in names}
        self._root = options.runs
        self._runtime = runtime

    def prepare(self, spec_toml: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
        spec = EncoderSpec.from_toml(spec_toml)
        for name in files:
            is_source = re.fullmatch(r"source-\d{1,2}\.(npz|onnx)", name)
            if not is_source and (name, spec.job) != (store.ENCODER, "eval"):
                raise InputError(f"this job has no use for a file {name[:100]!r}")
        if spec.job in ("train", "sweep") and not (find_spec("torch") and find_spec("onnxscript")):
            raise InputError("training needs a vision service that has the train extra installed")
        if spec.job == "eval":
            Model(files.get(store.ENCODER, b""), self._runtime)
        if spec.dataset and spec.job == "collect":
            raise InputError("collect makes a dataset, and takes none")
        if spec.dataset:
            Dataset(run_folder(self._root, spec.dataset) / store.DATASET).close()
        elif not read_sources(files) and spec.data.random_share < 1:
            raise InputError("collecting needs a run's champions, or data.random_share = 1")
        return {**files, store.SPEC: spec.to_toml().encode()}

    def extend(self, spec_toml: str, budget: Mapping[str, float]) -> str:
        raise InputError("encoder jobs cannot be resumed; start a new one on the same dataset")
