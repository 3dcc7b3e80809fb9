"""The cells of a user's table, from Parquet, JSON, CSV or Excel, with where each row stands."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError
from ..rows import Row
from .list_cells import AsTyped

MAX_BYTES = 2 * 10**9
SUFFIXES = (".parquet", ".jsonl", ".json", ".csv", ".tsv", ".xlsx")
TABULAR = SUFFIXES[3:]  # those with a header line, or none
Records = list[tuple[str, Row]]  # where each row is in the file, and its cells
IsHeader = Callable[[list[str]], bool]
_TITLE_LINES = 50


def records(path: Path, is_header: IsHeader, columns: Sequence[str] | None = None) -> Records:
    """A CSV file starts at the line that `is_header` accepts, unless `columns` stand in for it."""
    if (suffix := ".parquet" if path.is_dir() else path.suffix.lower()) not in SUFFIXES:
        raise InputError(f"rows are read from {', '.join(SUFFIXES)} files")
    _check_size(path.stat().st_size)
    if suffix in TABULAR:
        text = _sheet(path) if suffix == ".xlsx" else path.read_text("utf-8-sig")
        return _csv(text, is_header, columns)
    if columns:
        raise InputError("columns= is for a CSV file with no header")
    return _parquet(path) if suffix == ".parquet" else _json(path.read_text("utf-8-sig"))


def parts(folder: Path) -> list[Path]:
    """The Parquet files of a table that was saved in parts, as Spark, Dask and pandas do."""
    found = (path.relative_to(folder) for path in folder.rglob("*.parquet") if path.is_file())
    return sorted(
        folder / p for p in found if p.name[0] not in "._" and all("=" in d for d in p.parts[:-1])
    )


@contextmanager
def located(place: object) -> Iterator[None]:
    """Say where in the user's files a fault lies."""
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{place} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, pa.ArrowException) as error:
        raise InputError(f"{place}: {str(error).rstrip('.')}.") from None


def tidy(names: Iterable[Any]) -> list[str]:
    columns = ["_".join(str(name).lower().split()) for name in names]
    if repeated := [name for name in columns if name and columns.count(name) > 1]:
        raise InputError(f"the column {repeated[0]} is given twice")
    return columns


def _check_size(size: int, limit: int | None = None) -> None:
    if size > (limit := limit or MAX_BYTES):
        raise InputError(f"{size / 1e9:.1f} GB is over the limit of {limit / 1e9:g} GB; split it")


def _parquet(path: Path) -> Records:
    files = list(map(pq.read_metadata, parts(path) if path.is_dir() else [path]))
    _check_size(sum(f.row_group(i).total_byte_size for f in files for i in range(f.num_row_groups)))
    table = pq.read_table(path)
    rows = table.rename_columns(tidy(table.column_names)).to_pylist()
    return [(f"row {number}", row) for number, row in enumerate(rows, 1)]


def _json(text: str) -> Records:
    """One object to a line; or a list of them, alone or as the one such list in an object."""
    latex = r"(?<!\\)\\(?:frac|beta|binom|begin|theta|times|text\w*\{|right[)\]])"
    if found := re.search(latex, text):
        raise InputError(f"in JSON, {found[0]} is a control character; double the backslash")
    lines = {f"line {n}": line for n, line in enumerate(text.split("\n"), 1) if line.strip()}
    one_each = all(re.fullmatch(r"\s*\{.*\}\s*", line) for line in list(lines.values())[:1])
    rows = []
    for place, part in lines.items() if one_each else [("its JSON", text)]:
        with located(place):
            rows.append((place, json.loads(part, parse_float=AsTyped, object_pairs_hook=_once)))
    if len(rows) == 1:
        rows = _listed(rows[0][1]) or rows
    if odd := [place for place, row in rows if not isinstance(row, dict)]:
        raise InputError(f"{odd[0]}: each row must be one object")
    return [(place, dict(zip(tidy(row), row.values(), strict=True))) for place, row in rows]


def _once(pairs: list[tuple[str, object]]) -> Row:
    if len(found := dict(pairs)) < len(pairs):
        raise InputError("a key is given twice")
    return found


def _listed(whole: Any) -> list[tuple[str, Any]]:
    """The rows of a list; or those that an object wraps, with BIG-bench's words before each."""
    if isinstance(whole, dict):
        keys = whole.keys() - {"choices", "options"}
        lists = [whole[key] for key in keys if isinstance(whole[key], list) and whole[key]]
        lists = [own for own in lists if all(isinstance(row, dict) for row in own)]
        shared = {key: whole[key] for key in keys & {"task_prefix"}}
        whole = [shared | row for row in lists[0]] if len(lists) == 1 else []
    return [(f"item {n}", row) for n, row in enumerate(whole if isinstance(whole, list) else (), 1)]


def _csv(text: str, is_header: IsHeader, given: Sequence[str] | None) -> Records:
    limit = csv.field_size_limit(MAX_BYTES)
    try:
        lines = text.split("\n", _TITLE_LINES)
        skipped, dialect = _start(lines, is_header, given)
        cells = pd.read_csv(
            io.StringIO("\n".join(lines[skipped:])),
            header=None,
            dtype=object,
            keep_default_na=False,
            skip_blank_lines=False,
            engine="python",  # the other one drops a misplaced quotation mark without a word
            **dialect,
        )
    finally:
        csv.field_size_limit(limit)
    rows = list(enumerate(cells.to_numpy().tolist(), skipped + 1))
    columns, found = tidy(given or rows.pop(0)[1]), []
    for number, row in rows:
        if texts := [cell for cell in row if isinstance(cell, str)]:
            if not "".join(texts).strip():
                continue
            if len(texts) < len(columns) or "".join(texts[len(columns) :]).strip():
                raise InputError(f"row {number}: {len(texts)} cells under {len(columns)} columns")
            named = enumerate(zip(columns, texts, strict=False), 1)
            found.append(
                (f"row {number}", {c or f"column_{i}": v for i, (c, v) in named if c or v})
            )
    return found


def _start(lines: list[str], is_header: IsHeader, given: Sequence[str] | None) -> tuple[int, Row]:
    """How many lines of titles, or Excel's `sep=;`, come first; and how cells are separated."""
    tried = []
    for number, line in enumerate(lines[:_TITLE_LINES]):
        for mark in ",;\t|" if line.strip(",;\t| ") and not re.match('"?sep=', line) else ():
            spaced = 0 < line.count(mark) == line.count(mark + " ")
            dialect: Row = {"delimiter": mark, "skipinitialspace": spaced}
            cells = next(csv.reader(lines[number:], **dialect))
            filled = len(list(filter(str.strip, cells)))
            if not given and is_header(["_".join(cell.lower().split()) for cell in cells]):
                return number, dialect
            tried.append((filled <= 2, number, filled != len(given or ()), -filled, dialect))
    if not tried:
        raise InputError("it has no rows")
    # The first line of several cells. If it is no header, the error will say what it lacks.
    _, number, _, _, dialect = min(tried, key=lambda option: option[:4])
    return number, dialect


def _sheet(path: Path) -> str:
    """A workbook's one sheet, as CSV."""
    from openpyxl import load_workbook

    try:
        with ZipFile(path) as packed:
            _check_size(sum(part.file_size for part in packed.infolist()), MAX_BYTES // 10)
        book, sheets = load_workbook(path, read_only=True), {}
    except (BadZipFile, KeyError):
        raise InputError("it is not an Excel workbook") from None
    with closing(book):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # one formatted cell far away would make millions of them
            if cells := {
                (c.row, c.column): _typed(c) for r in sheet for c in r if c.value is not None
            }:
                sheets[sheet.title] = pd.Series(cells).unstack(fill_value="")
    if len(sheets) != 1:
        raise InputError(f"one sheet must hold the rows, and these hold cells: {list(sheets)}")
    return sheets.popitem()[1].to_csv(header=False, index=False, lineterminator="\n")


def _typed(cell: Any) -> str:
    number = cell.data_type == "n"
    if cell.data_type in "fde" or (number and cell.number_format not in ("General", "@")):
        raise InputError(
            f"cell {cell.coordinate} is a formula, a date or a formatted number, so what it shows "
            "is not certain. Save the sheet as CSV"
        )
    return f"{cell.value:.15g}" if number else str(cell.value)
