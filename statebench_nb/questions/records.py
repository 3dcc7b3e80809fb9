"""From the rows of a user's table to a table of questions."""

import random
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from ..errors import InputError, warn
from ..rows import SETTINGS, Row, rename_clashes
from .cells import (
    READINGS,
    choices_in,
    one_reading,
    readings_of,
    text_of,
    trimmed,
    without_own_labels,
)
from .columns import ANSWER_NAMES, PASSAGE_NAMES, Roles, roles_of
from .files import Records, located

# Prose that is about the answer, and must not be shown.
_ABOUT_THE_ANSWER = (
    r"expla|solution|rationale|reason|answer|choice|option|cot|comment|note|feedback"
)


class _Question(NamedTuple):
    text: str
    choices: list[str]
    readings: dict[str, int]  # each way in which its answer names a choice
    marked: bool  # whether its choices say which is right, so that it may always come first
    other_cells: Row


def as_questions(
    records: Records, named: Roles, answer_is: str | None, answer_file: Path | None
) -> pd.DataFrame:
    if answer_file:
        records = _with_answers(records, answer_file)
    if not records:
        raise InputError(
            "there are no questions under its first line. With no header, it needs columns="
        )
    questions = []
    for place, row in records:
        with located(place):
            questions.append(_question(row, named, answer_is))
    places = [place for place, _ in records]

    texts = pd.Series([question.text for question in questions])
    others = pd.DataFrame(question.other_cells for question in questions)
    _name_unused_prose(texts, others, refuse=not named.question)
    ids = _ids(others, places)
    right = one_reading([question.readings for question in questions], places, answer_is)
    choices = _without_labels(trimmed([question.choices for question in questions]))
    if all(question.marked for question in questions) and len(set(right)) == 1:
        warn("The right answer is always in one place, so each question's choices are shuffled.")
        for at, text in enumerate(texts):
            count = len(choices[at])
            order = random.Random(text).sample(range(count), count)
            choices[at] = [choices[at][old] for old in order]
            right[at] = order.index(right[at])

    table = pd.DataFrame(
        {"instance_id": ids, "question": texts, "choices": choices, "correct_choice_index": right}
    )
    others = others.drop(columns="instance_id", errors="ignore")
    return table.join(rename_clashes(others, [*table.columns, *SETTINGS]))


def _with_answers(records: Records, answer_file: Path) -> Records:
    answers = answer_file.read_text("utf-8-sig").split()
    if len(answers) != len(records):
        raise InputError(
            f"there are {len(records)} questions, and {answer_file.name} has {len(answers)} answers"
        )
    pairs = zip(records, answers, strict=True)
    return [(place, row | {"answer": answer}) for (place, row), answer in pairs]


def _question(row: Row, named: Roles, answer_is: str | None) -> _Question:
    cells = _with_nested_cells(row)
    blank = [] if named.answer else _blank_answers(cells)
    roles = roles_of([column for column in cells if column not in blank], named)

    shown = [*roles.question, *roles.choices]
    passages = [name for name in PASSAGE_NAMES if name in cells and name not in shown]
    *before, stem = (_prose(cells[column]) for column in (*passages, *roles.question))
    if not stem.strip():
        raise InputError("the question is empty")
    text = "\n\n".join([*filter(None, map(str.strip, before)), stem])

    choices, labels, marked = choices_in([cells[column] for column in roles.choices])
    if roles.answer and roles.answer[0] in roles.choices:
        marked = [roles.choices.index(roles.answer[0])]
    if marked is None:
        readings = _readings(cells, roles, choices, labels, answer_is)
    elif len(marked) == 1:
        readings = dict.fromkeys(READINGS, marked[0])
    else:
        raise InputError(f"{len(marked)} of its choices are marked right, and one must be")

    used = [*shown, *roles.answer, *blank]
    outer = {column if column in row else column.partition(".")[0] for column in used}
    others = {column: cell for column, cell in row.items() if column not in outer}
    return _Question(text, choices, readings, marked is not None, others)


def _with_nested_cells(row: Row) -> Row:
    """With a column such as "question.stem" for each part of a nested one."""
    cells = dict(row)
    for column, cell in row.items():
        if isinstance(cell, dict):
            cells |= {f"{column}.{key}".lower(): part for key, part in cell.items()}
    if "question.stem" in cells:
        del cells["question"]
    return cells


def _blank_answers(cells: Row) -> list[str]:
    """AGIEval has an empty `answer` beside its `label`."""
    answers = [name for name in ANSWER_NAMES if name in cells]
    if len(answers) < 2:
        return []
    return [name for name in answers if not is_list_like(cells[name]) and not text_of(cells[name])]


def _prose(cell: object) -> str:
    """A passage may come as a list of its sentences or paragraphs."""
    parts = list(cell) if isinstance(cell, list | np.ndarray) else [cell]
    return "\n".join(map(text_of, parts))


def _readings(
    cells: Row, roles: Roles, choices: list[str], labels: list[str], answer_is: str | None
) -> dict[str, int]:
    if not roles.answer:
        raise InputError("say which column holds the answer, or which file, with answer=")
    answer = text_of(cells[roles.answer[0]])
    readings = readings_of(answer, without_own_labels(choices) or choices, labels)
    readings |= readings_of(answer, choices, labels)
    if not readings and answer.lower() in roles.choices[: len(choices)]:  # COPA says "choice1"
        readings = dict.fromkeys(READINGS, roles.choices.index(answer.lower()))
    if not readings or (answer_is and answer_is not in readings):
        expected = "a letter, an index or a choice's text"
        if answer_is:
            expected = f"one of the {READINGS[answer_is]}"
        raise InputError(f"the answer {answer!r} is not {expected}, among {len(choices)} choices")
    return readings


def _ids(others: pd.DataFrame, places: list[str]) -> pd.Series:
    """The column instance_id; or id, if it tells the questions apart; or else their numbers."""
    ids = pd.Series(range(1, len(places) + 1))
    if "instance_id" in others:
        ids = ids if others.instance_id.hasnans else others.instance_id
    elif "id" in others and others.id.is_unique and not others.id.hasnans:
        ids = others.id
    ids = ids.map(text_of).str.strip()
    if ids.duplicated().any():
        raise InputError(f"{places[ids.duplicated().argmax()]}: its instance_id is given twice")
    return ids


def _without_labels(choices: list[list[str]]) -> list[list[str]]:
    """Only if most questions have them: in a single one, "A. thaliana" is no label."""
    unlabelled = list(map(without_own_labels, choices))
    if 2 * sum(map(bool, unlabelled)) <= len(choices):
        return choices
    return [new or old for new, old in zip(unlabelled, choices, strict=True)]


def _name_unused_prose(texts: pd.Series, others: pd.DataFrame, refuse: bool) -> None:
    """It may be a passage. If the questions are nearly all alike, they cannot do without it."""
    alike = 3 * texts.nunique() <= len(texts)
    for column, cells in others.items():
        prose = cells[cells.map(lambda cell: isinstance(cell, str) and cell != "")].astype(str)
        if prose.empty or column in PASSAGE_NAMES:
            continue
        is_one_term = prose.str.fullmatch(r"[A-Za-z0-9_./:@+-]*").mean() > 0.5  # an id or a path
        if is_one_term:
            continue
        advice = f"name the columns to show, as in question=['{column}', 'question']"
        if refuse and alike and prose.nunique() > 2 * texts.nunique():
            raise InputError(
                f"the questions are nearly all alike, and the column {column} would not be shown; "
                f"{advice}"
            )
        # Not in words, which Chinese and code do not set apart. A Chinese sign counts as three.
        is_long = prose.str.encode("utf-8").str.len().median() >= 20
        if is_long and column != "subject" and not re.search(_ABOUT_THE_ANSWER, column):
            warn(f"The column {column} holds prose that is not shown. If it should be, {advice}.")
