"""The course that Gymnasium builds from a random generator, draw for draw."""

import numpy as np
from numpy.typing import NDArray

from evolane_env.kernels.jit import allocating_kernel
from evolane_env.kernels.walker.model import (
    PIXELS_PER_METRE,
    START_PAD_POINTS,
    TERRAIN_HEIGHT,
    TERRAIN_POINTS,
)

_CLOUD_DRAWS = 110
_MAX_PUSH = 5.0


@allocating_kernel
def draw_course(random: np.random.Generator, heights: NDArray[np.float32]) -> float:
    """Fill in the ground's heights, and return the starting push."""
    height, slope = TERRAIN_HEIGHT, 0.0
    stretch_left, stretch_starts = START_PAD_POINTS, False
    for point in range(TERRAIN_POINTS):
        if not stretch_starts:
            slope = 0.8 * slope + 0.01 * np.sign(TERRAIN_HEIGHT - height)
            if point > START_PAD_POINTS:
                slope += random.uniform(-1.0, 1.0) / PIXELS_PER_METRE
            height += slope
        heights[point] = height
        stretch_left -= 1
        stretch_starts = stretch_left == 0
        if stretch_starts:
            stretch_left = int(random.integers(5, 10))
    for _ in range(_CLOUD_DRAWS):  # above the crop, but they move the generator on
        random.random()
    return random.uniform(-_MAX_PUSH, _MAX_PUSH)
