"""Save a figure or a table in the forms that a paper needs. Reruns give identical files."""

import io
import os
import re
import warnings
from itertools import combinations
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from ..analysis.captions import caption
from ..errors import InputError
from .files import write
from .intervals import inches
from .markup import as_csv, as_latex, as_markdown, latex, warn_of_latex_needs
from .tables import ANY_P, Names, flat, for_paper

SUFFIXES = ("pdf", "svg", "png", "tex", "md", "csv", "txt", "caption.tex")
_FOR_PRINT: Any = {"pdf.fonttype": 42, "svg.hashsalt": "statebench_nb", "savefig.bbox": None}
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def figure_folder() -> Path:
    """Where exports go by default: `$STATEBENCH_FIGURES`, or else `results/`.

    >>> sb.export(flips, "gap")[0].parent == sb.figure_folder()
    True
    """
    return Path(os.environ.get("STATEBENCH_FIGURES") or "results")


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
        width: Inches, "column" (3.3) or "page" (6.8); by default as it was drawn. A figure that
            does not fit it is refused. For a table, "page" notes that it is too wide for a column.
        folder: Where to write; by default `figure_folder()`.
        caption: Words of your own, to open the caption.
        height: Inches; by default as it was drawn.
        names: For a table: what to print for any value or heading. They may hold $maths$.
        table: For a figure that you drew yourself: its numbers, for the CSV and the caption.

    >>> [path.name for path in sb.export(sb.accuracy(scores), "mine")]
    ['mine.tex', 'mine.md', 'mine.csv', 'mine.txt', 'mine.caption.tex']
    """
    # Windows forbids these signs, and a leading dot would hide the files.
    if not re.fullmatch(r'[^.\s<>:"/\\|?*][^<>:"/\\|?*\x00-\x1f]*', str(name)):
        raise InputError(
            f'{name!r} is not a plain file name, which has none of <>:"/\\|?*. '
            "Choose the place with folder=."
        )
    if isinstance(figure_or_table, pd.DataFrame | pd.Series):
        files = table_files(figure_or_table, name, caption, names)
        if width == "page":
            files[f"{name}.tex"] = b"% For a page's width, as in table*.\n" + files[f"{name}.tex"]
    elif names:
        raise InputError("A figure is saved as it was drawn. Give names= to the plot.")
    else:
        files = figure_files(figure_of(figure_or_table), name, caption, table, width, height)
    siblings = [f"{name}.{suffix}" for suffix in SUFFIXES]
    return write(Path(folder or figure_folder()).expanduser(), files, replaces=siblings)


def table_files(
    table: pd.DataFrame, name: str, opening: str = "", names: Names = None
) -> dict[str, bytes]:
    printed = for_paper(table, names)
    texts = {
        f"{name}.tex": as_latex(printed, names),
        f"{name}.md": as_markdown(printed),
        f"{name}.csv": as_csv(flat(table)),
    }
    warn_of_latex_needs(name, texts[f"{name}.md"])
    files = {file: text.encode() for file, text in texts.items()}
    return files | _caption_files(name, [opening, printed.caption], names)


def figure_files(
    figure: Figure,
    name: str,
    opening: str = "",
    table: pd.DataFrame | None = None,
    width: str | float | None = None,
    height: float | None = None,
) -> dict[str, bytes]:
    files = {f"{name}.{kind}": image for kind, image in images(figure, width, height).items()}
    drawn = _drawn_rows(figure)
    table = drawn if table is None else flat(table)
    if table is None:
        return files | _caption_files(name, [opening])
    files[f"{name}.csv"] = as_csv(table).encode()
    # No figure of ours shows a p, and we cannot know that a user's shows our intervals.
    unseen = [*ANY_P, "low"] if drawn is None else list(ANY_P)
    keys = dict.fromkeys(ax.key for ax in figure.axes if hasattr(ax, "key"))
    method = caption(table.drop(columns=unseen, errors="ignore"))
    return files | _caption_files(name, [opening, *keys, method])


def _caption_files(name: str, parts: list[str], names: Names = None) -> dict[str, bytes]:
    text = " ".join(part for part in parts if part and isinstance(part, str))
    warn_of_latex_needs(f"{name}'s caption", text)
    return {
        f"{name}.txt": f"{text}\n".encode(),
        f"{name}.caption.tex": f"{latex(text, names)}\n".encode(),
    }


def figure_of(drawn: Any) -> Figure:
    parts = np.ravel(np.array(drawn, object)) if pd.api.types.is_list_like(drawn) else [drawn]
    # Twice, since axes may lie in a subfigure.
    figures = {getattr(getattr(part, "figure", None), "figure", None) for part in parts}
    figure = figures.pop() if len(figures) == 1 else None
    if not isinstance(figure, Figure):
        raise InputError("Export one table, or one figure, its axes or a seaborn grid.")
    return figure


def images(
    figure: Figure, width: str | float | None = None, height: float | None = None
) -> dict[str, bytes]:
    """The figure in each kind of file. Its size and layout are then put back."""
    drawn_width, drawn_height = figure.get_size_inches()
    engine = figure.get_layout_engine()
    files = {}
    try:
        if width:
            figure.draw_without_rendering()
            overprinted = _overprinted(figure)
        figure.set_size_inches(inches(width) or drawn_width, inches(height) or drawn_height)
        with warnings.catch_warnings():
            if width:  # a layout that fails is refused below
                warnings.filterwarnings("ignore", "constrained_layout not applied")
            figure.draw_without_rendering()
        if engine:
            _freeze_layout(figure)
        extent = _extent(figure)
        if width and not _fits(figure, extent, overprinted):
            raise InputError(
                f"This figure was drawn {drawn_width:.2g} inches wide, and does not fit in "
                f"{inches(width):g}. Give the plot its width, as in plot.accuracy(table, "
                f"width={width!r}) or plt.subplots(figsize=…, layout='constrained')."
            )
        with plt.rc_context(_FOR_PRINT):
            for kind, undated in _UNDATED.items():
                buffer = io.BytesIO()
                figure.savefig(buffer, format=kind, dpi=300, metadata=undated, bbox_inches=extent)
                files[kind] = buffer.getvalue()
    finally:
        figure.set_size_inches(drawn_width, drawn_height)
        figure.set_layout_engine(engine or "none")
    return files


def _fits(figure: Figure, extent: Bbox | None, overprinted_before: int) -> bool:
    """Nothing lies beside the page, no more labels collide, and our intervals have room to show."""
    too_wide = extent is not None and extent.width > figure.get_figwidth() + 0.01
    ours = [ax for ax in figure.axes if hasattr(ax, "rows")]
    squeezed = any(ax.bbox.width < 0.7 * figure.dpi for ax in ours)
    return not (too_wide or squeezed or _overprinted(figure) > overprinted_before)


def _overprinted(figure: Figure) -> int:
    """How many pairs of titles and axis labels run into each other. Slanted ones only seem to."""
    texts: list[Text] = []
    for ax in figure.axes:
        least, most = sorted(ax.get_xlim())
        ticks = [tick for tick in ax.get_xticklabels() if least <= tick.get_position()[0] <= most]
        texts += [ax.title, ax.xaxis.label, *ticks]
    upright = [t for t in texts if t.get_visible() and t.get_text() and not t.get_rotation() % 90]
    boxes = [text.get_window_extent().padded(figure.dpi / 144) for text in upright]
    return sum(one.overlaps(other) for one, other in combinations(boxes, 2))


def _freeze_layout(figure: Figure) -> None:
    """Rounded, because the layout solver's last digits differ from run to run."""
    figure.set_layout_engine("none")
    for ax in figure.axes:
        in_layout = ax.get_in_layout()
        ax.set_position(np.round(ax.get_position(original=True).bounds, 5))
        ax.set_in_layout(in_layout)


def _extent(figure: Figure) -> Bbox | None:
    """None if all lies on the page. Or else the page, widened to hold what lies beyond it."""
    headings = [text for ax in figure.axes if hasattr(ax, "rows") for text in ax.texts]
    artists = [*figure.get_default_bbox_extra_artists(), *headings]
    drawn = figure.get_tightbbox(bbox_extra_artists=artists)
    page = figure.bbox_inches
    margin = page.padded(0.005)
    if margin.contains(*drawn.min) and margin.contains(*drawn.max):
        return None
    return Bbox(np.round(Bbox.union([page, drawn.padded(0.03)]).get_points(), 3))


def _drawn_rows(figure: Figure) -> pd.DataFrame | None:
    """What `plot.intervals` drew, without its working columns."""
    parts = [ax.rows for ax in figure.axes if hasattr(ax, "rows")]
    if not parts:
        return None
    rows = pd.concat(parts).filter(regex="^(?!_)")
    return flat(rows.sort_index() if rows.index.is_unique else rows)
