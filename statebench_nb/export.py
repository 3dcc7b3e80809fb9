"""Save a figure or a table in the forms that a paper needs. Reruns give identical files."""

import io
import os
import re
import shutil
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .analysis import captions
from .drawing import inches
from .errors import InputError, NotWritten, note
from .printing import Names, as_csv, as_latex, as_markdown, flat, for_paper, latex
from .scoring.committed import CHECKOUT

_FOR_PRINT: Any = {"pdf.fonttype": 42, "svg.hashsalt": "statebench_nb", "savefig.bbox": None}
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def figure_folder() -> Path:
    """`$STATEBENCH_FIGURES`; else `figures/local/` in a clone, or `figures/` outside one.

    >>> sb.figure_folder().name
    'figures'
    """
    default = CHECKOUT / "figures" / "local" if CHECKOUT else "figures"
    return Path(os.environ.get("STATEBENCH_FIGURES") or default)


def export(
    figure_or_table: Any,
    name: str,
    width: str | float | None = None,
    folder: str | Path | None = None,
    caption: str = "",
    height: float | None = None,
    names: Names = None,
    table: pd.DataFrame | None = None,
) -> list[Path]:
    """Save a figure as PDF, SVG and PNG, or a table as LaTeX and Markdown; with CSV and caption.

    Args:
        figure_or_table: A table; or any Matplotlib figure, its axes, or a seaborn grid.
        name: The files' name.
        width: Inches, "column" (3.3) or "page" (6.8); by default as it was drawn.
        folder: Where to write; by default `figure_folder()`.
        caption: Words of your own, to open the caption.
        height: Inches; by default as it was drawn.
        names: For a table: what to print for any value or heading. They may hold $maths$.
        table: For a figure that you drew yourself: its numbers, for the CSV and the caption.

    >>> [path.name for path in sb.export(sb.accuracy(scores), "mine")]
    ['mine.tex', 'mine.md', 'mine.csv', 'mine.txt', 'mine.caption.tex']
    """
    if not re.fullmatch(r"\w[\w. -]*", str(name)):
        raise InputError(f"{name!r} is not a plain file name. Choose the place with folder=.")
    if isinstance(figure_or_table, pd.DataFrame | pd.Series):
        table, (shown, said) = figure_or_table, for_paper(figure_or_table, names)
        files = {"tex": as_latex(shown, names).encode(), "md": as_markdown(shown).encode()}
    elif names:
        raise InputError("A figure is saved as it was drawn. Give names= to the plot.")
    else:
        figure = figure_of(figure_or_table)
        table = _drawn_rows(figure) if table is None else table
        files, said = (
            images(figure, width, height),
            "" if table is None else captions.caption(flat(table)),
        )
    if table is not None:
        files["csv"] = as_csv(flat(table)).encode()
    if said := " ".join(text for text in (caption, said) if text and isinstance(text, str)):
        files |= {"txt": f"{said}\n".encode(), "caption.tex": f"{latex(said, names)}\n".encode()}
    named = {f"{name}.{suffix}": content for suffix, content in files.items()}
    return write(Path(folder or figure_folder()).expanduser(), named)


def write(folder: Path, files: dict[str, bytes]) -> list[Path]:
    """The one writer. A file that would be replaced by other bytes is first kept in `earlier/`."""
    earlier = folder / "earlier" / f"{datetime.now():%Y-%m-%d_%H-%M-%S.%f}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".", folder) as staging:
            for name, content in files.items():
                if (path := folder / name).exists():
                    if path.read_bytes() == content:
                        continue
                    earlier.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(path, earlier)  # so that its name is never empty
                Path(staging, name).write_bytes(content)
                os.replace(Path(staging, name), path)
    except OSError as error:
        raise NotWritten(f"Cannot write to {folder}: {error}. No earlier file is lost.") from None
    if earlier.exists():
        note(f"The files that these replace are in {os.path.join(folder.name, 'earlier')}.")
    return [folder / name for name in files]


def figure_of(drawn: Any) -> Figure:
    parts = np.ravel(np.array(drawn, object)) if pd.api.types.is_list_like(drawn) else [drawn]
    figures = {getattr(getattr(part, "figure", None), "figure", None) for part in parts}
    if len(figures) != 1 or not isinstance(figure := figures.pop(), Figure):
        raise InputError("Export one table, or one figure, its axes or a seaborn grid.")
    return figure


def images(
    figure: Figure, width: str | float | None = None, height: float | None = None
) -> dict[str, bytes]:
    drawn, files = figure.get_size_inches(), {}
    engine, wanted = (
        figure.get_layout_engine(),
        (inches(width) or drawn[0], inches(height) or drawn[1]),
    )
    try:
        figure.set_size_inches(*wanted)
        figure.draw_without_rendering()
        # Laid out once, and rounded: the solver's last digits differ from run to run.
        figure.set_layout_engine("none")
        for ax in figure.axes if engine else ():
            takes_part = ax.get_in_layout()
            ax.set_position(np.round(ax.get_position(original=True).bounds, 5))
            ax.set_in_layout(takes_part)
        with plt.rc_context(_FOR_PRINT):
            for kind, undated in _UNDATED.items():
                figure.savefig(buffer := io.BytesIO(), format=kind, dpi=300, metadata=undated)
                files[kind] = buffer.getvalue()
    finally:
        figure.set_size_inches(*drawn)
        figure.set_layout_engine(engine or "none")
    return files


def _drawn_rows(figure: Figure) -> pd.DataFrame | None:
    """What `plot.intervals` drew, without its working columns."""
    if not (parts := [ax.rows for ax in figure.axes if hasattr(ax, "rows")]):
        return None
    rows = pd.concat(parts).filter(regex="^(?!_)")
    return rows.sort_index() if rows.index.is_unique else rows
