"""Save a figure or a table in the forms that a paper needs. Reruns give identical files."""

import io
import os
import re
import tempfile
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Union, cast

import numpy as np
import pandas as pd

from ..arguments import public
from ..columns import facts_of, merged
from ..errors import InputError, NotWritten
from ..scoring.committed import CHECKOUT, MODELS
from .paper import for_paper
from .spelling import checked_names
from .style import WIDTHS, Palette
from .text_tables import as_csv, as_latex, as_markdown

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Exportable = Union[pd.DataFrame, pd.Series, "Figure", "Axes", np.ndarray, Sequence["Axes"]]


def figure_folder(local: bool = False) -> Path:
    """`$STATEBENCH_FIGURES`; else `figures/local/` in a clone, or `figures/` outside one.

    Args:
        local: Give its subfolder for models that are not the project's.

    >>> sb.figure_folder(local=True).name
    'local'
    """
    if root := os.environ.get("STATEBENCH_FIGURES"):
        return Path(root, "local") if local else Path(root)
    if CHECKOUT:
        return CHECKOUT / "figures" / "local"
    return Path("figures", "local") if local else Path("figures")


@public
def export(
    figure_or_table: Exportable,
    name: str,
    width: str | float | None = None,
    folder: str | Path | None = None,
    caption: bool = True,
    height: float | None = None,
    names: Mapping[str, str] | None = None,
) -> list[Path]:
    """Save a figure as PDF, SVG, PNG and CSV, or a table as LaTeX, Markdown and CSV.

    Args:
        figure_or_table: A table, a figure or its axes.
        name: The files' name.
        width: Inches, "column" (3.3) or "page" (6.8).
        folder: Where to write; by default `figure_folder()`.
        caption: Whether the figure holds its caption, which is also saved as text.
        height: Inches; by default what the figure needs.
        names: What to print for any model, format or condition.

    >>> [path.name for path in sb.export(sb.accuracy(scores), "mine")]
    ['mine.csv', 'mine.tex', 'mine.md']
    """
    files = contents(figure_or_table, name, width, caption, height, checked_names(names))
    local = not set(models_in(figure_or_table)) <= set(MODELS)
    target = Path(folder).expanduser() if folder else figure_folder(local)
    return [path for path in write_together(target, files) if path.suffix != ".txt" or not caption]


def contents(
    figure_or_table: Exportable,
    name: str,
    width: str | float | None,
    caption: bool,
    height: float | None = None,
    names: Mapping[str, str] | None = None,
    palette: Palette = None,
) -> dict[str, bytes]:
    """Each file of an export, by name."""
    if not re.fullmatch(r"\w[\w. -]*", name):
        raise InputError(f"{name!r} is not a plain file name. Choose the place with folder=.")
    inches = WIDTHS.get(width, width) if isinstance(width, str) else width
    for side in (inches, height):
        if side is not None and not (isinstance(side, int | float) and 1 <= side <= 40):
            raise InputError(
                f"A size is 1 to 40 inches, or a width 'column' or 'page'; not {side!r:.40}."
            )
    tables, names = list(map(flat, _tables(figure_or_table))), names or {}
    if isinstance(figure_or_table, pd.DataFrame | pd.Series):
        printed, said = for_paper(tables[0])
        images = dict[str, bytes]()
        texts = {
            "tex": as_latex(printed, names, tables[0]),
            "md": as_markdown(printed, names, tables[0]),
        }
    else:
        from .images import images_of

        images, said = images_of(
            figure_of(figure_or_table), cast(float, inches), height, caption, names, palette
        )
        texts = {}
    if len(tables) > 1:
        joined = pd.concat(tables, keys=range(1, len(tables) + 1)).droplevel(1)
        tables = [joined.reset_index(names="panel", allow_duplicates=True)]
    texts = (
        ({"csv": as_csv(tables[0])} if tables else {})
        | texts
        | ({"txt": f"{said}\n"} if said else {})
    )
    files = images | {suffix: text.encode() for suffix, text in texts.items()}
    return {f"{name}.{suffix}": content for suffix, content in files.items()}


def models_in(figure_or_table: Exportable) -> list[str]:
    """The models that a result is about. A baseline is none."""
    facts = merged(facts_of(flat(table)) for table in _tables(figure_or_table))
    return [] if facts.get("baseline") == ["True"] else facts.get("model", [])


def _tables(figure_or_table: Exportable) -> list[pd.DataFrame]:
    if isinstance(figure_or_table, pd.DataFrame | pd.Series):
        return [figure_or_table]
    from .panels import tables_in

    return tables_in(figure_of(figure_or_table))


def as_html_image(drawn: object, alt: str = "The results so far") -> str:
    """A figure for a page, a third larger than in print."""
    import matplotlib.pyplot as plt

    if drawn is None:
        return ""
    (figure := figure_of(drawn)).savefig(buffer := io.BytesIO(), format="png", dpi=200)
    plt.close(figure)
    data = b64encode(buffer.getvalue()).decode()
    width = round(130 * figure.get_figwidth())
    return f'<img src="data:image/png;base64,{data}" width="{width}" alt="{escape(alt)}">'


def write_together(folder: Path, files: dict[str, bytes], stale: Iterable[str] = ()) -> list[Path]:
    """Write all of `files` and remove `stale` ones; or, if anything fails, change nothing."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".", folder) as staging, ExitStack() as undo:
            for name, content in files.items():
                Path(staging, name).write_bytes(content)
            for name in {*files, *stale}:
                if (folder / name).is_file():
                    aside = (folder / name).replace(Path(staging, f"{name}.old"))
                    undo.callback(aside.replace, folder / name)
            for name in files:
                undo.callback(Path(staging, name).replace(folder / name).unlink)
            undo.pop_all()
    except OSError as error:
        raise NotWritten(f"Cannot write to {folder}, which is as it was: {error}") from None
    return [folder / name for name in files]


def figure_of(drawn: object) -> "Figure":
    parts = np.ravel(np.array(drawn, object))
    figures = {
        part.get_figure(root=True) if hasattr(part, "get_figure") else None for part in parts
    }
    if len(figures) != 1 or None in figures:
        raise InputError("Export one table, or one figure or its axes.")
    return cast("Figure", figures.pop())


def flat(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """With one row of headers, and with an index that says something as columns."""
    table = table.to_frame() if isinstance(table, pd.Series) else table
    if any(table.index.names) or pd.api.types.is_string_dtype(table.index):
        table = table.reset_index(allow_duplicates=True)
    names = [" ".join(map(str, c)).strip() if isinstance(c, tuple) else c for c in table.columns]
    return table.set_axis(names, axis=1)
