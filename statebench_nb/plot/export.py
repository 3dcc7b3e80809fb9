"""Save a figure or a table in the forms that a paper needs. Reruns give identical files."""

import io
import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..mistakes import public
from ..scoring.committed import CHECKOUT, MODELS
from .paper import for_paper
from .style import WIDTHS, settings
from .text_tables import as_csv, as_latex, as_markdown

_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def figure_folder(local: bool = False) -> Path:
    """`$STATEBENCH_FIGURES` or its `local/`; else `figures/local/`, which git ignores."""
    if root := os.environ.get("STATEBENCH_FIGURES"):
        return Path(root, "local" * local)
    return CHECKOUT / "figures" / "local" if CHECKOUT else Path("figures", "local" * local)


@public
def export(
    figure_or_table: Any,
    name: str,
    width: str | None = None,
    folder: str | Path | None = None,
    caption: bool = True,
) -> list[Path]:
    """Save a figure (or its axes) as PDF, SVG, PNG and CSV, or a table as LaTeX, Markdown and CSV.

    `width` is "column" or "page"; by default a figure keeps its own. The caption is also written
    to `name.txt`. With `caption=False` it is only there, and that file is returned too.
    """
    files = contents(figure_or_table, name, width, caption)
    target = (
        Path(folder).expanduser()
        if folder
        else figure_folder(_has_other_models(files.get(f"{name}.csv")))
    )
    return [path for path in write_together(target, files) if path.suffix != ".txt" or not caption]


def contents(figure_or_table: Any, name: str, width: str | None, caption: bool) -> dict[str, bytes]:
    """Each file of an export, by name."""
    if not re.fullmatch(r"\w[\w. -]*", name):
        raise ValueError(f"{name!r} is not a plain file name. Choose the place with folder=.")
    if width not in (None, *WIDTHS):
        raise ValueError(f"width is 'column' or 'page', not {width!r}.")
    if isinstance(figure_or_table, pd.DataFrame | pd.Series):
        printed, said = for_paper(table := flat(figure_or_table))
        images, texts = (
            {},
            {"csv": as_csv(table), "tex": as_latex(printed), "md": as_markdown(printed)},
        )
    else:
        from .fitting import caption_of, panels

        figure = figure_of(figure_or_table)
        images, said = _images(figure, width, caption), caption_of(figure)
        tables = [flat(own.table) for own in panels(figure).values() if own.table is not None]
        if len(tables) > 1:
            joined = pd.concat(tables, keys=range(1, len(tables) + 1)).droplevel(1)
            tables = [joined.reset_index(names="panel", allow_duplicates=True)]
        texts = {"csv": as_csv(tables[0])} if tables else {}
    texts |= {"txt": said + "\n"} if said else {}
    return {
        f"{name}.{suffix}": content
        for suffix, content in (images | {k: v.encode() for k, v in texts.items()}).items()
    }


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
        raise type(error)(f"Cannot write to {folder}, which is as it was: {error}") from None
    return [folder / name for name in files]


def figure_of(drawn: Any) -> Any:
    parts = np.ravel(np.array(drawn, object))
    figures = {
        part.get_figure(root=True) if hasattr(part, "get_figure") else None for part in parts
    }
    if len(figures) != 1 or None in figures:
        raise ValueError("Export one table, or one figure or its axes.")
    return figures.pop()


def flat(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """With one row of headers, and with an index that says something as columns."""
    table = pd.DataFrame(table)
    if any(table.index.names) or pd.api.types.is_string_dtype(table.index):
        table = table.reset_index(allow_duplicates=True)
    names = [" ".join(map(str, c)).strip() if isinstance(c, tuple) else c for c in table.columns]
    return table.set_axis(names, axis=1)


def _has_other_models(csv: bytes | None) -> bool:
    table = pd.read_csv(io.BytesIO(csv), dtype=str) if csv and csv.strip() else pd.DataFrame()
    compared = ["a", "b"] if {"a", "b", "difference"} <= set(table) else []  # flips(on="model")
    return not set(table[["model"] if "model" in table else compared].to_numpy().ravel()) <= set(
        MODELS
    )


def _images(figure: Any, width: str | None, caption: bool) -> dict[str, bytes]:
    from matplotlib import rc_context

    from .fitting import Fitted, grow

    engine, images = figure.get_layout_engine(), {}
    unmanaged: dict[Any, Any] = {"figure.constrained_layout.use": False, "figure.autolayout": False}
    with rc_context(settings() | unmanaged), ExitStack() as undo:
        undo.callback(figure.set_size_inches, figure.get_size_inches().copy())
        undo.callback(setattr, figure, "_layout_engine", engine)
        figure.set_figwidth(WIDTHS[width] if width else figure.get_figwidth())
        if not caption and (text := figure._supxlabel) and text.get_gid() == "caption":
            undo.callback(text.set_text, text.get_text())
            figure.set_figheight(
                figure.get_figheight() - text.get_window_extent().height / figure.dpi
            )
            text.set_text("")
        # Laid out once for all three files: that takes longer than drawing does.
        if isinstance(engine, Fitted):
            grow(figure)
        elif engine:
            engine.execute(figure)
        figure.set_layout_engine(None)
        for suffix, metadata in _UNDATED.items():
            figure.savefig(buffer := io.BytesIO(), format=suffix, metadata=metadata)
            images[suffix] = buffer.getvalue()
    return images
