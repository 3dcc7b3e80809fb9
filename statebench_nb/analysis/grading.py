"""From each choice's score to an answer, and whether it is right."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..problems.replies import OUTCOMES, picked, reply_reader
from ..rows import DEFAULTS, GRADED, is_index, optional, refuse_rows, rename_clashes, require

RULES = ("sum", "token", "char", "byte", "pmi")
MEASURES = ("probability", "margin")  # how sure of the right choice, and not whether right
ALL_RULES = (*RULES, "shared", "generated", *MEASURES)


def grade(scores: pd.DataFrame, rule: str | None = None) -> pd.DataFrame:
    """`scores` with each row's `answer`, and whether it is `correct` or a `tie`. A tie is wrong.

    Also added are `chance`, the `rule`, the right choice's `probability` among the choices, and
    its `margin`, which is its log-odds.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        rule: As in `accuracy`.

    >>> sb.grade(scores).answer.between(0, 4).all()
    np.True_
    """
    scores = require(scores)
    rule = rule or ("sum" if "logliks" in scores or not _has_replies(scores) else "generated")
    if rule not in ALL_RULES:
        raise InputError(f"Unknown rule {rule!r}. The rules are {', '.join(ALL_RULES)}.")
    found = _of_replies(scores) if rule == "generated" else _of_scores(scores, rule)
    if "rule" in scores and "correct" in scores:  # from an earlier grading
        scores = scores.drop(columns=[*GRADED, "unreadable"], errors="ignore")
    scores = rename_clashes(scores, [*found, "rule"])
    return scores.assign(**{column: found[column].array for column in found}, rule=rule)


def as_graded(scores: pd.DataFrame, rule: str | None) -> pd.DataFrame:
    """For tables. Rows that have `correct` are used as graded, unless another rule is named."""
    scores = require(scores).reset_index(drop=True)
    if "correct" not in scores or (rule and set(optional(scores, "rule")) != {rule}):
        scores = _graded_for_a_table(scores, rule)
    elif scores.correct.isna().any() and ("logliks" in scores or _has_replies(scores)):
        ungraded = scores.correct.isna()  # they were joined to graded rows
        rest = _graded_for_a_table(scores[ungraded].dropna(axis=1, how="all"), None)
        scores = pd.concat([scores[~ungraded], rest]).sort_index()
    is_boolean = scores.correct.isin([True, False]).to_numpy()
    refuse_rows(scores, ~is_boolean, "has a `correct` that is not True or False")
    return with_plain_settings(scores.astype({"correct": bool}))


def with_plain_settings(scores: pd.DataFrame) -> pd.DataFrame:
    """With defaults filled in, and with no split by a joiner that only follows from the row."""
    if "row_joiner" in scores and "joiner" in scores and scores.joiner.nunique() > 1:
        by_user = scores.row_joiner.isna()
        splits = by_user & (scores.joiner[by_user].nunique() > 1)
        scores = scores.assign(joiner=scores.joiner.where(splits, "the row's own"))
    return scores.fillna(DEFAULTS)


def _graded_for_a_table(scores: pd.DataFrame, rule: str | None) -> pd.DataFrame:
    """No table reads our `answer`, so a user's column can keep that name."""
    if "answer" in scores and "rule" not in scores:
        return grade(scores.drop(columns="answer"), rule).assign(answer=scores.answer)
    return grade(scores, rule)


def outcomes(graded: pd.DataFrame) -> pd.Series:
    """What each row counts for under its rule: 1 if it is correct, or else a measure."""
    values, rules = graded.correct.astype(int), pd.Series(optional(graded, "rule"), graded.index)
    for rule, column in {
        "shared": "credit",
        "probability": "probability",
        "margin": "margin",
    }.items():
        if (rules == rule).any():
            values = require(graded, [column])[column].where(rules == rule, values)
    return values


def refuse_margin(rules: Iterable[object]) -> None:
    if "margin" in rules:
        raise InputError(
            "margin sets two sides against each other, in flips, compare and watch. "
            "For one side alone, use rule='probability'."
        )


def choices_are_listed(rows: pd.DataFrame) -> np.ndarray:
    """Which prompts list their choices, so that a model can favour a place in the list."""
    cells = zip(optional(rows, "choices_listed"), optional(rows, "choices", ()), strict=True)
    return np.array(
        [bool(said) or (said is None and [*own[:2]] == ["A", "B"]) for said, own in cells]
    )


def choice_sizes(scores: pd.DataFrame, unit: str) -> list[list[int]]:
    """Each choice's length in "char" or "byte", joiner included."""
    require(scores, ["joiner", "choices"])
    return [
        [len(joiner + c if unit == "char" else (joiner + c).encode()) for c in choices]
        for joiner, choices in zip(scores.joiner, scores.choices, strict=True)
    ]


def _has_replies(scores: pd.DataFrame) -> bool:
    return "generated" in scores or "generated_outcome" in scores


def _of_replies(scores: pd.DataFrame) -> pd.DataFrame:
    read, named, answers = reply_reader(), optional(scores, "generated_outcome"), []
    if None in named:
        require(scores, ["generated", "choices", "correct_choice_index"])
        silent = pd.isna(named) & scores.generated.isna().to_numpy()
        refuse_rows(scores, silent, "has no generated text")
    for at, (row, listed) in enumerate(
        zip(scores.to_dict("records"), choices_are_listed(scores), strict=True)
    ):
        answers.append(picked(row) if listed and named[at] is None else None)
        named[at] = read(row) if named[at] is None else named[at]
    said = pd.Series([{True: "right", False: "wrong"}.get(each, each) for each in named])
    fault = f"has a generated_outcome that is none of True, False, {', '.join(OUTCOMES)}"
    refuse_rows(scores, ~said.isin(OUTCOMES).to_numpy(), fault)
    found = pd.DataFrame({"answer": pd.array(answers, "Int64"), "correct": said == "right"})
    return found.assign(tie=False, unreadable=said == "unreadable")


def _of_scores(scores: pd.DataFrame, rule: str) -> pd.DataFrame:
    require(scores, ["logliks", "correct_choice_index"])
    (values, counts), labels = ranked_values(scores, rule), scores.correct_choice_index.tolist()
    fault = "has a missing score, or a correct_choice_index that is not one of its choices"
    valid = np.array(list(map(is_index, labels, counts)))
    refuse_rows(scores, np.isnan(values).any(axis=1) | ~valid, fault)

    # Equal texts are one answer, which the first of them stands for.
    places, rows = np.arange(values.shape[1]), np.arange(len(scores))
    real, first = places < counts[:, None], np.tile(places, (len(scores), 1))
    shown = zip(optional(scores, "bare_choices"), optional(scores, "choices", ()), strict=True)
    for at, texts in enumerate(choices if bare is None else bare for bare, choices in shown):
        if len(set(texts)) < len(texts):
            first[at, : len(texts)] = list(map(list(texts).index, texts))
    if len(ids := scores.get("instance_id", scores.index)[(first != places).any(axis=1)].unique()):
        warn(f"A choice is listed twice, and counts as one, in: {', '.join(map(str, ids)):.200}.")
    right = first == first[rows, np.array(labels, int)][:, None]
    top, best = (values == values.max(axis=1, keepdims=True)) & real, np.zeros_like(real)
    best[top.nonzero()[0], first[top]] = True

    credit, tie = (best & right).any(axis=1) / best.sum(axis=1), best.sum(axis=1) > 1
    sums = ranked_values(scores, "sum")[0] if rule in RULES[1:] else values
    ours, others = (np.logaddexp.reduce(sums, 1, where=w, initial=-np.inf) for w in (right, ~right))
    answers = pd.Series(np.where(credit == 1, labels, best.argmax(axis=1)), dtype="Int64")
    found = pd.DataFrame({"answer": answers.mask(tie), "correct": credit == 1, "tie": tie})
    found["probability"], found["margin"] = np.exp(-np.logaddexp(0, others - ours)), ours - others
    found["chance"] = 1 / (real & (first == places)).sum(axis=1)
    return found.assign(credit=credit) if rule == "shared" else found


def ranked_values(scores: pd.DataFrame, rule: str) -> tuple[np.ndarray, np.ndarray]:
    """Each row's values under the rule, padded with minus infinity, and its number of choices."""
    sums, counts = _padded(scores, "logliks", scores.logliks.tolist(), -np.inf)
    listed = np.array([-1 if c is None else _length(c) for c in optional(scores, "choices")])
    refuse_rows(
        scores, (listed >= 0) & (listed != counts), "has logliks of another length than its choices"
    )
    real = np.not_equal(optional(scores, "scoring_path", ""), "baseline")  # whose scores are counts
    refuse_rows(
        scores,
        real & (sums > 1e-4).any(axis=1),
        "has a positive log-likelihood, as losses or logits would",
    )
    blank = "has logliks that are all zero, as from a server that ignores `echo`"
    refuse_rows(scores, real & ((sums == 0).sum(axis=1) == counts), blank)
    if rule in ("sum", "shared", *MEASURES):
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
