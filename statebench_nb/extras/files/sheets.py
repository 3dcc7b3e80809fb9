"""An Excel workbook's one sheet, as the CSV text that its cells show."""

import csv
import io
import re
from datetime import date, time, timedelta
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from ...errors import InputError

_MAX_BYTES = 200 * 10**6  # unpacked; a workbook is read whole


def as_csv_text(path: Path) -> io.StringIO:
    from openpyxl import load_workbook

    try:
        with ZipFile(path) as packed:
            if sum(part.file_size for part in packed.infolist()) > _MAX_BYTES:
                raise InputError(
                    f"a workbook holds at most {_MAX_BYTES // 10**6} MB; save it as CSV"
                )
        book = load_workbook(path, data_only=True)
    except (BadZipFile, KeyError):
        raise InputError("it is not an Excel workbook") from None
    sheets = [s for s in book.worksheets if any(v is not None for row in s.values for v in row)]
    if len(sheets) != 1:
        names = ", ".join(sheet.title for sheet in sheets) or "none"
        raise InputError(
            f"one sheet must hold the rows, and these hold cells: {names}. Save each as a file"
        )
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
        [_shown(cell.value, cell.number_format, cell.coordinate) for cell in row]
        for row in sheets[0]
    )
    text.seek(0)
    return text


def _shown(value: object, form: str, place: str) -> str:
    if isinstance(value, date | time | timedelta):
        raise InputError(
            f"Excel made a date or time of cell {place}. Format it as text, and type it again"
        )
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if form in ("General", "@"):
        return f"{value:.15g}"
    if not (plain := re.fullmatch(r'"?([$€£]?)"?(#,##)?(0+)(?:\.(0+))?(%?)', form)):
        raise InputError(
            f"cell {place} has the number format {form}. Format it as text, and type it again"
        )
    sign, grouped, digits, places, percent = plain.groups(default="")
    shown = f"{value * (100 if percent else 1):{',' if grouped else ''}.{len(places)}f}"
    return sign + shown.zfill(len(digits)) + percent
