"""The convolutions that read a frame."""

import torch
from gymnasium.spaces import Box
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from evolane.walker import FRAME_SIZE

_FEATURES = 512


def shift_randomly(frames: Tensor, most: int) -> Tensor:
    """Move each of [batch, 1, side, side] by up to `most` pixels, repeating its edges (DrQ)."""
    count, _, side, _ = frames.shape
    offsets = torch.randint(-most, most + 1, (2, count, 1), device=frames.device)
    rows, columns = (torch.arange(side, device=frames.device) + offsets).clamp(0, side - 1)
    by_row = frames.gather(2, rows[:, None, :, None].expand_as(frames))
    return by_row.gather(3, columns[:, None, None, :].expand_as(frames))


class FrameReader(BaseFeaturesExtractor):
    """The library's NatureCNN. A small frame, which that cannot take, gets a finer first layer."""

    def __init__(self, observation_space: Box, random_shift: int = 0) -> None:
        super().__init__(observation_space, _FEATURES)
        self._random_shift = random_shift
        size, stride = (8, 4) if observation_space.shape[-1] == FRAME_SIZE else (4, 2)
        convolutions = nn.Sequential(
            nn.Conv2d(1, 32, size, stride),
            nn.ReLU(),
            nn.Conv2d(32, 64, 4, 2),
            nn.ReLU(),
            nn.Conv2d(64, 64, 3),
            nn.ReLU(),
            nn.Flatten(),
        )
        width = convolutions(torch.zeros(1, *observation_space.shape)).shape[1]
        self.layers = nn.Sequential(*convolutions, nn.Linear(width, _FEATURES), nn.ReLU())

    def forward(self, frames: Tensor) -> Tensor:
        # The library sets `training` for updates alone, and never on the target critics.
        if self.training and self._random_shift:
            frames = shift_randomly(frames, self._random_shift)
        return self.layers(frames)  # type: ignore[no-any-return]
