"""Trains an encoder on a dataset."""

import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import torch
from torch.nn import functional

from evolane.devices import torch_device
from evolane.errors import EvolaneError
from evolane.jobs.process import Job
from evolane.spec.encoder import ModelSpec, TrainingSpec
from evolane_vision.learning.dataset import CLIP_FRAMES, TRAIN, Dataset
from evolane_vision.learning.networks import Batch, Encoder, Loss, build
from evolane_vision.learning.optimisers import Optimisers

_LOSSES: dict[str, Loss] = {
    "mse": functional.mse_loss,
    "huber": functional.huber_loss,
    "logcosh": lambda got, true: (torch.logaddexp(got - true, true - got) - math.log(2)).mean(),
    "cosine": lambda got, true: 1 - functional.cosine_similarity(got, true).mean(),
}
_WARM_UP = 0.02
_CURVE_POINTS = 100


class DivergedError(EvolaneError):
    pass


@dataclass
class Fit:
    encoder: Encoder
    frames: int = 0
    seconds: float = 0.0
    curve: list[tuple[int, float]] = field(default_factory=list)  # frames seen, mean loss


def _batches(dataset: Dataset, size: int, k: int, seed: int) -> Iterator[Batch]:
    """Without end. Neighbouring windows share frames, so each is embedded once and not k times."""
    random, clips = np.random.default_rng(seed), dataset.clips_in(TRAIN)
    travelled = dataset.travelled()
    frames, rows, windows, filled = [], [], [], 0
    while True:
        for clip in random.permutation(clips):
            own_frames, own_rows = dataset.read(clip)[0], dataset.rows(clip)
            newest = np.arange(len(own_frames))
            # Before an episode's start stands its first frame. Before any other clip's, nothing.
            newest = newest if dataset.clips["step"][clip] == 0 else newest[k - 1 :]
            if random.random() < 0.5:  # whoever makes the frames may round grey down
                own_frames -= own_frames > 0
            windows.append(filled + np.maximum(newest[:, None] + np.arange(1 - k, 1), 0))
            frames.append(own_frames)
            rows.append(own_rows)
            filled += len(own_frames)
            if filled + CLIP_FRAMES > size and any(len(own) for own in windows):
                # Few distinct shapes: torch prepares its convolutions anew for each.
                frames.append(own_frames[:1].repeat(-filled % CLIP_FRAMES, axis=0))
                rows.append(own_rows[:1].repeat(-filled % CLIP_FRAMES))
                all_rows, all_windows = np.concatenate(rows), np.concatenate(windows)
                states = dataset.states[all_rows[all_windows[:, -1]]]
                parts = np.concatenate(frames), travelled[all_rows], all_windows, states
                yield Batch(*map(torch.from_numpy, parts))
                frames, rows, windows, filled = [], [], [], 0


def _read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(next, batches)
        while True:
            batch, upcoming = upcoming.result(), reader.submit(next, batches)
            yield batch


def fit(
    job: Job, dataset: Dataset, model: ModelSpec, training: TrainingSpec, seed: int, stage: str
) -> Fit:
    """Until the epochs or the minutes are spent, or the job is stopped."""
    torch.manual_seed(seed)
    torch.set_num_threads(job.settings["threads"])
    device = torch_device(job.settings["device"])
    encoder, labels = build(model), torch.from_numpy(dataset.states_in(TRAIN))
    encoder.mean, encoder.deviation = labels.mean(0), labels.std(0, correction=0).clamp(min=1e-3)
    encoder.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimisers = Optimisers(encoder, training.optimiser, training.learning_rate)

    result, started, losses = Fit(encoder), time.monotonic(), []
    done = 0.0
    for batch in _read_ahead(_batches(dataset, training.batch_size, model.frame_count, seed)):
        encoder.pace(done)
        loss = encoder.loss(Batch(*(part.to(device) for part in batch)), _LOSSES[training.loss])
        encoder.zero_grad()
        loss.backward()
        optimisers.step(min(0.05 + done / _WARM_UP, 1 - done))

        losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            raise DivergedError("training diverged; lower training.learning_rate")
        result.frames += len(batch.frames)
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
