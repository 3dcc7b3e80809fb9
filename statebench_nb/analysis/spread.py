"""How far a score moves over formats, and whether a ranking of models moves with it."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..rows import Row, require
from .grading import outcomes, refuse_margin
from .groups import By, caveats, stopped_on_data, tabulated
from .pairs import matched
from .results import ANOVA
from .statistics import LEAST_P, mean_test

_DRAWS = 2000
_PERMUTATIONS = 400
_FOLDS = 10
_REPEATS = 20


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
    `best_held_out` is the best format's accuracy when it is chosen on other problems. Where
    the formats are alike it can fall below the worst, so it is not printed.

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
            "best_held_out": _held_out(right, rng),
            "best_format": ", ".join(map(str, means.index[means == means.max()])),
            "worst_format": ", ".join(map(str, means.index[means == means.min()])),
            "interval": "bootstrap",
            "test": ANOVA,
        }
        lines.append((grid.labels, results | grid.caveats))
    return tabulated(lines, by)


def rankings(scores: pd.DataFrame, rule: str | None = None, by: By = None) -> pd.DataFrame:
    """For each pair of models: the leader `a` minus `b` over all formats, problem by problem.

    `p_format` tests whether that depends on the format. `b` is ahead in the formats `reversed_in`,
    which `same_format_reversed` counts. Of the `pairings` of a format for each model, `reversed`
    put `b` ahead, where shuffled formats give `noise_fewest` to `noise_most`.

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
        if (right_a - right_b).mean(axis=None) < 0:
            a, b = b, a
            right_a, right_b = right_b, right_a
        results = _lead(right_a, right_b) | one.caveats | other.caveats
        lines.append((one.setting | {"a": a, "b": b}, results))
    if not lines:
        raise InputError("A ranking needs two models that were scored on the same problems.")
    return tabulated(lines, by)


def _lead(right_a: pd.DataFrame, right_b: pd.DataFrame) -> Row:
    gaps = right_a - right_b
    by_problem = gaps.mean(axis=1)
    low, high, p = mean_test(by_problem.to_numpy(), (-1, 1))
    return {
        "n": len(gaps),
        "formats": gaps.shape[1],
        "difference": by_problem.mean(),
        "low": low,
        "high": high,
        "p": p,
        "p_format": depends_on_format(gaps.to_numpy()),
        "least": gaps.mean().min(),
        "most": gaps.mean().max(),
        **_reversals(right_a.to_numpy(), right_b.to_numpy()),
        "reversed_in": "; ".join(map(str, gaps.columns[gaps.sum() < 0])) or "none",
        "interval": "t",
        "test": "paired t-test",
    }


def grids(scores: pd.DataFrame, rule: str | None, by: By) -> Iterator[Grid]:
    """For each model and setting: who is right, on the problems that have every format."""
    scores = require(scores, ["formatter"])
    if stopped_on_data(scores):
        warn("These scores stopped on their data, and this table's statistics do not allow for it.")
    for match in matched(scores, list(scores.formatter.unique()), rule=rule, by=by):
        refuse_margin([match.labels.get("rule")])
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
        yield Grid(
            match.labels, right.sort_index(key=lambda ids: ids.astype(str)), caveats(match.rows)
        )


def _shuffled(right: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each format's total, many times over, with the formats shuffled within each problem."""
    return np.array([rng.permuted(right, axis=1).sum(axis=0) for _ in range(_PERMUTATIONS)])


def _reversals(right_a: np.ndarray, right_b: np.ndarray) -> dict[str, float]:
    """How many choices of a format for each model put the second ahead."""
    behind = right_a.sum(axis=0)[:, None] < right_b.sum(axis=0)
    rng = np.random.default_rng(0)
    totals = zip(_shuffled(right_a, rng), _shuffled(right_b, rng), strict=True)
    noise = [(of_a[:, None] < of_b).sum() for of_a, of_b in totals]
    fewest, most = np.quantile(noise, [0.025, 0.975], method="nearest")
    return {
        "pairings": behind.size,
        "reversed": int(behind.sum()),
        "noise_reversed": round(np.mean(noise)),
        "noise_fewest": fewest,
        "noise_most": most,
        "same_format_reversed": int(behind.trace()),
    }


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


def _held_out(right: np.ndarray, rng: np.random.Generator) -> float:
    """Repeated cross-validation. Formats that tie for best share the credit."""
    totals = right.sum(axis=0)
    credit = 0.0
    for _ in range(_REPEATS):
        for fold in np.array_split(rng.permutation(len(right)), min(_FOLDS, len(right))):
            in_fold = right[fold].sum(axis=0)
            elsewhere = totals - in_fold
            credit += in_fold[elsewhere == elsewhere.max()].mean()
    return credit / _REPEATS / len(right)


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
