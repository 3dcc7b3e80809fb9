"""Put questions into many formats that mean the same, after solved examples, in several orders."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from string import Template
from typing import cast

import pandas as pd

from ...arguments import public
from ...columns import Row
from ...errors import InputError, warn
from ...rows import check_rows, optional, rename_clashes, require
from ...words import counted, listed, span
from .budget import asked_in
from .formats import (
    FACTORS,
    USUAL,
    Posed,
    Templates,
    grid,
    in_grid,
    in_template,
    in_usual,
    named_templates,
)
from .shapes import Source
from .shapes import questions as read_questions

MAX_ROWS = 5_000_000
_ADDED = ("formatter", "prefix", "row_joiner", "bare_prefix", "bare_choices", "choices_listed")
_MMLU = "The following are multiple choice questions (with answers) about $subject."
_LABEL = r"(?:\(?[A-J]\)?|\([a-j]\))"
_BY_LABEL = re.compile(
    rf"\W*(?i:both |only |either |neither |all of |answers? |options? |choices? )*{_LABEL}"
    rf"(?:(?:,? (?i:and|or|nor|but not|&)|,) {_LABEL})+(?i: only| above| (?:are|is) \w+| both)*\W*"
    rf"|.*\b(?i:option|choice|answer)s? {_LABEL}(?!\w).*|\W*(?i:both|neither) [a-j] (?:and"
    rf"|nor) [a-j]\W*"
)
_BY_PLACE = re.compile(
    r"(?i)\bthe (?:\w+ )?(?:above|below|preceding|foregoing)\W*(?:$|are|is|answers|options|choices)"
    r"|\b(?:above|previous|first|second|third|last)(?: two| three)? (?:answer|option|choice)s?\b"
    r"|^\W*(?:all|none|both) (?:of )?above"
)
Pose = Callable[[Row], Posed]


@public
def reformat(
    questions: pd.DataFrame,
    templates: Templates | None = None,
    size: int | None = None,
    seed: int = 0,
    examples: Source | None = None,
    instruction: str | None = None,
    orders: int = 1,
    budget: int | None = None,
    usual: bool | None = None,
) -> pd.DataFrame:
    r"""Rows: each question in many formats that mean the same.

    Args:
        questions: A table from `questions`.
        templates: Texts with `$question`. With `$choices` the letter is scored; without, the text.
        size: Or this many formats of a built-in grid (16).
        seed: Fixes every random choice.
        examples: Solved questions, or their files, to put first. Each question gets its subject's.
        instruction: Opens each prompt, and may hold `$subject`. With `usual` and subjects, MMLU's.
        orders: Ask each in this many orders of its choices, numbered in the column `order`.
        budget: Ask each in only this many formats. `spread` then estimates the rest.
        usual: Add MMLU's own prompt as the first format. By default it is added if there are
            examples, an instruction or several subjects.

    >>> sb.reformat(questions, "Q: $question\n$choices\nA:").prefix[0]
    'Q: Two and two?\nA. four\nB. five\nA:'
    """
    _check(questions)
    subjects = set(optional(questions, "subject"))
    if usual is None:
        usual = examples is not None or instruction is not None or len(subjects) > 1
    if instruction is None:
        instruction = _MMLU if usual and None not in subjects else ""
    formats = _formats(questions, templates, size, seed, usual)
    if (count := min(budget or len(formats), len(formats)) * len(questions) * orders) > MAX_ROWS:
        raise InputError(f"That is {count:,} rows; the limit is {MAX_ROWS:,}.")
    if orders > (most := questions.choices.map(len).max()):
        raise InputError(f"orders is at most the number of choices, {most}; not {orders}.")

    records, solved = questions.to_dict("records"), _examples(questions, examples)
    settings: Row = {"orders": orders, "order": 0} if orders > 1 else {}
    if examples is not None:
        origins = {example.get("questions_from", "a table") for example in max(solved, key=len)}
        settings |= {
            "shots": span(pd.Series(map(len, solved))),
            "examples_from": listed(sorted(origins)),
        }
    if budget and budget < len(formats):
        settings |= {"budget": budget, "budget_seed": seed}
    kept = rename_clashes(questions, [*_ADDED, *settings, *(FACTORS if templates is None else ())])
    wanted, parts, lost = (
        asked_in(questions.instance_id, len(formats), budget, seed),
        [],
        dict[str, None](),
    )
    headings = [_heading(instruction, row) for row in records]
    for column, (name, (pose, levels)) in enumerate(formats.items()):
        for order in range(orders):
            found, openings = {}, dict[tuple[int, ...], str]()
            for at in wanted[:, column].nonzero()[0]:
                row = records[at]
                if order >= len(row["choices"]):
                    continue
                if not _keeps_its_meaning(row, (posed := pose(moved := _moved(row, order))), order):
                    lost[row["instance_id"]] = None
                    continue
                if (shared := tuple(map(id, solved[at]))) not in openings:
                    openings[shared] = "".join(_solved(example, pose) for example in solved[at])
                found[at] = _cells(moved, posed, headings[at] + openings[shared])
            own = (
                pd.DataFrame(found.values()).to_dict("list")
                | settings
                | ({"order": order} if orders > 1 else {})
            )
            parts += (
                [kept.iloc[list(found)].assign(formatter=name, **own, **levels)] if found else []
            )
    if lost:
        warn(
            f"Left out of the formats and orders that would change the meaning of a choice such as "
            f"'Both A and B': {counted(len(lost), 'question')} ({', '.join(map(str, lost)):.300})."
        )
    if not parts:
        raise InputError("No question keeps its meaning in these formats.")
    return pd.concat(parts, ignore_index=True)


def _check(questions: pd.DataFrame) -> None:
    require(questions, ["instance_id", "question", "choices", "correct_choice_index"])
    check_rows(questions.assign(formatter="a question", prefix=questions.question))


def _formats(
    questions: pd.DataFrame, templates: Templates | None, size: int | None, seed: int, usual: bool
) -> dict[str, tuple[Pose, dict[str, str]]]:
    """By name: how each poses a question, and its levels of the grid's factors."""
    if templates is not None and size is not None:
        raise InputError("size= samples the built-in grid, and does not go with templates.")
    formats: dict[str, tuple[Pose, dict[str, str]]] = {USUAL: (in_usual, {})} if usual else {}
    if templates is None:
        drawn = grid(size or 16, seed)
        return formats | {" | ".join(own.values()): (partial(in_grid, own), own) for own in drawn}
    named = named_templates(templates, questions)
    return formats | {name: (partial(in_template, text), {}) for name, text in named.items()}


def _examples(questions: pd.DataFrame, examples: Source | None) -> list[list[Row]]:
    """For each question: the solved ones of its subject, less any that is itself."""
    if examples is None:
        return [[]] * len(questions)
    ready = isinstance(examples, pd.DataFrame) and "correct_choice_index" in examples
    _check(table := cast(pd.DataFrame, examples) if ready else read_questions(examples))
    by_subject: dict[object, list[Row]] = {}
    if "subject" not in questions or "subject" not in table:
        if "subject" in table and table.subject.nunique() > 1:
            raise InputError(
                "The examples have several subjects, and the questions have no subject column."
            )
        questions, table = questions.assign(subject=""), table.assign(subject="")
    for row in table.to_dict("records"):
        by_subject.setdefault(row["subject"], []).append(row)
    if absent := set(questions.subject) - set(by_subject):
        raise InputError(f"There are no examples for the subject {min(map(str, absent))}.")
    if (most := max(map(len, by_subject.values()))) > 100:
        raise InputError(
            f"Every example is put before each question, and there are {most}. Give at most 100."
        )

    def what(row: Row) -> tuple[str, ...]:
        texts = row["question"], row["choices"][int(row["correct_choice_index"])]
        return tuple(" ".join(text.casefold().split()) for text in texts)

    known = {id(row): what(row) for own in by_subject.values() for row in own}
    rows = ((what(row), by_subject[row["subject"]]) for row in questions.to_dict("records"))
    return [[example for example in own if known[id(example)] != itself] for itself, own in rows]


def _heading(instruction: str, row: Row) -> str:
    if "$subject" in instruction and not isinstance(row.get("subject"), str):
        raise InputError("The instruction has $subject, and a question has no subject.")
    text = Template(instruction).safe_substitute(subject=str(row.get("subject")).replace("_", " "))
    return f"{text.rstrip()}\n\n" if text.strip() else ""


def _moved(row: Row, places: int) -> Row:
    choices, n = list(row["choices"]), len(row["choices"])
    right = (int(row["correct_choice_index"]) + places) % n
    return row | {
        "choices": choices[n - places :] + choices[: n - places],
        "correct_choice_index": right,
    }


def _keeps_its_meaning(row: Row, posed: Posed, order: int) -> bool:
    """A choice that speaks of others needs them where they were, and under their own letters."""
    by_label, by_place = _speaks_of_others(tuple(row["choices"]))
    if by_label:  # unless the letters are the question's own, as in "towns A and B"
        letters = set(
            re.findall(r"\b[B-J]\b", " ".join(filter(_BY_LABEL.fullmatch, row["choices"])))
        )
        by_label = not letters or not letters <= set(re.findall(r"\b[B-J]\b", row["question"]))
    lettered = bool(posed.labels) and posed.labels[0].strip("().") == "A"
    return not (by_label and (order or not lettered)) and not (by_place and order and posed.labels)


@lru_cache(2**16)
def _speaks_of_others(choices: tuple[str, ...]) -> tuple[bool, bool]:
    return any(map(_BY_LABEL.fullmatch, choices)), any(map(_BY_PLACE.search, choices))


def _cells(row: Row, posed: Posed, opening: str) -> Row:
    text = posed.text.rstrip()  # closing white space belongs with the answer's first token
    return {
        "prefix": opening + text,
        "choices": posed.scored,
        "correct_choice_index": row["correct_choice_index"],
        "row_joiner": posed.text[len(text) :] or " ",
        "bare_prefix": row["question"],
        "bare_choices": row["choices"],
        "choices_listed": bool(posed.labels),
    }


def _solved(example: Row, pose: Pose) -> str:
    if not _keeps_its_meaning(example, posed := pose(example), 0):
        warn(
            f"The example {example['instance_id']} names choices by letter, and is left "
            f"out of formats without those."
        )
        return ""
    cells = _cells(example, posed, "")
    answer = posed.scored[int(example["correct_choice_index"])]
    return f"{cells['prefix']}{cells['row_joiner']}{answer}\n\n"
