"""The statistics, on cases whose answers can be worked out by hand."""

import numpy as np
import pytest

from evolane.report.curves import align
from evolane.study import statistics
from evolane.study.statistics import (
    bootstrap_interval,
    chance_to_beat,
    compare,
    holm,
    interquartile_mean,
    mann_whitney,
    mean_band,
)


def test_interquartile_mean_ignores_the_outer_quarters():
    assert interquartile_mean([-1000, 0, 2, 4, 6, 8, 50, 1000]) == 5


def test_chance_to_beat_counts_pairs_and_halves_ties():
    assert chance_to_beat(np.array([1.0, 3, 5]), np.array([3.0, 4])) == (0 + 0.5 + 2) / 6


@pytest.mark.parametrize(
    ("one", "other", "p"),
    [
        ([6, 7, 8, 9, 10], [1, 2, 3, 4, 5], 2 / 252),
        ([5, 7, 8, 9, 10], [1, 2, 3, 4, 6], 4 / 252),
        ([2, 2, 2], [1, 1, 1], 2 / 20),
        ([16] * 5, [0] * 5, 2 / 252),
        ([1, 1, 1], [1, 1, 1], 1),
        ([9], [1, 2, 3], 1),
    ],
)
def test_mann_whitney_counts_the_arrangements_as_extreme(one, other, p):
    assert mann_whitney(np.array(one, float), np.array(other, float)) == pytest.approx(p)


def test_holm_steps_down_and_stays_monotone():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]).tolist() == [1, 1]


def test_intervals_match_the_textbook():
    values = np.random.default_rng(0).normal(10, 2, 400)
    half = 1.96 * values.std() / 20
    expected = values.mean() - half, values.mean() + half
    assert bootstrap_interval(np.mean, values) == pytest.approx(expected, abs=0.01)
    assert bootstrap_interval(np.mean, values[:4]) is None
    assert mean_band(np.array([[1.0], [2], [3]])) == pytest.approx([4.303 / 3**0.5], abs=1e-3)


def test_verdict_says_when_the_seeds_are_too_few():
    def verdicts(size, methods):
        samples = {f"m{i}": 100.0 * i + np.arange(size) for i in range(methods)}
        return {comparison.verdict for comparison in compare(samples)}

    assert verdicts(3, 2) == verdicts(1, 2) == verdicts(5, 5) == {"cannot tell: too few seeds"}
    assert verdicts(4, 2) == {"better: m1"}
    (same,) = compare({"a": np.arange(8.0), "b": np.arange(8.0) + 0.5})
    assert (same.verdict, same.one) == ("no difference shown", "b")


@pytest.mark.parametrize(
    ("draw", "size", "methods"),
    [
        (lambda random, size: random.normal(size=size), 10, 2),
        (lambda random, size: random.standard_cauchy(size), 8, 4),
        (lambda random, size: random.choice([-1.0, 0, 0, 16], size), 5, 2),
        (lambda random, size: random.choice([0.0, 0, 0, 1], size), 40, 2),
    ],
    ids=["normal", "heavy tails", "ties", "many with ties"],
)
def test_samples_of_one_distribution_seldom_differ(monkeypatch, draw, size, methods):
    monkeypatch.setattr(statistics, "bootstrap_interval", lambda *_: None)  # no verdict reads it
    random, trials = np.random.default_rng(1), 1000
    alarms = sum(
        any(c.differs for c in compare({str(i): draw(random, size) for i in range(methods)}))
        for _ in range(trials)
    )
    print(f"called different in {alarms / trials:.1%}")
    assert 0 < alarms / trials <= 0.05 + 2 * (0.05 * 0.95 / trials) ** 0.5


def test_ended_run_keeps_its_last_value_and_none_is_read_before_its_first():
    short, long = (
        (np.array([1.0, 2]), np.array([5.0, 6])),
        (np.array([1.5, 10]), np.array([0.0, 9])),
    )
    aligned = align([short, long], logarithmic=False)
    assert aligned.x[[0, -1]].tolist() == [1.5, 10]
    assert aligned.values[:, 0].tolist() == [5, 0]
    assert aligned.values[:, -2].tolist() == [6, 0]
    assert aligned.values[:, -1].tolist() == [6, 9]
