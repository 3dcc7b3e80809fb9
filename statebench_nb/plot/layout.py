"""What the figures share: the style, named rows under headings, intervals and captions."""

import textwrap
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties

from ..mistakes import public
from .fitting import Fitted, Names, caption_of, grow, panel
from .names import described
from .style import WIDTHS, settings

F = TypeVar("F", bound=Callable[..., Any])
GUIDE: dict[str, Any] = {"color": "0.45", "linestyle": "--", "linewidth": 0.7, "zorder": 0}
FLOOR: dict[str, Any] = GUIDE | {"color": "0.15", "linestyle": ":", "linewidth": 1}
MOST_ROWS = 80  # past this, a heat map takes the place of a row for each


def styled(draw: F) -> F:
    """Draw in the project's style, and remember the table so that `export` can save it too."""

    @public
    @wraps(draw)
    def drawn(*args: Any, **kwargs: Any) -> Any:
        table = args[0] if args else kwargs.pop("table" if "table" in kwargs else "scores")
        table = table.reset_index(drop=True)
        # Start the backend first. Inside rc_context, a notebook's switch to showing figures
        # would be undone on the way out, and no later figure would appear.
        plt.draw_if_interactive()
        with plt.rc_context(settings()):
            axes = draw(table, *args[1:], **kwargs)
            first = np.ravel(axes)[0]
            figure = first.get_figure(root=True)
            if panel(first).table is None:
                panel(first).table = table
            for ax in np.ravel(axes):  # the user's own axes were made in another style
                ax.tick_params(labelsize=7, labelfontfamily=plt.rcParams["font.family"])
                for text in (ax.xaxis.label, ax.yaxis.label):
                    text.set(size=8, family=plt.rcParams["font.family"], parse_math=False)
                for text in (*ax.get_xticklabels(), *ax.get_yticklabels()):
                    text.set_parse_math(False)
                panel(ax)
            if not isinstance(figure.get_layout_engine(), Fitted):
                figure._layout_engine = Fitted()  # the setter refuses a figure with a colour bar
            if not figure.get_supxlabel() or figure._supxlabel.get_gid() == "caption":
                figure.supxlabel(caption_of(figure), fontsize=7, gid="caption")
            grow(figure)
        return axes

    return cast(F, drawn)


def positions(groups: pd.Series) -> np.ndarray:
    """Rows run down the page, group by group, with room above each group for its heading."""
    codes = pd.factorize(groups)[0]
    return np.argsort(np.argsort(codes, kind="stable")) + 1.5 * (codes + 1)


def rows(groups: pd.Series, names: pd.Series, ax: Axes | None) -> Axes:
    y = positions(groups)
    if ax is None:
        wide = names.str.len().max() > 22 or groups.str.len().max() > 50
        ax = plt.subplots(figsize=(WIDTHS["page" if wide else "column"], 0.9 + 0.14 * y.max()))[1]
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
            bbox={"color": "white", "pad": 0.5},
            annotation_clip=False,
        )
        text.set_in_layout(False)
        panel(ax).headings.append(text)
    name_ticks(ax.yaxis, y, names)
    ax.set_ylim(y.max() + 0.7, -0.1)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color="0.93", linewidth=0.5)
    ax.set_axisbelow(True)
    sns.despine(ax=ax, left=True)
    return ax


def name_ticks(axis: Any, at: Any, names: Any, whole: bool = False) -> None:
    axis.set_ticks(at)
    axis.set_major_formatter(Names(at, names, FontProperties(size=7), whole))


def grid(count: int, height: float = 1.6) -> list[Axes]:
    """Panels in rows of two."""
    columns = min(2, count)
    lines = -(-count // columns)
    figure = plt.figure(
        figsize=(WIDTHS["page" if columns == 2 else "column"], 0.9 + height * lines)
    )
    return [figure.add_subplot(lines, columns, number + 1) for number in range(count)]


def heat_map(cells: pd.DataFrame, ax: Axes | None, label: str, **options: Any) -> Axes:
    """For tables too long for a row each. `cells` has the columns row, column and value."""
    square = cells.pivot_table("value", "row", "column", sort=False)
    ax = ax or plt.subplots(figsize=(WIDTHS["page"], 2 + 0.14 * len(square)))[1]
    bar = {"aspect": 40, "fraction": 0.03}
    sns.heatmap(square, ax=ax, xticklabels=False, yticklabels=False, cbar_kws=bar, **options)
    name_ticks(ax.yaxis, np.arange(len(square)) + 0.5, square.index)
    name_ticks(ax.xaxis, np.arange(square.shape[1]) + 0.5, square.columns, whole=True)
    ax.set(xlabel=label, ylabel="")
    return ax


def interval(
    ax: Axes, row: dict[Any, Any], value: str, y: float, look: dict[str, Any], scale: float = 1
) -> None:
    ax.hlines(y, scale * row["low"], scale * row["high"], color=look["color"])
    ax.plot(scale * row[value], y, linestyle="", clip_on=False, **look)


def margin_note(ax: Axes, y: float, text: str) -> None:
    place: dict[str, Any] = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
    note = ax.annotate(text, (1, y), (5, 0), va="center", fontsize=6.5, color="0.25", **place)
    panel(ax).notes.append(note)


def chance_lines(line: Callable[..., Any], table: pd.DataFrame) -> None:
    for chance in table.chance.dropna().round(3).unique():
        line(chance, **GUIDE)


def caption(ax: Axes, text: str, table: pd.DataFrame, *more: str) -> None:
    """`text` names the intervals' method, and `more` any other marks."""
    panel(ax).caption = described(table, text, *more)


def wrap(text: str, width: int) -> str:
    return textwrap.fill(text, width, break_on_hyphens=False)
