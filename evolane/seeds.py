"""Terrain seeds. The ranges are apart, so a score comes from courses that nothing else has seen."""

import numpy as np

FIRST_SCORING = 1_000_000
FIRST_VALIDATION = 2_000_000
_FIRST_SCREENING = 3_000_000
_FIRST_TRAINING = 2**32


def consecutive(first: int, count: int) -> list[int]:
    return list(range(first, first + count))


def screening(round_number: int, count: int) -> list[int]:
    return consecutive(_FIRST_SCREENING + round_number * count, count)


def training(run_seed: int, round_number: int, count: int) -> list[int]:
    """Needs no saved state: the same arguments give the same seeds."""
    random = np.random.default_rng([run_seed, round_number])
    return [int(seed) for seed in random.integers(_FIRST_TRAINING, 2**62, count)]
