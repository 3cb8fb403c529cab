"""An exported encoder's error for each of the 14 values."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evolane.errors import InputError
from evolane.jobs.process import Job
from evolane.walker import STATE_NAMES, STATE_SIZE
from evolane_vision.learning.dataset import TRAIN, Dataset
from evolane_vision.serving.model import Model

_MAX_FRAMES = 50_000
_MAX_PROBE_FRAMES = 10_000
_MAX_PROBE_FEATURES = 4096
_RIDGE = 1e-6

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Rating:
    true: Values
    predicted: Values
    probed: bool  # the features were not the 14 values, and a linear map was fitted to them
    microseconds_per_frame: float

    def squared_errors(self) -> Values:
        return ((self.predicted - self.true) ** 2).mean(axis=0)  # type: ignore[no-any-return]

    def r2(self) -> Values:
        return 1 - self.squared_errors() / np.maximum(self.true.var(axis=0), 1e-12)  # type: ignore[no-any-return]

    def table(self) -> list[dict[str, Any]]:
        columns = zip(
            STATE_NAMES, self.r2().tolist(), np.sqrt(self.squared_errors()).tolist(), strict=True
        )
        return [{"value": name, "r2": r2, "rmse": rmse} for name, r2, rmse in columns]


def _encode(
    job: Job, model: Model, dataset: Dataset, split: int, limit: int
) -> tuple[Values, Values, float]:
    """Features and true states of the split's first frames, and the seconds in the model."""
    features, states, seconds, count = [], [], 0.0, 0
    k, earlier = model.frame_count, np.empty(0)
    for clip in dataset.clips_in(split):
        job.report("rating", f"{count:,} frames")
        frames, own_states = dataset.read(clip)
        started = time.perf_counter()
        embeddings = model.embed(frames)
        if dataset.clips["step"][clip] == 0:
            earlier = embeddings[:1].repeat(k - 1, axis=0)
        run = np.concatenate([earlier, embeddings])
        features.append(model.combine(run[np.arange(len(frames))[:, None] + np.arange(k)]))
        seconds += time.perf_counter() - started
        earlier = run[len(frames) :]
        states.append(own_states)
        job.check_stop()
        if (count := count + len(frames)) >= limit:
            break
    encoded = np.concatenate(features).astype(float)
    if not np.isfinite(encoded).all():
        raise InputError("the encoder gives values that are not finite")
    return encoded, np.concatenate(states).astype(float), seconds


def rate(job: Job, model: Model, dataset: Dataset, split: int, limit: int = _MAX_FRAMES) -> Rating:
    probed = model.is_latent or model.feature_count != STATE_SIZE
    if model.feature_count > _MAX_PROBE_FEATURES:
        raise InputError(
            f"an encoder with more than {_MAX_PROBE_FEATURES} features cannot be rated"
        )
    features, true, seconds = _encode(job, model, dataset, split, limit)
    if probed:
        known, labels, _ = _encode(job, model, dataset, TRAIN, min(limit, _MAX_PROBE_FRAMES))
        centre = known.mean(axis=0)
        moments = np.atleast_2d(np.cov(known.T, bias=True))
        moments += (_RIDGE * moments.trace() + 1e-12) * np.eye(len(moments))
        weights = np.linalg.solve(moments, (known - centre).T @ labels / len(known))
        features = (features - centre) @ weights + labels.mean(axis=0)
    return Rating(true, features, probed, 1e6 * seconds / len(true))
