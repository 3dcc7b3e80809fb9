"""What every step may assume of a table of rows."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from .mistakes import warn

REQUIRED = ("instance_id", "formatter", "prefix", "choices", "correct_choice_index")
# Scores that differ in one of these answer different questions, and are never pooled.
SETTINGS = (
    *("complexity", "condition", "wording", "source", "joiner", "revision", "dtype"),
    *("dataset_revision", "asked"),
)
# The values that we write. A column of one of these names that holds others is the user's.
_OUR_VALUES = {
    "complexity": "r-trivial|aperiodic|periodic|solvable",
    "wording": "built-in|published",
    "source": "regenerated|hub|copy",
    "asked": r"(plain|chat|lettered|rotated \d+|\d+ shots?|seed \d+|, )+",
}
SCORED = (
    *("model", "revision", "dtype", "joiner", "logliks", "prompt_tokens", "choice_tokens"),
    *("token_logliks", "scoring_path", "null_logliks", "problems_left_out", "stopped_on_data"),
)
MAX_PROMPT = 20_000_000  # characters; a ruler prompt of 64,000 assignments has under 4 million


def require(table: pd.DataFrame, columns: Iterable[str]) -> None:
    if missing := [column for column in columns if column not in table]:
        raise ValueError(f"The table has no column {', '.join(map(str, missing))}.")
    if table.empty:
        raise ValueError("The table has no rows.")


def is_ours(table: pd.DataFrame, column: str) -> bool:
    """Whether `table` has this setting, and not a user's own column of the same name."""
    if column not in table:
        return False
    if column in _OUR_VALUES:
        values = table[column].dropna().astype(str).unique()
        return all(re.fullmatch(_OUR_VALUES[column], value) for value in values)
    return column != "condition" or is_ours(table, "wording")


def make_room(rows: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    """`rows` with any of these columns renamed, since ours are about to take their names."""
    for column in [column for column in columns if column in rows]:
        name = f"input_{column}"
        while name in rows:
            name = f"input_{name}"
        warn(f"The result has a column {column} of its own, so yours is kept as {name}.")
        rows = rows.rename(columns={column: name})
    return rows


def optional(rows: pd.DataFrame, column: str, default: Any = None) -> list[Any]:
    """A column that only some rows have, as after a plain table is joined to an asked one."""
    if column not in rows:
        return [default] * len(rows)
    cells = zip(rows[column].tolist(), rows[column].isna(), strict=True)
    return [default if absent else value for value, absent in cells]


def bare(row: dict[Any, Any]) -> dict[Any, Any]:
    """The row's own problem and choices, without the examples or letters around them."""
    wrapped = isinstance(row.get("bare_prefix"), str)
    return row | {"prefix": row["bare_prefix"], "choices": row["bare_choices"]} if wrapped else row


def describe(table: pd.DataFrame, position: int) -> str:
    return f"{table.instance_id.iloc[position]} ({table.formatter.iloc[position]})"


def is_index(label: object, count: int) -> bool:
    whole = isinstance(label, int | np.integer) or (isinstance(label, float) and label.is_integer())
    return whole and not isinstance(label, bool) and 0 <= label < count  # type: ignore[operator]


def prefixes(rows: pd.DataFrame) -> Iterator[Any]:
    """In slices: copying a large table's text out of Arrow all at once is slow."""
    for start in range(0, len(rows), 1000):
        yield from rows.prefix.iloc[start : start + 1000].tolist()


def check_rows(rows: pd.DataFrame) -> None:
    """Refuse rows that cannot be scored, naming the first."""
    require(rows, REQUIRED)
    if rows.instance_id.isna().any() or rows.formatter.isna().any():
        raise ValueError("Every row needs an instance_id and a formatter.")
    faults = map(fault_in, prefixes(rows), rows.choices, rows.correct_choice_index.tolist())
    for position, fault in enumerate(faults):
        if fault:
            raise ValueError(f"Row {describe(rows, position)}: {fault}.")


def fault_in(prefix: object, choices: Any, label: object) -> str | None:
    if not isinstance(prefix, str):
        return "its prefix is not text"
    if not isinstance(choices, (list, tuple, np.ndarray)) or len(choices) < 2:
        return "choices must be a list of two or more texts"
    if not all(isinstance(choice, str) and choice.strip() for choice in choices):
        return "a choice is empty or is not text"
    if (size := len(prefix) + max(map(len, choices))) > MAX_PROMPT:
        return (
            f"its prefix and longest choice have {size:,} characters; the limit is {MAX_PROMPT:,}"
        )
    if not is_index(label, len(choices)):
        return f"correct_choice_index is {label!r}, not one of 0 to {len(choices) - 1}"
    return None


def in_every_format(rows: pd.DataFrame) -> pd.DataFrame:
    formats = rows.groupby("instance_id").formatter.transform("nunique")
    common = rows[formats == rows.formatter.nunique()]
    if common.empty:
        names = ", ".join(map(str, rows.formatter.unique()))
        raise ValueError(f"The formats {names} have no problem in common.")
    return common
