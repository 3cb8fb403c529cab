"""Trains an encoder on a dataset."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from evolane.errors import EvolaneError
from evolane.jobs.process import Job
from evolane.spec.encoder import ModelSpec, TrainingSpec
from evolane_vision.learning.dataset import CLIP_FRAMES, TRAIN, Dataset
from evolane_vision.learning.networks import Autoencoder, Encoder, build
from evolane_vision.learning.optimisers import Optimisers

_LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "mse": functional.mse_loss,
    "huber": functional.huber_loss,
    "logcosh": lambda got, true: (torch.logaddexp(got - true, true - got) - math.log(2)).mean(),
    "cosine": lambda got, true: 1 - functional.cosine_similarity(got, true).mean(),
}
_WARM_UP = 0.02
# The small encoder's first layer settles early, and its gradient is a third of the work.
_FIRST_LAYER_SHARE = 0.12
_CURVE_POINTS = 100


class DivergedError(EvolaneError):
    pass


@dataclass
class Fit:
    encoder: Encoder
    frames: int = 0
    seconds: float = 0.0
    curve: list[tuple[int, float]] = field(default_factory=list)  # frames seen, mean loss


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise EvolaneError("cannot use cuda: this torch sees no GPU")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def _batches(dataset: Dataset, size: int, k: int, seed: int) -> Iterator[tuple[Tensor, ...]]:
    """Frames, windows of k indices into them, and each window's true state, without end.

    Neighbouring windows share frames, so each frame is embedded once and not k times.
    """
    random, clips = np.random.default_rng(seed), dataset.clips_in(TRAIN)
    frames, windows, states, filled = [], [], [], 0
    while True:
        for clip in random.permutation(clips):
            own_frames, own_states = dataset.read(clip)
            if random.random() < 0.5:  # whoever makes the frames may round grey down
                own_frames -= own_frames > 0
            newest = np.arange(len(own_frames))
            # Before an episode's start stands its first frame. Before any other clip's, nothing.
            newest = newest if dataset.clips["step"][clip] == 0 else newest[k - 1 :]
            windows.append(filled + np.maximum(newest[:, None] + np.arange(1 - k, 1), 0))
            frames.append(own_frames)
            states.append(own_states[newest])
            filled += len(own_frames)
            if filled + CLIP_FRAMES > size and any(len(own) for own in windows):
                # Few distinct shapes: torch prepares its convolutions anew for each.
                frames.append(own_frames[:1].repeat(-filled % CLIP_FRAMES, axis=0))
                yield tuple(torch.from_numpy(np.concatenate(p)) for p in (frames, windows, states))
                frames, windows, states, filled = [], [], [], 0


def _read_ahead(batches: Iterator[Any]) -> Iterator[Any]:
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(next, batches)
        while True:
            batch, upcoming = upcoming.result(), reader.submit(next, batches)
            yield batch


def _loss(encoder: Encoder, batch: list[Tensor], name: str) -> Tensor:
    frames, windows, states = batch
    if isinstance(encoder, Autoencoder):
        return encoder.loss(frames[:, None])
    predicted = encoder.standardised(encoder.embed(frames[:, None])[windows])
    true = (states - encoder.mean) / encoder.deviation
    return _LOSSES[name](predicted * encoder.emphasis, true * encoder.emphasis)


def fit(
    job: Job, dataset: Dataset, model: ModelSpec, training: TrainingSpec, seed: int, stage: str
) -> Fit:
    """Until the epochs or the minutes are spent, or the job is stopped."""
    torch.set_num_threads(job.settings["threads"])
    torch.manual_seed(seed)
    device = choose_device(job.settings["device"])
    encoder, labels = build(model), torch.from_numpy(dataset.states_in(TRAIN))
    encoder.mean, encoder.deviation = labels.mean(0), labels.std(0, correction=0).clamp(min=1e-3)
    encoder.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimisers = Optimisers(encoder, training.optimiser, training.learning_rate)

    result, started, losses = Fit(encoder), time.monotonic(), []
    done = 0.0
    for batch in _read_ahead(_batches(dataset, training.batch_size, model.frame_count, seed)):
        if model.architecture == "small" and done > _FIRST_LAYER_SHARE:
            encoder.trunk[0].requires_grad_(False)
        loss = _loss(encoder, [part.to(device) for part in batch], training.loss)
        encoder.zero_grad()
        loss.backward()
        optimisers.step(min(0.05 + done / _WARM_UP, 1 - done))

        losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            raise DivergedError("training diverged; lower training.learning_rate")
        result.frames += len(batch[0])
        result.seconds = time.monotonic() - started
        # The rate falls to zero with whichever budget runs out first.
        done = max(
            result.frames / len(labels) / training.epochs, result.seconds / 60 / training.minutes
        )
        if done >= min((len(result.curve) + 1) / _CURVE_POINTS, 1):
            result.curve.append((result.frames, float(np.mean(losses))))
            losses.clear()
        shown_loss = result.curve[-1][1] if result.curve else losses[-1]
        job.report(
            stage,
            f"epoch {result.frames / len(labels):.1f}, loss {shown_loss:.4f}",
            seconds_left=max(result.seconds * (1 / done - 1), 0),
        )
        if done >= 1 or job.stopping:
            break
    return result
