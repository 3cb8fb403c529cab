"""Gaussian noise that depends on an episode's seed and step, and not on the lane it runs in."""

import math

import numpy as np
from numpy.typing import NDArray

from evolane_env.kernels.jit import inline, kernel
from evolane_env.kernels.ledger import STEPS

OBSERVATIONS, ACTIONS = range(2)


@inline
def _mix(key: np.uint64, counter: int) -> np.uint64:
    """SplitMix64 (Steele, Lea and Flood, 2014)."""
    z = key + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def add_noise(
    values: NDArray[np.float32],
    deviation: float,
    seeds: NDArray[np.uint64],
    ledger: NDArray[np.float64],
    purpose: int,
) -> None:
    for world in range(len(values)):
        key = _mix(_mix(seeds[world], purpose), int(ledger[world, STEPS]))
        for i in range(values.shape[1]):
            bits = _mix(key, i)
            radius = math.sqrt(-2 * math.log((float(bits >> np.uint64(32)) + 1) / 2**32))
            turn = float(bits & np.uint64(0xFFFFFFFF)) / 2**32
            values[world, i] += deviation * radius * math.cos(2 * math.pi * turn)
