"""What can be said from a few seeds. Higher values are better throughout.

The interquartile mean and the probability of improvement follow Agarwal et al., "Deep reinforcement
learning at the edge of the statistical precipice" (2021).
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from evolane.policy.format import Doubles

ALPHA = 0.05
FEWEST_FOR_INTERVALS = 5  # below this, a bootstrap interval is far narrower than it should be
_RESAMPLES = 9999
_BATCH = 500
_MOST_EXACT = 60  # values in all; beyond that, the normal approximation is good

Interval = tuple[float, float] | None


def interquartile_mean(values: ArrayLike, axis: int = -1) -> Any:
    return stats.trim_mean(values, 0.25, axis=axis)


def chance_to_beat(one: Doubles, other: Doubles, axis: int = -1) -> Any:
    """That a run of `one` is better than a run of `other`. A tie counts as half."""
    size = one.shape[axis]
    ranks = stats.rankdata(np.concatenate([one, other], axis), axis=axis)
    wins = ranks.take(range(size), axis).sum(axis) - size * (size + 1) / 2
    return wins / (size * other.shape[axis])


def bootstrap_interval(statistic: Callable[..., Any], *samples: Doubles) -> Interval:
    """The 95% percentile interval. Seeded, so that a report is the same each time."""
    if min(map(len, samples)) < FEWEST_FOR_INTERVALS:
        return None
    low, high = stats.bootstrap(
        samples,
        statistic,
        n_resamples=_RESAMPLES,
        batch=_BATCH,
        method="percentile",
        vectorized=True,
        rng=np.random.default_rng(0),
    ).confidence_interval
    return (float(low), float(high)) if low < high else None  # no width would claim certainty


def mean_band(curves: Doubles) -> Doubles:
    """Half the width of Student's 95% interval of the mean, for each column."""
    runs = len(curves)
    return np.asarray(stats.t.ppf(1 - ALPHA / 2, runs - 1) * stats.sem(curves, axis=0))


def mann_whitney(one: Doubles, other: Doubles) -> float:
    """The two-sided p-value.

    With ties, SciPy's default is the normal approximation, which calls 1, 1, 1 and 2, 2, 2
    different. Permuting the ranks is right for any number of ties.
    """
    ranks = stats.rankdata(np.r_[one, other])
    first, second = ranks[: len(one)], ranks[len(one) :]
    if len(set(ranks)) == 1 or min(len(one), len(other)) < 2:
        return 1.0
    if len(set(ranks)) == len(ranks):
        method = "exact" if len(ranks) <= _MOST_EXACT else "asymptotic"
        return float(stats.mannwhitneyu(first, second, method=method).pvalue)
    test = stats.permutation_test(
        (first, second),
        lambda own, _, axis: own.sum(axis),
        n_resamples=_RESAMPLES,
        batch=_BATCH,
        vectorized=True,
        rng=np.random.default_rng(0),
    )
    return float(test.pvalue)


def holm(p_values: ArrayLike) -> Doubles:
    """The k-th smallest of m is multiplied by m - k + 1, and none is below a smaller one's."""
    p = np.asarray(p_values, float)
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)


@dataclass(frozen=True)
class Comparison:
    one: str
    other: str
    chance: float  # that `one` beats `other`; at least a half
    chance_interval: Interval
    p: float
    adjusted_p: float
    could_differ: bool  # whether any outcome of so few runs would have been significant

    @property
    def differs(self) -> bool:
        return self.adjusted_p <= ALPHA

    @property
    def verdict(self) -> str:
        if self.differs:
            return f"better: {self.one}"
        return "no difference shown" if self.could_differ else "cannot tell: too few seeds"


def compare(samples: Mapping[str, Doubles]) -> list[Comparison]:
    """Every pair, as one family of tests."""
    pairs = [
        (one, other) if chance_to_beat(samples[one], samples[other]) >= 0.5 else (other, one)
        for one, other in combinations([name for name in samples if len(samples[name])], 2)
    ]
    values = [(samples[one], samples[other]) for one, other in pairs]
    p_values = [mann_whitney(*pair) for pair in values]
    return [
        Comparison(
            *names,
            chance=float(chance_to_beat(one, other)),
            chance_interval=bootstrap_interval(chance_to_beat, one, other),
            p=p,
            adjusted_p=adjusted,
            could_differ=min(len(one), len(other)) > 1
            and math.comb(len(one) + len(other), len(one)) >= 2 * len(pairs) / ALPHA,
        )
        for names, (one, other), p, adjusted in zip(
            pairs, values, p_values, holm(p_values).tolist(), strict=True
        )
    ]
