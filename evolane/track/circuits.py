"""The built-in centre lines: three after Kovalský's description, and seeded random ones."""

import re
from typing import Any

import numpy as np

from evolane.track.geometry import Doubles

CIRCUITS = ("circuit1", "circuit2", "circuit3")

_NAME = re.compile(r"(?:circuit[-_ ]?)?([123])|random(?:[-_ ]?(\d{1,18}))?", re.IGNORECASE)
_POINTS = 1000
_WIDTH = 12

# Corners as x, y and radius. The start is halfway between the first two.
_HAIRPINS = [
    (0, 0, 32),
    (128, 0, 12),
    (126, 27, 12),
    (58, 24, 12),
    (58, 51, 12),
    (100, 54, 12),
    (98, 81, 12),
    (0, 76, 36),
]
_OBLONG = [(0, 0, 25), (280, 0, 25), (280, 110, 25), (0, 110, 25)]
# Metres from the start to the foot, length, height. The last one ends where the third turn begins.
_HILLS = [(0, 110, 3), (304, 60, 6), (364, 60, 6), (424, 60, 7)]


def is_built_in(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def _rounded(corners: list[tuple[int, int, int]]) -> Any:
    """A polygon whose corners are arcs, as evenly spaced complex numbers."""
    places = np.array([complex(x, y) for x, y, _ in corners])
    pieces = [np.array([(places[0] + places[1]) / 2])]
    for i in [*range(1, len(places)), 0]:
        before, after = places[i] - places[i - 1], places[(i + 1) % len(places)] - places[i]
        turn, heading, radius = np.angle(after / before), before / abs(before), corners[i][2]
        entry = places[i] - heading * radius * abs(np.tan(turn / 2))
        inward = 1j * heading * radius * np.sign(turn)
        pieces.append(entry + inward * (1 - np.exp(1j * np.linspace(0, turn, 40))))
    ring = np.concatenate([*pieces, pieces[0]])
    distances = np.r_[0, np.cumsum(abs(np.diff(ring)))]
    return np.interp(np.arange(_POINTS) * distances[-1] / _POINTS, distances, ring)


def _hills(ring: Any) -> Any:
    distances = np.r_[0, np.cumsum(abs(np.diff(ring)))]
    shares = [((distances - foot) / length).clip(0, 1) for foot, length, _ in _HILLS]
    return np.array([height for *_, height in _HILLS]) @ np.sin(np.pi * np.array(shares)) ** 2


def _wobbly(seed: int, angles: Doubles) -> Any:
    """A radius that varies with the angle, so the road cannot cross itself."""
    random, lobes = np.random.default_rng(seed), np.arange(2, 7)
    depths, phases = random.uniform(0.2, 0.7, 5) / lobes, random.uniform(0, 2 * np.pi, 5)
    radius = 110 * np.exp(depths @ np.cos(lobes[:, None] * angles + phases[:, None]))
    return radius * np.exp(1j * angles * random.choice([-1, 1]))


def built_in(name: str) -> Doubles:
    match = _NAME.fullmatch(name)
    assert match is not None
    angles, height = np.arange(_POINTS) * 2 * np.pi / _POINTS, np.zeros(_POINTS)
    if match[1] == "1":
        ring = 68 * np.exp(1j * angles)
    elif match[1] == "2":
        ring = _rounded(_HAIRPINS)
    elif match[1] == "3":
        height = _hills(ring := _rounded(_OBLONG))
    else:
        ring = _wobbly(int(match[2] or 0), angles)
    half = np.full(_POINTS, _WIDTH / 2)
    return np.stack([ring.real, ring.imag, half, half, height, np.zeros(_POINTS)], axis=1)
