"""The encoders. Each embeds frames one by one, then combines the embeddings of k frames."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from evolane.spec.encoder import ModelSpec
from evolane.walker import FRAME_SIZE, STATE_SIZE

_MID_GREY = 175.0  # between sky and ground
_CONTRAST = 40.0
_VGG16 = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
_VGG17 = (*_VGG16[:-1], (512, 512, 512, 512))
_CHANGE_GAIN = 4.0  # a step changes an embedding only a little
_SMALL_WIDTH = 96
# A foot flag is partly invisible. Weighed equally, its noise would drown the angles' last digits.
_SMALL_LOSS_WEIGHTS = (1.5, 0.3, 1.0, 0.3, 1.4, 0.6, 3.0, 0.8, 0.1, 1.2, 0.4, 1.8, 0.6, 0.1)
# The grass has two shades, which repeat after this many metres.
_GRASS_PERIOD = 28 / 30
_PHASE_WEIGHT = 0.15
_TURN_GAIN = 4.0
# The first layer settles within this share of the budget, and its gradient is a third of the work.
_FIRST_LAYER_SHARE = 0.25
_THESIS_WIDTH = 128
# The thesis ends in tanh. The labels are standardised, so it must reach this many deviations.
_TANH_RANGE = 4.0

Loss = Callable[[Tensor, Tensor], Tensor]


class Batch(NamedTuple):
    frames: Tensor  # uint8 [frames, 128, 128]
    travelled: Tensor  # [frames], in metres since the episode's start
    windows: Tensor  # [windows, k], indices of frames, oldest first
    states: Tensor  # [windows, 14], at the newest frame


def _convolution(
    inputs: int, outputs: int, size: int, stride: int = 1, padding: int = 0
) -> list[nn.Module]:
    layer = nn.Conv2d(inputs, outputs, size, stride, padding)
    nn.init.kaiming_normal_(layer.weight)  # the deep stacks do not learn from torch's default
    return [layer, nn.ReLU(inplace=True)]


def _small_trunk(width: int) -> nn.Sequential:
    return nn.Sequential(
        *_convolution(1, 16, 4, 4),
        *_convolution(16, 16, 4, 2),
        *_convolution(16, 32, 3, 2),
        nn.Flatten(),
        nn.Linear(32 * 7 * 7, width),
    )


def _alexnet_trunk() -> nn.Sequential:
    return nn.Sequential(
        *_convolution(1, 96, 11, 4),
        nn.MaxPool2d(3, 2),
        *_convolution(96, 256, 5, padding=2),
        nn.MaxPool2d(3, 2),
        *_convolution(256, 384, 3, padding=1),
        *_convolution(384, 384, 3, padding=1),
        *_convolution(384, 256, 3, padding=1),
        nn.MaxPool2d(3, 2),
        nn.Flatten(),
        nn.Linear(256 * 2 * 2, _THESIS_WIDTH),
        nn.Tanh(),
        nn.Dropout(0.5),
    )


def _vgg_trunk(stages: tuple[tuple[int, ...], ...]) -> nn.Sequential:
    layers, channels = [], 1
    for stage in stages:
        for width in stage:
            layers += _convolution(channels, width, 3, padding=1)
            channels = width
        layers.append(nn.MaxPool2d(2))
    return nn.Sequential(
        *layers, nn.Flatten(), nn.Linear(channels * 4 * 4, _THESIS_WIDTH), nn.Tanh()
    )


def _newest_and_changes(windows: Tensor) -> Tensor:
    """What a head reads of [batch, k, width]."""
    if windows.shape[1] == 1:
        return windows[:, -1]
    changes = (windows[:, 1:] - windows[:, :-1]).flatten(1) * _CHANGE_GAIN
    return torch.cat([windows[:, -1], changes], dim=1)


class Encoder(nn.Module):
    """`frames` uint8 [batch, k, 128, 128] to `obs`."""

    mean: Tensor
    deviation: Tensor

    def __init__(
        self, frame_count: int, trunk: nn.Sequential, head: nn.Module, gain: float = 1.0
    ) -> None:
        super().__init__()
        self.frame_count, self.trunk, self.head, self.gain = frame_count, trunk, head, gain
        self._folded = False
        self.register_buffer("mean", torch.zeros(STATE_SIZE))
        self.register_buffer("deviation", torch.ones(STATE_SIZE))

    def contrast(self, planes: Tensor) -> Tensor:
        levels = planes.float()
        return levels if self._folded else levels.sub_(_MID_GREY).mul_(1 / _CONTRAST)

    @torch.no_grad()
    def fold_contrast(self) -> None:
        """Let the first convolution do it, which saves two passes over every served frame."""
        first = self.trunk[0]
        if isinstance(first, nn.Conv2d) and first.bias is not None and first.padding == (0, 0):
            first.weight /= _CONTRAST
            first.bias -= _MID_GREY * first.weight.sum(dim=(1, 2, 3))
            self._folded = True

    def embed(self, planes: Tensor) -> Tensor:
        """[frames, 1, 128, 128] to [frames, width]."""
        return self.trunk(self.contrast(planes))  # type: ignore[no-any-return]

    def standardised(self, windows: Tensor) -> Tensor:
        """From embeddings [batch, k, width]."""
        return self.head(_newest_and_changes(windows)) * self.gain  # type: ignore[no-any-return]

    def combine(self, windows: Tensor) -> Tensor:
        return self.standardised(windows) * self.deviation + self.mean

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """`obs`, then the two tensors at which the server cuts the graph."""
        planes = frames.reshape(-1, 1, FRAME_SIZE, FRAME_SIZE)
        embeddings = self.embed(planes)
        windows = embeddings.reshape(-1, self.frame_count, embeddings.shape[1])
        return self.combine(windows), planes, embeddings

    def pace(self, done: float) -> None:
        """Called before each update, with the share of the training budget that is spent."""

    def loss(self, batch: Batch, measure: Loss) -> Tensor:
        return measure(*self._predicted_and_true(self.embed(batch.frames[:, None]), batch))

    def _predicted_and_true(self, embeddings: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        true = (batch.states - self.mean) / self.deviation
        return self.standardised(embeddings[batch.windows]), true


class SmallEncoder(Encoder):
    """The camera follows the hull, so only the scrolling grass shows the forward speed.

    Left to itself, a network guesses the speed from the gait, and is wrong about every new gait.
    So two values of the embedding are taught the cosine and sine of the grass's phase, and the
    head is given the angle through which they turn.
    """

    emphasis: Tensor

    def __init__(self, frame_count: int) -> None:
        turns = frame_count - 1
        head = nn.Sequential(
            nn.Linear(frame_count * _SMALL_WIDTH + turns, 256),
            nn.ReLU(),
            nn.Linear(256, 256),
            nn.ReLU(),
            nn.Linear(256, STATE_SIZE),
        )
        super().__init__(frame_count, _small_trunk(_SMALL_WIDTH), head)
        self.shortcut = nn.Linear(_SMALL_WIDTH + turns, STATE_SIZE)
        self.register_buffer("emphasis", torch.tensor(_SMALL_LOSS_WEIGHTS).sqrt())

    def standardised(self, windows: Tensor) -> Tensor:
        seen, newest = _newest_and_changes(windows), windows[:, -1]
        if self.frame_count > 1:
            cosine, sine = windows[:, :, 0], windows[:, :, 1]
            turns = (cosine[:, :-1] * sine[:, 1:] - sine[:, :-1] * cosine[:, 1:]) * _TURN_GAIN
            seen, newest = torch.cat([seen, turns], dim=1), torch.cat([newest, turns], dim=1)
        return torch.add(self.head(seen), self.shortcut(newest))

    def pace(self, done: float) -> None:
        self.trunk[0].requires_grad_(done < _FIRST_LAYER_SHARE)

    def loss(self, batch: Batch, measure: Loss) -> Tensor:
        embeddings = self.embed(batch.frames[:, None])
        predicted, true = self._predicted_and_true(embeddings, batch)
        phase = batch.travelled * (2 * math.pi / _GRASS_PERIOD)
        phase_error = nn.functional.mse_loss(
            embeddings[:, :2], torch.stack([phase.cos(), phase.sin()], dim=1)
        )
        error = measure(predicted * self.emphasis, true * self.emphasis)
        return error + _PHASE_WEIGHT * phase_error


class Autoencoder(Encoder):
    """A VAE (Kingma and Welling, 2014). Its `obs` is the latent mean, and each step's change."""

    def __init__(self, frame_count: int, latent: int) -> None:
        super().__init__(frame_count, _small_trunk(2 * latent), nn.Identity())
        self.latent = latent
        self.decoder = nn.Sequential(
            nn.Linear(latent, 256),
            nn.ReLU(),
            nn.Linear(256, 32 * 8 * 8),
            nn.ReLU(),
            nn.Unflatten(1, (32, 8, 8)),
            nn.ConvTranspose2d(32, 16, 4, 2, 1),
            nn.ReLU(),
            nn.ConvTranspose2d(16, 16, 4, 2, 1),
            nn.ReLU(),
            nn.ConvTranspose2d(16, 1, 4, 4),
        )

    def embed(self, planes: Tensor) -> Tensor:
        return super().embed(planes)[:, : self.latent]

    def combine(self, windows: Tensor) -> Tensor:
        return self.standardised(windows)

    def loss(self, batch: Batch, measure: Loss) -> Tensor:
        """The negative evidence lower bound, for each pixel."""
        target = self.contrast(batch.frames[:, None])
        mean, log_variance = self.trunk(target).chunk(2, dim=1)
        log_variance = log_variance.clamp(-12, 4)
        code = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum(1).mean() / 2
        error = nn.functional.mse_loss(self.decoder(code), target)
        return torch.add(error, divergence / FRAME_SIZE**2)


def build(spec: ModelSpec) -> Encoder:
    k = spec.frame_count
    if spec.architecture == "vae":
        return Autoencoder(k, spec.latent_size)
    if spec.architecture == "small":
        return SmallEncoder(k)
    is_alexnet = spec.architecture == "alexnet"
    trunk = (
        _alexnet_trunk()
        if is_alexnet
        else _vgg_trunk(_VGG16 if spec.architecture == "vgg16" else _VGG17)
    )
    layers: list[Any] = [
        nn.Linear(k * _THESIS_WIDTH, 64),
        nn.Tanh(),
        nn.Dropout(0.5 if is_alexnet else 0),
    ]
    return Encoder(
        k, trunk, nn.Sequential(*layers, nn.Linear(64, STATE_SIZE), nn.Tanh()), _TANH_RANGE
    )
