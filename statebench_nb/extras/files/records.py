"""The cells of a user's table, from Parquet, JSON, CSV or Excel, with where each row stands."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from ...columns import Row
from ...errors import InputError
from .list_cells import as_typed
from .sheets import as_csv_text

MAX_BYTES = 2 * 10**9
SUFFIXES = (".parquet", ".jsonl", ".json", ".csv", ".tsv", ".xlsx")
TABULAR = SUFFIXES[3:]  # those with a header line, or none
Records = Iterator[tuple[str, Row]]  # where each row is in the file, and its cells
_TITLE_LINES = 50


def records(
    path: Path,
    is_header: Callable[[list[str]], bool],
    columns: Sequence[str] | None = None,
    as_text: Callable[[str], bool] = lambda _: False,
) -> Records:
    """A CSV file starts at the line that `is_header` accepts, unless `columns` stand in for it.

    In JSON, numbers in the columns that `as_text` accepts stay as they were typed.
    """
    if path.is_dir():
        return _parquet(path, parts(path))
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise InputError(f"rows are read from {', '.join(SUFFIXES)} files")
    _check_size(path.stat().st_size)
    if suffix in TABULAR:
        return _csv(path, is_header, columns)
    if columns:
        raise InputError("columns= is for a CSV file with no header")
    return _parquet(path, [path]) if suffix == ".parquet" else _json(path, as_text)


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


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{size / 1e9:.1f} GB is over the limit of {MAX_BYTES / 1e9:g} GB; split it"
        )


def _parquet(root: Path, paths: list[Path]) -> Records:
    sizes = (
        m.row_group(i).total_byte_size
        for m in map(pq.read_metadata, paths)
        for i in range(m.num_row_groups)
    )
    _check_size(sum(sizes))  # once decompressed
    for path in paths:
        with pq.ParquetFile(path) as file:
            table = file.read()
        folders = path.relative_to(root).parts[:-1]  # such as formatter=ruler
        shared = {tidy([k])[0]: unquote(v) for k, _, v in (name.partition("=") for name in folders)}
        for number, row in enumerate(table.rename_columns(tidy(table.column_names)).to_pylist(), 1):
            yield f"{path.name}, row {number}" if root.is_dir() else f"row {number}", row | shared


def _json(path: Path, as_text: Callable[[str], bool]) -> Records:
    """One object to a line; or a list of them, alone or as the one such list in an object."""
    with path.open(encoding="utf-8-sig") as file:
        if path.suffix.lower() == ".json" and not _has_lines(path):
            (typed, shared), (plain, _) = map(_listed, _parsed(file.read(), "not JSON"))
            for number, both in enumerate(zip(typed, plain, strict=True), 1):
                yield f"item {number}", shared | _cells(*both, as_text=as_text)
            return
        for number, line in enumerate(file, 1):
            if line.strip():
                with located(f"line {number}"):
                    row = _cells(*_parsed(line, "not JSON Lines"), as_text=as_text)
                yield f"line {number}", row


def _has_lines(path: Path) -> bool:
    """`Dataset.to_json` writes JSON Lines, whatever the file is called."""
    with path.open(encoding="utf-8-sig") as file:
        lines = list(islice(filter(str.strip, file), 2))
    return len(lines) == 2 and all(line[0] == "{" and line.rstrip()[-1] == "}" for line in lines)


def _parsed(text: str, fault: str) -> tuple[object, object]:
    """With numbers as they were typed, and as numbers."""

    def once_each(pairs: list[tuple[str, object]]) -> Row:
        if len(found := dict(pairs)) < len(pairs):
            raise InputError("a key is given twice")
        return found

    if latex := re.search(
        r"(?<!\\)\\(?:frac|beta|binom|begin|theta|times|text\w*\{|right[)\]])", text
    ):
        raise InputError(
            f"in JSON, {latex[0]} starts with a control character; double the backslash"
        )
    try:
        return as_typed(text, object_pairs_hook=once_each), json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{fault}: {error}") from None


def _listed(whole: object) -> tuple[list[object], Row]:
    """The rows; and BIG-bench's words before every question, which its model needs."""
    if isinstance(whole, list):
        return whole, {}
    parts = whole if isinstance(whole, dict) else {}
    lists = [v for v in parts.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(lists) != 1:
        raise InputError("it must hold one list of objects, as to_json(orient='records') writes")
    return lists[0], {key: parts[key] for key in ("task_prefix",) if key in parts}


def _cells(typed: object, plain: object, as_text: Callable[[str], bool]) -> Row:
    if not isinstance(typed, dict) or not isinstance(plain, dict):
        raise InputError("each row must be one object")
    names = zip(tidy(typed), typed, strict=True)
    return {name: (typed if as_text(name) else plain)[key] for name, key in names}


def _csv(
    path: Path, is_header: Callable[[list[str]], bool], given: Sequence[str] | None
) -> Records:
    # Newlines are translated, so a CRLF inside a quoted prompt reads as it was before saving.
    with (
        as_csv_text(path)
        if path.suffix.lower() == ".xlsx"
        else path.open(encoding="utf-8-sig") as file
    ):
        limit, line = csv.field_size_limit(MAX_BYTES), 1
        try:
            skipped, dialect = _start(list(islice(file, _TITLE_LINES)), is_header, given)
            file.seek(0)
            reader, line = (
                csv.reader(islice(file, skipped, None), strict=True, **dialect),
                skipped + 1,
            )
            columns = tidy(given or ())
            for cells in reader:
                place, line = f"line {line}", skipped + reader.line_num + 1
                if not "".join(cells).strip():
                    continue
                if not columns:
                    columns = tidy(cells)
                    continue
                if given and not "".join(cells[len(columns) :]).strip():
                    cells = cells[: len(columns)]
                if len(cells) != len(columns):
                    raise InputError(f"{place}: {len(cells)} cells under {len(columns)} columns")
                named = enumerate(zip(columns, cells, strict=True), 1)
                yield place, {c or f"column_{i}": v for i, (c, v) in named if c or v}
        except csv.Error as error:
            raise InputError(f"line {line}: a quotation mark is out of place ({error})") from None
        finally:
            csv.field_size_limit(limit)


def _start(
    lines: list[str], is_header: Callable[[list[str]], bool], given: Sequence[str] | None
) -> tuple[int, Row]:
    """How many lines of titles, or Excel's `sep=;`, come first; and how cells are separated."""
    tried: list[tuple[int, int, Row]] = []
    for number, line in enumerate(lines):
        if not line.strip(",;\t| \n") or re.match(r'"?sep=', line):
            continue
        earlier = list(tried)
        for mark in ",;\t|":
            spaced = mark in line and line.count(mark) == line.count(mark + " ")
            dialect: Row = {"delimiter": mark, "skipinitialspace": spaced}
            cells = next(csv.reader(lines[number:], **dialect))
            filled = len(list(filter(str.strip, cells)))
            if given:  # with no header, an earlier line of several cells is a row, and no title
                titles = all(size <= 2 for size, _, own in earlier if own["delimiter"] == mark)
                fits = titles and len(given) in (filled, len(cells)) and filled > 2
            else:
                fits = is_header(["_".join(cell.lower().split()) for cell in cells])
            if fits:
                return number, dialect
            tried.append((filled, number, dialect))
    # No line will do. The first of several cells is read, so that the error says what it lacks.
    first = [option for option in tried if option[0] > 2] or tried
    return first[0][1:] if first else (0, {})
