"""Baselines: ways to answer that need no model, and track no state."""

import random
from collections import Counter
from itertools import combinations

import pandas as pd

from ..errors import InputError
from ..rows import REQUIRED, Row, bare, describe, require, without_results
from .parse import Formats, Reader, readers

BASELINES = (
    "first value",
    "last constant",
    "most like the others",
    "ever written",
    "first mention",
)


def baselines(rows: pd.DataFrame, formats: Formats = None, break_ties: bool = True) -> pd.DataFrame:
    """The rows once for each rule that needs no model, laid out as scores.

    Args:
        rows: A table of prompts and choices.
        formats: As in `verify`.
        break_ties: Break ties at random. Otherwise use `rule="shared"`.

    >>> sb.accuracy(sb.baselines(rows[:1])).model.tolist()
    ['first value', 'last constant', 'most like the others', 'ever written', 'first mention']
    """
    rows = without_results(require(rows, REQUIRED))
    reader_for = readers(formats)
    counts = []
    for position, row in enumerate(rows.to_dict("records")):
        try:
            counts.append(_agreements(bare(row), reader_for(row), break_ties))
        except ValueError as error:
            raise InputError(f"Row {describe(rows, position)}: {error}") from None
    return pd.concat(
        (
            rows.assign(model=name, logliks=list(column), scoring_path="baseline")
            for name, column in zip(BASELINES, zip(*counts, strict=True), strict=True)
        ),
        ignore_index=True,
    )


def _agreements(row: Row, reader: Reader, break_ties: bool) -> list[list[float]]:
    """For each baseline and choice: how much of the choice agrees with the baseline's guess."""
    written = [(s["target"], s["value"]) for s in reader.statements(row["prefix"]) if "value" in s]
    answers = [reader.answer(choice) for choice in row["choices"]]
    first = Counter(dict(reversed(written)).items())
    last = Counter(dict(written).items())
    ever = Counter(set(written))
    common = Counter(claim for answer in answers for claim in answer)
    common.subtract(set(common))  # a choice does not count as agreeing with itself
    counts = [
        [sum(guess[claim] for claim in answer) for answer in answers]
        for guess in (first, last, common, ever)
    ]
    mentioned = list(dict.fromkeys(value for _, value in written))
    counts.append([_in_order_of(mentioned, answer) for answer in answers])
    rng = random.Random(str(row["instance_id"]))
    return [[count + break_ties * rng.random() / 2 for count in of_rule] for of_rule in counts]


def _in_order_of(mentioned: list[str], answer: list[tuple[str, str]]) -> int:
    """How many pairs of an answer's values come in the order of their first mention."""
    if len(answer) == 1:  # or with one clause, how many values were mentioned after its own
        [(_, value)] = answer
        return len(mentioned) - 1 - mentioned.index(value) if value in mentioned else 0
    in_order = set(combinations(mentioned, 2))
    return sum(pair in in_order for pair in combinations([value for _, value in answer], 2))
