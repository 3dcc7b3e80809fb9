"""Statistics that stay valid when a run is watched, and stopped on what it shows.

A gambler bets against "the true difference is d" at odds that are fair if it is, spreading the
stake evenly over all the ways to bet. By Ville's inequality, the chance that the stake ever grows
twentyfold is then at most 5%. At d = 0 the wealth is 2^(a+b) a! b! / (a+b+1)!.
"""

import math
from functools import cache

import numpy as np


def p_anytime(only_a: float, only_b: float) -> float:
    """One over the e-value against no difference."""
    flips = only_a + only_b
    log_factorials = math.lgamma(only_a + 1) + math.lgamma(only_b + 1) - math.lgamma(flips + 2)
    return math.exp(-max(flips * math.log(2) + log_factorials, 0))


def as_flips(gaps: np.ndarray) -> tuple[float, float]:
    """The flips each way. A gap of 0.3 counts as 0.3 of a flip, which keeps the e-value valid."""
    return gaps.clip(0).sum(), (-gaps).clip(0).sum()


def excludes(only_a: float, only_b: float, n: float, difference: float, alpha: float) -> bool:
    return _log_wealth(only_a, only_b, n, difference) >= -math.log(alpha)


def confidence_sequence(
    only_a: float, only_b: float, n: float, alpha: float = 0.05
) -> tuple[float, float]:
    """The differences that the bet has not ruled out. It holds the truth at every `n` at once."""
    from scipy.optimize import brentq

    def margin(difference: float) -> float:
        return _log_wealth(only_a, only_b, n, difference) + math.log(alpha)

    edge = 1 - 1e-12
    seen = float(np.clip((only_a - only_b) / n, -edge, edge))
    low, high = (
        brentq(margin, seen, side * edge) if margin(side * edge) > 0 else side
        for side in (-1.0, 1.0)
    )
    return low, high


def accuracy_sequence(correct: float, n: float) -> tuple[float, float]:
    low, high = confidence_sequence(correct, n - correct, n)
    return (1 + low) / 2, (1 + high) / 2


def _log_wealth(only_a: float, only_b: float, n: float, difference: float) -> float:
    on_a, log_weights = _bets()
    up = on_a / (1 + difference)
    down = (1 - on_a) / (1 - difference)
    growth = (
        only_a * np.log(2 * up)
        + only_b * np.log(2 * down)
        + (n - only_a - only_b) * np.log(up + down)
    )
    return float(np.logaddexp.reduce(growth + log_weights))


@cache
def _bets() -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Legendre points: exact to 1,023 problems, and a valid mixture of bets beyond."""
    from scipy.special import roots_legendre

    points, weights = roots_legendre(512)
    return (points + 1) / 2, np.log(weights / 2)
