"""How many problems it takes to detect a gap between two formats, by McNemar's exact test."""

from bisect import bisect_left

import numpy as np

from ..errors import InputError

MAX_PROBLEMS = 1_000_000


def power(n: int, gap: float, flip_rate: float, alpha: float = 0.05, rule: str = "sum") -> float:
    """The chance that a comparison finds a gap, in its direction.

    Args:
        n: The number of problems.
        gap: The true difference, as a fraction: ten points is 0.1.
        flip_rate: The share of problems that are right on one side only. For probabilities, the
            mean squared difference.
        alpha: The test's level.
        rule: "probability" for its t-test; any other for the exact test on flips.

    >>> round(sb.power(76, gap=0.2, flip_rate=0.4), 1)
    0.8
    """
    from scipy.stats import binom

    if rule == "probability":
        return _of_probabilities(n, gap, flip_rate, alpha)
    if not 0 < abs(gap) <= flip_rate <= 1:
        raise InputError(
            "gap and flip_rate are fractions (ten points is 0.1), the gap is not 0, and the flip "
            f"rate is at least as large as the gap; not {gap} and {flip_rate}."
        )
    if not 0 < alpha < 1 or not 1 <= n <= MAX_PROBLEMS or n != int(n):
        raise InputError(f"alpha is between 0 and 1, and n a whole number up to {MAX_PROBLEMS:,}.")
    fewest, most = binom.interval(1 - 1e-12, n, flip_rate)
    flips = np.arange(fewest, most + 1)
    # The most flips against the gap that still leave the test significant.
    against = binom.ppf(alpha / 2, flips, 0.5)
    against -= binom.cdf(against, flips, 0.5) > alpha / 2
    detected = binom.cdf(against, flips, (1 - abs(gap) / flip_rate) / 2)
    return float(binom.pmf(flips, n, flip_rate) @ detected)


def problems_needed(
    gap: float, flip_rate: float, target: float = 0.8, alpha: float = 0.05, rule: str = "sum"
) -> int:
    """The number of problems at which `power` reaches `target`.

    Args:
        gap: The true difference, as a fraction: ten points is 0.1.
        flip_rate: The share of problems that are right on one side only. For probabilities, the
            mean squared difference.
        target: The chance that is wanted.
        alpha: The test's level.
        rule: As in `power`.

    >>> sb.problems_needed(gap=0.38, flip_rate=0.43, alpha=0.05 / 18)
    39
    """
    if not 0 < target < 1:
        raise InputError(f"target is a chance between 0 and 1, such as 0.8; not {target}.")

    def enough(n: int) -> bool:
        return power(n, gap, flip_rate, alpha, rule) >= target

    most = 1
    while not enough(most):
        if most == MAX_PROBLEMS:
            raise InputError(f"A gap of {gap} needs more than {MAX_PROBLEMS:,} problems.")
        most = min(2 * most, MAX_PROBLEMS)
    sizes = range(most // 2 + 1, most + 1)
    # Power rises in a sawtooth where nearly every problem flips, so this crossing may not be the
    # first; it is always enough.
    return sizes[bisect_left(sizes, True, key=enough)]


def _of_probabilities(n: int, gap: float, mean_square: float, alpha: float) -> float:
    """The t-test of `bounded_mean`, whose padding is half a problem with a square of 1."""
    from statsmodels.stats.power import TTestPower

    if not 0 < gap**2 <= mean_square <= 1 or not 0 < alpha < 1:
        raise InputError(
            "gap is a fraction that is not 0, flip_rate (the mean squared difference) is at least "
            f"its square, and alpha is between 0 and 1; not {gap}, {mean_square} and {alpha}."
        )
    mean = n * abs(gap) / (n + 0.5)
    square = (n * mean_square + 0.5) / (n + 0.5)
    chance = TTestPower().power(
        mean / np.sqrt(square - mean**2), n + 0.5, alpha / 2, alternative="larger"
    )
    return float(np.nan_to_num(chance, nan=1))  # SciPy gives NaN far out in the tail
