"""From scores to accuracy and flip tables."""

from collections.abc import Iterable, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from ..arguments import public
from ..columns import Row, favourite_in
from ..errors import InputError, warn
from ..rows import require
from .anytime import accuracy_sequence
from .grading import GRADED_RULES, marked, refuse_margin, with_plain
from .groups import (
    By,
    caveats,
    group_keys,
    groups,
    of_both,
    refuse_duplicates,
    stopped_on_data,
    tabulated,
)
from .pairs import Side, matched
from .statistics import bounded_mean, holm, paired_means, paired_test, wilson

Pairs = Iterable[tuple[Side, Side]]


@public
def accuracy(scores: pd.DataFrame, rule: str = "sum", by: By = None) -> pd.DataFrame:
    """For each model and format: `n`, `correct`, `ties`, `accuracy`, `low`, `high` and `chance`.

    Regenerated problems add `floor`, a guesser's accuracy. Listed choices may add `favourite`.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        rule: How an answer is chosen: "sum", "token", "char", "byte", "pmi", "shared" or
            "generated". Or "probability", the right choice's share.
        by: Further columns to split by.

    >>> sb.accuracy(scores).correct[:3].tolist()
    [64, 19, 57]
    """
    refuse_margin(rule)
    graded, found = marked(scores, rule), []
    for labels, group in groups(graded, group_keys(graded, by)):
        refuse_duplicates(group, "instance_id")
        n, correct = len(group), group["_correct"].sum().item()
        results = {"n": n, "correct": correct, "ties": int(group["_tie"].sum())}
        if rule == "generated":
            results["unreadable"] = int(group["_unreadable"].sum())
        anytime = stopped_on_data(group)
        low, high = _interval(group["_correct"].to_numpy(), rule, anytime)
        results |= {
            "accuracy": correct / n,
            "low": low,
            "high": high,
            "chance": group["_chance"].mean(),
        }
        if "_place" in group and (favourite := favourite_in(group)):
            results["favourite"] = favourite
        if (
            rule not in ("generated", "probability")
            and "blind_chance" in group
            and group.blind_chance.notna().all()
        ):
            results["floor"] = group.blind_chance.mean()
        if anytime:
            results["interval"] = "anytime"
        found.append((labels, results | caveats(group)))
    return tabulated(found, graded, "accuracy")


@public
def flips(
    scores: pd.DataFrame,
    a: Side,
    b: Side,
    on: str = "formatter",
    pair: str = "instance_id",
    rule: str = "sum",
    by: By = None,
    anytime: bool | None = None,
) -> pd.DataFrame:
    """Compare two sides, problem by problem.

    Gives the counts `both`, `only_a`, `only_b` and `neither`, the `difference` (a minus b) with
    `low` and `high`, and `p_exact` and `p_mid`. For probabilities it gives `mean_a`, `mean_b` and
    `p`, and counts the problems on which each side is ahead.

    Args:
        scores: A table from `score`, `answer` or `watch`.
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


@public
def compare(
    scores: pd.DataFrame,
    against: Side = None,
    pairs: Pairs | Mapping[str, Pairs] | None = None,
    on: str = "formatter",
    rule: str = "sum",
    by: By = None,
    anytime: bool | None = None,
) -> pd.DataFrame:
    """Many `flips` tables as one, with `p_holm` over all of them. By default, every pair.

    Args:
        scores: A table from `score`, `answer` or `watch`.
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
        require(scores, [on])
        sides = list(with_plain(scores)[on].dropna().unique())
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


def side_of(flip: Row, side: str) -> tuple[float, float, float]:
    """From a row of a flip table: the accuracy of "a" or of "b", and its interval."""
    if pd.notna(flip.get(f"mean_{side}")):
        return flip[f"mean_{side}"], flip[f"low_{side}"], flip[f"high_{side}"]
    right, n = flip["both"] + flip[f"only_{side}"], flip["n"]
    interval = accuracy_sequence if flip.get("interval") == "anytime" else wilson
    return right / n, *interval(right, n)


def _interval(right: np.ndarray, rule: str, anytime: bool) -> tuple[float, float]:
    if anytime:
        return accuracy_sequence(right.sum(), len(right))
    return (
        bounded_mean(right, 0, 1)[:2] if rule == "probability" else wilson(right.sum(), len(right))
    )


def _paired(x: np.ndarray, y: np.ndarray, rule: str, anytime: bool) -> Row:
    """The counts and statistics of one comparison."""
    if rule == "probability":
        results: Row = {"only_a": int((x > y).sum()), "only_b": int((x < y).sum())}
        for side, own in (("a", x), ("b", y)):
            low, high = _interval(own, rule, anytime)
            results |= {f"mean_{side}": own.mean(), f"low_{side}": low, f"high_{side}": high}
        return results | paired_means(x - y, anytime)
    if rule == "margin":  # a problem goes to the side with the higher log-odds
        x, y = 1 * (x > y), 1 * (x < y)
    cells = {
        "both": x @ y,
        "only_a": x @ (1 - y),
        "only_b": (1 - x) @ y,
        "neither": (1 - x) @ (1 - y),
    }
    counts = {name: cell.item() for name, cell in cells.items()}
    return counts | paired_test(**counts, anytime=anytime)


def _flips(
    scores: pd.DataFrame,
    wanted: list[tuple[dict[str, str], Side, Side]],
    on: str,
    pair: str,
    rule: str,
    by: By,
    anytime: bool | None,
    everywhere: bool,
) -> pd.DataFrame:
    if same := [a for _, a, b in wanted if a == b]:
        raise InputError(f"a and b are both {same[0]!r}; a comparison needs two sides.")
    if on == "rule" and any(side in GRADED_RULES for _, *two in wanted for side in two):
        raise InputError(
            "probability and margin measure other things than accuracy. Compare formats."
        )
    sides, found = list(dict.fromkeys(side for _, *two in wanted for side in two)), []
    compared, apart = set(), {}
    for group in matched(scores, sides, on, pair, rule, by):
        right, apart = (
            np.array([+correct for correct in group.rows["_correct"].tolist()]),
            group.labels,
        )
        notes = {side: caveats(own) for side, own in group.rows.groupby(on, observed=True)}
        watched = stopped_on_data(group.rows) if anytime is None else anytime
        present = (group.places >= 0).any()
        for named, a, b in wanted:
            if not everywhere and not (present[a] and present[b]):
                continue
            first, second, unpaired = group.between(a, b)
            if unpaired:
                total = unpaired + 2 * len(first)
                warn(
                    f"{unpaired} of {total} rows have no partner and are left out ({group.where})."
                )
            if len(first):
                results = {"a": a, "b": b, "n": len(first), "unpaired": unpaired}
                results |= _paired(right[first], right[second], rule, watched)
                results |= {"interval": "anytime"} if watched else {}
                if "_unreadable" in group.rows:
                    unread = group.rows["_unreadable"].isin([True]).to_numpy()
                    results |= {
                        "unreadable_a": unread[first].sum(),
                        "unreadable_b": unread[second].sum(),
                    }
                found.append((named | group.labels, results | of_both(notes[a], notes[b])))
                compared.add((a, b))
    if never := [(a, b) for _, a, b in wanted if (a, b) not in compared]:
        a, b = never[0]
        message = f"No row of {a!r} has a partner in {b!r} with the same {[pair, *apart]}."
        if not found:
            raise InputError(message)
        warn(message)
    used = scores if on == "rule" else scores[with_plain(scores)[on].isin(sides)]
    return tabulated(found, used, "flips")
