"""A table as CSV, LaTeX or Markdown, in which users' text stays text."""

import json
import re
from typing import Any

import numpy as np
import pandas as pd

_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "−": "$-$",
}


def as_csv(table: pd.DataFrame) -> str:
    def inert(cell: Any) -> Any:  # a spreadsheet would run these as formulas
        if isinstance(cell, np.ndarray | list):  # NumPy would print only the ends of a long one
            return json.dumps(cell, ensure_ascii=False, default=lambda part: part.tolist())
        return (
            f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell
        )

    safe = table.map(inert).rename(columns=inert)
    return safe.to_csv(index=False, float_format="%.10g", lineterminator="\n")


def _cells(table: pd.DataFrame) -> tuple[list[list[str]], list[bool]]:
    """The header and rows as text, and which columns hold numbers."""

    decimals = {  # a column that was rounded keeps its own number of places
        name: next((k for k in range(3) if column.round(k).equals(column)), 3)
        for name, column in table.select_dtypes(float).items()
    }

    def text(column: object, cell: Any) -> str:
        if cell is None or cell is pd.NA or (isinstance(cell, float) and np.isnan(cell)):
            return ""
        if isinstance(cell, float):
            small = re.fullmatch("p|p_.*", str(column)) or 0 < abs(cell) < 0.001
            return f"{cell:.2g}" if small else f"{cell:.{decimals.get(column, 3)}f}"
        return repr(cell) if column == "joiner" else " ".join(str(cell).splitlines())

    rows = [list(map(text, table.columns, row)) for row in table.itertuples(index=False)]
    numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes]
    return [[text("", column) for column in table.columns], *rows], numeric


def as_latex(table: pd.DataFrame) -> str:
    def cell(text: str, number: bool) -> str:
        if number and re.fullmatch(r"-?[\d.]+(e-\d+)?", text):
            return "$" + re.sub(r"e-0*(\d+)", r" \\times 10^{-\1}", text) + "$"
        # After a row's closing \\, a bracket or a star would be read as its argument.
        return re.sub(r"^\s*[\[*]", r"{\g<0>}", text.translate(str.maketrans(_LATEX)))

    def line(row: list[str]) -> str:
        if len(row) > 1 and not any(row[1:]):
            return rf"\multicolumn{{{len(row)}}}{{l}}{{\textit{{{cell(row[0], False)}}}}} \\"
        return " & ".join(map(cell, row, numeric)) + r" \\"

    cells, numeric = _cells(table)
    header, *rows = map(line, cells)
    figures = [
        n or any(re.match(r"[+−]?\d+ [\[/]", row[i]) for row in cells)
        for i, n in enumerate(numeric)
    ]
    begin = r"\begin{tabular}{" + "".join("lr"[right] for right in figures) + "}"
    return "\n".join(
        [begin, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", "\\end{tabular}\n"]
    )


def as_markdown(table: pd.DataFrame) -> str:
    cells, numeric = _cells(table)
    header, *rows = ([escape_markdown(cell) for cell in row] for row in cells)
    rule = ["--:" if number else ":--" for number in numeric]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~#!])", r"\\\1", text)
