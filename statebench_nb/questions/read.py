"""An ordinary multiple-choice set, in any of the shapes that people have."""

import glob
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError, NotFound
from ..rows import listed, require
from .cells import READINGS
from .columns import PASSAGE_NAMES, Roles, roles_of
from .files import SUFFIXES, TABULAR, Records, located, parts, read_records, tidy
from .formats import MMLU_SUBJECTS
from .records import as_questions

QuestionSource = Any  # a path, several paths, a DataFrame or a `datasets.Dataset`
_SUBJECT_AND_SPLIT = r"(.+?)[_.-](dev|val|valid|validation|test|train)"
_MMLU_COLUMNS = ("question", "a", "b", "c", "d", "answer")


def questions(
    source: QuestionSource,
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
    if isinstance(columns, str):
        columns = columns.split(",")
    answer_file = None
    if Path(str(answer)).suffix and Path(str(answer)).is_file():
        answer_file = Path(str(answer))
        answer = None
    named = Roles(tidy(listed(question)), tidy(listed(choices)), tidy(listed(answer)))

    if isinstance(source, str | Path) and any(Path(source).glob("dataset_*.json")):
        from datasets import load_from_disk

        source = load_from_disk(str(source))
    if isinstance(source, dict):
        raise InputError(f"Choose one split of this dataset: {', '.join(map(str, source))}.")
    if isinstance(source, str | Path | list | tuple):
        return _from_files(source, columns, named, answer_is, answer_file)
    table = require(source)
    if columns:
        table = table.set_axis(list(columns), axis=1)
    with located("The questions"):
        return _from_table(table, named, answer_is, answer_file)


def _from_table(
    table: pd.DataFrame, named: Roles, answer_is: str | None, answer_file: Path | None
) -> pd.DataFrame:
    """The user's other columns keep their spelling."""
    spelling = dict(zip(tidy(table.columns), table.columns, strict=True))
    rows = table.set_axis(list(spelling), axis=1).to_dict("records")
    records = [(f"row {number}", row) for number, row in enumerate(rows, 1)]
    ours = ("instance_id", "question", "choices", "answer", "subject", *PASSAGE_NAMES)
    theirs = {tidied: typed for tidied, typed in spelling.items() if tidied not in ours}
    return as_questions(records, named, answer_is, answer_file).rename(columns=theirs)


def _from_files(
    source: QuestionSource,
    columns: Sequence[str] | None,
    named: Roles,
    answer_is: str | None,
    answer_file: Path | None,
) -> pd.DataFrame:
    paths = [path for each in listed(source) for path in _paths(each)]
    is_one_file = paths == [Path(str(source)).expanduser()]
    stems_differ = len({path.stem for path in paths}) == len(paths)
    tables = []
    for path in paths:
        labels = next(path.parent.glob(f"{glob.escape(path.stem)}-labels.lst"), None)  # as in PIQA
        with located(path):
            records = _records(path, named, columns)
            table = as_questions(records, named, answer_is, answer_file or labels)
        if "subject" not in table and (len(paths) > 1 or _is_mmlu(path)):
            name = re.fullmatch(_SUBJECT_AND_SPLIT, path.stem)
            table["subject"] = name[1] if name else path.stem
        if not is_one_file:
            table["instance_id"] = f"{path.stem if stems_differ else path}:" + table.instance_id
        tables.append(table.assign(questions_file=path.name))
    return pd.concat(tables, ignore_index=True)


def _paths(source: object) -> list[Path]:
    """A file; a folder's files; a pattern's; or, for mmlu/val, the files mmlu/*_val.*."""
    path = Path(str(source)).expanduser()
    if path.is_file() or (path.is_dir() and not all(map(_split, parts(path)))):  # one table's parts
        return [path]
    if path.is_dir():
        candidates = list(path.iterdir())
    else:
        matches = glob.glob(str(path)) or glob.glob(f"{path.parent}/*_{path.name}.*")
        candidates = list(map(Path, matches))
    paths = sorted(p for p in candidates if p.suffix.lower() in SUFFIXES and p.name[0] not in ".~")
    if not paths:
        raise NotFound(f"There is no file {source}, nor a folder with {', '.join(SUFFIXES)} files.")
    splits = sorted(set(map(_split, paths)) - {""})
    if path.is_dir() and len(splits) > 1:
        raise InputError(
            f"{source} holds the splits {', '.join(splits)}. Name one, as in {path / splits[-1]}."
        )
    return paths


def _split(path: Path) -> str:
    name = re.fullmatch(_SUBJECT_AND_SPLIT, path.stem)
    return name[2] if name else ""


def _is_mmlu(path: Path) -> bool:
    return path.stem.rpartition("_")[0] in MMLU_SUBJECTS


def _records(path: Path, named: Roles, columns: Sequence[str] | None) -> Records:
    def is_header(names: Collection[str]) -> bool:
        try:
            roles_of(names, named)
        except InputError:
            return False
        return True

    may_be_mmlu = not columns and path.suffix.lower() in TABULAR
    return (may_be_mmlu and _as_mmlu(path)) or read_records(path, is_header, columns)


def _as_mmlu(path: Path) -> Records:
    """Its rows, if it has no header, but a question, four choices and a letter; or else none."""
    try:
        records = read_records(path, lambda _: False, _MMLU_COLUMNS)
    except ValueError:
        return []
    cells = pd.DataFrame([row for _, row in records], columns=list(_MMLU_COLUMNS))
    if cells.empty or not cells.answer.str.fullmatch(" *[A-Da-d] *").all():
        return []
    question_is_longest = cells.map(len).sum().idxmax() == "question"
    return records if _is_mmlu(path) or question_is_longest else []
