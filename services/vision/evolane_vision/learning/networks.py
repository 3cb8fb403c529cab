"""The encoders. Each embeds frames one by one, then combines the embeddings of k frames."""

from typing import Any

import torch
from torch import Tensor, nn

from evolane.spec.encoder import ModelSpec
from evolane.walker import FRAME_SIZE, STATE_SIZE

_SKY = 220.0
_CONTRAST = 100.0
_VGG16 = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
_VGG17 = (*_VGG16[:-1], (512, 512, 512, 512))
_CHANGE_GAIN = 3.0  # a step changes an embedding only a little
_SMALL_WIDTH = 96
# A foot flag is partly invisible. Weighed equally, its noise would drown the angles' last digits.
_SMALL_LOSS_WEIGHTS = (1.5, 0.3, 1.0, 0.3, 1.4, 0.6, 3.0, 0.8, 0.1, 1.2, 0.4, 1.8, 0.6, 0.1)
_THESIS_WIDTH = 128
# The thesis ends in tanh. The labels are standardised, so it must reach this many deviations.
_TANH_RANGE = 4.0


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


class _SmallHead(nn.Module):
    def __init__(self, frame_count: int) -> None:
        super().__init__()
        self.shortcut = nn.Linear(_SMALL_WIDTH, STATE_SIZE)  # angles need only the newest frame
        self.layers = nn.Sequential(
            nn.Linear(frame_count * _SMALL_WIDTH, 256),
            nn.ReLU(),
            nn.Linear(256, 256),
            nn.ReLU(),
            nn.Linear(256, STATE_SIZE),
        )

    def forward(self, seen: Tensor) -> Tensor:
        return torch.add(self.layers(seen), self.shortcut(seen[:, :_SMALL_WIDTH]))


class Encoder(nn.Module):
    """`frames` uint8 [batch, k, 128, 128] to `obs`."""

    mean: Tensor
    deviation: Tensor
    emphasis: Tensor  # on each value, in the loss

    def __init__(
        self, frame_count: int, trunk: nn.Sequential, head: nn.Module, gain: float = 1.0
    ) -> None:
        super().__init__()
        self.frame_count, self.trunk, self.head, self.gain = frame_count, trunk, head, gain
        self._folded = False
        self.register_buffer("mean", torch.zeros(STATE_SIZE))
        self.register_buffer("deviation", torch.ones(STATE_SIZE))
        self.register_buffer("emphasis", torch.ones(STATE_SIZE))

    def contrast(self, planes: Tensor) -> Tensor:
        levels = planes.float()
        return levels if self._folded else levels.sub_(_SKY).mul_(1 / _CONTRAST)

    @torch.no_grad()
    def fold_contrast(self) -> None:
        """Let the first convolution do it, which saves two passes over every served frame."""
        first = self.trunk[0]
        if isinstance(first, nn.Conv2d) and first.bias is not None and first.padding == (0, 0):
            first.weight /= _CONTRAST
            first.bias -= _SKY * first.weight.sum(dim=(1, 2, 3))
            self._folded = True

    def embed(self, planes: Tensor) -> Tensor:
        """[frames, 1, 128, 128] to [frames, width]."""
        return self.trunk(self.contrast(planes))  # type: ignore[no-any-return]

    def standardised(self, windows: Tensor) -> Tensor:
        """From [batch, k, width]: the head sees the newest embedding, and each step's change."""
        parts = [windows[:, -1]]
        if self.frame_count > 1:
            parts.append((windows[:, 1:] - windows[:, :-1]).flatten(1) * _CHANGE_GAIN)
        return self.head(torch.cat(parts, dim=1)) * self.gain  # type: ignore[no-any-return]

    def combine(self, windows: Tensor) -> Tensor:
        return self.standardised(windows) * self.deviation + self.mean

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """`obs`, then the two tensors at which the server cuts the graph."""
        planes = frames.reshape(-1, 1, FRAME_SIZE, FRAME_SIZE)
        embeddings = self.embed(planes)
        windows = embeddings.reshape(-1, self.frame_count, embeddings.shape[1])
        return self.combine(windows), planes, embeddings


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

    def loss(self, planes: Tensor) -> Tensor:
        """The negative evidence lower bound, for each pixel."""
        target = self.contrast(planes)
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
        encoder = Encoder(k, _small_trunk(_SMALL_WIDTH), _SmallHead(k))
        encoder.emphasis = torch.tensor(_SMALL_LOSS_WEIGHTS).sqrt()
        return encoder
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
