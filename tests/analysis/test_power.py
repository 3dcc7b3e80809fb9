"""The power of the paired test."""

import pytest
from scipy.stats import multinomial

import statebench_nb as sb


@pytest.mark.parametrize(("n", "gap", "rate"), [(12, 0.5, 0.6), (20, 0.2, 0.7), (9, 0.8, 0.8)])
def test_power_against_every_possible_table(n, gap, rate):
    shares = [(rate + gap) / 2, (rate - gap) / 2, 1 - rate]
    expected = sum(
        multinomial.pmf([a, b, n - a - b], n, shares)
        for a in range(n + 1)
        for b in range(min(a, n - a + 1))
        if sb.paired_test(n - a - b, a, b, 0)["p_exact"] <= 0.05
    )
    assert sb.power(n, gap, rate) == sb.power(n, -gap, rate) == pytest.approx(expected)


def test_it_takes_six_flips_one_way():
    assert (sb.power(5, 1, 1), sb.problems_needed(1, 1)) == (0, 6)


@pytest.mark.parametrize(("gap", "rate"), [(0.1, 0.1), (0.1, 0.4), (0.01, 0.3), (0.4, 1)])
def test_enough_problems_and_one_fewer_is_not(gap, rate):
    n = sb.problems_needed(gap, rate, target=0.9)
    assert sb.power(n - 1, gap, rate) < 0.9 <= sb.power(n, gap, rate)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((10, 30), "fractions"),
        ((0, 0.3), "not 0"),
        ((0.4, 0.3), "at least as large"),
        ((float("nan"), 0.3), "fractions"),
        ((0.1, 0.3, 80), "such as 0.8"),
        ((0.0001, 0.5), "more than 1,000,000"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        sb.problems_needed(*arguments)
