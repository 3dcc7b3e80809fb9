"""How far a score moves over formats, and whether a ranking of models moves with it."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..rows import Row, require
from .grading import outcomes, refuse_margin
from .groups import By, caveats, stopped_on_data, tabulated
from .pairs import matched
from .results import ANOVA
from .statistics import LEAST_P, mean_interval

_DRAWS, _PERMUTATIONS, _FOLDS, _REPEATS = 2000, 400, 10, 20


def spread(
    scores: pd.DataFrame, rule: str | None = None, by: By = None, seed: int = 0
) -> pd.DataFrame:
    """Each model's best format minus its worst, beside what noise alone would give.

    Noise gives `expected` on average. `p` tests whether all formats are equally hard.
    `best_held_out` is the best format's accuracy when it is chosen on other problems.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        rule: As in `accuracy`.
        by: Further columns to split by.
        seed: Fixes every random choice.

    >>> sb.spread(scores).spread.round(2).tolist()
    [0.59, 0.53]
    """
    found = []
    for labels, right, notes in grids(scores, rule, by):
        x, rng, means = right.to_numpy(), np.random.default_rng(seed), right.mean()
        expected = np.ptp(_shuffled(x, rng), axis=1).mean() / len(x)
        low, high = _interval(x, float(expected), rng)
        results: Row = {"n": len(x), "formats": x.shape[1]}
        results |= {"best": means.max(), "worst": means.min(), "mean": means.mean()}
        results |= {"spread": np.ptp(means), "low": low, "high": high, "expected": expected}
        results |= {"p": depends_on_format(x), "best_held_out": _held_out(x, rng)}
        for end, value in (("best", means.max()), ("worst", means.min())):
            results[f"{end}_format"] = ", ".join(map(str, means.index[means == value]))
        found.append((labels, results | {"interval": "bootstrap", "test": ANOVA} | notes))
    return tabulated(found, by)


def rankings(scores: pd.DataFrame, rule: str | None = None, by: By = None) -> pd.DataFrame:
    """For each pair of models: the leader `a` minus `b` over all formats, problem by problem.

    `p_format` tests whether that depends on the format. Of the `pairings` of a format for each
    model, `reversed` put `b` ahead, where shuffled formats give `noise_fewest` to `noise_most`.
    `same_format_reversed` counts the formats in which `b` is ahead.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        rule: As in `accuracy`.
        by: Further columns to split by.

    >>> sb.rankings(scores).a.tolist()
    ['HuggingFaceTB/SmolLM2-360M']
    """
    from scipy.stats import ttest_1samp

    found = []
    for one, other in combinations(list(grids(scores, rule, by)), 2):
        setting, theirs = (
            {k: v for k, v in g[0].items() if k not in ("model", "revision", "dtype")}
            for g in (one, other)
        )
        x, y = one[1].align(other[1], join="inner")
        if str(setting) != str(theirs) or x.empty:
            continue
        a, b = (g[0]["model"] for g in (one, other))
        if a == b:
            a, b = (", ".join(map(str, g[0].values())) for g in (one, other))
        if x.shape != one[1].shape or y.shape != other[1].shape:
            warn(
                f"{a} and {b} are compared on the {len(x)} problems and {x.shape[1]} formats "
                "that they share."
            )
        if (x - y).mean(axis=None) < 0:
            a, b, x, y = b, a, y, x
        gaps = (x - y).to_numpy()
        each = (x - y).mean(axis=1).dropna()
        low, high = np.clip(mean_interval(each), -1, 1)
        p = (
            ttest_1samp(each, 0).pvalue
            if each.nunique() > 1
            else min(1, 2.0 ** (1 - each.ne(0).sum()))
        )
        results = {"n": len(each), "formats": x.shape[1], "difference": each.mean()}
        results |= {"low": low, "high": high, "p": p, "p_format": depends_on_format(gaps)}
        results |= {"least": gaps.mean(axis=0).min(), "most": gaps.mean(axis=0).max()}
        results |= _reversals(x.to_numpy(), y.to_numpy()) | {
            "interval": "t",
            "test": "paired t-test",
        }
        found.append((setting | {"a": a, "b": b}, results | one[2] | other[2]))
    if not found:
        raise InputError("A ranking needs two models that were scored on the same problems.")
    return tabulated(found, by)


def grids(
    scores: pd.DataFrame, rule: str | None, by: By
) -> Iterator[tuple[Row, pd.DataFrame, Row]]:
    """For each model and setting: who is right, as problems by formats."""
    scores = require(scores, ["formatter"])
    if stopped_on_data(scores):
        warn("These scores stopped on their data, and this table's statistics do not allow for it.")
    for group in matched(scores, list(scores.formatter.unique()), rule=rule, by=by):
        refuse_margin([group.labels.get("rule")])
        places = group.places.loc[:, (group.places >= 0).any()]
        whole = places[(places >= 0).all(axis=1)]
        if min(whole.shape) < 2:
            raise InputError(
                f"This needs two problems that each have two formats or more ({group.where})."
            )
        if lost := len(places) - len(whole):
            warn(
                f"{lost} of {len(places)} problems lack a format and are left out ({group.where})."
            )
        right = outcomes(group.rows).to_numpy(float)[whole.to_numpy()]
        grid = pd.DataFrame(right, whole.index, whole.columns)
        yield group.labels, grid.sort_index(key=lambda ids: ids.astype(str)), caveats(group.rows)


def _shuffled(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each format's total, many times over, with the formats shuffled within each problem."""
    return np.array([rng.permuted(x, axis=1).sum(axis=0) for _ in range(_PERMUTATIONS)])


def _reversals(x: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """How many choices of a format for each model put the second ahead."""
    behind, rng = x.sum(axis=0)[:, None] < y.sum(axis=0), np.random.default_rng(0)
    totals = zip(_shuffled(x, rng), _shuffled(y, rng), strict=True)
    noise = [(ours[:, None] < theirs).sum() for ours, theirs in totals]
    fewest, most = np.quantile(noise, [0.025, 0.975], method="nearest")
    return {
        "pairings": behind.size,
        "reversed": int(behind.sum()),
        "noise_reversed": round(np.mean(noise)),
        "noise_fewest": fewest,
        "noise_most": most,
        "same_format_reversed": int(behind.trace()),
    }


def _interval(x: np.ndarray, noise: float, rng: np.random.Generator) -> tuple[float, float]:
    """A bootstrap over problems, in which any format within `noise` of an end might be that end.

    The plain bootstrap never includes zero, so it always misses when the formats are equivalent.
    """
    n, means = len(x), x.mean(axis=0)
    # Two problems that flip, one each way, keep a sample with no flips from seeming certain.
    extra = np.arange(x.shape[1]) % 2
    centred = np.vstack([x - means, extra - 0.5, 0.5 - extra])
    draws = (np.bincount(rng.integers(n + 2, size=n + 2), minlength=n + 2) for _ in range(_DRAWS))
    errors = np.array([weights @ centred for weights in draws]) / (n + 2)
    below, above = (
        np.maximum(gap - noise, 0) for gap in (means.max() - means, means - means.min())
    )
    inflation = (errors - below).max(axis=1) + (-errors - above).max(axis=1)
    shortfall = errors[:, means.argmin()] - errors[:, len(means) - 1 - means[::-1].argmax()]
    low, high = (
        np.ptp(means) - np.quantile(inflation, 0.975),
        np.ptp(means) + np.quantile(shortfall, 0.975),
    )
    return max(0.0, float(low)), min(1.0, float(high))


def _held_out(x: np.ndarray, rng: np.random.Generator) -> float:
    """Repeated cross-validation. Formats that tie for best share the credit."""
    total, right = x.sum(axis=0), 0.0
    for _ in range(_REPEATS):
        for fold in np.array_split(rng.permutation(len(x)), min(_FOLDS, len(x))):
            own = x[fold].sum(axis=0)
            right += own[total - own == (total - own).max()].mean()
    return right / _REPEATS / len(x)


def depends_on_format(gaps: np.ndarray) -> float:
    """Repeated-measures analysis of variance, with Greenhouse and Geisser's correction."""
    from scipy.stats import f

    centred = gaps - gaps.mean(axis=1, keepdims=True)
    n, effect = len(gaps), (centred.mean(axis=0) ** 2).sum()
    covariance = np.atleast_2d(np.cov(centred.T))
    if (noise := np.trace(covariance)) < 1e-12:  # every problem is alike: a sign test
        return 2.0 ** (1 - n) if effect > 1e-12 else 1.0
    freedom = noise**2 / (covariance**2).sum()
    return max(float(f.sf(n * effect / noise, freedom, freedom * (n - 1))), LEAST_P)
