"""Baselines: ways to answer that need no model, and track no state."""

import random
import re
from collections import Counter, defaultdict
from itertools import combinations

import pandas as pd

from ..errors import InputError
from ..rows import (
    REQUIRED,
    Row,
    bare,
    check_rows,
    describe,
    digest,
    optional,
    require,
    without_results,
)
from .formats.wording import is_built_in
from .parse import Formats, Reader, readers

Counts = dict[str, list[int]]  # for each baseline, how strongly it points to each choice


def baselines(rows: pd.DataFrame, formats: Formats = None, break_ties: bool = True) -> pd.DataFrame:
    """The rows once for each rule that needs no model, laid out as scores.

    StateBench's rows get five rules that track no state, and any other questions four shortcuts.

    Args:
        rows: A table of prompts and choices, or one from `questions`.
        formats: As in `verify`.
        break_ties: Break ties at random. Otherwise use `rule="shared"`.

    >>> sb.accuracy(sb.baselines(rows[:1])).model.tolist()
    ['first value', 'last constant', 'most like the others', 'ever written', 'first mention']
    >>> sb.accuracy(sb.baselines(questions)).model.tolist()
    ['longest choice', 'commonest position', 'most words shared', 'most like the others']
    """
    rows = require(rows)
    if "question" in rows and "prefix" not in rows:
        rows = rows.assign(prefix=rows.question, formatter="any format")
    rows = without_results(require(rows, REQUIRED))
    if formats or "format_hash" in rows or rows.formatter.map(is_built_in).all():
        counts = _of_statebench(rows, formats)
    else:
        counts = _of_questions(check_rows(rows))
    if break_ties:
        counts = list(map(_with_ties_broken, counts, rows.instance_id))
    parts = [
        rows.assign(model=name, logliks=[row[name] for row in counts], scoring_path="baseline")
        for name in counts[0]
    ]
    return pd.concat(parts, ignore_index=True)


def _with_ties_broken(counts: Counts, problem_id: object) -> dict:
    rng = random.Random(str(problem_id))
    return {name: [count + rng.random() / 2 for count in counts[name]] for name in counts}


def _of_questions(rows: pd.DataFrame) -> list[Counts]:
    counts = []
    records = map(bare, rows.to_dict("records"))
    for positions, row in zip(_earlier_positions(rows), records, strict=True):
        of_question = _words(row["prefix"])
        of_choices = list(map(_words, row["choices"]))
        in_how_many = Counter(word for words in of_choices for word in words)
        counts.append(
            {
                "longest choice": list(map(len, row["choices"])),
                "commonest position": [positions[at] for at in range(len(of_choices))],
                "most words shared": [len(words & of_question) for words in of_choices],
                "most like the others": [
                    sum(in_how_many[word] - 1 for word in words) for words in of_choices
                ],
            }
        )
    return counts


def _earlier_positions(rows: pd.DataFrame) -> list[Counter[int]]:
    """For each row: where the right choice stood in the questions before it, in a seeded order.

    A count over all the other questions would not do. On random keys it still finds the position
    that happens to lead, and is right whenever that one is.
    """
    # Each format, order and way of asking has a key of its own.
    kinds = list(zip(rows.formatter, optional(rows, "order"), optional(rows, "asked"), strict=True))
    right = rows.correct_choice_index.tolist()
    turns = pd.Series([digest("position", problem_id) for problem_id in rows.instance_id])
    so_far: dict[tuple, Counter[int]] = defaultdict(Counter)
    earlier: dict[int, Counter[int]] = {}
    for _, of_question in sorted(turns.groupby(turns).indices.items()):
        earlier |= {at: so_far[kinds[at]].copy() for at in of_question}
        for at in of_question:
            so_far[kinds[at]][right[at]] += 1
    return [earlier[at] for at in range(len(rows))]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _of_statebench(rows: pd.DataFrame, formats: Formats) -> list[Counts]:
    reader_for = readers(formats)
    counts = []
    for position, row in enumerate(rows.to_dict("records")):
        try:
            counts.append(_agreements(bare(row), reader_for(row)))
        except ValueError as error:
            raise InputError(f"Row {describe(rows, position)}: {error}") from None
    return counts


def _agreements(row: Row, reader: Reader) -> Counts:
    """How much of each choice agrees with each baseline's guess."""
    written = [(s["target"], s["value"]) for s in reader.statements(row["prefix"]) if "value" in s]
    answers = [reader.answer(choice) for choice in row["choices"]]
    common = Counter(claim for answer in answers for claim in answer)
    common.subtract(set(common))  # a choice does not count as agreeing with itself
    guesses = {
        "first value": Counter(dict(reversed(written)).items()),
        "last constant": Counter(dict(written).items()),
        "most like the others": common,
        "ever written": Counter(set(written)),
    }
    counts = {
        name: [sum(guess[claim] for claim in answer) for answer in answers]
        for name, guess in guesses.items()
    }
    mentioned = list(dict.fromkeys(value for _, value in written))
    return counts | {"first mention": [_in_order_of(mentioned, answer) for answer in answers]}


def _in_order_of(mentioned: list[str], answer: list[tuple[str, str]]) -> int:
    """How many pairs of an answer's values come in the order of their first mention."""
    if len(answer) == 1:  # or with one clause, how many values were mentioned after its own
        [(_, value)] = answer
        return len(mentioned) - 1 - mentioned.index(value) if value in mentioned else 0
    in_order = set(combinations(mentioned, 2))
    return sum(pair in in_order for pair in combinations([value for _, value in answer], 2))
