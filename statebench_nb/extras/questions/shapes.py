"""An ordinary multiple-choice set, in any of the shapes that people have."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import takewhile
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from typing import Any

import pandas as pd

from ...arguments import public
from ...errors import InputError, NotFound, warn
from ...rows import rename_clashes
from ..files.list_cells import texts_in
from ..files.records import Records, located, parts, records, tidy

_USUAL = {
    "question": ("question", "prompt", "query", "input", "stem", "question_stem", "ctx"),
    "choices": ("choices", "options", "endings"),
    "answer": (
        "answer",
        "answerkey",
        "answer_key",
        "label",
        "target",
        "gold",
        "correct_answer",
        "correct_choice_index",
    ),
}
_MMLU = ("question", "a", "b", "c", "d", "answer")
READINGS = {
    "letter": "letters",
    "index": "indices from 0",
    "number": "positions from 1",
    "text": "the choices' texts",
}


@public
def questions(
    source: Any,
    question: str | None = None,
    choices: str | Sequence[str] | None = None,
    answer: str | None = None,
    columns: Sequence[str] | None = None,
    answer_is: str | None = None,
) -> pd.DataFrame:
    """Questions from a file, a list of files, a DataFrame or a `datasets.Dataset`.

    `question`, `choices` (one column of lists, or several) and `answer` name columns that are not
    called as usual, and `columns` those of a file with no header. `answer_is` is "letter", "index",
    "number" (from 1) or "text", for answers that could be read two ways.
    """
    if answer_is not in (None, *READINGS):
        raise InputError(f"answer_is is one of {', '.join(READINGS)}; not {answer_is!r}.")
    if isinstance(columns, str):
        columns = columns.split(",")
    given = {"question": question, "choices": choices, "answer": answer}
    named = {
        role: tidy(v if isinstance(v, list | tuple) else [v])
        for role, v in given.items()
        if v is not None
    }
    if (
        isinstance(source, list | tuple)
        and source
        and all(isinstance(s, str | Path) for s in source)
    ):
        tables = (questions(path, question, choices, answer, columns, answer_is) for path in source)
        stems = [Path(path).stem for path in source]
        stems = stems if len(set(stems)) == len(stems) else list(map(str, source))
        each = (
            t.assign(instance_id=f"{s}:" + t.instance_id)
            for s, t in zip(stems, tables, strict=True)
        )
        return pd.concat(each, ignore_index=True)
    if isinstance(source, str | Path):
        if not (path := Path(source).expanduser()).is_file() and not (
            path.is_dir() and parts(path)
        ):
            raise NotFound(f"There is no file {source}.")
        with located(path):
            return _table(_from_file(path, named, columns), named, answer_is)
    if not isinstance(source, pd.DataFrame) and not hasattr(source, "to_pandas"):
        raise InputError(
            "Questions come from a file, a DataFrame, or one split of a datasets.Dataset."
        )
    frame = source if isinstance(source, pd.DataFrame) else source.to_pandas()
    with located("The questions"):
        frame = frame.set_axis(list(columns), axis=1) if columns else frame
        names = dict(zip(tidy(frame.columns), frame.columns, strict=True))
        cells = enumerate(frame.set_axis(list(names), axis=1).to_dict("records"), 1)
        table = _table(((f"row {number}", row) for number, row in cells), named, answer_is)
        return table.rename(
            columns={k: v for k, v in names.items() if k not in (*_USUAL, "instance_id")}
        )


def _from_file(path: Path, named: dict[str, list[str]], columns: Sequence[str] | None) -> Records:
    def is_header(names: Collection[str]) -> bool:
        try:
            return bool(_roles(names, named))
        except ValueError:
            return False

    if not columns and path.suffix.lower() in (".csv", ".tsv"):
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
            name in ("id", "instance_id", *_USUAL["choices"], *named.get("choices", ()))
            or bool(_option(name))
        ),
    )


def _option(name: str) -> re.Match[str] | None:
    return re.fullmatch(r"((?:choice|option|answer|ending|op)_?)?([a-z]|(?<=\D)\d+)", name)


def _roles(names: Collection[str], named: dict[str, list[str]]) -> dict[str, list[str]]:
    """The columns that hold the question, the choices and the answer."""
    found = {
        role: named.get(role) or [n for n in usual if n in names] for role, usual in _USUAL.items()
    }
    if not found["choices"]:
        for stem in dict.fromkeys(option[1] or "" for option in map(_option, names) if option):
            for labels in (ascii_lowercase, map(str, range(99)), map(str, range(1, 99))):
                run = list(takewhile(names.__contains__, (stem + label for label in labels)))
                if len(run) > max(1, len(found["choices"])):
                    found["choices"] = run
    elif len(found["choices"]) > 1 and "choices" not in named:
        found["choices"] = []
    for role, own in found.items():
        if not own or not set(own) <= set(names) or (role != "choices" and len(own) > 1):
            raise InputError(
                f"say which column holds the {role}, with {role}=; there are {list(names)!s:.200}. "
                "A file with no header needs columns=, such as 'question,A,B,C,answer'"
            )
    return found


def _table(cells: Records, named: dict[str, list[str]], answer_is: str | None) -> pd.DataFrame:
    rows, places, readings, used = [], [], [], set()
    for place, row in cells:
        with located(place):
            roles = _roles(row, named)
            [stem], [answer] = (
                [_text(row[c]) for c in roles[role]] for role in ("question", "answer")
            )
            options, labels = _choices([row[column] for column in roles["choices"]])
            if not stem.strip():
                raise InputError("the question is empty")
            readings.append(_readings(answer, options, labels))
            if not readings[-1] or (answer_is and answer_is not in readings[-1]):
                kind = (
                    f"one of the {READINGS[answer_is]}"
                    if answer_is
                    else "a letter, an index or a choice's text"
                )
                raise InputError(
                    f"the answer {answer!r} is not {kind}, among {len(options)} choices"
                )
        used |= {column for own in roles.values() for column in own}
        rows.append((stem, options, {k: v for k, v in row.items() if k not in used}))
        places.append(place)
    if not rows:
        raise InputError("there are no questions")
    stems, options, others = zip(*rows, strict=True)
    rest = pd.DataFrame(others)
    ids = rest.pop("instance_id") if "instance_id" in rest else rest.get("id")
    if ids is None or ids.isna().any() or (ids.name == "id" and not ids.is_unique):
        ids = pd.Series(range(1, len(rest) + 1))
    if (ids := ids.map(_text).str.strip()).duplicated().any():
        raise InputError(f"{places[ids.duplicated().argmax()]}: its instance_id is given twice")
    table = pd.DataFrame({"instance_id": ids, "question": stems, "choices": options})
    table["correct_choice_index"] = _labels(readings, places, answer_is)
    return table.join(rename_clashes(rest, table.columns))


def _text(cell: Any) -> str:
    if pd.api.types.is_list_like(cell):
        raise InputError(f"{cell!r:.40} is a list, where one value is needed")
    whole = isinstance(cell, float) and cell.is_integer()
    return "" if pd.isna(cell) else str(int(cell) if whole else cell)


def _choices(cells: list[Any]) -> tuple[list[str], list[str]]:
    """The texts, and their labels if they come with some, as ARC's do."""
    labels: Any = []
    if len(cells) == 1:
        [listed] = cells
        listed = texts_in(listed) if isinstance(listed, str) else listed
        if isinstance(listed, dict):
            listed, labels = (
                (listed["text"], listed.get("label", []))
                if "text" in listed
                else (listed.values(), listed)
            )
        if not pd.api.types.is_list_like(listed):
            raise InputError("choices must be a list of two or more texts")
        cells = list(listed)
        if cells and all(isinstance(cell, dict) and "text" in cell for cell in cells):
            cells, labels = [c["text"] for c in cells], [c.get("label") for c in cells]
    texts = list(map(_text, cells))
    lost = any(isinstance(cell, float) and cell != cell for cell in cells)
    hint = "; pandas reads None and NA as missing unless keep_default_na=False" if lost else ""
    while texts and not texts[-1].strip():  # a question with fewer choices than the table has
        texts.pop()
    if len(texts) < 2 or not all(map(str.strip, texts)):
        raise InputError(f"a choice is empty, or there are fewer than two{hint}")
    if lost:
        warn(f"A question's last choice is missing, so it has one fewer{hint}.")
    return texts, [_text(label).upper() for label in labels]


def _readings(answer: str, choices: list[str], labels: list[str]) -> dict[str, int]:
    """Every way in which the answer names one of the choices."""

    def plain(text: str) -> str:
        return unicodedata.normalize("NFC", text.strip())

    found, mark, texts = {}, answer.strip().strip("().").upper(), list(map(plain, choices))
    if mark in (own := (labels or list(ascii_uppercase))[: len(choices)]):
        found["letter"] = own.index(mark)
    elif digits := re.fullmatch(r"([0-9]{1,4})(\.0*)?", answer.strip()):
        for way, first in (("index", 0), ("number", 1)):
            if 0 <= (at := int(digits[1]) - first) < len(choices):
                found[way] = at
    if plain(answer) in texts:
        found["text"] = texts.index(plain(answer))
    return found


def _labels(readings: list[dict[str, int]], places: list[str], answer_is: str | None) -> list[int]:
    """One reading must fit every row, and every reading that does must agree."""
    fits = {way: [r[way] for r in readings] for way in READINGS if all(way in r for r in readings)}
    if answer_is:
        return fits[answer_is]
    if not fits:
        most = max(READINGS, key=lambda way: sum(way in r for r in readings))
        odd = next(place for place, r in zip(places, readings, strict=True) if most not in r)
        raise InputError(f"{odd}: the other answers are {READINGS[most]}, and this one is not")
    first, *others = fits.values()
    # Labels of 1 to 4 may count from 1, or may be indices of which one is wrong.
    if any(other != first for other in others) or list(fits) == ["number"]:
        ways = " or ".join(f"{READINGS[way]} (answer_is={way!r})" for way in fits)
        raise InputError(f"the answers look like {ways}. Say so by passing that argument")
    return first
