"""What the figures share: the style, named rows under headings, intervals and captions."""

import textwrap
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from ..rows import SETTINGS
from .export import TABLES
from .style import RC, WIDTHS, short_names

F = TypeVar("F", bound=Callable[..., Any])
GUIDE: dict[str, Any] = {"color": "0.45", "linestyle": "--", "linewidth": 0.7, "zorder": 0}
_ROW = 0.15  # inches


def styled(draw: F) -> F:
    """Draw in the project's style, and remember the table so that `export` can save it too."""

    @wraps(draw)
    def drawn(table: pd.DataFrame, *args: Any, **kwargs: Any) -> Any:
        table = table.reset_index(drop=True)
        # Start the backend first. Inside rc_context, a notebook's switch to showing figures
        # would be undone on the way out, and no later figure would appear.
        plt.draw_if_interactive()
        with plt.rc_context(RC):
            axes = draw(table, *args, **kwargs)
        TABLES[np.ravel(axes)[0].get_figure(root=True)] = table
        return axes

    return cast(F, drawn)


def splits(table: pd.DataFrame, first_result: str, *drawn: str) -> list[str]:
    """The columns besides the model that tell rows apart; they precede a table's results."""
    keys = [*table.columns[: list(table.columns).index(first_result)], *SETTINGS]
    return [
        key
        for key in dict.fromkeys(keys)
        if key in table and key not in ("model", *drawn)
        if key == "formatter" or table[key].nunique(dropna=False) > 1
    ]


def labels(table: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    def text(column: str) -> pd.Series:
        if column == "model":
            return short_names(table.model)
        if column == "revision":
            return table.revision.str[:14]
        if column == "joiner" or pd.api.types.is_numeric_dtype(table[column]):
            return table[column].map(lambda value: f"{column} {value!r}")
        return table[column].map(str)

    return pd.Series([", ".join(parts) for parts in zip(*map(text, columns), strict=True)])


def positions(groups: pd.Series) -> np.ndarray:
    """Rows run down the page, group by group, with room above each group for its heading."""
    codes = pd.factorize(groups)[0]
    return np.argsort(np.argsort(codes, kind="stable")) + 1.5 * (codes + 1)


def rows(groups: pd.Series, names: pd.Series, ax: Axes | None) -> Axes:
    y = positions(groups)
    if ax is None:
        wide = names.str.len().max() > 22 or groups.str.len().max() > 44
        size = WIDTHS["page" if wide else "column"], 0.85 + _ROW * (y.max() + 1)
        ax = plt.subplots(figsize=size)[1]
    headings = pd.Series(y).groupby(groups.to_numpy()).min() - 1
    for heading, at in headings.items():
        # Started at the labels' left edge and kept out of the layout, a long name costs no width.
        text = ax.annotate(
            str(heading),
            (0, at),
            xycoords=(lambda renderer: ax.yaxis.get_tightbbox(renderer) or ax.bbox, "data"),
            fontsize=7.5,
            weight="bold",
            va="center",
            bbox={"color": "white", "pad": 1},
            annotation_clip=False,
        )
        text.set_in_layout(False)
    ax.set_yticks(y, names)
    ax.set_ylim(y.max() + 0.7, -0.1)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color="0.93", linewidth=0.5)
    ax.set_axisbelow(True)
    sns.despine(ax=ax, left=True)
    return ax


def interval(
    ax: Axes, row: dict[Any, Any], value: str, y: float, look: dict[str, Any], scale: float = 1
) -> None:
    ax.hlines(y, scale * row["low"], scale * row["high"], color=look["color"])
    ax.plot(scale * row[value], y, linestyle="", clip_on=False, **look)


def margin_note(ax: Axes, y: float, text: str) -> None:
    place: dict[str, Any] = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
    ax.annotate(text, (1, y), (5, 0), va="center", fontsize=6.5, color="0.25", **place)


def chance_lines(line: Callable[..., Any], table: pd.DataFrame) -> None:
    for chance in table.chance.round(3).unique():
        line(chance, **GUIDE)


def caption(ax: Axes, text: str, table: pd.DataFrame) -> None:
    """The axis label spans the figure where it can: the axes of a column-wide figure are narrow."""
    label = f"{wrap(text, int(17 * ax.figure.bbox.width / ax.figure.dpi))}\n{origin(table)}".strip()
    if len(ax.figure.axes) == 1:
        ax.figure.supxlabel(label, fontsize=7)
    else:
        ax.set_xlabel(label, fontsize=7)


def origin(table: pd.DataFrame) -> str:
    parts = [
        f"{' and '.join(map(str, table[column].dropna().unique()))} {noun}"
        for column, noun in (("source", "problems"), ("wording", "wording"))
        if column in table and table[column].notna().any()
    ]
    return ", ".join(parts).capitalize()


def wrap(text: str, width: int) -> str:
    return textwrap.fill(text, width, break_on_hyphens=False)
