"""Intervals and tests, all at 95% and two-sided. statsmodels is slow to load, so loads late."""

import math

import numpy as np
import pandas as pd

from ..errors import InputError
from ..rows import require
from .anytime import confidence_sequence, p_anytime
from .results import P_COLUMNS, p_values

LEAST_P = 1e-300  # past a thousand one-sided flips p underflows, and it is never 0


def wilson(correct: float, n: float) -> tuple[float, float]:
    from statsmodels.stats.proportion import proportion_confint

    low, high = proportion_confint(correct, n, method="wilson")
    # Rounding can leave a bound just past the estimate at 0% and 100%.
    return min(float(low), correct / n), max(float(high), correct / n)


def mean_test(values: np.ndarray, bounds: tuple[float, float] | None) -> tuple[float, float, float]:
    """A t interval for a mean, and its p against zero."""
    from statsmodels.stats.weightstats import DescrStatsW

    if bounds:
        low, high, p = bounded_mean(values, *bounds)
    elif np.ptp(values) > 1e-12 * np.abs(values).max():
        sample = DescrStatsW(values)
        low, high = sample.tconfint_mean()
        p = sample.ttest_mean()[1]
    else:  # with no variance to go by there is no interval, and only a sign test
        low = high = math.nan
        p = 2.0 ** (1 - len(values)) if values[0] else 1.0
    return low, high, max(p, LEAST_P)


def bounded_mean(values: np.ndarray, least: float, most: float) -> tuple[float, float, float]:
    """A t interval for a mean, and its p against zero, for values that crowd at a bound.

    A small sample can miss the rare far ones, so part of an observation is added at each bound.
    """
    from statsmodels.stats.weightstats import DescrStatsW

    part = 0.5 / (most - least)
    padded = DescrStatsW([*values, least, most], [*np.ones(len(values)), part, part])
    low, high = padded.tconfint_mean()
    mean = values.mean()
    return max(least, min(low, mean)), min(most, max(high, mean)), padded.ttest_mean()[1]


def paired_test(
    both: float, only_a: float, only_b: float, neither: float, anytime: bool = False
) -> dict[str, float]:
    """Accuracy on a minus accuracy on b, with Newcombe's interval and McNemar's p-values.

    Args:
        both: Problems right on both sides.
        only_a: Those right only on a.
        only_b: Those right only on b.
        neither: Those right on neither.
        anytime: Add `p_anytime`; it and the interval then hold whenever the run was stopped.

    >>> round(sb.paired_test(67, 9, 0, 0)["p_exact"], 4)
    0.0039
    """
    from scipy.special import betainc
    from statsmodels.stats.contingency_tables import mcnemar

    # As floats, since products of NumPy's integers overflow.
    both, only_a, only_b, neither = map(float, (both, only_a, only_b, neither))
    n = both + only_a + only_b + neither
    flipped = only_a + only_b
    fewer = min(only_a, only_b)
    if not 0 < n < math.inf or min(both, only_a, only_b, neither) < 0:
        raise InputError("A paired test needs counts that are not negative, and at least one pair.")
    # A fair coin's tails, in the form that also takes the expected counts of the `shared` rule.
    at_most = float(betainc(flipped - fewer, fewer + 1, 0.5)) if flipped else 1.0
    under = float(betainc(flipped - fewer + 1, fewer, 0.5)) if fewer else 0.0
    if only_a.is_integer() and only_b.is_integer():
        p_exact = float(mcnemar([[both, only_a], [only_b, neither]]).pvalue)
    else:
        p_exact = min(1.0, 2 * at_most)
    # Mid-p counts the tables exactly as extreme as this one by half: two of them, or one if level.
    as_extreme = (at_most - under) * (1 if only_a == only_b else 2)
    p = {"p_exact": p_exact, "p_mid": p_exact - as_extreme / 2 if flipped else 1.0}
    if anytime:
        low, high = confidence_sequence(only_a, only_b, n)
        p["p_anytime"] = p_anytime(only_a, only_b)
    else:
        low, high = _newcombe(both, only_a, only_b, neither)
    results = {"difference": (only_a - only_b) / n, "low": low, "high": high}
    return results | {name: max(value, LEAST_P) for name, value in p.items()}


def holm(table: pd.DataFrame) -> pd.DataFrame:
    """`table` with `p_holm`, its p-values corrected for all its rows, and their number.

    Args:
        table: Any table with `p_exact`, `p_anytime` or `p`.

    >>> sb.holm(pd.DataFrame({"p": [0.01, 0.04]})).p_holm.tolist()
    [0.02, 0.04]
    """
    from statsmodels.stats.multitest import multipletests

    table = require(table)
    p = p_values(table)
    if not p.between(0, 1).all():
        raise InputError("Every comparison needs a p or p_exact between 0 and 1.")
    corrected = multipletests(p, method="holm")[1]
    table = table.drop(columns="p_holm", errors="ignore").assign(comparisons=len(table))
    first_p = next(at for at, column in enumerate(table) if column in P_COLUMNS)
    table.insert(first_p, "p_holm", corrected)
    return table


def _newcombe(both: float, only_a: float, only_b: float, neither: float) -> tuple[float, float]:
    """Newcombe's method 10, which statsmodels has only for independent samples."""
    n = both + only_a + only_b + neither
    a = both + only_a
    b = both + only_b
    cross = both * neither - only_a * only_b
    margins = math.sqrt(a * (n - a) * b * (n - b))
    phi = (max(cross - n / 2, 0) if cross > 0 else cross) / margins if margins else 0
    a_low, a_high = wilson(a, n)
    b_low, b_high = wilson(b, n)

    def reach(x: float, y: float) -> float:
        return math.sqrt(max(x * x - 2 * phi * x * y + y * y, 0))

    difference = (a - b) / n
    return (
        difference - reach(a / n - a_low, b_high - b / n),
        difference + reach(a_high - a / n, b / n - b_low),
    )
