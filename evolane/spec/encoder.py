"""The spec of an encoder job. docs/encoders.md explains each setting."""

import itertools
from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from evolane.spec.base import Table

Architecture = Literal["small", "alexnet", "vgg16", "vgg17", "vae"]
Optimiser = Literal["muon", "adam", "nadam", "sgd", "rmsprop", "adadelta"]
Loss = Literal["mse", "huber", "logcosh", "cosine"]

MAX_FRAME_COUNT = 8
MAX_SOURCES = 64
MAX_SWEEP_CELLS = 200


def source_file(number: int) -> str:
    """The name under which the champions of a source run travel."""
    return f"source-{number}.npz"


class DataSpec(Table):
    frames: int = Field(1_000_000, ge=0, le=100_000_000)
    stock_frames: int = Field(24_000, ge=1, le=10_000_000)
    random_share: float = Field(0.25, ge=0, le=1)
    action_noise: float = Field(0.6, ge=0, le=10)
    episode_steps: int = Field(250, ge=1, le=1600)


class ModelSpec(Table):
    architecture: Architecture = "small"
    frame_count: int = Field(4, ge=1, le=MAX_FRAME_COUNT)
    latent_size: int = Field(16, ge=1, le=256)


class TrainingSpec(Table):
    optimiser: Optimiser = "muon"
    loss: Loss = "mse"
    learning_rate: float | None = Field(None, gt=0, le=100)
    batch_size: int = Field(384, ge=1, le=8192)
    epochs: float = Field(20.0, gt=0, le=10_000)
    minutes: float = Field(13.5, gt=0, allow_inf_nan=True)


class SweepSpec(Table):
    architectures: list[Architecture] = Field(["alexnet", "vgg16", "vgg17"], min_length=1)
    optimisers: list[Optimiser] = Field(
        ["adam", "nadam", "sgd", "rmsprop", "adadelta"], min_length=1
    )
    losses: list[Loss] = Field(list(get_args(Loss)), min_length=1)
    frame_counts: list[int] = Field([1], min_length=1)

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        cells = (
            len(self.architectures)
            * len(self.optimisers)
            * len(self.losses)
            * len(self.frame_counts)
        )
        if cells > MAX_SWEEP_CELLS:
            raise ValueError(f"the sweep has {cells} cells, and the limit is {MAX_SWEEP_CELLS}")
        if not all(1 <= count <= MAX_FRAME_COUNT for count in self.frame_counts):
            raise ValueError(f"sweep.frame_counts should be from 1 to {MAX_FRAME_COUNT}")
        return self


class EncoderSpec(Table):
    job: Literal["collect", "train", "eval", "sweep"]
    seed: int = Field(0, ge=0, lt=2**63)
    # The id of the job that holds the frames. Without one, the job collects its own.
    dataset: str | None = None
    data: DataSpec = Field(default_factory=DataSpec)
    model: ModelSpec = Field(default_factory=ModelSpec)
    training: TrainingSpec = Field(default_factory=TrainingSpec)
    sweep: SweepSpec = Field(default_factory=SweepSpec)

    def cells(self) -> list[tuple[ModelSpec, TrainingSpec]]:
        grid = self.sweep
        return [
            (
                self.model.changed(architecture=architecture, frame_count=count),
                self.training.changed(optimiser=optimiser, loss=loss),
            )
            for architecture, count, optimiser, loss in itertools.product(
                grid.architectures, grid.frame_counts, grid.optimisers, grid.losses
            )
        ]
