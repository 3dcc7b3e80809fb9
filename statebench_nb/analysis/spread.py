"""How far a score moves over formats, and whether a ranking of models moves with it."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..rows import Row, require
from .grading import outcomes
from .groups import By, caveats, cut_off, tabulated, without_statistics_if_stopped
from .pairs import matched
from .results import ANOVA
from .statistics import LEAST_P
from .tables import gap_test

_DRAWS = 2000
_PERMUTATIONS = 400


class Grid(NamedTuple):
    """One model's results under one setting."""

    labels: Row
    right: pd.DataFrame  # problems by formats
    caveats: Row

    @property
    def setting(self) -> Row:
        return {k: v for k, v in self.labels.items() if k not in ("model", "revision", "dtype")}


def spread(
    scores: pd.DataFrame, rule: str | None = None, by: By = None, seed: int = 0
) -> pd.DataFrame:
    """Each model's best format minus its worst, beside what noise alone would give.

    Noise gives `expected` on average. `p` tests whether all formats are equally hard.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        rule: As in `accuracy`.
        by: Further columns to split by.
        seed: Fixes every random choice.

    >>> sb.spread(scores).spread.round(2).tolist()
    [0.59, 0.53]
    """
    lines = []
    for grid in grids(scores, rule, by):
        right = grid.right.to_numpy()
        means = grid.right.mean()
        rng = np.random.default_rng(seed)
        expected = np.ptp(_shuffled(right, rng), axis=1).mean() / len(right)
        low, high = _interval(right, float(expected), rng)
        results = {
            "n": len(right),
            "formats": len(means),
            "best": means.max(),
            "worst": means.min(),
            "mean": means.mean(),
            "spread": np.ptp(means),
            "low": low,
            "high": high,
            "expected": expected,
            "p": depends_on_format(right),
            "best_format": _one_of(means.index[means == means.max()]),
            "worst_format": _one_of(means.index[means == means.min()]),
            "interval": "bootstrap",
            "test": ANOVA,
        }
        lines.append((grid.labels, results | grid.caveats))
    return without_statistics_if_stopped(tabulated(lines, by))


def _one_of(tied: pd.Index) -> str:
    return f"{tied[0]} (one of {len(tied)} tied)" if len(tied) > 1 else str(tied[0])


def rankings(scores: pd.DataFrame, rule: str | None = None, by: By = None) -> pd.DataFrame:
    """For each pair of models: the leader `a` minus `b` over all formats, problem by problem.

    `p_format` tests whether that depends on the format. `b` is ahead in the formats `reversed_in`,
    which `same_format_reversed` counts.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        rule: As in `accuracy`.
        by: Further columns to split by.

    >>> sb.rankings(scores).a.tolist()
    ['HuggingFaceTB/SmolLM2-360M']
    """
    lines = []
    for one, other in combinations(list(grids(scores, rule, by)), 2):
        right_a, right_b = one.right.align(other.right, join="inner")
        if str(one.setting) != str(other.setting) or right_a.empty:  # as text, since NaN != NaN
            continue
        a, b = one.labels["model"], other.labels["model"]
        if a == b:  # it has two revisions or dtypes
            a, b = (", ".join(map(str, grid.labels.values())) for grid in (one, other))
        if right_a.shape != one.right.shape or right_b.shape != other.right.shape:
            warn(
                f"{a} and {b} are compared on the {len(right_a)} problems and {right_a.shape[1]} "
                "formats that they share."
            )
        lead = round((right_a - right_b).mean(axis=None), 12)
        if lead < 0 or (lead == 0 and str(a) > str(b)):
            a, b = b, a
            right_a, right_b = right_b, right_a
        results = _lead(right_a, right_b) | one.caveats | other.caveats
        if "cut_off" in results:
            results["cut_off"] = sum(grid.caveats.get("cut_off", 0) for grid in (one, other))
        lines.append((one.setting | {"a": a, "b": b}, results))
    if not lines:
        raise InputError("A ranking needs two models that were scored on the same problems.")
    return without_statistics_if_stopped(tabulated(lines, by))


def _lead(right_a: pd.DataFrame, right_b: pd.DataFrame) -> Row:
    gaps = right_a - right_b
    reversed_in = gaps.columns[gaps.sum() < -1e-9]
    return {
        "n": len(gaps),
        "formats": gaps.shape[1],
        **gap_test(gaps.mean(axis=1).to_numpy(), 1, anytime=False),
        "p_format": depends_on_format(gaps.to_numpy()),
        "least": gaps.mean().min(),
        "most": gaps.mean().max(),
        "same_format_reversed": len(reversed_in),
        "reversed_in": "; ".join(map(str, reversed_in)) or "none",
        "unit": "share",
        "sides": "model",
    }


def grids(scores: pd.DataFrame, rule: str | None, by: By) -> Iterator[Grid]:
    """For each model and setting: who is right, on the problems that have every format."""
    scores = require(scores, ["formatter"])
    for match in matched(scores, list(scores.formatter.unique()), rule=rule, by=by):
        places = match.places.loc[:, (match.places >= 0).any()]
        complete = places[(places >= 0).all(axis=1)]
        if min(complete.shape) < 2:
            raise InputError(
                f"This needs two problems that each have two formats or more ({match.where})."
            )
        if len(complete) < len(places):
            lost = f"{len(places) - len(complete)} of {len(places)} problems"
            warn(f"{lost} lack a format and are left out ({match.where}).")
        values = outcomes(match.rows).to_numpy(float)[complete.to_numpy()]
        right = pd.DataFrame(values, complete.index, complete.columns)
        for axis in (0, 1):  # so that the random draws do not depend on the order of the rows
            right = right.sort_index(axis=axis, key=lambda names: names.astype(str))
        counted = complete.to_numpy().ravel()
        yield Grid(match.labels, right, cut_off(match.rows, counted) | caveats(match.rows))


def _shuffled(right: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each format's total, many times over, with the formats shuffled within each problem."""
    return np.array([rng.permuted(right, axis=1).sum(axis=0) for _ in range(_PERMUTATIONS)])


def _interval(right: np.ndarray, noise: float, rng: np.random.Generator) -> tuple[float, float]:
    """A bootstrap over problems, in which any format within `noise` of an end might be that end.

    The plain bootstrap never includes zero, so it always misses when the formats are equivalent.
    """
    means = right.mean(axis=0)
    # Two problems that flip, one each way, keep a sample with no flips from seeming certain.
    alternating = np.arange(len(means)) % 2
    centred = np.vstack([right - means, alternating - 0.5, 0.5 - alternating])
    n = len(centred)
    draws = (np.bincount(rng.integers(n, size=n), minlength=n) for _ in range(_DRAWS))
    errors = np.array([weights @ centred for weights in draws]) / n

    below_best = np.maximum(means.max() - means - noise, 0)
    above_worst = np.maximum(means - means.min() - noise, 0)
    inflation = (errors - below_best).max(axis=1) + (-errors - above_worst).max(axis=1)
    last_best = len(means) - 1 - means[::-1].argmax()  # so that it is not the worst, if all tie
    shortfall = errors[:, means.argmin()] - errors[:, last_best]
    low = np.ptp(means) - np.quantile(inflation, 0.975)
    high = np.ptp(means) + np.quantile(shortfall, 0.975)
    return max(0.0, float(low)), min(1.0, float(high))


def depends_on_format(gaps: np.ndarray) -> float:
    """Repeated-measures analysis of variance, with Greenhouse and Geisser's correction."""
    from scipy.stats import f

    centred = gaps - gaps.mean(axis=1, keepdims=True)
    n = len(gaps)
    effect = (centred.mean(axis=0) ** 2).sum()
    covariance = np.atleast_2d(np.cov(centred.T))
    noise = np.trace(covariance)
    if noise < 1e-12:  # every problem is alike: a sign test
        return 2.0 ** (1 - n) if effect > 1e-12 else 1.0
    freedom = noise**2 / (covariance**2).sum()
    return max(float(f.sf(n * effect / noise, freedom, freedom * (n - 1))), LEAST_P)
