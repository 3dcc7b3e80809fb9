"""A table as CSV, LaTeX or Markdown, in which users' text stays text."""

import json
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..words import as_typed_numbers
from .spelling import Spell, keeping_maths, speller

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
    def inert(cell: object) -> object:  # a spreadsheet would run these as formulas
        if isinstance(cell, np.ndarray | list):  # NumPy would print only the ends of a long one
            return json.dumps(cell, ensure_ascii=False, default=lambda part: part.tolist())
        return (
            f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell
        )

    safe = table.map(inert).rename(columns=inert)
    return safe.to_csv(index=False, float_format="%.10g", lineterminator="\n")


def _cells(
    table: pd.DataFrame, names: Mapping[str, str], escape: Spell, source: pd.DataFrame | None
) -> tuple[list[list[str]], list[bool]]:
    """The header and rows as escaped text, and which columns hold numbers.

    Names are for the values of `source`, which a printed cell may join, as in "a − b".
    """
    numeric = [
        pd.api.types.is_numeric_dtype(values) or column in table.attrs.get("numbers", ())
        for column, values in table.items()
    ]
    spell = speller([table if source is None else source], names, escape, keeping_maths(escape))

    def texts(values: pd.Series) -> list[str]:
        values = as_typed_numbers(values) if pd.api.types.is_float_dtype(values) else values
        return [
            spell(" ".join(str(cell).splitlines())) for cell in values.astype(object).fillna("")
        ]

    typed = set(table.attrs.get("typed", ())) - set(names)
    header = [keeping_maths(escape)(str(c)) if c in typed else spell(str(c)) for c in table.columns]
    return [
        header,
        *map(list, zip(*(texts(values) for _, values in table.items()), strict=True)),
    ], numeric


def as_latex(
    table: pd.DataFrame, names: Mapping[str, str] | None = None, source: pd.DataFrame | None = None
) -> str:
    def cell(text: str, number: bool) -> str:
        if number and re.fullmatch(r"-?[\d.]+(e-\d+)?", text):
            return "$" + re.sub(r"e-0*(\d+)", r" \\times 10^{-\1}", text) + "$"
        # After a row's closing \\, a bracket or a star would be read as its argument.
        return re.sub(r"^\s*[\[*]", r"{\g<0>}", text)

    def line(row: list[str]) -> str:
        if len(row) > 1 and not any(row[1:]):
            return rf"\multicolumn{{{len(row)}}}{{l}}{{\textit{{{cell(row[0], False)}}}}} \\"
        return " & ".join(map(cell, row, numeric)) + r" \\"

    cells, numeric = _cells(
        table, names or {}, lambda text: text.translate(str.maketrans(_LATEX)), source
    )
    header, *rows = map(line, cells)
    figures = [
        n or any(re.match(r"(\+|\$-\$)?\d+ [\[/]", row[i]) for row in cells)
        for i, n in enumerate(numeric)
    ]
    begin = r"\begin{tabular}{" + "".join("lr"[right] for right in figures) + "}"
    return "\n".join(
        [begin, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", "\\end{tabular}\n"]
    )


def as_markdown(
    table: pd.DataFrame, names: Mapping[str, str] | None = None, source: pd.DataFrame | None = None
) -> str:
    (header, *rows), numeric = _cells(table, names or {}, escape_markdown, source)
    rule = ["--:" if number else ":--" for number in numeric]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~#!])", r"\\\1", text)
