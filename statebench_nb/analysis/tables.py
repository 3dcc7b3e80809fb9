"""From scores to accuracy and flip tables."""

from collections.abc import Iterable, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..rows import DEFAULTS, Row, optional, require
from .anytime import accuracy_sequence, confidence_sequence, p_anytime
from .grading import MEASURES, as_graded, outcomes, refuse_margin
from .groups import By, caveats, group_keys, groups, refuse_duplicates, stopped_on_data, tabulated
from .pairs import Side, matched
from .statistics import LEAST_P, bounded_mean, holm, paired_test, wilson

Pairs = Iterable[tuple[Side, Side]]


def accuracy(scores: pd.DataFrame, rule: str | None = None, by: By = None) -> pd.DataFrame:
    """For each model and format: `n`, `correct`, `ties`, `accuracy`, `low`, `high` and `chance`.

    Regenerated problems add `floor`, a guesser's accuracy.

    Args:
        scores: A table from `score`, `answer` or `watch`; or one with a Boolean `correct`.
        rule: How an answer is chosen: "sum", "token", "char", "byte", "pmi", "shared" or
            "generated". Or "probability", the right choice's share, which is then the result's
            name. By default a graded table is used as graded, and scores are summed.
        by: Further columns to split by.

    >>> sb.accuracy(scores).correct[:3].tolist()
    [64, 19, 57]
    """
    graded, found = as_graded(scores, rule), []
    refuse_margin(optional(graded, "rule"))
    for labels, group in groups(graded, group_keys(graded, by)):
        refuse_duplicates(group, "instance_id")
        right, measured = outcomes(group).to_numpy(), labels.get("rule") == "probability"
        low, high, interval = _interval(right, measured, stopped_on_data(group))
        results: Row = {"n": len(right), "correct": right.sum(), "accuracy": right.mean()}
        results = {"n": len(right), "probability": right.mean()} if measured else results
        results |= {
            "low": low,
            "high": high,
            "chance": group.get("chance", pd.Series([np.nan])).mean(),
        }
        # A problem's floor was worked out for its five choices.
        if (
            "blind_chance" in group
            and "chance" in group
            and (group.chance == 0.2).all()
            and not measured
        ):
            results["floor"] = group.blind_chance.mean(skipna=False)
        for name, column in {"ties": "tie", "unreadable": "unreadable"}.items():
            results |= {name: int(group[column].sum())} if column in group else {}
        found.append((labels, results | {"interval": interval} | caveats(group)))
    return tabulated(found, by)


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
        rule: As in `accuracy`; or "margin", which side gives the right choice the higher log-odds.
        by: Further columns to split by.
        anytime: Give statistics that hold for a run that stopped on its data; by default, if it
            could.

    >>> sb.flips(scores, "ruler", "spreadsheet-cells").only_a.tolist()
    [46, 40]
    """
    return _flips(scores, [({}, a, b)], on, pair, rule, by, anytime, everywhere=True)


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
        rule: As in `accuracy`; or "margin", which side gives the right choice the higher log-odds.
        by: Further columns to split by.
        anytime: Give statistics that hold for a run that stopped on its data; by default, if it
            could.

    >>> len(sb.compare(scores, against="ruler"))
    4
    """
    if pairs is None:
        if on == "rule":
            raise InputError("Name the rules to compare: pairs=[('token', 'sum')].")
        sides = list(require(scores, [on]).fillna(DEFAULTS)[on].dropna().unique())
        pairs = (
            combinations(sides, 2)
            if against is None
            else [(against, s) for s in sides if s != against]
        )
    elif against is not None:
        raise InputError("Give against= or pairs=, and not both.")
    wanted = []
    for name, listed in pairs.items() if isinstance(pairs, Mapping) else [(None, pairs)]:
        for two in listed if isinstance(listed, Iterable) else [listed]:
            if not isinstance(two, tuple | list) or len(two) != 2:
                raise InputError("pairs is a list of pairs, such as [('ruler', 'integer-code')].")
            wanted.append(({} if name is None else {"set": name}, two[0], two[1]))
    if not wanted:
        raise InputError(f"A comparison needs two values of {on}.")
    return holm(_flips(scores, wanted, on, "instance_id", rule, by, anytime, everywhere=False))


def _interval(right: np.ndarray, measured: bool, anytime: bool) -> tuple[float, float, str]:
    if anytime:
        return *accuracy_sequence(right.sum(), len(right)), "anytime"
    if measured:
        return *bounded_mean(right, 0, 1)[:2], "t"
    return *wilson(right.sum(), len(right)), "Wilson"


def _of_counts(x: np.ndarray, y: np.ndarray, margin: bool, anytime: bool) -> Row:
    if margin:  # a problem goes to the side with the higher log-odds
        x, y = 1 * (x > y), 1 * (x < y)
    both, only_a, only_b, neither = ((i @ j).item() for i in (x, 1 - x) for j in (y, 1 - y))
    found: Row = {"only_a": only_a, "only_b": only_b}
    found |= paired_test(both, only_a, only_b, neither, anytime) | {
        "both": both,
        "neither": neither,
    }
    return found | {"interval": "Newcombe", "test": "sign test" if margin else "exact McNemar test"}


def _of_probabilities(x: np.ndarray, y: np.ndarray, anytime: bool) -> Row:
    low, high, p = bounded_mean(gaps := x - y, -1, 1)
    found: Row = {"only_a": int((x > y).sum()), "only_b": int((x < y).sum())}
    found |= {"difference": gaps.mean(), "low": low, "high": high, "p": max(p, LEAST_P)}
    if anytime:  # a part of a flip wins a bet at least that part of a whole one's gain
        ahead, behind = gaps.clip(0).sum(), (-gaps).clip(0).sum()
        found["low"], found["high"] = confidence_sequence(ahead, behind, len(gaps))
        found["p_anytime"] = max(p_anytime(ahead, behind), LEAST_P)
    for side, own in (("a", x), ("b", y)):
        low, high, _ = _interval(own, True, anytime)
        found |= {f"mean_{side}": own.mean(), f"low_{side}": low, f"high_{side}": high}
    return found | {"flip_rate": (gaps**2).mean(), "interval": "t", "test": "paired t-test"}


def _flips(
    scores: pd.DataFrame,
    wanted: list[tuple[dict[str, str], Side, Side]],
    on: str,
    pair: str,
    rule: str | None,
    by: By,
    anytime: bool | None,
    everywhere: bool,
) -> pd.DataFrame:
    if same := [a for _, a, b in wanted if a == b]:
        raise InputError(f"a and b are both {same[0]!r}; a comparison needs two sides.")
    if on == "rule" and any(side in MEASURES for _, *two in wanted for side in two):
        raise InputError(
            "probability and margin measure other things than accuracy. Compare formats."
        )
    sides, found = list(dict.fromkeys(side for _, *two in wanted for side in two)), []
    labels: Row = {}
    for group in matched(scores, sides, on, pair, rule, by):
        labels, right = group.labels, outcomes(group.rows).to_numpy()
        watched = stopped_on_data(group.rows) if anytime is None else anytime
        present = (group.places >= 0).any()
        for named, a, b in wanted:
            if not everywhere and not (present[a] and present[b]):
                continue
            x, y, unpaired = group.between(a, b)
            if unpaired:
                rows = f"{unpaired} of {unpaired + 2 * len(x)} rows"
                warn(f"{rows} have no partner and are left out ({group.where}).")
            if not len(x):
                continue
            if labels.get("rule") == "probability":
                results = _of_probabilities(right[x], right[y], watched)
            else:
                results = _of_counts(right[x], right[y], labels.get("rule") == "margin", watched)
            results |= {"interval": "anytime", "test": "e-value"} if watched else {}
            if "unreadable" in group.rows:
                unread = group.rows.unreadable.eq(True).to_numpy()
                results |= {"unreadable_a": unread[x].sum(), "unreadable_b": unread[y].sum()}
            results = {"n": len(x)} | results | {"unpaired": unpaired} | caveats(group.rows)
            found.append((named | labels | {"a": a, "b": b}, results))
    compared = {(own["a"], own["b"]) for own, _ in found}
    for a, b in [(a, b) for _, a, b in wanted if (a, b) not in compared][:1]:
        message = f"No row of {a!r} has a partner in {b!r} with the same {[pair, *labels]}."
        if not found:
            raise InputError(message)
        warn(message)
    return tabulated(found, by)
