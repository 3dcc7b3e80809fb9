"""The cells of a user's table, from Parquet, JSON, CSV or Excel, with where each row stands."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError
from ..rows import FORMULA, Row, require
from .list_cells import AsTyped
from .workbooks import Sheet, sheets_in

MAX_BYTES = 2 * 10**9
SUFFIXES = (".parquet", ".jsonl", ".json", ".csv", ".tsv", ".xlsx")
TABULAR = SUFFIXES[3:]  # those with a header line, or none
Records = list[tuple[str, Row]]  # where each row is in the file, and its cells
IsHeader = Callable[[list[str]], bool]
_TITLE_LINES = 50


def read_records(path: Path, is_header: IsHeader, columns: Sequence[str] | None = None) -> Records:
    """A table starts at the line that `is_header` accepts, unless `columns` stand in for it."""
    suffix = ".parquet" if path.is_dir() else path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"rows are read from {', '.join(SUFFIXES)} files")
    _check_size(path.stat().st_size, MAX_BYTES)
    if suffix == ".xlsx":
        return _workbook(path, is_header, columns)
    if suffix in TABULAR:
        return _csv(path.read_text("utf-8-sig"), is_header, columns)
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
        raise InputError(
            f'{place} is not UTF-8 text. Save it as UTF-8; in Excel, as "CSV UTF-8".'
        ) from None
    except (ValueError, pa.ArrowException) as error:
        raise InputError(f"{place}: {str(error).rstrip('.')}.") from None


def tidy_name(name: object) -> str:
    return "_".join(str(name).lower().split())


def tidy(names: Iterable[Any]) -> list[str]:
    columns = list(map(tidy_name, names))
    for column in columns:
        if column and columns.count(column) > 1:
            raise InputError(f"the column {column} is given twice")
    return columns


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{size / 1e9:.1f} GB is over the limit of {limit / 1e9:g} GB; split it")


def _parquet(path: Path) -> Records:
    files = map(pq.read_metadata, parts(path) if path.is_dir() else [path])
    groups = (file.row_group(at) for file in files for at in range(file.num_row_groups))
    _check_size(sum(group.total_byte_size for group in groups), MAX_BYTES)
    table = pq.read_table(path)
    if b"ClassLabel" in (table.schema.metadata or {}).get(b"huggingface", b""):
        from datasets import Dataset

        table = pa.Table.from_pandas(require(Dataset(table)))  # which names each class
    rows = table.rename_columns(tidy(table.column_names)).to_pylist()
    return [(f"row {number}", row) for number, row in enumerate(rows, 1)]


def _json(text: str) -> Records:
    """One object to a line; or a list of them, alone or as the one such list in an object."""
    latex = r"(?<!\\)\\(?:frac|beta|binom|begin|theta|times|text\w*\{|right[)\]])"
    command = re.search(latex, text)
    if command:
        raise InputError(f"in JSON, {command[0]} is a control character; double the backslash")
    lines = {f"line {n}": line for n, line in enumerate(text.split("\n"), 1) if line.strip()}
    first_line = next(iter(lines.values()), "{}")
    documents = lines if re.fullmatch(r"\s*\{.*\}\s*", first_line) else {"its JSON": text}
    rows = []
    for place, document in documents.items():
        with located(place):
            rows.append((place, json.loads(document, parse_float=AsTyped, object_pairs_hook=_once)))
    if len(rows) == 1:
        rows = _items(rows[0][1]) or rows
    for place, row in rows:
        if not isinstance(row, dict):
            raise InputError(f"{place}: each row must be one object")
    return [(place, dict(zip(tidy(row), row.values(), strict=True))) for place, row in rows]


def _once(pairs: list[tuple[str, object]]) -> Row:
    if len(dict(pairs)) < len(pairs):
        raise InputError("a key is given twice")
    return dict(pairs)


def _items(document: Any) -> list[tuple[str, Any]]:
    """The rows of a list; or those that an object wraps, with BIG-bench's words before each."""
    rows = document if isinstance(document, list) else []
    if isinstance(document, dict):
        lists = [document[key] for key in document.keys() - {"choices", "options"}]
        tables = [
            part for part in lists if isinstance(part, list) and set(map(type, part)) == {dict}
        ]
        shared = {key: document[key] for key in document.keys() & {"task_prefix"}}
        if len(tables) == 1:
            rows = [shared | row for row in tables[0]]
    return [(f"item {number}", row) for number, row in enumerate(rows, 1)]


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
    # pandas fills a short row with None.
    texts = ([_unguarded(c) for c in row if isinstance(c, str)] for row in cells.to_numpy())
    return _under_heads(dict(enumerate(texts, skipped + 1)), given)


def _unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it. A quotation stays."""
    guarded = cell.startswith("'") and FORMULA.match(cell[1:])
    return cell[1:] if guarded and not re.search(r"'(?!\w)", cell[1:]) else cell


def _under_heads(rows: Sheet, given: Sequence[str] | None) -> Records:
    """The first row is the header, unless its names are `given`."""
    numbers = list(rows)
    columns = tidy(given or rows[numbers.pop(0)])
    records = []
    for number in numbers:
        texts = rows[number]
        if not "".join(texts).strip():
            continue
        if len(texts) < len(columns) or "".join(texts[len(columns) :]).strip():
            raise InputError(f"row {number}: {len(texts)} cells under {len(columns)} columns")
        cells = {
            column or f"column_{at}": text
            for at, (column, text) in enumerate(zip(columns, texts, strict=False), 1)
            if column or text
        }
        records.append((f"row {number}", cells))
    return records


def _start(lines: list[str], is_header: IsHeader, given: Sequence[str] | None) -> tuple[int, Row]:
    """How many lines of titles, or Excel's `sep=;`, come first; and how cells are separated."""
    candidates = []
    for number, line in enumerate(lines[:_TITLE_LINES]):
        if not line.strip(",;\t| ") or re.match('"?sep=', line):
            continue
        for mark in ",;\t|":
            spaced = 0 < line.count(mark) == line.count(mark + " ")
            dialect: Row = {"delimiter": mark, "skipinitialspace": spaced}
            cells = next(csv.reader(lines[number:], **dialect))
            if not given and is_header(list(map(tidy_name, cells))):
                return number, dialect
            # Failing a header, the first line of several cells. The error will say what it lacks.
            filled = _filled(cells)
            rank = (filled <= 2, number, filled != len(given or ()), -filled)
            candidates.append((rank, number, dialect))
    if not candidates:
        raise InputError("it has no rows")
    _, number, dialect = min(candidates, key=lambda candidate: candidate[0])
    return number, dialect


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _workbook(path: Path, is_header: IsHeader, given: Sequence[str] | None) -> Records:
    """Its one sheet that holds a table. Others may hold notes."""
    try:
        with ZipFile(path) as packed:
            _check_size(sum(part.file_size for part in packed.infolist()), MAX_BYTES // 10)
        sheets = sheets_in(path)
    except (BadZipFile, KeyError):
        raise InputError("it is not an Excel workbook") from None

    def from_first(is_start: IsHeader) -> dict[str, Sheet]:
        """The sheets that have such a row, each from that row on."""
        tables = {}
        for title, rows in sheets.items():
            starts = (
                n for n in list(rows)[:_TITLE_LINES] if is_start(list(map(tidy_name, rows[n])))
            )
            start = next(starts, None)
            if start is not None:
                tables[title] = {number: row for number, row in rows.items() if number >= start}
        return tables

    with_header = {} if given else from_first(is_header)
    tables = with_header or from_first(lambda cells: _filled(cells) > 2) or sheets
    if len(tables) != 1:
        raise InputError(f"one sheet must hold the rows, and these hold cells: {list(tables)}")
    return _under_heads(tables.popitem()[1], given)
