"""From scores to accuracy and flip tables."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..rows import SETTINGS, describe, is_index, require
from .statistics import paired_test, wilson

RULES = ("sum", "token", "char", "byte", "pmi")
By = str | Sequence[str] | None


def grade(scores: pd.DataFrame, rule: str = "sum") -> pd.DataFrame:
    """`scores` with each row's `answer`, `correct` and `tie`. A tie has no answer, and is wrong."""
    require(scores, ["model", "instance_id", "formatter", "logliks", "correct_choice_index"])
    answers = []
    labels = scores.correct_choice_index.tolist()
    for position, (values, label) in enumerate(zip(_ranked(scores, rule), labels, strict=True)):
        if np.isnan(values).any() or not is_index(label, len(values)):
            raise ValueError(
                f"Row {describe(scores, position)} has a missing score, or a "
                "correct_choice_index that is not one of its choices."
            )
        best = np.flatnonzero(values == values.max())
        answers.append(best[0] if len(best) == 1 else None)
    return scores.assign(
        answer=pd.array(answers, "Int64"),
        correct=[bool(answer == label) for answer, label in zip(answers, labels, strict=True)],
        tie=[answer is None for answer in answers],
    )


def accuracy(scores: pd.DataFrame, rule: str = "sum", by: By = None) -> pd.DataFrame:
    """Accuracy with its Wilson interval, for each model and format, and each value of `by`."""
    graded, results = grade(scores, rule), []
    for labels, group in groups(graded, group_keys(graded, by)):
        _refuse_duplicates(group, "instance_id")
        n, correct = len(group), int(group.correct.sum())
        low, high = wilson(correct, n)
        counts = {"n": n, "correct": correct, "ties": int(group.tie.sum())}
        chance = (1 / group.logliks.map(len)).mean()
        results.append(
            labels | counts | {"accuracy": correct / n, "low": low, "high": high, "chance": chance}
        )
    return with_origin(pd.DataFrame(results), scores)


def flips(
    scores: pd.DataFrame,
    a: Any,
    b: Any,
    on: str = "formatter",
    pair: str = "instance_id",
    rule: str = "sum",
    by: By = None,
) -> pd.DataFrame:
    """Compare `a` with `b`, two values of the column `on` (or two rules), problem by problem."""
    if a == b:
        raise ValueError(f"a and b are both {a!r}; a comparison needs two sides.")
    if on == "rule":
        graded = pd.concat([grade(scores, side).assign(rule=side) for side in (a, b)])
    else:
        require(scores, [on])
        for side in (a, b):
            if not (scores[on] == side).any():
                raise ValueError(
                    f"No row has {on} {side!r}; there are {list(scores[on].unique())}."
                )
        graded = grade(scores[scores[on].isin([a, b])], rule)
    if on == "complexity" and pair == "instance_id":
        pair = "source_instance_id"  # each family gives a problem another instance_id
    require(graded, [pair])

    keys, results = [key for key in group_keys(graded, by) if key != on], []
    for labels, group in groups(graded, keys):
        sides = [group[group[on] == side] for side in (a, b)]
        for side in sides:
            _refuse_duplicates(side, pair)
        first, second = (side.set_index(pair).correct for side in sides)
        x, y = first.align(second, join="inner")
        if unpaired := len(group) - 2 * len(x):
            where = ", ".join(f"{key} {value!r}" for key, value in labels.items())
            message = f"{unpaired} of {len(group)} rows have no partner and are left out ({where})."
            warnings.warn(message, stacklevel=2)
        if len(x):
            cells = {"both": x & y, "only_a": x & ~y, "only_b": ~x & y, "neither": ~x & ~y}
            counts = {name: int(cell.sum()) for name, cell in cells.items()}
            sizes = {"a": a, "b": b, "n": len(x), "unpaired": unpaired}
            results.append(labels | sizes | counts | paired_test(**counts))
    if not results:
        raise ValueError(f"No row of {a!r} has a partner in {b!r} with the same {[pair, *keys]}.")
    return with_origin(pd.DataFrame(results), graded)


def choice_sizes(scores: pd.DataFrame, unit: str) -> list[list[int]]:
    """Each choice's length in "char" or "byte", joiner included."""
    require(scores, ["joiner", "choices"])
    return [
        [len(joiner + c if unit == "char" else (joiner + c).encode()) for c in choices]
        for joiner, choices in zip(scores.joiner, scores.choices, strict=True)
    ]


def _ranked(scores: pd.DataFrame, rule: str) -> list[np.ndarray]:
    if rule not in RULES:
        raise ValueError(f"Unknown rule {rule!r}. The rules are {', '.join(RULES)}.")
    sums = [np.atleast_1d(np.asarray(values, float)) for values in scores.logliks]
    if rule == "sum":
        return sums
    if rule == "pmi":
        if "null_logliks" not in scores or scores.null_logliks.isna().any():
            raise ValueError("The pmi rule needs null_logliks in every row: score with pmi=True.")
        return [s - null for s, null in zip(sums, scores.null_logliks, strict=True)]
    # A stored table has no text, and carries the sizes instead.
    column = f"choice_{rule}s"
    if column in scores and scores[column].notna().all():
        sizes = list(scores[column])
    elif rule != "token" and "choices" in scores and scores.choices.notna().all():
        sizes = choice_sizes(scores, rule)
    else:
        raise ValueError(f"The {rule} rule needs {column} in every row. Tabulate tables apart.")
    return [s / size for s, size in zip(sums, sizes, strict=True)]


def group_keys(scores: pd.DataFrame, by: By) -> list[str]:
    asked = [by] if isinstance(by, str) else list(by or ())
    require(scores, asked)

    def varies(column: str) -> bool:
        if column == "revision":  # two models differ in revision as a matter of course
            return scores.groupby("model").revision.nunique(dropna=False).max() > 1
        return scores[column].nunique(dropna=False) > 1

    clashes = [column for column in SETTINGS if column in scores and varies(column)]
    return list(dict.fromkeys(["model", "formatter", *clashes, *asked]))


def groups(scores: pd.DataFrame, keys: list[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Numbers in ascending order, and names in the order in which they appear."""

    def rank(column: pd.Series) -> pd.Series:
        numeric = pd.api.types.is_numeric_dtype(column)
        return column if numeric else pd.Series(pd.factorize(column)[0])

    ordered = scores.reset_index(drop=True).sort_values(keys, key=rank, kind="stable")
    for values, group in ordered.groupby(keys, sort=False, dropna=False, observed=True):
        yield dict(zip(keys, values, strict=True)), group


def _refuse_duplicates(group: pd.DataFrame, column: str) -> None:
    if len(repeated := np.flatnonzero(group[column].duplicated())):
        raise ValueError(
            f"Duplicate {column}: {describe(group, repeated[0])} appears more than once. Drop the "
            "copy, or name the column that tells the rows apart in by=."
        )


def with_origin(table: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Carry along where the prompts came from, so that figures and exports can say it."""
    for column in ("source", "wording"):
        if column in scores and column not in table and scores[column].nunique() == 1:
            table[column] = scores[column].iloc[0]
    return table
