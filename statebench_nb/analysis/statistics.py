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


def mean_test(values: np.ndarray) -> tuple[float, float, float]:
    """A t interval for a mean, and its p against zero."""
    from statsmodels.stats.weightstats import DescrStatsW

    if np.ptp(values) > 1e-12 * np.abs(values).max():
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
        anytime: Give `p_anytime`, and an interval, that hold whenever the run was stopped. The
            ordinary p-values do not, and are left blank.

    >>> round(sb.paired_test(67, 9, 0, 0)["p_exact"], 4)
    0.0039
    """
    # As floats, since products of NumPy's integers overflow.
    both, only_a, only_b, neither = map(float, (both, only_a, only_b, neither))
    n = both + only_a + only_b + neither
    if not 0 < n < math.inf or min(both, only_a, only_b, neither) < 0:
        raise InputError("A paired test needs counts that are not negative, and at least one pair.")
    if anytime:
        low, high = confidence_sequence(only_a, only_b, n)
        p = {"p_exact": math.nan, "p_mid": math.nan, "p_anytime": p_anytime(only_a, only_b)}
    else:
        low, high = _newcombe(both, only_a, only_b, neither)
        are_whole = only_a.is_integer() and only_b.is_integer()
        p = _mcnemar(only_a, only_b) if are_whole else _with_shared_credit(only_a, only_b)
    results = {"difference": (only_a - only_b) / n, "low": low, "high": high}
    return results | {name: max(value, LEAST_P) for name, value in p.items()}


def _mcnemar(only_a: float, only_b: float) -> dict[str, float]:
    """If the sides are equally hard, each flip goes either way like a fair coin."""
    from scipy.stats import binom
    from statsmodels.stats.contingency_tables import mcnemar

    flipped = only_a + only_b
    if not flipped:
        return {"p_exact": 1.0, "p_mid": 1.0}
    p_exact = float(mcnemar([[0, only_a], [only_b, 0]], exact=True).pvalue)
    # Mid-p counts by half the splits that are just as uneven as this one: it and its mirror image.
    as_uneven = float(binom.pmf(list({only_a, only_b}), flipped, 0.5).sum())
    return {"p_exact": p_exact, "p_mid": p_exact - as_uneven / 2}


def _with_shared_credit(only_a: float, only_b: float) -> dict[str, float]:
    """McNemar's test where ties share the credit. The beta function extends a coin's tails."""
    from scipy.special import betainc

    fewer, more = sorted([only_a, only_b])
    at_most = float(betainc(more, fewer + 1, 0.5))
    under = float(betainc(more + 1, fewer, 0.5)) if fewer else 0.0
    p_exact = min(1.0, 2 * at_most)
    as_uneven = (at_most - under) * len({only_a, only_b})
    return {"p_exact": p_exact, "p_mid": p_exact - as_uneven / 2}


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
