"""Put questions into many formats that mean the same, after solved examples, in several orders."""

from collections.abc import Callable
from functools import partial
from itertools import product
from string import Template

import pandas as pd

from ..errors import InputError, warn
from ..problems.asking import speaks_of_others
from ..rows import Row, check_rows, optional, rename_clashes, require, whole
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
        templates: Texts with `$question`. With `$choices` the letter is scored; without, the text.
        size: Or this many formats of a built-in grid (16).
        seed: Fixes every random choice.
        examples: Solved questions, or their files, to put first. Each question gets its subject's.
        instruction: Opens each prompt, and may hold `$subject`. For MMLU's subjects, its own.
        orders: Ask each in this many orders of its choices, numbered in the column `order`.
        usual: Add MMLU's own prompt as the first format. By default it is added if there are
            examples, an instruction or several subjects.

    >>> sb.reformat(questions, "Q: $question\n$choices\nA:").prefix[0]
    'Q: Two and two?\nA. four\nB. five\nA:'
    """
    questions = _checked(questions)
    whole(1, size=size, orders=orders)
    subjects = set(optional(questions, "subject"))
    if usual is None:
        usual = examples is not None or instruction is not None or len(subjects) > 1
    if instruction is None:
        instruction = MMLU_INSTRUCTION if usual and subjects <= MMLU_SUBJECTS else ""
    formats = _formats(questions, templates, size, seed, usual)
    if (count := len(formats) * len(questions) * orders) > MAX_ROWS:
        raise InputError(f"That is {count:,} rows; the limit is {MAX_ROWS:,}.")
    if orders > (most := questions.choices.map(len).max()):
        raise InputError(f"orders is at most the number of choices, {most}; not {orders}.")
    poses = [pose for pose, _ in formats.values()]
    questions = _in_every_form(questions, poses, orders, "questions")
    records, solved = questions.to_dict("records"), _examples(questions, examples, poses)
    settings: Row = {"order": 0} if orders > 1 else {}
    if examples is not None:
        counts = sorted(map(len, solved))
        settings["shots"] = "–".join(map(str, dict.fromkeys([counts[0], counts[-1]])))
    kept = rename_clashes(questions, [*_ADDED, *settings, *(FACTORS if templates is None else ())])
    headings, parts = [_heading(instruction, row) for row in records], []
    for (name, (pose, levels)), order in product(formats.items(), range(orders)):
        cells, openings = [], dict[tuple[int, ...], str]()
        for row, heading, shown in zip(records, headings, solved, strict=True):
            if (shared := tuple(map(id, shown))) not in openings:
                openings[shared] = "".join(_solved(example, pose) for example in shown)
            moved = _moved(row, order)
            cells.append(_cells(moved, pose(moved), heading + openings[shared]))
        own = (
            pd.DataFrame(cells).to_dict("list")
            | settings
            | ({"order": order} if orders > 1 else {})
        )
        parts.append(kept.assign(formatter=name, **own, **levels))
    return pd.concat(parts, ignore_index=True)


def _checked(questions: pd.DataFrame) -> pd.DataFrame:
    questions = require(questions, ["instance_id", "question", "choices", "correct_choice_index"])
    check_rows(questions.assign(formatter="a question", prefix=questions.question))
    return questions


def _in_every_form(table: pd.DataFrame, poses: list[Pose], orders: int, what: str) -> pd.DataFrame:
    """Less the questions that some format or order cannot ask, so that all ask the same ones."""

    def fits(row: Row) -> bool:
        by_label, by_place = speaks_of_others(row["question"], row["choices"])
        if by_label and orders == 1:
            return all("".join(pose(row).labels[:1]).strip("().") == "A" for pose in poses)
        return orders == 1 or (orders <= len(row["choices"]) and not by_label and not by_place)

    kept = pd.Series(list(map(fits, table.to_dict("records"))), table.index)
    why = "as they have fewer choices than orders, or a choice such as 'Both A and B'"
    if not kept.any():
        raise InputError(f"None of the {what} can be put in every format and order, {why}.")
    if not kept.all():
        ids = ", ".join(map(str, table.instance_id[~kept]))
        warn(f"{sum(~kept)} of {len(table)} {what} are left out everywhere, {why}: {ids:.300}.")
    return table[kept]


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


def _examples(
    questions: pd.DataFrame, examples: QuestionSource | None, poses: list[Pose]
) -> list[list[Row]]:
    """For each question: the solved ones of its subject, less any that is itself."""
    if examples is None:
        return [[]] * len(questions)
    ready = isinstance(examples, pd.DataFrame) and "correct_choice_index" in examples
    table = _checked(examples if ready else read_questions(examples))
    table = _in_every_form(table, poses, 1, "examples")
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
    cells = _cells(example, posed := pose(example), "")
    answer = posed.scored[int(example["correct_choice_index"])]
    return f"{cells['prefix']}{cells['row_joiner']}{answer}\n\n"
