"""Checks a run against its task and files, before it gets a folder."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from evolane import store
from evolane.errors import InputError
from evolane.rollouts import Rollouts
from evolane.spec.run import RunSpec
from evolane.track.circuits import is_built_in
from evolane.v1.env_pb2 import DescribeResponse


class RunJobs(ABC):
    trainer: str
    module: str

    def __init__(self, env: str, env_replicas: int | None, **settings: Any) -> None:
        self.settings = {"env": env, "env_replicas": env_replicas, **settings}

    @abstractmethod
    def check(self, spec: RunSpec, task: DescribeResponse, files: Mapping[str, bytes]) -> None:
        """What only this trainer knows."""

    def _read(self, spec_toml: str) -> RunSpec:
        spec = RunSpec.from_toml(spec_toml)
        if spec.trainer != self.trainer:
            raise InputError(
                f"{spec.algorithm} runs on the {spec.trainer} service, "
                f"and this is the {self.trainer} service"
            )
        return spec

    def prepare(self, spec_toml: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
        spec = self._read(spec_toml)
        # The spec's own paths mean nothing here: it is made to name the copies.
        encoder = store.ENCODER if spec.task.input == "encoder" else None
        start = store.START if spec.start_from else None
        track = None if is_built_in(spec.task.car.track) else store.TRACK
        task = spec.task.with_car(track=track or spec.task.car.track)
        spec = spec.changed(encoder=encoder, start_from=start, task=task)
        needed = [name for name in (encoder, start, track) if name]
        if sorted(files) != needed:
            raise InputError(f"this spec needs the files {needed}, but got {sorted(files)}")
        with closing(Rollouts.with_files(self.settings["env"], 1, files)) as rollouts:
            self.check(spec, rollouts.describe(spec.task), files)
        return {**files, store.SPEC: spec.to_toml().encode()}

    def extend(self, spec_toml: str, budget: Mapping[str, float]) -> str:
        spec = self._read(spec_toml)
        return spec.changed(stop=spec.stop.model_dump() | dict(budget)).to_toml()
