"""What the figures share: the style, named rows under headings, intervals and captions."""

import inspect
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.ticker import PercentFormatter

from ..aliases import moved
from ..analysis.account import described, labels, measure
from ..arguments import public
from ..columns import Row, keys_of
from ..errors import InputError
from ..rows import optional
from ..words import name
from .fitting import choose_height, grow, has_fixed_height
from .panels import our_caption, panel, recolour, respell
from .spelling import checked_names, literal
from .style import RC, WIDTHS, Look, Palette, Style, settings
from .wrapping import Names

P = ParamSpec("P")
Drawn = TypeVar("Drawn")
GUIDE: Look = {"color": "0.45", "linestyle": "--", "linewidth": 0.7, "zorder": 0}
FLOOR: Look = GUIDE | {"color": "0.15", "linestyle": ":", "linewidth": 1}
MOST_ROWS = 80  # past this, a heat map takes the place of a row for each


def styled(draw: Callable[P, Drawn]) -> Callable[P, Drawn]:
    """Draw in the project's style, apply the `Style`, and remember the table for `export`."""
    signature = inspect.signature(draw)
    own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
        for name in Style.__annotations__
    ]

    @wraps(draw)
    def drawn(
        *args: Any, names: Any = None, palette: Palette = None, order: Any = None, **kwargs: Any
    ) -> Drawn:
        table, names = args[0] if args else kwargs.pop(own[0].name), checked_names(names)
        table = (table if order is None else _in_order(table, order)).reset_index(drop=True)
        # Start the backend first. Inside rc_context, a notebook's switch to showing figures
        # would be undone on the way out, and no later figure would appear.
        plt.draw_if_interactive()
        with plt.rc_context(settings()):
            result = draw(table, *args[1:], **kwargs)  # type: ignore[call-arg]
            axes = np.ravel(np.array(result))
            if panel(axes[0]).table is None:
                panel(axes[0]).table = table
            measured = measure(cast(pd.DataFrame, panel(axes[0]).table))
            for ax in axes:
                panel(ax).names, panel(ax).palette = names, palette
                for label in (ax.xaxis.label, ax.yaxis.label):
                    label.set_text(re.sub("^Accuracy", measured, label.get_text()))
            recolour(axes, palette)
            _finish(axes)
        return result

    vars(drawn)["__signature__"] = signature.replace(parameters=[*own, *shared])
    return cast(Callable[P, Drawn], public(drawn))


def _finish(axes: Iterable[Axes]) -> None:
    rc = plt.rcParams
    for ax in axes:  # the user's own axes were made in another style
        ax.tick_params("x", labelsize=rc["xtick.labelsize"], labelfontfamily=rc["font.family"])
        ax.tick_params("y", labelsize=rc["ytick.labelsize"], labelfontfamily=rc["font.family"])
        plt.setp(
            [ax.xaxis.label, ax.yaxis.label], size=rc["axes.labelsize"], family=rc["font.family"]
        )
    figure = cast(Figure, ax.get_figure(root=True))
    vars(figure)["_statebench_nb_font"] = FontProperties(size=rc["legend.fontsize"])
    if not figure.get_supxlabel() or our_caption(figure):
        figure.supxlabel("caption", fontsize=rc["legend.fontsize"], gid="caption", label="caption")
    respell(figure, {})
    grow(figure, has_fixed_height(figure))


def _in_order(table: pd.DataFrame, order: Sequence[object]) -> pd.DataFrame:
    """As in seaborn: the levels that are listed, in that order. They may be of several columns."""
    wanted = [str(level) for level in ([order] if isinstance(order, str) else order)]
    place, ranks, found = {level: at for at, level in enumerate(wanted)}, {}, set[str]()
    table = table.reset_index(drop=True)
    for column in dict.fromkeys(
        c for c in ("model", *keys_of(table), "a", "b", "term", "series") if c in table
    ):
        levels = table[column].astype(str)
        levels = levels.where(levels.isin(wanted), levels.map(name, na_action="ignore"))
        if levels.isin(wanted).any():
            ranks[column], found = levels.map(place), found | set(levels)
    if absent := [level for level in wanted if level not in found]:
        raise InputError(f"order lists {absent[0]!r}, which is in no row of the table.")
    kept = pd.DataFrame(ranks).dropna()
    if kept.empty:
        raise InputError("No row of the table has only levels that order lists.")
    ordered = table.loc[kept.sort_values(list(ranks), kind="stable").index]
    ordered.attrs["ordered"] = list(ranks)
    return ordered


def new_axes(width: str, height: float, count: int = 1, columns: int = 1) -> list[Axes]:
    figure = plt.figure(figsize=(WIDTHS[width], height))
    choose_height(figure, height)
    return [figure.add_subplot(-(-count // columns), columns, n + 1) for n in range(count)]


def grid(count: int, height: float = 1.6) -> list[Axes]:
    """Panels in rows of two."""
    columns = min(2, count)
    return new_axes(
        "page" if count > 1 else "column", 1 + height * -(-count // columns), count, columns
    )


def by_panel(table: pd.DataFrame, height: float, *drawn: str) -> list[tuple[Axes, pd.DataFrame]]:
    """A titled panel for each model and setting, with its rows. The columns `drawn` vary in it."""
    parts = table.groupby(
        labels(table, ["model", *keys_of(table, "formatter", *drawn)]), sort=False
    )
    found = []
    for ax, (title, own) in zip(grid(len(parts), height), parts, strict=True):
        from_data(ax, ax.set_title(""), title)
        chance_lines(ax.axhline, own)
        ax.set(ylabel="Accuracy", ylim=(-0.05, 1.05))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        found.append((ax, own))
    return found


def from_data(ax: Axes, text: Text, label: object) -> Text:
    """Set a label that comes from the data: it stays text, and `names` may replace it."""
    panel(ax).labels[text] = str(label)
    text.set_text(literal(str(label)))
    return text


def positions(groups: pd.Series) -> np.ndarray:
    """Rows run down the page, group by group, with room above each group for its heading."""
    codes = pd.factorize(groups)[0]
    return np.argsort(np.argsort(codes, kind="stable")) + 1.5 * (codes + 1)


def rows(groups: pd.Series, names: pd.Series, ax: Axes | None) -> Axes:
    y, size = positions(groups), _tick_size()
    if ax is None:
        wide = names.str.len().max() > 22 or groups.str.len().max() > 50
        [ax] = new_axes("page" if wide else "column", 0.9 + 0.02 * size * y.max())
    for heading, at in (pd.Series(y).groupby(groups.to_numpy()).min() - 1).items():
        # Started at the labels' left edge and kept out of the layout, a long name costs no width.
        text = ax.annotate(
            "",
            (0, at),
            xycoords=(lambda renderer: ax.yaxis.get_tightbbox(renderer) or ax.bbox, "data"),
            fontsize=min(size + 0.5, max(size, plt.rcParams["font.size"])),
            weight="bold",
            va="center",
            bbox={"color": "white", "pad": 0.5},
            annotation_clip=False,
            in_layout=False,
        )
        panel(ax).headings.append(from_data(ax, text, heading))
    name_ticks(ax.yaxis, y, names)
    ax.set_ylim(y.max() + 0.7, -0.1)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color="0.93", linewidth=0.5)
    ax.set_axisbelow(True)
    sns.despine(ax=ax, left=True)
    return ax


def each_row(table: pd.DataFrame, groups: pd.Series) -> Iterator[tuple[float, Row]]:
    return zip(positions(groups), table.to_dict("records"), strict=True)


def name_ticks(
    axis: Axis, at: Iterable[float], names: Iterable[object], whole: bool = False
) -> None:
    axis.set_ticks(at := list(at))
    axis.set_major_formatter(Names(at, names, FontProperties(size=_tick_size()), whole))


def _tick_size() -> float:
    return FontProperties(size=plt.rcParams["ytick.labelsize"]).get_size()


def heat_map(cells: pd.DataFrame, ax: Axes | None, label: str, **options: object) -> Axes:
    """For tables too long for a row each. `cells` has the columns row, column and value."""
    square = cells.pivot_table("value", "row", "column", sort=False)
    ax = ax or new_axes("page", 2 + 0.14 * len(square))[0]
    bar = {"aspect": 40, "fraction": 0.03}
    sns.heatmap(square, ax=ax, xticklabels=False, yticklabels=False, cbar_kws=bar, **options)
    name_ticks(ax.yaxis, np.arange(len(square)) + 0.5, square.index)
    name_ticks(ax.xaxis, np.arange(square.shape[1]) + 0.5, square.columns, whole=True)
    ax.set(xlabel=label, ylabel="")
    return ax


def in_series(ax: Axes, series: Hashable, *artists: Artist, listed: bool = False) -> None:
    """Note what a palette should colour alike. If `listed`, the last artist goes in the legend."""
    panel(ax).series.setdefault(series, []).extend(artists)
    if listed and str(series) not in panel(ax).legend:
        panel(ax).legend[str(series)] = artists[-1]
        artists[-1].set_label(literal(str(series)))


def interval(ax: Axes, row: Row, value: str, y: float, look: Look, scale: float = 1) -> None:
    line = ax.hlines(y, scale * row["low"], scale * row["high"], color=look["color"])
    series = next((row[c] for c in ("formatter", "model", "a") if pd.notna(row.get(c))), None)
    in_series(ax, series, line, *ax.plot(scale * row[value], y, linestyle="", **look))


def points_with_intervals(
    ax: Axes, series: Hashable, x: Any, own: pd.DataFrame, look: Look
) -> None:
    """The accuracies of one series, upright."""
    lines = ax.vlines(x, own.low, own.high, color=look["color"])
    in_series(ax, series, lines, *ax.plot(x, own.accuracy, linestyle="", **look), listed=True)
    for at, high, count in zip(x, own.high, optional(own, "unreadable", 0), strict=True):
        if count:
            ax.annotate(
                f"{count:.0f}?",
                (at, high),
                (0, 1),
                textcoords="offset points",
                ha="center",
                fontsize=_tick_size() - 2,
            )


def unreadable_marks(table: pd.DataFrame) -> str:
    return (
        "Above an interval: its unreadable answers" if any(optional(table, "unreadable", 0)) else ""
    )


def margin_note(ax: Axes, y: float, text: str) -> None:
    place: Look = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
    size = _tick_size() - (0.5 if _tick_size() == RC["ytick.labelsize"] else 0)
    note = ax.annotate(text, (1, y), (5, 0), va="center", fontsize=size, color="0.25", **place)
    panel(ax).notes.append(note)


def chance_lines(line: Callable[..., object], table: pd.DataFrame) -> None:
    for chance in table.chance.dropna().round(3).unique():
        line(chance, **GUIDE)


def chance_marks(table: pd.DataFrame) -> str:
    return "Dashed: chance" if table.chance.notna().any() else ""


def caption(ax: Axes, text: str, table: pd.DataFrame, *more: str) -> None:
    """`text` names the intervals' method, and `more` any other marks."""
    panel(ax).caption = described(table, text, *more)


__getattr__ = moved(__name__)
