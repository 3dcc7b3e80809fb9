"""From scores to accuracy and flip tables."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..rows import DEFAULTS, Row, optional, require
from .anytime import accuracy_sequence, as_flips, confidence_sequence, p_anytime
from .grading import as_graded, outcomes
from .groups import (
    By,
    caveats,
    cut_off,
    group_keys,
    groups,
    refuse_duplicates,
    refuse_unclear_ids,
    stopped_on_data,
    tabulated,
)
from .pairs import Matched, Side, matched, why_unpaired
from .results import ANYTIME
from .statistics import LEAST_P, bounded_mean, holm, paired_test, wilson

Pairs = Iterable[tuple[Side, Side]]


class _Comparison(NamedTuple):
    a: Side
    b: Side
    labels: Row  # the name of its set, if it has one


def accuracy(scores: pd.DataFrame, rule: str | None = None, by: By = None) -> pd.DataFrame:
    """For each model and format: `n`, `correct`, `ties`, `accuracy`, `low`, `high` and `chance`.

    StateBench's r-trivial problems add `floor`, a guesser's accuracy. Generated answers add the
    numbers that are `unreadable` and `cut_off`.

    Args:
        scores: A table from `score`, `answer` or `watch`; or one with a Boolean `correct`.
        rule: How an answer is chosen: "sum", "token", "char", "byte", "pmi", "shared" or
            "generated". Or "probability", the right choice's share, which is then the result's
            name. By default a graded table is used as graded, and scores are summed.
        by: Further columns to split by.

    >>> sb.accuracy(scores).correct[:3].tolist()
    [64, 19, 57]
    """
    graded = as_graded(require(scores, ["model", "instance_id", "formatter"]), rule)
    keys = group_keys(graded, by)
    refuse_unclear_ids(graded, "instance_id", apart=keys)
    lines = []
    for labels, group in groups(graded, keys):
        refuse_duplicates(group, "instance_id")
        results = _accuracy(group, of_probability=labels.get("rule") == "probability")
        lines.append((labels, results | caveats(group)))
    return tabulated(lines, by)


def flips(
    scores: pd.DataFrame,
    a: Side,
    b: Side,
    on: str = "formatter",
    pair: str = "instance_id",
    rule: str | None = None,
    by: By = None,
    anytime: bool | None = None,
) -> pd.DataFrame:
    """Compare two sides, problem by problem.

    Gives the counts `both`, `only_a`, `only_b` and `neither`, the `difference` (a minus b) with
    `low` and `high`, and `p_exact` and `p_mid`. For probabilities it gives `mean_a`, `mean_b` and
    `p`, and counts the problems on which each side is ahead.

    Args:
        scores: A table from `score`, `answer` or `watch`; or one with a Boolean `correct`.
        a: One side: a value of the column `on`.
        b: The other side.
        on: The column whose values are compared, or "rule".
        pair: The column that pairs rows.
        rule: As in `accuracy`.
        by: Further columns to split by.
        anytime: Give statistics that hold for a run that stopped on its data; by default, if it
            could.

    >>> sb.flips(scores, "ruler", "spreadsheet-cells").only_a.tolist()
    [46, 40]
    """
    return _flips(scores, [_Comparison(a, b, {})], on, pair, rule, by, anytime, skip_absent=False)


def compare(
    scores: pd.DataFrame,
    against: Side = None,
    pairs: Pairs | Mapping[str, Pairs] | None = None,
    on: str = "formatter",
    rule: str | None = None,
    by: By = None,
    anytime: bool | None = None,
) -> pd.DataFrame:
    """Many `flips` tables as one, with `p_holm` over all of them. By default, every pair.

    Args:
        scores: A table from `score`, `answer` or `watch`; or one with a Boolean `correct`.
        against: Compare this side with each other one.
        pairs: Or compare these pairs. A dict of such lists adds the column `set`.
        on: The column whose values are compared, or "rule".
        rule: As in `accuracy`.
        by: Further columns to split by.
        anytime: Give statistics that hold for a run that stopped on its data; by default, if it
            could.

    >>> len(sb.compare(scores, against="ruler"))
    4
    """
    if pairs is not None and against is not None:
        raise InputError("Give against= or pairs=, and not both.")
    if pairs is None:
        pairs = _all_pairs(scores, on, against)
    if isinstance(pairs, Mapping):
        comparisons = [c for name, some in pairs.items() for c in _listed(some, {"set": name})]
    else:
        comparisons = _listed(pairs, {})
    if not comparisons:
        raise InputError(f"A comparison needs two values of {on}.")
    return holm(_flips(scores, comparisons, on, "instance_id", rule, by, anytime, skip_absent=True))


def _all_pairs(scores: pd.DataFrame, on: str, against: Side) -> Pairs:
    if on == "rule":
        raise InputError("Name the rules to compare: pairs=[('token', 'sum')].")
    sides = require(scores, [on]).fillna(DEFAULTS)[on].dropna().unique()
    if against is None:
        return combinations(sides, 2)
    return [(against, side) for side in sides if side != against]


def _listed(pairs: Pairs, labels: Row) -> list[_Comparison]:
    given = list(pairs) if isinstance(pairs, Iterable) else [pairs]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in given):
        raise InputError("pairs is a list of pairs, such as [('ruler', 'integer-code')].")
    return [_Comparison(a, b, labels) for a, b in given]


def _accuracy(group: pd.DataFrame, of_probability: bool) -> Row:
    right = outcomes(group).to_numpy()
    results: Row = {"n": len(right)}
    if of_probability:
        results["probability"] = right.mean()
    else:
        results["correct"] = right.sum()
        results["accuracy"] = right.mean()
    low, high, method = share_interval(right, of_probability, stopped_on_data(group))
    results |= {"low": low, "high": high}
    results["chance"] = group.chance.mean() if "chance" in group else np.nan
    if _has_a_floor(group) and not of_probability:
        results["floor"] = group.blind_chance.mean(skipna=False)
    if "tie" in group:
        results["ties"] = int(group.tie.sum())
    if "unreadable" in group:
        results["unreadable"] = int(group.unreadable.sum())
    return results | cut_off(group) | {"interval": method}


def _has_a_floor(group: pd.DataFrame) -> bool:
    """The guesser needs all five choices. In other families, other blind rules do better."""
    if not {"blind_chance", "chance"} <= set(group):
        return False
    families = set(optional(group, "complexity", "r-trivial"))
    return families == {"r-trivial"} and bool((group.chance == 0.2).all())


def share_interval(right: np.ndarray, by_degree: bool, anytime: bool) -> tuple[float, float, str]:
    """An interval for a mean from 0 to 1, and its method's name."""
    if anytime:
        return *accuracy_sequence(right.sum(), len(right)), "anytime"
    if by_degree:
        return *bounded_mean(right, 0, 1)[:2], "t"
    return *wilson(right.sum(), len(right)), "Wilson"


def _flips(
    scores: pd.DataFrame,
    comparisons: list[_Comparison],
    on: str,
    pair: str,
    rule: str | None,
    by: By,
    anytime: bool | None,
    skip_absent: bool,
) -> pd.DataFrame:
    """A line for each comparison, model and setting. `skip_absent` passes over a missing side."""
    _check(comparisons, on)
    sides = list(dict.fromkeys(side for each in comparisons for side in (each.a, each.b)))
    matches = list(matched(scores, sides, on, pair, rule, by))
    lines = []
    for match in matches:
        for a, b, labels in comparisons:
            if skip_absent and not (match.has(a) and match.has(b)):
                continue
            results = _compared(match, a, b, anytime)
            if results:
                lines.append((labels | match.labels | {"a": a, "b": b}, results))

    made = {(labels["a"], labels["b"]) for labels, _ in lines}
    not_made = [each for each in comparisons if (each.a, each.b) not in made]
    if not_made:
        message = why_unpaired(matches, not_made[0].a, not_made[0].b, pair)
        if not lines:
            raise InputError(message)
        warn(message)
    table = tabulated(lines, by)
    return table.assign(sides="model") if on == "model" else table


def _check(comparisons: list[_Comparison], on: str) -> None:
    for a, b, _ in comparisons:
        if a == b:
            raise InputError(f"a and b are both {a!r}; a comparison needs two sides.")
        if on == "rule" and "probability" in (a, b):
            raise InputError("probability measures another thing than accuracy. Compare formats.")


def _compared(match: Matched, a: Side, b: Side, anytime: bool | None) -> Row | None:
    """The results of one comparison; or None, if no problem has both sides."""
    rows_a, rows_b, unpaired = match.between(a, b)
    if unpaired:
        total = unpaired + 2 * len(rows_a)
        warn(f"{unpaired} of {total} rows have no partner and are left out ({match.where}).")
    if not len(rows_a):
        return None
    if anytime is None:
        anytime = stopped_on_data(match.rows)

    right = outcomes(match.rows).to_numpy()
    right_a, right_b = right[rows_a], right[rows_b]
    if match.labels.get("rule") == "probability":
        results = _of_probabilities(right_a, right_b, anytime)
    else:
        results = flip_table(right_a, right_b, anytime)
    if "unreadable" in match.rows:
        unreadable = match.rows.unreadable.eq(True).to_numpy()
        results["unreadable_a"] = unreadable[rows_a].sum()
        results["unreadable_b"] = unreadable[rows_b].sum()
    results |= cut_off(match.rows, np.concatenate([rows_a, rows_b]))
    return {"n": len(rows_a)} | results | {"unpaired": unpaired} | caveats(match.rows)


def flip_table(right_a: np.ndarray, right_b: np.ndarray, anytime: bool) -> Row:
    """McNemar's four counts and his test, from each problem's 1 or 0 on each side."""
    wrong_a = 1 - right_a
    wrong_b = 1 - right_b
    both = right_a @ right_b
    only_a = right_a @ wrong_b
    only_b = wrong_a @ right_b
    neither = wrong_a @ wrong_b
    return {
        "only_a": only_a,
        "only_b": only_b,
        **paired_test(both, only_a, only_b, neither, anytime),
        "both": both,
        "neither": neither,
        "interval": "anytime" if anytime else "Newcombe",
        "test": ANYTIME if anytime else "exact McNemar test",
    }


def gap_test(gaps: np.ndarray, reach: int, anytime: bool) -> Row:
    """The mean of gaps that lie within `reach` of zero, with its interval and its p."""
    if not anytime:
        low, high, p = bounded_mean(gaps, -reach, reach)
        method = {"p": max(p, LEAST_P), "interval": "t", "test": "paired t-test"}
    else:
        ahead, behind = as_flips(gaps / reach)
        low, high = (reach * end for end in confidence_sequence(ahead, behind, len(gaps)))
        p = max(p_anytime(ahead, behind), LEAST_P)
        method = {"p": np.nan, "p_anytime": p, "interval": "anytime", "test": ANYTIME}
    return {"difference": gaps.mean(), "low": low, "high": high} | method


def _of_probabilities(on_a: np.ndarray, on_b: np.ndarray, anytime: bool) -> Row:
    gaps = on_a - on_b
    results: Row = {"only_a": int((gaps > 0).sum()), "only_b": int((gaps < 0).sum())}
    results |= gap_test(gaps, 1, anytime)
    for side, values in (("a", on_a), ("b", on_b)):
        low, high, _ = share_interval(values, True, anytime)
        results |= {f"mean_{side}": values.mean(), f"low_{side}": low, f"high_{side}": high}
    return results | {"flip_rate": (gaps**2).mean(), "unit": "share"}
