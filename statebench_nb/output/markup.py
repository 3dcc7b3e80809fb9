"""Tables as CSV, LaTeX and Markdown. Users' text stays text."""

import json
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..analysis.statistics import LEAST_P
from ..errors import warn
from ..rows import FORMULA
from .tables import ANY_P, Names, Printed

# What pdflatex prints with no further package, besides ASCII.
PLAIN_LATEX = (
    "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿ"
    "ĆćČčĎďĚěĞğİıŁłŃńŇňŐőŒœŘřŚśŞşŠšŤťŮůŰűŹźŻżŽž"
    "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
    "−–—…‘’“”≤≥≠≈±×÷→←∞°§·"
)
_SCALED_TO_THE_LINE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


def as_csv(table: pd.DataFrame) -> str:
    safe = table.map(_inert).rename(columns=_inert)
    for column in table.select_dtypes(float).columns.intersection(ANY_P):
        p = table[column]
        is_a_bound = p.between(LEAST_P, LEAST_P * len(table))
        if is_a_bound.any():
            safe[column] = p.map("{:.10g}".format).mask(is_a_bound, p.map("<{:.1g}".format))
    return safe.to_csv(index=False, float_format="%.10g", lineterminator="\n")


def _inert(cell: object) -> object:
    """A list as JSON; and text that a spreadsheet would run, behind an apostrophe."""
    if isinstance(cell, np.ndarray | list):  # NumPy would print only the ends of a long one
        return json.dumps(cell, ensure_ascii=False, default=lambda part: part.tolist())
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def as_latex(printed: Printed, names: Names = None) -> str:
    def escaped(text: str) -> str:
        text = latex(" ".join(text.splitlines()), names)
        # After a row's closing \\, a [ or * would be read as its argument.
        return re.sub(r"^\s*[\[*]", r"{\g<0>}", text)

    cells = printed.cells.map(escaped).rename(columns=escaped)
    sides = "".join("r" if numeric else "l" for numeric in _numeric_columns(printed))
    lines = cells.to_latex(index=False, escape=False, column_format=f"@{{}}{sides}@{{}}").split(
        "\n"
    )
    first_row = lines.index(r"\midrule") + 1
    for row in printed.headings:  # across all columns, so that a long name widens none
        heading = rf"\textbf{{{cells.iloc[row, 0]}}}"
        lines[first_row + row] = rf"\multicolumn{{{len(sides)}}}{{@{{}}l@{{}}}}{{{heading}}} \\"
    tabular = "\n".join(lines).rstrip()
    return f"{{\\setlength{{\\tabcolsep}}{{4pt}}%\n{_SCALED_TO_THE_LINE}{{%\n{tabular}}}}}%\n"


def latex(text: str, names: Names = None) -> str:
    """Escaped, apart from any maths that was typed into `names`."""
    typed = " ".join((names or {}).values())
    maths = "|".join(map(re.escape, re.findall(r"\$[^$]+\$", typed))) or "(?!)"
    parts = re.split(f"({maths})", text)
    parts[::2] = map(_escaped, parts[::2])
    return "".join(parts)


def _escaped(text: str) -> str:
    from pylatexenc.latexencode import unicode_to_latex

    # TeX would make one sign of each of these pairs, such as a dash of two hyphens.
    pieces = re.split(r"(?<=-)(?=-)|(?<=')(?=')|(?<=[`!?])(?=`)|(?<=,)(?=,)", text)
    options = {"unknown_char_warning": False, "replacement_latex_protection": "braces"}
    encoded = "{}".join(unicode_to_latex(piece, **options) for piece in pieces)
    return encoded.replace("|", r"\textbar{}").replace("✓", r"\ensuremath{\checkmark}")


def warn_of_latex_needs(name: str, text: str) -> None:
    needy = [sign for sign in dict.fromkeys(text) if not sign.isascii() and sign not in PLAIN_LATEX]
    if needy:
        warn(
            f"The LaTeX of {name} has {' '.join(needy[:20])}, which may need more packages. "
            r"\usepackage[T1]{fontenc} and \usepackage{amssymb} cover European letters and common "
            "signs; others need XeLaTeX or the like. Or print other words, with names=."
        )


def as_markdown(printed: Printed) -> str:
    def line(cells: Iterable[str]) -> str:
        escaped = (re.sub(r"([\\`*_\[\]<>|$&~#!])", r"\\\1", cell) for cell in cells)
        return f"| {' | '.join(' '.join(cell.splitlines()) for cell in escaped)} |\n"

    rule = ["--:" if numeric else ":--" for numeric in _numeric_columns(printed)]
    return "".join(map(line, [printed.cells.columns, rule, *printed.cells.to_numpy()]))


def _numeric_columns(printed: Printed) -> list[bool]:
    body = printed.cells.drop(index=list(printed.headings))
    return [bool(cells.str.fullmatch(r"[-+−<\d.e%\[\], ]*").all()) for _, cells in body.items()]
