"""From each choice's score to an answer, and whether it is right."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..problems.replies import OUTCOMES, picked, reply_reader
from ..rows import DEFAULTS, GRADED, is_index, optional, refuse_rows, rename_clashes, require

RULES = ("sum", "token", "char", "byte", "pmi")
ALL_RULES = (*RULES, "shared", "generated", "probability")
_COUNTED = {"shared": "credit", "probability": "probability"}  # by rule


def grade(scores: pd.DataFrame, rule: str | None = None) -> pd.DataFrame:
    """`scores` with each row's `answer`, and whether it is `correct` or a `tie`. A tie is wrong.

    Also added are `chance`, the `rule`, and two measures of the right choice: its `probability`
    among the choices, and its `advantage`, which is its log-likelihood minus the mean of the
    wrong ones'.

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
    grades = _of_replies(scores) if rule == "generated" else _of_scores(scores, rule)
    if "rule" in scores and "correct" in scores:  # from an earlier grading
        scores = scores.drop(columns=[*GRADED, "unreadable"], errors="ignore")
    scores = rename_clashes(scores, [*grades, "rule"])
    return scores.assign(**{column: grades[column].array for column in grades}, rule=rule)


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
    values = graded.correct.astype(int)
    rules = pd.Series(optional(graded, "rule"), graded.index)
    for rule, column in _COUNTED.items():
        if (rules == rule).any():
            values = require(graded, [column])[column].where(rules == rule, values)
    return values


def choices_are_listed(rows: pd.DataFrame) -> np.ndarray:
    """Which prompts list their choices, so that a model can favour a place in the list."""
    cells = zip(optional(rows, "choices_listed"), optional(rows, "choices", ()), strict=True)
    return np.array(
        [
            [*choices[:2]] == ["A", "B"] if stated is None else bool(stated)
            for stated, choices in cells
        ]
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
    verdicts = optional(scores, "generated_outcome")  # from the user's own grader
    if None in verdicts:
        require(scores, ["generated", "choices", "correct_choice_index"])
        silent = pd.isna(verdicts) & scores.generated.isna().to_numpy()
        refuse_rows(scores, silent, "has no generated text")
    read = reply_reader()
    has_list = choices_are_listed(scores)
    answers: list[int | None] = [None] * len(scores)
    for at, row in enumerate(scores.to_dict("records")):
        if verdicts[at] is None:
            verdicts[at] = read(row)
            answers[at] = picked(row) if has_list[at] else None
    outcome = pd.Series([{True: "right", False: "wrong"}.get(v, v) for v in verdicts])
    fault = f"has a generated_outcome that is none of True, False, {', '.join(OUTCOMES)}"
    refuse_rows(scores, ~outcome.isin(OUTCOMES).to_numpy(), fault)
    return pd.DataFrame(
        {
            "answer": pd.array(answers, "Int64"),
            "correct": outcome == "right",
            "tie": False,
            "unreadable": outcome == "unreadable",
        }
    )


def _of_scores(scores: pd.DataFrame, rule: str) -> pd.DataFrame:
    """A row is correct if its right choice, and no other, has the highest value."""
    require(scores, ["logliks", "correct_choice_index"])
    values, counts = ranked_values(scores, rule)
    labels = scores.correct_choice_index.tolist()
    invalid = np.isnan(values).any(axis=1) | ~np.array(list(map(is_index, labels, counts)))
    fault = "has a missing score, or a correct_choice_index that is not one of its choices"
    refuse_rows(scores, invalid, fault)
    # A probability comes from the sums, by whatever rule the choices are ranked.
    sums = ranked_values(scores, "sum")[0] if rule in RULES[1:] else values.copy()

    right = np.array(labels, int)
    distinct = np.arange(values.shape[1]) < counts[:, None]
    _merge_equal_choices(scores, right, values, sums, distinct)

    # One line for each row, and one column for each of its choices.
    is_right = np.arange(values.shape[1]) == right[:, None]
    is_best = distinct & (values == values.max(axis=1, keepdims=True))
    tie = is_best.sum(axis=1) > 1
    right_is_best = is_best[is_right]
    of_wrong = np.logaddexp.reduce(sums, axis=1, where=~is_right, initial=-np.inf)
    is_wrong = distinct & ~is_right
    mean_of_wrong = sums.sum(axis=1, where=is_wrong) / np.maximum(is_wrong.sum(axis=1), 1)
    log_odds = sums[is_right] - of_wrong
    grades = pd.DataFrame(
        {
            "answer": pd.Series(is_best.argmax(axis=1), dtype="Int64").mask(tie),
            "correct": right_is_best & ~tie,
            "tie": tie,
            "probability": np.exp(-np.logaddexp(0, -log_odds)),
            "advantage": sums[is_right] - mean_of_wrong,
            "chance": 1 / distinct.sum(axis=1),
        }
    )
    if rule == "shared":
        grades["credit"] = right_is_best / is_best.sum(axis=1)
    return grades


def _merge_equal_choices(
    scores: pd.DataFrame,
    right: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
    distinct: np.ndarray,
) -> None:
    """Equal texts are one answer. In place: one of them stands for all."""
    merged = []
    texts = zip(optional(scores, "bare_choices"), optional(scores, "choices", ()), strict=True)
    for row, (bare_choices, choices) in enumerate(texts):
        shown = list(choices if bare_choices is None else bare_choices)
        if len(set(shown)) == len(shown):
            continue
        merged.append(row)
        for at, text in enumerate(shown):
            kept = right[row] if text == shown[right[row]] else shown.index(text)
            if at != kept:
                values[row, kept] = max(values[row, kept], values[row, at])
                # Two letters are two ways to give the answer. One text, scored twice, is one way.
                pooled = max if choices[at] == choices[kept] else np.logaddexp
                sums[row, kept] = pooled(sums[row, kept], sums[row, at])
                values[row, at] = sums[row, at] = -np.inf
                distinct[row, at] = False
    if merged:
        ids = pd.Series(scores.get("instance_id", scores.index)).iloc[merged].unique()
        warn(f"A choice is listed twice, and counts as one, in: {', '.join(map(str, ids)):.200}.")


def ranked_values(scores: pd.DataFrame, rule: str) -> tuple[np.ndarray, np.ndarray]:
    """Each row's values under the rule, padded with minus infinity, and its number of choices."""
    sums, counts = _padded(scores, "logliks", scores.logliks.tolist(), -np.inf)
    _refuse_impossible(scores, sums, counts)
    if rule in ("sum", "shared", "probability"):
        return sums, counts
    column = "null_logliks" if rule == "pmi" else f"choice_{rule}s"
    if column in scores and scores[column].notna().all():  # a stored table has sizes, and no text
        cells = scores[column].tolist()
    elif rule == "pmi":
        raise InputError("The pmi rule needs null_logliks in every row: score with pmi=True.")
    elif rule != "token" and "choices" in scores and scores.choices.notna().all():
        cells = choice_sizes(scores, rule)
    else:
        raise InputError(f"The {rule} rule needs {column} in every row. Tabulate tables apart.")
    other, lengths = _padded(scores, column, cells, 1)
    refuse_rows(scores, lengths != counts, f"has {column} of another length than its logliks")
    return sums - other if rule == "pmi" else sums / other, counts


def _refuse_impossible(scores: pd.DataFrame, sums: np.ndarray, counts: np.ndarray) -> None:
    cells = zip(optional(scores, "choices"), counts, strict=True)
    uneven = np.array([texts is not None and _length(texts) != count for texts, count in cells])
    refuse_rows(scores, uneven, "has logliks of another length than its choices")
    of_a_model = np.not_equal(optional(scores, "scoring_path", ""), "baseline")  # or else counts
    positive = (sums > 1e-4).any(axis=1)
    all_zero = (sums == 0).sum(axis=1) == counts
    fault = "has a positive log-likelihood, as losses or logits would"
    refuse_rows(scores, of_a_model & positive, fault)
    fault = "has logliks that are all zero, as from a server that ignores `echo`"
    refuse_rows(scores, of_a_model & all_zero, fault)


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
