"""A user's own rows, or a saved table of scores."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from ...columns import REQUIRED, SETTINGS, Row
from ...errors import InputError
from ...rows import fault_in, in_every_format
from .list_cells import numbers_in, texts_in
from .records import MAX_BYTES as MAX_BYTES
from .records import located, records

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
_OF_ASKED = (
    "asked",
    "ask_spec",
    "chat_turns",
    "row_joiner",
    "bare_prefix",
    "bare_choices",
    "choices_listed",
)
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
                    raise InputError(f"duplicate id {key[0]} in {key[1]}, as in {seen[key]}")
        if not rows:
            raise InputError("it has no rows")
        table = pd.DataFrame(rows)
        if not _are_scores(table.columns):
            in_every_format(table)
    return table


def _are_scores(columns: Iterable[str]) -> bool:
    return "model" in columns and ("logliks" in columns or "generated" in columns)


def _missing(columns: Iterable[str]) -> list[str]:
    return [c for c in (_OF_SCORES if _are_scores(columns) else REQUIRED) if c not in columns]


def _checked(row: Row) -> Row:
    if missing := _missing(row):
        raise InputError(f"no column {', '.join(missing)} among {str(list(row))[:200]}")
    for column in ("instance_id", "formatter", *(["model"] if _are_scores(row) else [])):
        if type(row[column]) not in (str, int) or not str(row[column]).strip():
            raise InputError(f"{column} is {row[column]!r}; it must be a name or a whole number")
        row[column] = unicodedata.normalize("NFC", str(row[column]).strip())
    if row.get("prefix") == "":
        raise InputError("prefix is empty")
    if row.get("bare_prefix") == "":  # a plain row among asked ones
        row |= {column: None for column in _OF_ASKED if row.get(column) == ""}
    row |= {
        column: None
        for column in ("chat_turns", "generated_outcome", "ask_spec", "planned_pair")
        if row.get(column) == ""
    }
    if re.fullmatch(r"\s*-?[0-9]{1,9}(\.0*)?\s*", label := str(row["correct_choice_index"])):
        row["correct_choice_index"] = int(float(label))

    scored, regenerated = _are_scores(row), "source_example_id" in row
    readers: dict[str, Callable[[str], object]] = dict.fromkeys(
        ("choices", "bare_choices"), texts_in
    )
    if scored:
        readers |= dict.fromkeys(_SCORE_LISTS, numbers_in) | dict.fromkeys(_SCORE_NUMBERS, _number)
    flags = ("choices_listed", *(_SCORE_FLAGS if scored else _SCORE_FLAGS[:1]))
    readers |= dict.fromkeys(flags, lambda cell: cell.strip().lower() == "true")
    readers |= dict.fromkeys(_NUMBERS + _REGENERATED if regenerated else _NUMBERS, _number)
    readers |= {
        name: _number
        for name, ours in (("order", "orders"), ("budget", "budget_seed"))
        if ours in row
    }
    for column, read in readers.items():
        if isinstance(cell := row.get(column), str):
            row[column] = read(cell) if cell.strip() or column == "choices" else None
    if "cut_off" in row and scored and row["cut_off"] is None:
        row["generated"] = None
    if {"prefix", "choices"} <= set(row) and (
        fault := fault_in(*(row[column] for column in REQUIRED[2:]))
    ):
        raise InputError(f"{fault} (id {row['instance_id']})")
    return row


def _number(cell: str) -> object:
    """A user's own column may have the name of one of ours, and hold anything."""
    try:
        return pd.to_numeric(cell.strip())
    except ValueError:
        return cell
