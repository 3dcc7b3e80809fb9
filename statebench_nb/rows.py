"""What every step may assume of a table of rows."""

from collections.abc import Iterable
from numbers import Integral

import pandas as pd

REQUIRED = ("instance_id", "formatter", "prefix", "choices", "correct_choice_index")


def require(table: pd.DataFrame, columns: Iterable[str]) -> None:
    if missing := [column for column in columns if column not in table]:
        raise ValueError(f"The table has no column {', '.join(missing)}.")
    if table.empty:
        raise ValueError("The table has no rows.")


def describe(table: pd.DataFrame, position: int) -> str:
    return f"{table.instance_id.iloc[position]} ({table.formatter.iloc[position]})"


def is_index(label: object, count: int) -> bool:
    whole = isinstance(label, Integral) or (isinstance(label, float) and label.is_integer())
    return whole and 0 <= label < count  # type: ignore[operator]


def check_rows(rows: pd.DataFrame) -> None:
    """Refuse rows that cannot be scored, naming the first."""
    require(rows, REQUIRED)
    columns = (rows[column].tolist() for column in REQUIRED[2:])
    for position, (prefix, choices, label) in enumerate(zip(*columns, strict=True)):
        if not isinstance(prefix, str):
            fault = "its prefix is not text"
        elif not pd.api.types.is_list_like(choices) or len(choices) < 2:
            fault = "choices must be a list of two or more texts"
        elif not all(isinstance(choice, str) and choice for choice in choices):
            fault = "a choice is empty or is not text"
        elif not is_index(label, len(choices)):
            fault = f"correct_choice_index is {label!r}, not one of 0 to {len(choices) - 1}"
        else:
            continue
        raise ValueError(f"Row {describe(rows, position)}: {fault}.")
