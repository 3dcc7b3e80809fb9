"""A user's own rows, or a saved table of scores."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from ..rows import REQUIRED, SETTINGS, fault_in, in_every_format
from .files import MAX_BYTES as MAX_BYTES
from .files import located, records
from .list_cells import numbers_in, texts_in

# Our own columns, which a CSV file turns to text. Any other column stays text.
_NUMBERS = ("token_length", "num_variables", "num_assignments", "filler_proportion")
_REGENERATED = ("num_values", "num_extra_assignments", "num_filler_lines", "blind_chance")
_SCORE_NUMBERS = ("prompt_tokens", "problems_left_out")
_SCORE_LISTS = (
    "logliks",
    "null_logliks",
    "token_logliks",
    "choice_tokens",
    "choice_chars",
    "choice_bytes",
)
_SCORE_FLAGS = ("stopped_on_data", "cut_off")
_OF_ASKED = ("asked", "ask_spec", "chat_turns", "row_joiner", "bare_prefix", "bare_choices")
_OF_SCORES = ("model", "instance_id", "formatter", "correct_choice_index")


def read_own_rows(path: Path) -> pd.DataFrame:
    rows, seen = [], dict[tuple[str, ...], str]()
    with located(path):
        for place, cells in records(
            path, lambda names: not _missing(names), as_text=REQUIRED.__contains__
        ):
            with located(place):
                rows.append(row := _checked(cells))
                apart = ("model", "cut_off") if _are_scores(row) else ()
                key = tuple(str(row.get(column)) for column in (*REQUIRED[:2], *SETTINGS, *apart))
                if seen.setdefault(key, place) != place:
                    raise ValueError(f"duplicate id {key[0]} in {key[1]}, as in {seen[key]}")
        if not rows:
            raise ValueError("it has no rows")
        table = pd.DataFrame(rows)
        if not _are_scores(table.columns):
            in_every_format(table)
    return table


def _are_scores(columns: Iterable[str]) -> bool:
    return "model" in columns and ("logliks" in columns or "generated" in columns)


def _missing(columns: Iterable[str]) -> list[str]:
    return [c for c in (_OF_SCORES if _are_scores(columns) else REQUIRED) if c not in columns]


def _checked(row: dict[str, Any]) -> dict[str, Any]:
    if missing := _missing(row):
        raise ValueError(f"no column {', '.join(missing)} among {str(list(row))[:200]}")
    for column in ("instance_id", "formatter"):
        if type(row[column]) not in (str, int) or not str(row[column]).strip():
            raise ValueError(f"{column} is {row[column]!r}; it must be a name or a whole number")
        row[column] = unicodedata.normalize("NFC", str(row[column]).strip())
    if row.get("prefix") == "":
        raise ValueError("prefix is empty")
    if row.get("bare_prefix") == "":  # a plain row among asked ones
        row |= {column: None for column in _OF_ASKED if row.get(column) == ""}
    row |= {column: None for column in ("chat_turns", "generated_outcome") if row.get(column) == ""}
    if re.fullmatch(r"\s*-?[0-9]{1,9}(\.0*)?\s*", label := str(row["correct_choice_index"])):
        row["correct_choice_index"] = int(float(label))

    scored, regenerated = _are_scores(row), "source_example_id" in row
    readers: dict[str, Any] = dict.fromkeys(("choices", "bare_choices"), texts_in)
    if scored:
        readers |= dict.fromkeys(_SCORE_LISTS, numbers_in) | dict.fromkeys(_SCORE_NUMBERS, _number)
        readers |= dict.fromkeys(_SCORE_FLAGS, lambda cell: cell.strip().lower() == "true")
    readers |= dict.fromkeys(_NUMBERS + _REGENERATED * regenerated, _number)
    for column, read in readers.items():
        if isinstance(cell := row.get(column), str):
            row[column] = read(cell) if cell.strip() or column == "choices" else None
    if "cut_off" in row and scored and row["cut_off"] is None:
        row["generated"] = None
    if {"prefix", "choices"} <= set(row) and (
        fault := fault_in(*(row[column] for column in REQUIRED[2:]))
    ):
        raise ValueError(f"{fault} (id {row['instance_id']})")
    return row


def _number(cell: str) -> Any:
    """A user's own column may have the name of one of ours, and hold anything."""
    try:
        return pd.to_numeric(cell.strip())
    except ValueError:
        return cell
