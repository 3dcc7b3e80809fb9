"""An ordinary multiple-choice set, in any of the shapes that people have."""

import glob
import random
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from ..errors import InputError, NotFound, warn
from ..rows import SETTINGS, Row, listed, rename_clashes, require
from .cells import (
    READINGS,
    choices_in,
    one_reading,
    readings_of,
    text_of,
    trimmed,
    without_own_labels,
)
from .files import SUFFIXES, TABULAR, Records, located, parts, records, tidy
from .formats import MMLU_SUBJECTS

Source = Any  # a path, several paths, a DataFrame or a `datasets.Dataset`
_USUAL = {
    "question": "question prompt query input stem question_stem ctx goal question.stem",
    "choices": "choices options endings question.choices mc1_targets target_scores",
    "answer": "answer answerkey answer_key label target gold correct_answer correct_choice_index",
}
_PASSAGES = ("task_prefix", "passage", "context", "article", "paragraph", "premise")
_SPLIT = r"(.+?)[_.-](dev|val|valid|validation|test|train)"
_MMLU = ("question", "a", "b", "c", "d", "answer")


def questions(
    source: Source,
    question: str | Sequence[str] | None = None,
    choices: str | Sequence[str] | None = None,
    answer: str | Path | None = None,
    columns: Sequence[str] | None = None,
    answer_is: str | None = None,
) -> pd.DataFrame:
    """Multiple-choice questions, from files as they are published or from a table.

    Args:
        source: A file, a folder, a list of those, a DataFrame, a `datasets.Dataset`, or the folder
            that one was saved to.
        question: Its column, if not called as usual; or several, to be joined. A dot leads into a
            nested column, as in "question.stem".
        choices: One column of lists, or several columns.
        answer: Its column, or a file with one answer to a line.
        columns: The names of the columns, for a file with no header.
        answer_is: "letter", "index", "number" (from 1) or "text", if answers could be read two
            ways.

    >>> table = pd.DataFrame(dict(question=["2 + 2?"], A="four", B="five", answer="A"))
    >>> sb.questions(table).choices[0]
    ['four', 'five']
    """
    if answer_is not in (None, *READINGS):
        raise InputError(f"answer_is is one of {', '.join(READINGS)}; not {answer_is!r}.")
    columns = columns.split(",") if isinstance(columns, str) else columns
    key = Path(str(answer)) if Path(str(answer)).suffix and Path(str(answer)).is_file() else None
    given = {"question": question, "choices": choices, "answer": None if key else answer}
    named = {role: tidy(listed(names)) for role, names in given.items() if names is not None}
    if isinstance(source, str | Path) and any(Path(source).glob("dataset_*.json")):
        from datasets import load_from_disk

        source = load_from_disk(str(source))
    if isinstance(source, dict):
        raise InputError(f"Choose one split of this dataset: {', '.join(map(str, source))}.")
    if not isinstance(source, str | Path | list | tuple):
        frame = require(source).set_axis(list(columns), axis=1) if columns else require(source)
        with located("The questions"):
            names = dict(zip(tidy(frame.columns), frame.columns, strict=True))
            cells = enumerate(frame.set_axis(list(names), axis=1).to_dict("records"), 1)
            table = _table([(f"row {n}", row) for n, row in cells], key, named, answer_is)
        ours = (*_USUAL, *_PASSAGES, "instance_id", "subject")
        return table.rename(columns={k: v for k, v in names.items() if k not in ours})

    paths, tables = [path for each in listed(source) for path in _paths(each)], []
    stems = [path.stem for path in paths]
    for path in paths:
        beside = next(path.parent.glob(f"{glob.escape(path.stem)}-labels.lst"), None)  # PIQA
        with located(path):
            table = _table(_from_file(path, named, columns), key or beside, named, answer_is)
        split = re.fullmatch(_SPLIT, path.stem)
        if "subject" not in table and (len(paths) > 1 or _is_mmlu(path)):
            table["subject"] = split[1] if split else path.stem
        if paths != [Path(str(source)).expanduser()]:
            stem = path.stem if len(set(stems)) == len(stems) else path
            table["instance_id"] = f"{stem}:" + table.instance_id
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _paths(source: object) -> list[Path]:
    """A file; a folder's files; a pattern's; or, for mmlu/val, the files mmlu/*_val.*."""
    path = Path(str(source)).expanduser()
    in_parts = path.is_dir() and not all(re.fullmatch(_SPLIT, p.stem) for p in parts(path))
    if path.is_file() or in_parts:
        return [path]
    matches = glob.glob(str(path)) or glob.glob(f"{path.parent}/*_{path.name}.*")
    found = sorted(path.iterdir() if path.is_dir() else map(Path, matches))
    if not (paths := [p for p in found if p.suffix.lower() in SUFFIXES and p.name[0] not in ".~"]):
        raise NotFound(f"There is no file {source}, nor a folder with {', '.join(SUFFIXES)} files.")
    splits = sorted({split[2] for p in paths if (split := re.fullmatch(_SPLIT, p.stem))})
    if path.is_dir() and len(splits) > 1:
        raise InputError(
            f"{source} holds the splits {', '.join(splits)}. Name one, as in {path / splits[-1]}."
        )
    return paths


def _is_mmlu(path: Path) -> bool:
    return path.stem.rpartition("_")[0] in MMLU_SUBJECTS


def _from_file(path: Path, named: dict[str, list[str]], columns: Sequence[str] | None) -> Records:
    def is_header(names: Collection[str]) -> bool:
        try:
            return bool(_roles(names, named))
        except ValueError:
            return False

    if not columns and path.suffix.lower() in TABULAR:
        with suppress(ValueError):  # MMLU's files have no header: question, choices, letter
            rows = records(path, is_header, _MMLU)
            cells = pd.DataFrame([row for _, row in rows], columns=list(_MMLU))
            asks = _is_mmlu(path) or cells.map(len).sum().idxmax() == "question"
            if rows and asks and cells.answer.str.fullmatch(" *[A-Da-d] *").all():
                return rows
    return records(path, is_header, columns)


def _option(name: str) -> re.Match[str] | None:
    return re.fullmatch(r"((?:choice|option|answer|ending|op|sol)_?)?([a-z]|(?<=\D)\d+)", name)


def _roles(names: Collection[str], named: dict[str, list[str]]) -> dict[str, list[str]]:
    """The columns that hold the question, the choices and the answer."""
    found = {
        role: named.get(role) or [n for n in usual.split() if n in names]
        for role, usual in _USUAL.items()
    }
    wrong = [n for n in names if re.fullmatch(r"(incorrect_answer|distractor)_?\d+", n)]
    if not found["choices"] and wrong and "correct_answer" in names:  # GPQA
        found["choices"] = ["correct_answer", *wrong]
    elif not found["choices"]:
        for stem in dict.fromkeys(option[1] or "" for option in map(_option, names) if option):
            for labels in (ascii_lowercase, map(str, range(99)), map(str, range(1, 99))):
                run = list(takewhile(names.__contains__, (stem + label for label in labels)))
                if len(run) > max(1, len(found["choices"])):
                    found["choices"] = run
        stems = {option[1] for option in map(_option, found["choices"]) if option}
        for option in filter(None, map(_option, set(names) - set(found["choices"]))):
            # A column such as `n` or `y` is no choice, but `D` after `A` and `B` is.
            if option[1] in stems and (option[1] or option[2] <= "j"):
                raise InputError(
                    f"the choices {found['choices']} skip to {option[0]}; use choices="
                )
    elif len(found["choices"]) > 1 and "choices" not in named:
        found["choices"] = []
    for role, own in found.items():
        if role == "answer" and not own and len(found["choices"]) == 1:
            continue  # the choices may say which of them is right
        several = len(own) > 1 and role != "choices" and (role == "answer" or role not in named)
        if not own or not set(own) <= set(names) or several:
            raise InputError(
                f"say which column holds the {role}, with {role}= or --{role}; there are "
                f"{list(names)!s:.200}. A file with no header needs columns= or --columns, "
                "such as 'question,A,B,C,answer'"
            )
    return found


class _Question(NamedTuple):
    text: str
    choices: list[str]
    readings: dict[str, int]  # each way in which its answer names a choice
    unordered: bool  # whether its choices say which is right, so that it may always come first
    rest: Row


def _question(row: Row, named: dict[str, list[str]], answer_is: str | None) -> _Question:
    nested = {
        f"{k}.{key}".lower(): v
        for k in row
        if isinstance(row[k], dict)
        for key, v in row[k].items()
    }
    cells = row | nested
    if "question.stem" in cells:
        del cells["question"]
    answers = [name for name in _USUAL["answer"].split() if name in cells]
    for name in answers if len(answers) > 1 and "answer" not in named else ():
        if not is_list_like(cells[name]) and not text_of(cells[name]):  # AGIEval has an empty one
            del cells[name]
    roles = _roles(cells, named)
    passages = [] if "question" in named else [name for name in _PASSAGES if name in cells]
    *before, stem = (_prose(cells[column]) for column in (*passages, *roles["question"]))
    if not stem.strip():
        raise InputError("the question is empty")
    choices, labels, right = choices_in([cells[column] for column in roles["choices"]])
    if roles["answer"] and roles["answer"][0] in roles["choices"]:
        right = [roles["choices"].index(roles["answer"][0])]
    if right is not None:
        if len(right) != 1:
            raise InputError(f"{len(right)} of its choices are marked right, and one must be")
        readings = dict.fromkeys(READINGS, right[0])
    elif not roles["answer"]:
        raise InputError("say which column holds the answer, or which file, with answer=")
    else:
        answer = text_of(cells[roles["answer"][0]])
        readings = readings_of(answer, without_own_labels(choices) or choices, labels)
        readings |= readings_of(answer, choices, labels)
        if not readings or (answer_is and answer_is not in readings):
            kind = (
                f"one of the {READINGS[answer_is]}"
                if answer_is
                else "a letter, an index or a choice's text"
            )
            raise InputError(f"the answer {answer!r} is not {kind}, among {len(choices)} choices")
    used = {c if c in row else c.partition(".")[0] for own in roles.values() for c in own} | {
        *answers
    } - {*cells}
    text = "\n\n".join([*filter(None, map(str.strip, before)), stem])
    return _Question(
        text, choices, readings, right is not None, {k: row[k] for k in row if k not in used}
    )


def _prose(cell: object) -> str:
    """A passage may come as a list of its sentences or paragraphs."""
    parts = list(cell) if isinstance(cell, list | np.ndarray) else [cell]
    return "\n".join(map(text_of, parts))


def _table(
    cells: Records, key: Path | None, named: dict[str, list[str]], answer_is: str | None
) -> pd.DataFrame:
    """`key` is a file of the answers, one to a line."""
    answers, found, places = key.read_text("utf-8-sig").split() if key else [], [], []
    if key and len(answers) != len(cells):
        raise InputError(
            f"there are {len(cells)} questions, and {key.name} has {len(answers)} answers"
        )
    for at, (place, row) in enumerate(cells):
        with located(place):
            found.append(_question(row | {"answer": answers[at]} if key else row, named, answer_is))
        places.append(place)
    if not found:
        raise InputError(
            "there are no questions under its first line. With no header, it needs columns="
        )
    rest = pd.DataFrame(question.rest for question in found)
    _refuse_missing_passage(pd.Series([question.text for question in found]), rest, named)
    ids = rest.pop("instance_id") if "instance_id" in rest else rest.get("id")
    if ids is None or ids.isna().any() or (ids.name == "id" and not ids.is_unique):
        ids = pd.Series(range(1, len(found) + 1))
    if (ids := ids.map(text_of).str.strip()).duplicated().any():
        raise InputError(f"{places[ids.duplicated().argmax()]}: its instance_id is given twice")
    right = one_reading([question.readings for question in found], places, answer_is)
    choices = trimmed([question.choices for question in found])
    # In a single question, "A. thaliana" and "B. subtilis" are no labels.
    unlabelled = list(map(without_own_labels, choices))
    if 2 * sum(map(bool, unlabelled)) > len(found):
        choices = [new or old for new, old in zip(unlabelled, choices, strict=True)]
    if all(question.unordered for question in found) and len(set(right)) == 1:
        warn("The right answer is always in one place, so each question's choices are shuffled.")
        for at, question in enumerate(found):
            order = random.Random(question.text).sample(range(len(choices[at])), len(choices[at]))
            choices[at], right[at] = [choices[at][i] for i in order], order.index(right[at])
    table = pd.DataFrame(
        {"instance_id": ids, "question": [q.text for q in found], "choices": choices}
    )
    table["correct_choice_index"] = right
    return table.join(rename_clashes(rest, [*table.columns, *SETTINGS]))


def _refuse_missing_passage(
    texts: pd.Series, rest: pd.DataFrame, named: dict[str, list[str]]
) -> None:
    """Questions that are nearly all alike lean on a column that would not be shown."""
    if "question" in named or 3 * texts.nunique() > len(texts):
        return
    for column, cells in rest.astype(str).items():
        if cells.nunique() > 2 * texts.nunique() and cells.str.contains(" ").mean() > 0.5:
            raise InputError(
                f"the questions are nearly all alike, and the column {column} would not be shown. "
                f"Name the columns to show, as in question=['{column}', 'question']"
            )
