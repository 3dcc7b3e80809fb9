"""Statistics that may be watched, by seeded simulation with a look after every problem."""

from functools import cache

import numpy as np
import pytest

import statebench_nb as sb
from statebench_nb.analysis.anytime import excludes, p_anytime

RUNS, PROBLEMS = 1000, 150


def looks(only_a, only_b):
    """For each run, the two counts of flips and the number of problems, at every look."""
    draws = np.random.default_rng(0).random((RUNS, PROBLEMS))
    a, b = (draws < only_a).cumsum(axis=1), (draws > 1 - only_b).cumsum(axis=1)
    return [
        list(zip(x, y, range(1, PROBLEMS + 1), strict=True))
        for x, y in zip(a.tolist(), b.tolist(), strict=True)
    ]


def test_the_known_value():
    assert sb.paired_test(0, 9, 0, 0, anytime=True)["p_anytime"] == pytest.approx(1 / 51.2)


def test_false_alarms_stay_under_five_percent_where_the_ordinary_test_fails():
    ordinary = cache(lambda a, b: sb.paired_test(1, a, b, 1)["p_exact"])
    runs = looks(0.2, 0.2)
    assert np.mean([any(p_anytime(a, b) <= 0.05 for a, b, _ in run) for run in runs]) < 0.05
    assert np.mean([any(ordinary(a, b) <= 0.05 for a, b, _ in run) for run in runs]) > 0.1


@pytest.mark.parametrize(("only_a", "only_b"), [(0.6, 0.02), (0.2, 0.1), (0.02, 0.0)])
def test_the_interval_holds_the_truth_at_every_look_at_once(only_a, only_b):
    missed = cache(lambda look: excludes(*look, only_a - only_b, 0.05))
    assert np.mean([any(map(missed, run)) for run in looks(only_a, only_b)]) <= 0.05


@pytest.mark.parametrize(
    "counts", [(3, 7, 0, 2), (3, 8, 0, 2), (20, 12, 2, 16), (0, 0, 0, 9), (0, 30, 0, 0)]
)
def test_the_interval_is_what_the_bet_leaves_and_agrees_with_p(counts):
    result, n = sb.paired_test(*counts, anytime=True), sum(counts)
    assert (result["low"] > 0) == (result["p_anytime"] < 0.05)
    assert excludes(*counts[1:3], n, result["low"] - 1e-4, 0.05)
    assert not excludes(*counts[1:3], n, result["low"] + 1e-4, 0.05)
