"""One question's choices and answer, however its cells hold them."""

import re
import unicodedata
from collections.abc import Iterable
from string import ascii_uppercase

import pandas as pd
from pandas.api.types import is_list_like

from ..errors import InputError, warn
from .list_cells import texts_in
from .workbooks import Uncertain

READINGS = {
    "letter": "letters",
    "index": "indices from 0",
    "number": "positions from 1",
    "text": "the choices' texts",
}


def text_of(cell: object) -> str:
    if isinstance(cell, Uncertain):
        raise cell.refusal()
    if pd.api.types.is_list_like(cell):
        raise InputError(f"{cell!r:.40} is a list, where one value is needed")
    if type(cell) is float and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) else str(cell)


def choices_in(cells: list[object]) -> tuple[list[str], list[str], list[int] | None]:
    """The texts; their labels, if they come with some; and which are right, if they say."""
    labels: list[object] = []
    marks = None
    if len(cells) == 1:
        packed = texts_in(cells[0]) if isinstance(cells[0], str) else cells[0]
        cells, labels, marks = _unpacked(packed)
    texts = list(map(text_of, cells))
    lost = any(isinstance(cell, float) and cell != cell for cell in cells)
    hint = "; pandas reads None and NA as missing unless keep_default_na=False" if lost else ""
    while texts and not texts[-1].strip():  # a question with fewer choices than the table has
        texts.pop()
    if len(texts) < 2 or not all(map(str.strip, texts)):
        raise InputError(f"a choice is empty, or there are fewer than two{hint}")
    if lost:
        warn(f"A question's last choice is missing, so it has one fewer{hint}.")
    right = None
    if marks is not None:
        right = [at for at, mark in enumerate(marks) if float(text_of(mark)) == 1]
    return texts, [text_of(label).upper() for label in labels], right


def _unpacked(listed: object) -> tuple[list[object], list[object], list[object] | None]:
    if isinstance(listed, dict):
        if "text" in listed and is_list_like(listed["text"]):  # ARC
            return list(listed["text"]), list(listed.get("label", [])), None
        if "choices" in listed and "labels" in listed:  # TruthfulQA
            return list(listed["choices"]), [], list(listed["labels"])
        listed = {k: value for k, value in listed.items() if value is not None}  # Parquet's gaps
        scored = all(re.fullmatch(r"[01](\.0*)?", text_of(value)) for value in listed.values())
        if scored and list(listed) != list(ascii_uppercase[: len(listed)]):  # BIG-bench
            return list(listed), [], list(listed.values())
        return list(listed.values()), list(listed), None
    if not isinstance(listed, Iterable) or isinstance(listed, str):
        raise InputError("choices must be a list of two or more texts")
    cells = list(listed)
    if cells and all(isinstance(cell, dict) and "text" in cell for cell in cells):
        return [cell["text"] for cell in cells], [cell.get("label") for cell in cells], None
    return cells, [], None


def trimmed(choices: list[list[str]]) -> list[list[str]]:
    """A stray space would mark a choice. Indented code keeps its own: a tab, or two spaces."""
    texts = [text for of_question in choices for text in of_question]
    if 2 * sum(text.startswith(("  ", "\t")) for text in texts) > len(texts):
        return choices

    def stripped(texts: list[str]) -> list[str]:
        bare = [text.strip() for text in texts]
        return bare if len(set(bare)) == len(set(texts)) else texts  # spaces may be the point

    return list(map(stripped, choices))


def without_own_labels(choices: list[str]) -> list[str] | None:
    """The texts, if each opens with the label of its place, as in "(A)5"."""
    for labels in (ascii_uppercase, ascii_uppercase.lower(), map(str, range(1, 27))):
        pairs = zip(labels, choices, strict=False)
        matches = (re.fullmatch(rf"(?s)\s*(?:\(?{k}\)|{k}[.:] )\s*(\S.*)", t) for k, t in pairs)
        texts = [match[1] for match in matches if match]
        if len(texts) == len(choices):
            return texts
    return None


def readings_of(answer: str, choices: list[str], labels: list[str]) -> dict[str, int]:
    """Every way in which the answer names one of the choices."""

    def plain(text: str) -> str:
        return unicodedata.normalize("NFC", text.strip())

    readings = {}
    label = answer.strip().strip("().").upper()
    labels = (labels or list(ascii_uppercase))[: len(choices)]
    digits = re.fullmatch(r"([0-9]{1,4})(\.0*)?", answer.strip())
    if label in labels:
        readings["letter"] = labels.index(label)
    elif digits:
        for way, first in (("index", 0), ("number", 1)):
            if int(digits[1]) - first in range(len(choices)):
                readings[way] = int(digits[1]) - first
    texts = list(map(plain, choices))
    if plain(answer) in texts:
        readings["text"] = texts.index(plain(answer))
    return readings


def one_reading(
    readings: list[dict[str, int]], places: list[str], answer_is: str | None
) -> list[int]:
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
        raise InputError(
            f"the answers look like {ways}. Say so with that setting, or with --answer-is"
        )
    return first
