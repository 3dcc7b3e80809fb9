"""Save a figure or a table in the forms that a paper needs. Reruns give identical files."""

import os
import re
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ..scoring.committed import CHECKOUT, MODELS
from .style import RC, WIDTHS

TABLES: WeakKeyDictionary[Any, pd.DataFrame] = WeakKeyDictionary()  # the data behind each figure
_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's closing \\, a bracket or a star would be read as its argument
    "*": "{*}",
    "−": "$-$",
}


def figure_folder(local: bool = False) -> Path:
    """`$STATEBENCH_FIGURES`, else the checkout's `figures/`; or its `local/`, which git ignores."""
    root = Path(os.environ.get("STATEBENCH_FIGURES") or (CHECKOUT or Path()) / "figures")
    return root / "local" if local else root


def export(
    figure_or_table: Any, name: str, width: str | None = None, folder: str | Path | None = None
) -> list[Path]:
    """Save a figure (or its axes) as PDF, SVG, PNG and CSV, or a table as LaTeX, Markdown and CSV.

    `width` is "column" or "page"; by default a figure keeps its own. Without `folder`, results
    for other models than the project's own go to `figures/local/`.
    """
    if not re.fullmatch(r"\w[\w. -]*", name):
        raise ValueError(f"{name!r} is not a plain file name. Choose the place with folder=.")
    if width not in (None, *WIDTHS):
        raise ValueError(f"width is 'column' or 'page', not {width!r}.")
    if isinstance(figure_or_table, pd.DataFrame):
        figure, table = None, figure_or_table
    else:
        figure = np.ravel(figure_or_table)[0].get_figure(root=True)
        table = TABLES.get(figure)  # type: ignore[assignment]
    target = Path(folder).expanduser() if folder else figure_folder(_has_other_models(table))
    target.mkdir(parents=True, exist_ok=True)

    texts = {}
    if table is not None:
        table = table.reset_index() if any(table.index.names) else table
        flat = [" ".join(map(str, c)).strip() if isinstance(c, tuple) else c for c in table.columns]
        table = table.set_axis(flat, axis=1)
        texts["csv"] = _csv(table)
        if figure is None:
            texts |= {"tex": _latex(table), "md": _markdown(table)}
    for suffix, text in texts.items():
        (target / f"{name}.{suffix}").write_text(text, "utf-8", newline="\n")
    if figure is not None:
        _save(figure, target, name, width)
    return [target / f"{name}.{suffix}" for suffix in (*(_UNDATED if figure else ()), *texts)]


def _has_other_models(table: pd.DataFrame | None) -> bool:
    if table is None:
        return False
    compared = ["a", "b"] if {"a", "b", "only_a"} <= set(table) else []  # flips(on="model")
    columns = ["model"] if "model" in table else compared
    return not set(table[columns].to_numpy().ravel()) <= set(MODELS)


def _save(figure: Any, folder: Path, name: str, width: str | None) -> None:
    from matplotlib import rc_context

    size, engine = figure.get_size_inches().copy(), figure.get_layout_engine()
    unmanaged: dict[Any, Any] = {"figure.constrained_layout.use": False, "figure.autolayout": False}
    with rc_context(RC | unmanaged):
        try:
            figure.set_figwidth(WIDTHS[width] if width else size[0])
            if engine:  # once for all three files: it takes longer than drawing does
                # Constrained layout starts from where the axes are, which the last drawing set.
                for ax in figure.axes:
                    if ax.get_subplotspec():
                        ax.set_subplotspec(ax.get_subplotspec())
                engine.execute(figure)
                figure.set_layout_engine(None)
            for suffix, metadata in _UNDATED.items():
                figure.savefig(folder / f"{name}.{suffix}", metadata=metadata)
        finally:
            figure.set_size_inches(size)
            figure.set_layout_engine(engine)


def _csv(table: pd.DataFrame) -> str:
    def inert(cell: Any) -> Any:  # a spreadsheet would run these as formulas
        return (
            f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell
        )

    safe = table.map(inert).rename(columns=inert)
    return safe.to_csv(index=False, float_format="%.10g", lineterminator="\n")


def _cells(table: pd.DataFrame) -> tuple[list[list[str]], list[bool]]:
    """The header and rows as text, and which columns hold numbers."""

    def text(column: object, cell: Any) -> str:
        if cell is None or cell is pd.NA or (isinstance(cell, float) and np.isnan(cell)):
            return ""
        if isinstance(cell, float):
            return f"{cell:.2g}" if str(column).startswith("p_") else f"{cell:.3f}"
        return repr(cell) if column == "joiner" else " ".join(str(cell).splitlines())

    rows = [list(map(text, table.columns, row)) for row in table.itertuples(index=False)]
    numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes]
    return [[text("", column) for column in table.columns], *rows], numeric


def _latex(table: pd.DataFrame) -> str:
    def cell(text: str, number: bool) -> str:
        if number and re.fullmatch(r"-?[\d.]+(e-\d+)?", text):
            return "$" + re.sub(r"e-0*(\d+)", r" \\times 10^{-\1}", text) + "$"
        return text.translate(str.maketrans(_LATEX))

    cells, numeric = _cells(table)
    header, *rows = (" & ".join(map(cell, row, numeric)) + r" \\" for row in cells)
    begin = r"\begin{tabular}{" + "".join("lr"[number] for number in numeric) + "}"
    return "\n".join(
        [begin, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", "\\end{tabular}\n"]
    )


def _markdown(table: pd.DataFrame) -> str:
    cells, numeric = _cells(table)
    header, *rows = ([escape_markdown(cell) for cell in row] for row in cells)
    rule = ["--:" if number else ":--" for number in numeric]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~#!])", r"\\\1", text)
