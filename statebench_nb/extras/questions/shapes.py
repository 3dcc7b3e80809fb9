"""An ordinary multiple-choice set, in any of the shapes that people have."""

import glob
import os
import random
import re
from collections.abc import Collection, Sequence
from itertools import takewhile
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple, Protocol, TypeAlias, cast

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from ...arguments import public
from ...columns import Row
from ...errors import InputError, NotFound, warn
from ...rows import rename_clashes
from ..files.records import SUFFIXES, TABULAR, Records, located, parts, records, tidy
from .cells import READINGS, choices_in, one_reading, readings_of, text_of, without_own_labels


class Dataset(Protocol):
    def to_pandas(self) -> pd.DataFrame: ...


Source: TypeAlias = str | Path | Sequence[str | Path] | pd.DataFrame | Dataset
_USUAL = {
    "question": (
        "question",
        "prompt",
        "query",
        "input",
        "stem",
        "question_stem",
        "ctx",
        "goal",
        "question.stem",
    ),
    "choices": (
        "choices",
        "options",
        "endings",
        "question.choices",
        "mc1_targets",
        "target_scores",
    ),
    "answer": (
        *("answer", "answerkey", "answer_key", "label", "target", "gold"),
        *("correct_answer", "correct_choice_index"),
    ),
}
_PASSAGES = ("task_prefix", "passage", "context", "article", "paragraph")
_SPLIT = r"(.+?)[_.-](dev|val|valid|validation|test|train)"
_MMLU = ("question", "a", "b", "c", "d", "answer")


@public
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
        source: A file, a folder, a list of those, a DataFrame or a `datasets.Dataset`.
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
    if isinstance(columns, str):
        columns = columns.split(",")
    key = (
        Path(answer)
        if isinstance(answer, str | Path) and Path(answer).suffix and Path(answer).is_file()
        else None
    )
    given = {"question": question, "choices": choices, "answer": None if key else answer}
    named = {
        role: tidy(v if isinstance(v, list | tuple) else [v])
        for role, v in given.items()
        if v is not None
    }
    if isinstance(source, pd.DataFrame) or hasattr(source, "to_pandas"):
        frame = source if isinstance(source, pd.DataFrame) else cast(Dataset, source).to_pandas()
        with located("The questions"):
            frame = frame.set_axis(list(columns), axis=1) if columns else frame
            names = dict(zip(tidy(frame.columns), frame.columns, strict=True))
            cells = enumerate(frame.set_axis(list(names), axis=1).to_dict("records"), 1)
            table = _table(
                _with_key(((f"row {n}", row) for n, row in cells), key), named, answer_is
            )
        ours = (*_USUAL, *_PASSAGES, "instance_id", "subject")
        return table.rename(columns={k: v for k, v in names.items() if k not in ours})
    paths, tables = _paths(source), []
    alone = len(paths) == 1 and paths == [Path(str(source)).expanduser()]
    stems = [path.stem for path in paths]
    for stem, path in zip(
        stems if len(set(stems)) == len(stems) else map(str, paths), paths, strict=True
    ):
        beside = next(iter(path.parent.glob(f"{glob.escape(path.stem)}-labels.lst")), None)  # PIQA
        with located(path):
            table = _table(
                _with_key(_from_file(path, named, columns), key or beside), named, answer_is
            )
        split = re.fullmatch(_SPLIT, path.stem)
        if "subject" not in table and (len(paths) > 1 or (split and "_" in path.stem)):
            table["subject"] = split[1] if split else path.stem
        tables.append(table if alone else table.assign(instance_id=f"{stem}:" + table.instance_id))
    origin = Path(os.path.commonpath([path.resolve() for path in paths]))
    name = (
        "/".join(Path(source).parts[-2:])
        if isinstance(source, str | Path) and not alone
        else origin.name
    )
    return rename_clashes(pd.concat(tables, ignore_index=True), ["questions_from"]).assign(
        questions_from=name
    )


def _paths(source: object) -> list[Path]:
    """A file; a folder's files; a pattern's; or, for mmlu/val, the files mmlu/*_val.*."""
    if isinstance(source, list | tuple) and source:
        return [path for each in source for path in _paths(each)]
    if not isinstance(source, str | Path):
        raise InputError(
            "Questions come from files, a DataFrame, or one split of a datasets.Dataset."
        )
    path = Path(source).expanduser()
    if path.is_file() or (
        path.is_dir() and parts(path) and not all(re.fullmatch(_SPLIT, p.stem) for p in parts(path))
    ):
        return [path]
    found = (
        path.iterdir()
        if path.is_dir()
        else map(Path, glob.glob(str(path)) or glob.glob(f"{path.parent}/*_{path.name}.*"))
    )
    if not (
        paths := sorted(p for p in found if p.suffix.lower() in SUFFIXES and p.name[0] not in ".~")
    ):
        raise NotFound(f"There is no file {source}, nor a folder with {', '.join(SUFFIXES)} files.")
    splits = sorted({split[2] for p in paths if (split := re.fullmatch(_SPLIT, p.stem))})
    if path.is_dir() and len(splits) > 1:
        raise InputError(
            f"{source} holds the splits {', '.join(splits)}. Name one, as in {path / splits[-1]}."
        )
    return paths


def _with_key(cells: Records, key: Path | None) -> Records:
    """With the answers from a file of their own, one to a line."""
    if key is None:
        return cells
    rows, answers = list(cells), key.read_text("utf-8-sig").split()
    if len(rows) != len(answers):
        raise InputError(
            f"there are {len(rows)} questions, and {key.name} has {len(answers)} answers"
        )
    return ((place, row | {"answer": own}) for (place, row), own in zip(rows, answers, strict=True))


def _from_file(path: Path, named: dict[str, list[str]], columns: Sequence[str] | None) -> Records:
    def is_header(names: Collection[str]) -> bool:
        try:
            return bool(_roles(names, named))
        except ValueError:
            return False

    if not columns and path.suffix.lower() in TABULAR:
        try:  # MMLU's files have no header: six cells, of which the last is always a letter
            rows = list(records(path, is_header, _MMLU))
            letters = [row["answer"].strip().upper() in ("A", "B", "C", "D") for _, row in rows]
            if (
                rows
                and all(letters)
                and not is_header([v.strip().lower() for v in rows[0][1].values()])
            ):
                return iter(rows)
        except ValueError:
            pass
    return records(
        path,
        is_header,
        columns,
        as_text=lambda name: (
            name in ("id", "instance_id", "question", *_USUAL["choices"], *named.get("choices", ()))
            or bool(_option(name))
        ),
    )


def _option(name: str) -> re.Match[str] | None:
    return re.fullmatch(r"((?:choice|option|answer|ending|op|sol)_?)?([a-z]|(?<=\D)\d+)", name)


def _roles(names: Collection[str], named: dict[str, list[str]]) -> dict[str, list[str]]:
    """The columns that hold the question, the choices and the answer."""
    found = {
        role: named.get(role) or [n for n in usual if n in names] for role, usual in _USUAL.items()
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
    elif len(found["choices"]) > 1 and "choices" not in named:
        found["choices"] = []
    for role, own in found.items():
        if role == "answer" and not own and len(found["choices"]) == 1:
            continue  # the choices may say which of them is right
        several = len(own) > 1 and role != "choices" and (role == "answer" or role not in named)
        if not own or not set(own) <= set(names) or several:
            raise InputError(
                f"say which column holds the {role}, with {role}=; there are {list(names)!s:.200}. "
                "A file with no header needs columns=, such as 'question,A,B,C,answer'"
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
    answers = [name for name in _USUAL["answer"] if name in cells]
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


def _table(cells: Records, named: dict[str, list[str]], answer_is: str | None) -> pd.DataFrame:
    found, places = [], []
    for place, row in cells:
        with located(place):
            found.append(_question(row, named, answer_is))
        places.append(place)
    if not found:
        raise InputError("there are no questions")
    rest = pd.DataFrame(question.rest for question in found)
    ids = rest.pop("instance_id") if "instance_id" in rest else rest.get("id")
    if ids is None or ids.isna().any() or (ids.name == "id" and not ids.is_unique):
        ids = pd.Series(range(1, len(found) + 1))
    if (ids := ids.map(text_of).str.strip()).duplicated().any():
        raise InputError(f"{places[ids.duplicated().argmax()]}: its instance_id is given twice")
    right = one_reading([question.readings for question in found], places, answer_is)
    choices = [question.choices for question in found]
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
    return table.join(rename_clashes(rest, table.columns))
