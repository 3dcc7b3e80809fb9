"""From each choice's score to an answer, and whether it is right."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd

from ..arguments import public
from ..columns import STAMP, is_ours
from ..errors import InputError, warn
from ..hooks import extra
from ..rows import is_index, optional, refuse_rows, rename_clashes, require
from ..words import counted

RULES = ("sum", "token", "char", "byte", "pmi")
GRADED_RULES = ("probability", "margin")  # how sure of the right choice, and not whether right
_OTHER_RULES = ("shared", "generated", *GRADED_RULES)
BASELINES = ("first value", "last constant", "most like the others")  # their scores are counts
# What `marked` adds.
MARKS = ("_answer", "_correct", "_tie", "_chance", "_unreadable", "_rule", "_baseline", "_place")
_ADDED = ["answer", "correct", "tie"]


@public
def grade(scores: pd.DataFrame, rule: str = "sum") -> pd.DataFrame:
    """`scores` with each row's `answer`, `correct` and `tie`. A tie has no answer, and is wrong.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        rule: As in `accuracy`.

    >>> sb.grade(scores).answer.between(0, 4).all()
    np.True_
    """
    found = _outcomes(scores, rule).drop(columns="chance")
    if not set(_ADDED) <= set(scores):  # or else they are ours, from an earlier grading
        scores = rename_clashes(scores, found.columns)
    return scores.assign(**{column: found[column].array for column in found})


def marked(scores: pd.DataFrame, rule: str) -> pd.DataFrame:
    """For tables: `scores` with our results under names that no column of a user's has."""
    found = _outcomes(scores, rule)
    results = {f"_{column}": found[column].array for column in found}
    results |= {column: found[column].array for column in _ADDED if column not in scores}
    results |= {"_rule": rule, "_baseline": _of_baselines(scores)}
    if (listed := choices_are_listed(scores)).any():
        results["_place"] = found.answer.where(listed).array
    graded = with_plain(scores.drop(columns=STAMP, errors="ignore")).assign(**results)
    return graded.reset_index(drop=True)


def choices_are_listed(rows: pd.DataFrame) -> np.ndarray:
    """Which prompts list their choices, so that a model can favour a place in the list."""
    cells = zip(optional(rows, "choices_listed"), optional(rows, "choices", ()), strict=True)
    return np.array(
        [bool(said) or (said is None and [*own[:2]] == ["A", "B"]) for said, own in cells]
    )


def with_plain(scores: pd.DataFrame) -> pd.DataFrame:
    """Rows that were never asked another way are the plain ones."""
    return (
        scores.assign(asked=optional(scores, "asked", "plain"))
        if is_ours(scores, "asked")
        else scores
    )


def choice_sizes(scores: pd.DataFrame, unit: str) -> list[list[int]]:
    """Each choice's length in "char" or "byte", joiner included."""
    require(scores, ["joiner", "choices"])
    return [
        [len(joiner + c if unit == "char" else (joiner + c).encode()) for c in choices]
        for joiner, choices in zip(scores.joiner, scores.choices, strict=True)
    ]


def _outcomes(scores: pd.DataFrame, rule: str) -> pd.DataFrame:
    if rule not in (*RULES, *_OTHER_RULES):
        raise InputError(f"Unknown rule {rule!r}. The rules are {', '.join(RULES + _OTHER_RULES)}.")
    require(scores, ["model", "instance_id", "formatter"])
    if rule == "generated":
        return extra("graded_replies")(scores)
    if "generated" in scores and "logliks" not in scores:
        raise InputError("These are generated answers. Pass rule='generated'.")
    require(scores, ["logliks", "correct_choice_index"])
    values, counts = ranked_values(scores, rule)
    labels = scores.correct_choice_index.tolist()
    fault = "has a missing score, or a correct_choice_index that is not one of its choices"
    refuse_rows(
        scores, np.isnan(values).any(axis=1) | ~np.array(list(map(is_index, labels, counts))), fault
    )
    right = np.array(labels, int)
    best = (values == values.max(axis=1, keepdims=True)) & (
        np.arange(values.shape[1]) < counts[:, None]
    )
    answers = best.argmax(axis=1)

    repeats = _with_repeats(scores)
    for position, texts in repeats.items():  # equal texts are one answer, held by the first
        winners = [texts.index(texts[i]) for i in np.flatnonzero(best[position])]
        best[position] = np.isin(np.arange(best.shape[1]), winners)
        if texts[answers[position]] == texts[right[position]]:
            answers[position] = right[position]
        right[position], counts[position] = texts.index(texts[right[position]]), len(set(texts))
    if repeats:
        ids = list(map(str, scores.instance_id.iloc[list(repeats)].unique()))
        which = f"{counted(len(ids), 'problem')}, and counts as one: {', '.join(ids[:5])}"
        warn(f"A choice is listed twice in {which}{' and more' if ids[5:] else ''}.")
    share, tie = best[np.arange(len(best)), right] / best.sum(axis=1), best.sum(axis=1) > 1
    correct = share if rule == "shared" else share == 1
    if rule in GRADED_RULES:
        odds = _log_odds(values, right, repeats)
        correct = odds if rule == "margin" else np.exp(-np.logaddexp(0, -odds))
    return pd.DataFrame(
        {
            "answer": pd.Series(answers, dtype="Int64").mask(tie),
            "correct": correct,
            "tie": tie,
            "chance": 1 / counts,
        }
    )


def _log_odds(values: np.ndarray, right: np.ndarray, repeats: dict[int, list[str]]) -> np.ndarray:
    """Of the right choice, against all the others together."""
    own = np.arange(values.shape[1]) == right[:, None]
    for position, texts in repeats.items():
        own[position, : len(texts)] = [text == texts[right[position]] for text in texts]
    ours, others = (np.logaddexp.reduce(values, 1, where=w, initial=-np.inf) for w in (own, ~own))
    return ours - others


def _with_repeats(scores: pd.DataFrame) -> dict[int, list[str]]:
    shown = zip(optional(scores, "bare_choices"), optional(scores, "choices", ()), strict=True)
    texts = enumerate(choices if listed is None else listed for listed, choices in shown)
    return {position: list(own) for position, own in texts if len(set(own)) < len(own)}


def ranked_values(scores: pd.DataFrame, rule: str) -> tuple[np.ndarray, np.ndarray]:
    """Each row's values under the rule, padded with minus infinity, and its number of choices."""
    sums, counts = _padded(scores, "logliks", scores.logliks.tolist(), -np.inf)
    listed = np.array([-1 if c is None else _length(c) for c in optional(scores, "choices")])
    refuse_rows(
        scores, (listed >= 0) & (listed != counts), "has logliks of another length than its choices"
    )
    real = ~_of_baselines(scores)
    refuse_rows(
        scores,
        real & (sums > 1e-4).any(axis=1),
        "has a positive log-likelihood, as losses or logits would",
    )
    blank = "has logliks that are all zero, as from a server that ignores `echo`"
    refuse_rows(scores, real & ((sums == 0).sum(axis=1) == counts), blank)
    if rule in ("sum", "shared", *GRADED_RULES):
        return sums, counts
    column = "null_logliks" if rule == "pmi" else f"choice_{rule}s"
    if column in scores and scores[column].notna().all():  # a stored table has sizes, and no text
        cells = scores[column].tolist()
    elif rule == "pmi":
        raise InputError("The pmi rule needs null_logliks in every row: score with pmi=True.")
    elif rule != "token" and (listed >= 0).all():
        cells = choice_sizes(scores, rule)
    else:
        raise InputError(f"The {rule} rule needs {column} in every row. Tabulate tables apart.")
    other, lengths = _padded(scores, column, cells, 1)
    refuse_rows(scores, lengths != counts, f"has {column} of another length than its logliks")
    return sums - other if rule == "pmi" else sums / other, counts


def _of_baselines(scores: pd.DataFrame) -> np.ndarray:
    if "scoring_path" in scores:
        return scores.scoring_path.isin(["baseline"]).to_numpy()
    # Release 0.1 only named them.
    return (scores.model.isin(BASELINES) | scores.formatter.isin(BASELINES)).to_numpy()


def _padded(
    scores: pd.DataFrame, column: str, cells: list[Sequence[float]], fill: float
) -> tuple[np.ndarray, np.ndarray]:
    counts = np.array(list(map(_length, cells)))
    refuse_rows(
        scores,
        counts == 0,
        f"has a missing score: {column} is not a list. Read a saved table with `load`",
    )
    padded = np.full((len(cells), counts.max()), float(fill))
    try:
        padded[np.arange(counts.max()) < counts[:, None]] = np.array([*chain(*cells)], float)
    except (TypeError, ValueError):
        raise InputError(f"{column} must hold a list of numbers in every row.") from None
    return padded, counts


def _length(cell: object) -> int:
    return len(cell) if isinstance(cell, list | tuple | np.ndarray) else 0


def refuse_margin(rule: str) -> None:
    if rule == "margin":
        raise InputError(
            "margin sets two sides against each other, in flips, compare and watch. "
            "For one side alone, use rule='probability'."
        )


def level_rule(rule: str) -> str:
    """The rule for one side alone. A margin has two sides, and no level."""
    return "sum" if rule == "margin" else rule
