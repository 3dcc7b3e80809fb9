"""A user's own multiple-choice set, from Parquet, JSON Lines or CSV."""

import ast
import csv
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..rows import REQUIRED, SETTINGS, fault_in, in_every_format

MAX_BYTES = 2 * 10**9
# The dataset's own numeric columns. Any other column of a CSV file stays text.
_NUMBERS = ("token_length", "num_variables", "num_assignments", "filler_proportion")
Records = Iterator[tuple[str, dict[str, Any]]]  # where each row is in the file, and its cells


def read_own_rows(path: Path) -> pd.DataFrame:
    if path.suffix.lower() not in _READERS:
        raise ValueError(f"{path}: rows are read from {', '.join(_READERS)} files.")
    rows, seen = [], dict[tuple[str, ...], str]()
    try:
        _check_size(path.stat().st_size)
        for place, cells in _READERS[path.suffix.lower()](path):
            try:
                rows.append(row := _checked(cells))
            except ValueError as error:
                raise ValueError(f"{place}: {error}") from None
            key = tuple(str(row.get(column)) for column in (*REQUIRED[:2], *SETTINGS))
            if seen.setdefault(key, place) != place:
                raise ValueError(f"{place}: duplicate id {key[0]} in {key[1]}, as in {seen[key]}")
        if not rows:
            raise ValueError("it has no rows")
        table = pd.DataFrame(rows)
        in_every_format(table)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, pa.ArrowException) as error:
        raise ValueError(f"{path}: {str(error).rstrip('.')}.") from None
    return table


def _checked(row: dict[str, Any]) -> dict[str, Any]:
    _require_columns(row)
    for column in ("instance_id", "formatter"):
        if type(row[column]) not in (str, int) or not str(row[column]).strip():
            raise ValueError(f"{column} is {row[column]!r}; it must be a name or a whole number")
        row[column] = unicodedata.normalize("NFC", str(row[column]).strip())
    if row["prefix"] == "":
        raise ValueError("prefix is empty")
    if isinstance(row["choices"], str):
        row["choices"] = _list_in_cell(row["choices"])
    if re.fullmatch(r"\s*-?[0-9]{1,9}(\.0*)?\s*", label := str(row["correct_choice_index"])):
        row["correct_choice_index"] = int(float(label))
    for column in _NUMBERS:
        if isinstance(cell := row.get(column), str):
            try:
                row[column] = pd.to_numeric(cell.strip())
            except ValueError:
                raise ValueError(f"{column} is {cell!r}, which is not a number") from None
    if fault := fault_in(*(row[column] for column in REQUIRED[2:])):
        raise ValueError(f"{fault} (id {row['instance_id']})")
    return row


def _list_in_cell(text: str) -> Any:
    """A JSON list, or a Python one, which is how pandas writes a list to CSV."""
    for parse in (_as_typed, ast.literal_eval):
        try:
            return parse(text.strip())
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            continue
    raise ValueError(f'choices is {text[:40]!r}; write a list, such as ["yes", "no"]')


def _as_typed(text: str, **options: Any) -> Any:
    """JSON whose numbers stay text, so that 1e5 and 1.50 are not rewritten."""
    return json.loads(text, parse_int=str, parse_float=str, **options)


def _columns(names: Iterable[str]) -> list[str]:
    columns = ["_".join(name.lower().split()) for name in names]
    if repeated := [name for name in columns if name and columns.count(name) > 1]:
        raise ValueError(f"the column {repeated[0]} is given twice")
    return columns


def _require_columns(present: Iterable[str]) -> None:
    if missing := [column for column in REQUIRED if column not in present]:
        raise ValueError(f"no column {', '.join(missing)} among {str(list(present))[:200]}")


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"{size / 1e9:.1f} GB is over the limit of {MAX_BYTES / 1e9:g} GB; split it"
        )


def _parquet(path: Path) -> Records:
    with pq.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        _check_size(sum(group.total_byte_size for group in groups))  # once decompressed
        table = file.read()
    for number, row in enumerate(table.rename_columns(_columns(table.column_names)).to_pylist(), 1):
        yield f"row {number}", row


def _json_lines(path: Path) -> Records:
    def cells(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return dict(zip(_columns(k for k, _ in pairs), (v for _, v in pairs), strict=True))

    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                typed = _as_typed(line, object_pairs_hook=cells)
                if not isinstance(typed, dict):
                    raise ValueError("each line must hold one object")
            except (ValueError, RecursionError) as error:
                raise ValueError(f"line {number}: not JSON Lines: {error}") from None
            row = cells(list(json.loads(line).items()))
            yield f"line {number}", row | {key: typed[key] for key in REQUIRED if key in typed}


def _csv(path: Path) -> Records:
    # Newlines are translated, so a CRLF inside a quoted prompt reads as it was before saving.
    with path.open(encoding="utf-8-sig") as file:
        header = next((line for line in file if line.strip()), "")
        file.seek(0)
        try:
            dialect = csv.Sniffer().sniff(header[:4096], ",;\t")
        except csv.Error:
            raise ValueError(
                f"its first line must name the columns {', '.join(REQUIRED)}"
            ) from None
        # A header says nothing about how quotation marks are escaped, so those are as in Excel.
        reader = csv.reader(
            file,
            delimiter=dialect.delimiter,
            skipinitialspace=dialect.skipinitialspace,
            strict=True,
        )
        line = 1
        columns: list[str] = []
        limit = csv.field_size_limit(MAX_BYTES)
        try:
            for cells in reader:
                place, line = f"line {line}", reader.line_num + 1
                if not "".join(cells).strip():
                    continue
                if not columns:
                    _require_columns(columns := _columns(cells))
                elif len(cells) != len(columns):
                    raise ValueError(f"{place}: {len(cells)} cells under {len(columns)} columns")
                else:
                    named = zip(columns, cells, strict=True)
                    yield (
                        place,
                        {c or f"column_{i}": v for i, (c, v) in enumerate(named, 1) if c or v},
                    )
        except csv.Error as error:
            raise ValueError(f"line {line}: a quotation mark is out of place ({error})") from None
        finally:
            csv.field_size_limit(limit)


_READERS = {".parquet": _parquet, ".jsonl": _json_lines, ".csv": _csv, ".tsv": _csv}
