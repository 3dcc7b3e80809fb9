"""What every step may assume of a table of rows."""

import hashlib
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .errors import InputError, warn

Row = dict[str, Any]

REQUIRED = ("instance_id", "formatter", "prefix", "choices", "correct_choice_index")
# What `score` adds, and what `grade` adds.
SCORED = (
    *("model", "revision", "dtype", "joiner", "logliks", "prompt_tokens", "choice_tokens"),
    *("token_logliks", "scoring_path", "null_logliks", "problems_left_out", "ended", "unchecked"),
    "problems_not_stored",
)
GRADED = ("answer", "correct", "tie", "probability", "advantage", "credit", "chance", "rule")
# Scores that differ in one of these answer different questions, so each splits every table.
SETTINGS = (
    *("model", "formatter", "complexity", "condition", "asked", "order", "shots"),
    *("rule", "joiner", "dtype", "source", "wording", "dataset_revision", "revision"),
)
DEFAULTS = {"asked": "plain"}  # for rows that do not say
# Text that a spreadsheet would run. A plain number is harmless.
FORMULA = re.compile(r"(?!-\d*\.?\d+\Z)(\s*[=+\-@]|[\t\r])")
MAX_PROMPT = 20_000_000  # characters; a ruler prompt of 64,000 assignments has under 4 million


def digest(*parts: object) -> str:
    """Ids and store keys are made of this, so neither it nor what it is given may change."""
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()


def require(table: Any, columns: Iterable[str] = ()) -> pd.DataFrame:
    """A DataFrame or a `datasets.Dataset`, as a DataFrame that has rows and these columns."""
    if hasattr(table, "column_names") and hasattr(table, "to_dict"):
        table = _from_dataset(table)
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Give a DataFrame or a Dataset; not this {type(table).__name__}.")
    if not table.columns.is_unique:
        raise InputError(f"Two columns are called {table.columns[table.columns.duplicated()][0]}.")
    missing = [column for column in columns if column not in table]
    if missing:
        raise InputError(f"The table has no column {', '.join(map(str, missing))}.")
    if table.empty:
        raise InputError("The table has no rows.")
    return _with_plain_dtypes(table)


def _with_plain_dtypes(table: pd.DataFrame) -> pd.DataFrame:
    """Nullable and categorical columns as NumPy holds them. Bins keep their order."""
    plain = {}
    for at, dtype in enumerate(table.dtypes):
        if isinstance(dtype, pd.CategoricalDtype) and not dtype.ordered:
            plain[at] = np.asarray(table.iloc[:, at])
        elif getattr(dtype, "na_value", None) is pd.NA:
            cells = table.iloc[:, at]
            if cells.hasnans and pd.api.types.is_integer_dtype(dtype) and cells.count():
                continue  # floats would print as 3.0, and round a long id
            plain[at] = pd.Series(cells.to_numpy(object, na_value=np.nan)).infer_objects().array
    if plain:
        table = table.copy(deep=False)
        for at, cells in plain.items():
            table.isetitem(at, cells)
    return table


def _from_dataset(dataset: Any) -> pd.DataFrame:
    """What `dataset[i]` shows, with each class under its name."""
    stored = dataset.with_format(None)
    if getattr(dataset, "format", {}).get("type") != "custom":
        table = pd.DataFrame(stored.to_dict())
        features = dict(dataset.features or {})
    else:  # a transform, after which only a column that it left alone still holds its classes
        table = pd.DataFrame(dataset[at] for at in range(len(dataset)))
        kept = [c for c in table if c in stored.features and table[c].tolist() == list(stored[c])]
        features = {column: dataset.features[column] for column in kept}
    for column, feature in features.items():
        if "ClassLabel" not in repr(feature):
            continue
        table[column] = [_class_names(cell, feature) for cell in table[column].astype(object)]
        if column == "correct_choice_index" and table[column].str.isdecimal().all():
            table[column] = table[column].astype(int)
    return table


def _class_names(cell: Any, feature: Any) -> Any:
    """A class's number says only where its name sorts, and -1 stands for no class."""
    if hasattr(feature, "names"):
        return feature.names[int(cell)] if pd.notna(cell) and cell >= 0 else None
    if isinstance(cell, dict) and isinstance(feature, dict):
        return {key: _class_names(part, feature[key]) for key, part in cell.items()}
    if isinstance(cell, list) and hasattr(feature, "feature"):
        return [_class_names(part, feature.feature) for part in cell]
    return cell


def require_whole(least: int, **numbers: Any) -> None:
    """Refuse an argument that is given, and is not a whole number of at least `least`."""
    for name, number in numbers.items():
        if number is not None and not (isinstance(number, Integral) and int(number) >= least):
            raise InputError(f"{name} is a whole number, at least {least}; not {number!r:.60}.")


def listed(values: Any) -> list[Any]:
    """One value, several or None, as a list."""
    if values is None:
        return []
    return list(values) if pd.api.types.is_list_like(values) else [values]


def repeats(values: Iterable[Hashable]) -> list[Any]:
    return [value for value, times in Counter(values).items() if times > 1]


def name(model: object) -> str:
    """A model's name without its owner or its parent folders.

    Args:
        model: A model's name.

    >>> sb.show.name("HuggingFaceTB/SmolLM2-135M")
    'SmolLM2-135M'
    """
    typed = str(model)
    is_path = re.match(r"[/~.]|\S+$", typed) and "://" not in typed  # "Ours w/ RLHF" is neither
    return re.sub(r"^[^@]*/(?=[^/])", "", typed).rstrip("/") if is_path else typed


def short_names(models: Iterable[object]) -> dict[str, str]:
    """Each model's `name`; or its whole text, where another model would have the same name."""
    short = {str(model): name(model) for model in models}
    shared = repeats(short.values())
    return {whole: whole if own in shared else own for whole, own in short.items()}


def without_results(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows that are about to be scored: earlier results go, and a user's namesakes are renamed."""
    if "model" in rows and ("logliks" in rows or "cut_off" in rows):
        graded = [*GRADED, "unreadable"] if "rule" in rows else []
        rows = rows.drop(columns=[*SCORED, *graded], errors="ignore")
    return rename_clashes(rows, [*SCORED, "correct", "rule"])


def rename_clashes(rows: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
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


def text_in(row: Row, column: str) -> str:
    """A cell that only some rows have, where pandas gives the others NaN."""
    return row[column] if isinstance(row.get(column), str) else ""


def bare(row: Row) -> Row:
    """The row's own problem and choices, without the examples or letters around them."""
    wrapped = isinstance(row.get("bare_prefix"), str)
    return row | {"prefix": row["bare_prefix"], "choices": row["bare_choices"]} if wrapped else row


def describe(table: pd.DataFrame, position: int) -> str:
    row = table.iloc[position]
    text = str(row.get("instance_id", position))
    return f"{text} ({row.formatter})" if "formatter" in row else text


def is_index(label: object, count: int) -> bool:
    is_number = isinstance(label, int | np.integer | float) and not isinstance(label, bool)
    return is_number and label in range(count)


def prefixes(rows: pd.DataFrame) -> Iterator[str]:
    """In slices: copying a large table's text out of Arrow all at once is slow."""
    for start in range(0, len(rows), 1000):
        yield from rows.prefix.iloc[start : start + 1000].tolist()


def check_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Refuse rows that cannot be scored, naming the first."""
    rows = require(rows, REQUIRED)
    if rows.instance_id.isna().any() or rows.formatter.isna().any():
        raise InputError("Every row needs an instance_id and a formatter.")
    faults = map(fault_in, prefixes(rows), rows.choices, rows.correct_choice_index.tolist())
    for position, fault in enumerate(faults):
        if fault:
            raise InputError(f"Row {describe(rows, position)}: {fault}.")
    return rows


def fault_in(prefix: object, choices: object, label: object) -> str | None:
    if not isinstance(prefix, str):
        return "its prefix is not text"
    if not isinstance(choices, (list, tuple, np.ndarray)) or len(choices) < 2:
        return "choices must be a list of two or more texts"
    if not all(isinstance(choice, str) and choice.strip() for choice in choices):
        return "a choice is empty or is not text"
    size = len(prefix) + max(map(len, choices))
    if size > MAX_PROMPT:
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
        raise InputError(f"The formats {names} have no problem in common.")
    return common


def problem_ids(rows: pd.DataFrame) -> pd.Series:
    """What a row's partners share. Each family gives a problem another `instance_id`."""
    shared = rows.get("source_instance_id", rows.instance_id)
    several_families = shared.notna().all() and shared.nunique() < rows.instance_id.nunique()
    return shared if several_families else rows.instance_id


def refuse_rows(scores: pd.DataFrame, faulty: np.ndarray, fault: str) -> None:
    if faulty.any():
        raise InputError(f"Row {describe(scores, int(faulty.argmax()))} {fault}.")
