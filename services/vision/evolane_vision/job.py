"""One encoder job: collect unless there is a dataset, then train, sweep or rate."""

from typing import TYPE_CHECKING, Any

from evolane import store
from evolane.errors import EvolaneError, StoppedError
from evolane.files import write_file
from evolane.jobs.process import Job, run_job
from evolane.spec.encoder import EncoderSpec, ModelSpec, TrainingSpec
from evolane_vision.learning.collecting import collect
from evolane_vision.learning.dataset import CLIP_FRAMES, TEST, TRAIN, VALIDATION, Dataset
from evolane_vision.learning.rating import rate
from evolane_vision.serving.model import Model
from evolane_vision.serving.runtime import choose_runtime

if TYPE_CHECKING:
    from evolane_vision.learning.fitting import Fit

_RANKING_FRAMES = 2000


class _EncoderJob:
    def __init__(self, job: Job, spec: EncoderSpec, dataset: Dataset) -> None:
        self._job, self._spec, self._dataset = job, spec, dataset
        self._runtime = choose_runtime(job.settings["device"], CLIP_FRAMES)
        self._curve: list[tuple[int, float]] = []

        self.result: dict[str, Any] = {"job": spec.job, "splits": dataset.summary()}

    def _fit(self, model: ModelSpec, training: TrainingSpec, stage: str) -> tuple[bytes, "Fit"]:
        from evolane_vision.learning.export import encoder_to_onnx  # torch is an extra
        from evolane_vision.learning.fitting import fit

        self._job.report(stage)
        fitted = fit(self._job, self._dataset, model, training, self._spec.seed, stage)
        self.result["training_device"] = fitted.encoder.mean.device.type
        self._job.report("exporting")
        return encoder_to_onnx(fitted.encoder), fitted

    def _keep(self, onnx: bytes, fitted: "Fit") -> None:
        write_file(self._job.folder / store.ENCODER, onnx)
        self._curve = fitted.curve
        self.result |= {"train_seconds": fitted.seconds, "train_frames": fitted.frames}

    def train(self) -> None:
        self._keep(*self._fit(self._spec.model, self._spec.training, "training"))

    def sweep(self) -> None:
        from evolane_vision.learning.fitting import DivergedError

        cells, ranking = self._spec.cells(), self.result.setdefault("ranking", [])
        for number, (model, training) in enumerate(cells, 1):
            row: dict[str, Any] = {
                "architecture": model.architecture,
                "frames": model.frame_count,
                "optimiser": training.optimiser,
                "loss": training.loss,
            }
            try:
                onnx, fitted = self._fit(model, training, f"training cell {number} of {len(cells)}")
            except DivergedError:
                ranking.append(row | {"mean_r2": None, "frames seen": None, "µs a frame": None})
                continue
            served = Model(onnx, self._runtime)
            rating = rate(self._job, served, self._dataset, VALIDATION, _RANKING_FRAMES)
            row["mean_r2"] = float(rating.r2().mean())
            row |= {
                "frames seen": fitted.frames,
                "µs a frame": round(rating.microseconds_per_frame),
            }
            ranking.append(row)
            ranking.sort(key=lambda cell: (cell["mean_r2"] is None, -(cell["mean_r2"] or 0)))
            if ranking[0] is row:
                self._keep(onnx, fitted)
        if ranking[0]["mean_r2"] is None:
            raise EvolaneError("every cell diverged; lower training.learning_rate")

    def rate(self) -> None:
        from evolane_vision.learning.report import write_encoder_report  # slow to import

        model = Model((self._job.folder / store.ENCODER).read_bytes(), self._runtime)
        rating = rate(self._job, model, self._dataset, TEST)
        self.result |= {
            "encoder": model.digest,
            "encoder_provider": self._runtime.provider,
            "frame_count": model.frame_count,
            "test_frames": len(rating.true),
            "linear_probe": rating.probed,
            "microseconds_per_frame": rating.microseconds_per_frame,
            "mean_r2": float(rating.r2().mean()),
            "errors": rating.table(),
        }
        write_encoder_report(self._job.folder, self.result, rating, self._curve)


def work(job: Job) -> None:
    spec = EncoderSpec.from_toml(job.spec_text())
    if not spec.dataset:
        collect(job, spec)
    dataset = Dataset(
        (job.folder.parent / spec.dataset if spec.dataset else job.folder) / store.DATASET
    )
    for split in {"train": (TRAIN, TEST), "sweep": (TRAIN, VALIDATION, TEST)}.get(spec.job, ()):
        dataset.clips_in(split)  # fails now, and not after the training
    encoder_job, status = _EncoderJob(job, spec, dataset), "done"
    try:
        if spec.job == "train":
            encoder_job.train()
        elif spec.job == "sweep":
            encoder_job.sweep()
        if spec.job != "collect":
            encoder_job.rate()
    except StoppedError:
        status = "interrupted"
    store.write_result(job.folder, status, **encoder_job.result)


if __name__ == "__main__":
    run_job(work)
