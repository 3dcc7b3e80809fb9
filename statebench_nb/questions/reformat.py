"""Put questions into many formats that mean the same, after solved examples, in several orders."""

from collections.abc import Callable, Iterator
from functools import partial
from string import Template

import pandas as pd

from ..errors import InputError, warn
from ..problems.posing import gist, right_choice, rotated, solved, speaks_of_others
from ..rows import Row, check_rows, optional, rename_clashes, require, require_whole
from .formats import (
    FACTORS,
    MMLU_INSTRUCTION,
    MMLU_SUBJECTS,
    USUAL,
    Posed,
    Templates,
    grid,
    in_grid,
    in_template,
    in_usual,
    named_templates,
)
from .read import QuestionSource
from .read import questions as read_questions

MAX_ROWS = 5_000_000
_ADDED = ("formatter", "prefix", "row_joiner", "bare_prefix", "bare_choices", "choices_listed")
Pose = Callable[[Row], Posed]


def reformat(
    questions: pd.DataFrame,
    templates: Templates | None = None,
    size: int | None = None,
    seed: int = 0,
    examples: QuestionSource | None = None,
    instruction: str | None = None,
    orders: int = 1,
    *,
    usual: bool | None = None,
) -> pd.DataFrame:
    r"""Rows: each question in many formats that mean the same.

    Args:
        questions: A table from `questions`.
        templates: Texts with `$question`, `$choices` or both. With `$choices` the letter is
            scored; without, the text. "Answer:" alone scores the text with no question.
        size: Or this many formats of a built-in grid (16).
        seed: Fixes every random choice.
        examples: Solved questions, or their files, to put first. Each question gets its subject's.
        instruction: Opens each prompt, and may hold `$subject`. For MMLU's subjects the default
            is its own, which is not put before `templates`.
        orders: Ask each in this many orders of its choices, numbered in the column `order`.
        usual: Add MMLU's own prompt as the first format. By default it is added if there are
            examples, an instruction or several subjects.

    >>> sb.reformat(questions, "Q: $question\n$choices\nA:").prefix[0]
    'Q: Two and two?\nA. four\nB. five\nA:'
    """
    questions = _checked(questions)
    require_whole(1, size=size, orders=orders)
    subjects = set(optional(questions, "subject"))
    if usual is None:
        usual = examples is not None or instruction is not None or len(subjects) > 1
    typed = instruction is not None
    if instruction is None:
        instruction = MMLU_INSTRUCTION if usual and subjects <= MMLU_SUBJECTS else ""
    formats = _formats(questions, templates, size, seed, usual)
    count = len(formats) * len(questions) * orders
    if count > MAX_ROWS:
        raise InputError(f"That is {count:,} rows; the limit is {MAX_ROWS:,}.")
    most_choices = questions.choices.map(len).max()
    if orders > most_choices:
        raise InputError(f"orders is at most the number of choices, {most_choices}; not {orders}.")

    poses = [pose for pose, _ in formats.values()]
    given = len(questions)
    questions = _in_every_form(questions, poses, orders, "questions")
    records = questions.to_dict("records")
    headings = [_heading(instruction, row) for row in records]
    shots = _examples(questions, examples, poses)
    settings: Row = {"order": 0} if orders > 1 else {}
    if len(questions) < given:
        settings["questions_left_out"] = given - len(questions)
    if examples is not None:
        fewest_and_most = dict.fromkeys([min(map(len, shots)), max(map(len, shots))])
        settings["shots"] = "–".join(map(str, fewest_and_most))
    kept = rename_clashes(questions, [*_ADDED, *settings, *(FACTORS if templates is None else ())])

    parts = []
    for name, (pose, levels) in formats.items():
        openings = list(_solved_texts(shots, pose))
        if typed or templates is None or pose is in_usual:  # an own template stays as it was typed
            openings = list(map(str.__add__, headings, openings))
        for order in range(orders):
            moved = [rotated(row, order) for row in records] if order else records
            cells = pd.DataFrame(map(partial(_posed, pose), moved, openings)).to_dict("list")
            if orders > 1:
                settings["order"] = order
            parts.append(kept.assign(formatter=name, **cells, **settings, **levels))
    return pd.concat(parts, ignore_index=True)


def _checked(questions: pd.DataFrame) -> pd.DataFrame:
    questions = require(questions, ["instance_id", "question", "choices", "correct_choice_index"])
    check_rows(questions.assign(formatter="a question", prefix=questions.question))
    return questions


def _in_every_form(table: pd.DataFrame, poses: list[Pose], orders: int, what: str) -> pd.DataFrame:
    """Less the questions that some format or order cannot ask, so that all ask the same ones."""

    def fits(row: Row) -> bool:
        by_label, by_place = speaks_of_others(row["question"], row["choices"])
        if orders > 1:
            return orders <= len(row["choices"]) and not by_label and not by_place
        return not by_label or all(_has_letters(pose(row)) for pose in poses)

    kept = pd.Series(list(map(fits, table.to_dict("records"))), table.index)
    why = "as they have fewer choices than orders, or a choice such as 'Both A and B'"
    if not kept.any():
        raise InputError(f"None of the {what} can be put in every format and order, {why}.")
    if not kept.all():
        ids = ", ".join(map(str, table.instance_id[~kept]))
        warn(f"{sum(~kept)} of {len(table)} {what} are left out everywhere, {why}: {ids:.300}.")
    return table[kept]


def _has_letters(posed: Posed) -> bool:
    return bool(posed.labels) and posed.labels[0].strip("().") == "A"


def _formats(
    questions: pd.DataFrame, templates: Templates | None, size: int | None, seed: int, usual: bool
) -> dict[str, tuple[Pose, dict[str, str]]]:
    """By name: how each poses a question, and its levels of the grid's factors."""
    if templates is not None and size is not None:
        raise InputError("size= samples the built-in grid, and does not go with templates.")
    formats: dict[str, tuple[Pose, dict[str, str]]] = {USUAL: (in_usual, {})} if usual else {}
    if templates is None:
        drawn = grid(size or 16, seed)
        return formats | {
            " | ".join(form.values()): (partial(in_grid, form), form) for form in drawn
        }
    named = named_templates(templates, questions)
    return formats | {name: (partial(in_template, text), {}) for name, text in named.items()}


def _examples(
    questions: pd.DataFrame, examples: QuestionSource | None, poses: list[Pose]
) -> list[list[Row]]:
    """For each question: the solved ones of its subject, less any that is itself."""
    if examples is None:
        return [[]] * len(questions)
    ready = isinstance(examples, pd.DataFrame) and "correct_choice_index" in examples
    table = _checked(examples if ready else read_questions(examples))
    table = _in_every_form(table, poses, 1, "examples")
    by_subject: dict[object, list[tuple[object, Row]]] = {}
    if "subject" not in questions or "subject" not in table:
        if "subject" in table and table.subject.nunique() > 1:
            raise InputError(
                "The examples have several subjects, and the questions have no subject column."
            )
        questions = questions.assign(subject="")
        table = table.assign(subject="")
    for row in table.to_dict("records"):
        by_subject.setdefault(row["subject"], []).append((_gist(row), row))
    absent = set(questions.subject) - set(by_subject)
    if absent:
        raise InputError(f"There are no examples for the subject {min(map(str, absent))}.")
    most = max(map(len, by_subject.values()))
    if most > 100:
        raise InputError(
            f"Every example is put before each question, and there are {most}. Give at most 100."
        )
    shots = []
    for row in questions.to_dict("records"):
        itself = _gist(row)
        shots.append([example for key, example in by_subject[row["subject"]] if key != itself])
    return shots


def _gist(row: Row) -> tuple[str, str]:
    return gist(row["question"]), gist(right_choice(row))


def _heading(instruction: str, row: Row) -> str:
    if "$subject" in instruction and not isinstance(row.get("subject"), str):
        raise InputError("The instruction has $subject, and a question has no subject.")
    text = Template(instruction).safe_substitute(subject=str(row.get("subject")).replace("_", " "))
    return f"{text.rstrip()}\n\n" if text.strip() else ""


def _posed(pose: Pose, row: Row, opening: str = "") -> Row:
    posed = pose(row)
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


def _solved_texts(shots: list[list[Row]], pose: Pose) -> Iterator[str]:
    """Most questions of a subject have the same examples, which are written only once."""
    written: dict[tuple[int, ...], str] = {}
    for examples in shots:
        which = tuple(map(id, examples))
        if which not in written:
            written[which] = solved(_posed(pose, example) for example in examples)
        yield written[which]
