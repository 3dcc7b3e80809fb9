"""The cells of an Excel workbook, as text."""

from contextlib import closing
from pathlib import Path
from typing import Any

from ..errors import InputError

Sheet = dict[int, list[str]]  # by its number, each row that holds anything


class Uncertain(str):
    """A cell that may show something else than it holds. It is refused only where it is used."""

    coordinate = ""

    def refusal(self) -> InputError:
        return InputError(
            f"cell {self.coordinate} is a formula, a date or a formatted number, so what it shows "
            'is not certain. Save the sheet as "CSV UTF-8"'
        )


def sheets_in(path: Path) -> dict[str, Sheet]:
    """Every sheet that holds cells, by its title."""
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True)) as book:
        sheets = {sheet.title: _rows(sheet) for sheet in book.worksheets}
    return {title: rows for title, rows in sheets.items() if rows}


def _rows(sheet: Any) -> Sheet:
    sheet.reset_dimensions()  # one formatted cell far away would make millions of them
    texts = {(c.row, c.column): _text(c) for row in sheet for c in row if c.value is not None}
    numbers = sorted({number for number, _ in texts})
    columns = sorted({column for _, column in texts})
    return {number: [texts.get((number, column), "") for column in columns] for number in numbers}


def _text(cell: Any) -> str:
    if cell.data_type == "n":
        text = f"{cell.value:.15g}"
        whole = cell.number_format == "0" and cell.value == int(cell.value)
        certain = whole or cell.number_format in ("General", "@")
    else:
        text = str(cell.value).replace("\r\n", "\n")
        certain = cell.data_type not in ("f", "d", "e")  # a formula, a date or an error
    if certain:
        return text
    uncertain = Uncertain(text)
    uncertain.coordinate = cell.coordinate
    return uncertain
