"""A user's own rows, or a saved table of scores."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import pandas as pd

from ..errors import InputError, NotFound
from ..problems.dataset import SHORT, is_hub, read_canonical, read_rows
from ..problems.formats.wording import POOL_FORMATS, format_list
from ..rows import REQUIRED, SETTINGS, Row, fault_in, in_every_format
from .cells import text_of
from .files import located, parts, read_records
from .list_cells import numbers_in, texts_in
from .workbooks import Uncertain

# Our own columns, which a CSV file turns to text. Any other column stays text.
_NUMBERS = (
    "correct_choice_index token_length num_variables num_values num_assignments order "
    "num_extra_assignments num_filler_lines filler_proportion blind_chance questions_left_out"
)
# Files that were saved before 0.6 have `margin`.
_RESULTS = "prompt_tokens problems_left_out answer probability margin advantage credit chance"
_RESULTS += " problems_not_stored sampled_from"
_LISTS = "logliks null_logliks token_logliks choice_tokens choice_chars choice_bytes"
_FLAGS = "cut_off correct tie unreadable"
_OPTIONAL = "asked ask_spec chat_turns bare_prefix generated_outcome"
_IDENTIFYING = ("instance_id", *SETTINGS, "cue", "cut_off")  # no two rows agree in all of these


def load(
    source: str | Path,
    formats: str | Sequence[str] | None = None,
    family: str | None = None,
    strata: str | Sequence[str] | None = SHORT,
    revision: str | None = None,
) -> pd.DataFrame:
    """Your own rows or scores; or rows of the published dataset.

    Args:
        source: A file, "hub", or the folder of a copy of the dataset.
        formats: By default all of a file's, or the write-up's three. "canonical" has no wording.
        family: "r-trivial", "aperiodic", "periodic" or "solvable".
        strata: The dataset's ranges of length; None reads them all, which is gigabytes.
        revision: The dataset's release.

    >>> rows.to_csv("rows.csv", index=False)
    >>> len(sb.load("rows.csv"))
    228
    """
    names = None if formats is None else list(map(str, format_list(formats)))
    path = Path(str(source)).expanduser()
    if is_hub(source) or (path.is_dir() and not parts(path)):
        if names == ["canonical"]:
            return read_canonical(source, family or "r-trivial", revision)
        wanted = [strata] if isinstance(strata, str) else strata
        configs = dict.fromkeys(names or POOL_FORMATS, wanted)
        return read_rows(source, configs, family or "r-trivial", revision)
    if not path.exists():
        raise NotFound(f"There is no file or folder {path}.")
    if family or revision or strata not in (SHORT, None):
        raise InputError("family, strata and revision select from the dataset, not from a file.")
    rows = _read(path)
    if not names:
        return rows
    present = list(rows.formatter.unique())
    for name in names:
        if name not in present:
            raise InputError(f"{path} has no format {name}; it has {', '.join(present)}.")
    return rows[rows.formatter.isin(names)].reset_index(drop=True)


def _read(path: Path) -> pd.DataFrame:
    rows = []
    first_seen: dict[tuple[str, ...], str] = {}
    with located(path):
        for place, cells in read_records(path, is_header=lambda names: not _missing(names)):
            with located(place):
                row = _checked(cells)
                key = tuple(str(row.get(column)) for column in _IDENTIFYING)
                if first_seen.setdefault(key, place) != place:
                    raise InputError(
                        f"duplicate id {row['instance_id']} in {row['formatter']}, "
                        f"as in {first_seen[key]}"
                    )
            rows.append(row)
        if not rows:
            raise InputError("it has no rows")
        table = pd.DataFrame(rows)
        if not _are_scores(table.columns):
            in_every_format(table)
    return table


def _are_scores(columns: Collection[str]) -> bool:
    return "model" in columns and any(c in columns for c in ("logliks", "generated", "correct"))


def _missing(columns: Collection[str]) -> list[str]:
    needed = ("instance_id", "formatter") if _are_scores(columns) else REQUIRED
    return [column for column in needed if column not in columns]


def _checked(row: Row) -> Row:
    if _missing(row):
        raise InputError(f"no column {', '.join(_missing(row))} among {', '.join(row)}")
    names = ["instance_id", "formatter"] + (["model"] if _are_scores(row) else [])
    for column in names:
        row[column] = unicodedata.normalize("NFC", text_of(row[column]).strip())
    for column in ("instance_id", "formatter", "prefix"):
        if row.get(column) == "":
            raise InputError(f"{column} is empty")
    readers: dict[str, Callable[[str], object]] = dict.fromkeys(_OPTIONAL.split(), str)
    readers |= dict.fromkeys(["choices", "bare_choices"], texts_in)
    readers |= dict.fromkeys(_NUMBERS.split(), _number)
    readers |= dict.fromkeys(["choices_listed", "stopped_on_data"], _flag)
    if _are_scores(row):
        readers |= dict.fromkeys(_LISTS.split(), numbers_in) | dict.fromkeys(_FLAGS.split(), _flag)
        readers |= dict.fromkeys(_RESULTS.split(), _number)
    for column in (*REQUIRED, *readers):
        if isinstance(row.get(column), Uncertain):
            raise row[column].refusal()
    for column, read in readers.items():
        cell = row.get(column)
        if isinstance(cell, str):
            row[column] = read(cell) if cell.strip() else None
    # In these two an empty text is a value, except in a row that has none of their kind.
    for column, witness in {"row_joiner": "bare_prefix", "generated": "cut_off"}.items():
        if row.get(column) == "" and row.get(witness, True) is None:
            row[column] = None
    if isinstance(row.get("choices"), list):
        row["choices"] = [str(c) if isinstance(c, int | float) else c for c in row["choices"]]
    if set(REQUIRED) <= set(row):
        fault = fault_in(row["prefix"], row["choices"], row["correct_choice_index"])
        if fault:
            raise InputError(f"{fault} (id {row['instance_id']})")
    return row


def _number(cell: str) -> object:
    """A user's own column may have the name of one of ours, and hold anything."""
    if re.fullmatch(r"\s*-?[0-9]{1,18}(\.0*)?\s*", cell):
        return int(cell.partition(".")[0])
    return (
        float(cell) if re.fullmatch(r"\s*-?([0-9]*\.?[0-9]+(e[-+]?[0-9]+)?|inf)\s*", cell) else cell
    )


def _flag(cell: str) -> object:
    flags = dict.fromkeys(["true", "1", "1.0"], True) | dict.fromkeys(["false", "0", "0.0"], False)
    return flags.get(cell.strip().lower(), cell)
