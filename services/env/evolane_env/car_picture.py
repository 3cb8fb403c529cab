"""The car from above, with its rays. Places and directions are complex numbers."""

from functools import cache
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray

from evolane.car import CAR_LENGTH, CAR_WIDTH
from evolane.track.geometry import Track

_SIZE = 600, 400
_PIXELS_PER_METRE = 3.5
_SIGHT = 110.0  # metres to the picture's corner, and a cell more
_GRASS, _WALL, _RAY, _CAR = "#dfead6", "#1c2330", "#f2b134", "#d7263d"
_ROAD = "#737a86", "#7b828e"  # in stripes, which show the speed
_OUTLINE = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])


@cache
def _font() -> pygame.font.Font:
    pygame.font.init()
    return pygame.font.Font(None, 26)


def draw_car(
    track: Track, cell: int, place: complex, heading: complex, rays: NDArray[Any], caption: str
) -> NDArray[np.uint8]:
    def pixels(points: NDArray[Any]) -> Any:
        seen = (points - place).conjugate() * _PIXELS_PER_METRE + complex(*_SIZE) / 2
        return np.stack([seen.real, seen.imag], axis=-1).tolist()

    surface = pygame.Surface(_SIZE)
    surface.fill(_GRASS)
    left, right, count = track.left @ [1, 1j], track.right @ [1, 1j], len(track.left)
    near = np.flatnonzero(abs(left - place) < _SIGHT)
    # Where the road crosses itself, the car's own stretch lies on top.
    near = near[np.argsort(abs((near - cell) % count - count / 2))]
    ahead = (near + 1) % count
    cells = pixels(np.stack([left[near], left[ahead], right[ahead], right[near]], axis=1))
    for number, corners in zip(near.tolist(), cells, strict=True):
        pygame.draw.polygon(surface, _ROAD[number // 2 % 2], corners)
        pygame.draw.line(surface, _WALL, corners[0], corners[1], 2)
        pygame.draw.line(surface, _WALL, corners[2], corners[3], 2)
    for end in pixels(place + rays):
        pygame.draw.aaline(surface, _RAY, (_SIZE[0] / 2, _SIZE[1] / 2), end)
        pygame.draw.circle(surface, _RAY, end, 3)
    body = (_OUTLINE.real * CAR_LENGTH + 1j * _OUTLINE.imag * CAR_WIDTH) / 2
    pygame.draw.polygon(surface, _CAR, pixels(place + heading * body))
    surface.blit(_font().render(caption, True, _WALL, _GRASS), (10, 10))
    return np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8).reshape(*_SIZE[::-1], 3)
