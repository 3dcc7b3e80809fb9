"""The one figure: estimates with their intervals, drawn by seaborn."""

import math
import re
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..analysis.groups import keys_of
from ..analysis.results import POINTS, fractions, titles
from ..errors import InputError
from ..rows import listed, require
from .colours import Palette, looks, styled
from .tables import Names, spelled

MOST_ROWS = 200
GUIDE: Any = {"color": "0.45", "linewidth": 0.7, "linestyle": "--", "zorder": 0}
Columns = str | Sequence[str] | None
_GUESSES = {"chance": ("Chance", "--"), "floor": ("Guess without the prompt", ":")}
_WIDTHS = {"column": 3.3, "page": 6.8}


class _Layout(NamedTuple):
    """What stands at each place along the axis that names the rows."""

    ticks: dict[float, str]
    headings: dict[float, str]
    subheadings: dict[float, str]


def intervals(
    table: pd.DataFrame,
    x: str,
    y: str,
    hue: str | None = None,
    *,
    orient: str = "h",
    lines: bool = False,
    group: Columns = None,
    panel: Columns = None,
    note: str | None = None,
    ax: Axes | None = None,
    names: Names = None,
    palette: Palette = None,
    order: Sequence[object] | None = None,
    width: str | float | None = None,
) -> Any:
    """Each row's estimate, between its `low` and `high`. Returns the axes; for panels, an array.

    Args:
        table: Any table with `low` and `high`.
        x: The column of estimates.
        y: The column that names the rows.
        hue: The column that gives colours and markers.
        orient: "v" puts the estimates in `y`, and the names in `x`.
        lines: With "v": `x` holds numbers, and each series is joined by a line.
        group: Columns that put rows under headings.
        panel: Columns that put rows in panels. They stack, unless the figure is a page wide.
        note: A column of text to write at right.
        ax: Axes of your own to draw in.
        names: What to print for any model, format or condition. They may hold $maths$.
        palette: Colours, as in seaborn. Without `hue`, they go to the rows' names.
        order: The levels to draw, in order.
        width: Inches, "column" (3.3) or "page" (6.8).

    >>> ax = sb.plot.intervals(sb.accuracy(scores), "accuracy", "formatter", hue="model")
    """
    if ax and hasattr(ax, "rows") and ax.has_data():
        raise InputError("These axes hold a plot already. Join the tables, and draw them once.")
    value, level = (x, y) if orient == "h" else (y, x)
    if hue is None and palette is not None and not lines:
        hue = level
    named_by = [level, *listed(group), *listed(panel)]
    table = require(table, [value, "low", "high", *named_by, *listed(hue), *listed(note)])
    if not table.index.is_unique:
        table = table.reset_index(drop=True)
    rows = _labelled(_in_order(table, order), level, listed(group), listed(panel), hue, names)
    if rows.duplicated(["_level", "_group", "_subgroup", "_panel", "_hue"]).any():
        differ = keys_of(table, *named_by, *listed(hue))[:3] or "nothing, or have one name"
        raise InputError(f"Some rows would be drawn on one another. They differ in {differ}.")

    # A colour needs a legend, and a place of its own, only where nothing else names it.
    in_legend = list(rows._hue.unique()) if hue and hue not in named_by else []
    if lines:
        rows["_at"] = rows[level]
        layout = _Layout({}, {}, {})
    else:
        rows["_at"], layout = _places(rows, in_legend)
    if orient == "h" and len(layout.ticks) > MOST_ROWS:
        raise InputError(f"A figure holds {MOST_ROWS} rows; not {len(layout.ticks)}. Select some.")
    colours, markers = looks(
        rows[hue].astype(object).fillna("") if hue else rows._hue, rows._hue, palette
    )

    with styled():
        panels = rows.groupby("_panel", sort=False)
        if ax and len(panels) > 1:
            raise InputError(f"One axes holds one panel, and there are {len(panels)}.")
        axes = [ax] if ax else _new_axes(len(panels), layout, len(in_legend), width, orient)
        for panel_ax, (title, shown) in zip(axes, panels, strict=True):
            if lines:
                _draw_lines(panel_ax, shown, value, colours, markers)
            else:
                _draw_points(panel_ax, shown, value, orient, colours, markers)
            panel_ax.set(title=title or panel_ax.get_title(), xlabel="", ylabel="")
            _scale(panel_ax, shown, value, orient)
            if orient == "h":
                _name_rows(panel_ax, layout)
            else:
                _name_columns(panel_ax, layout, level)
            if note and orient == "h":
                _write_notes(panel_ax, shown, note)
            panel_ax.rows = shown  # type: ignore[attr-defined]  # for `export`
        marks = [Line2D([], [], color=colours[s], marker=markers[s], label=s) for s in in_legend]
        add_legend(axes, marks, outside=ax is None)
    return axes[0] if panel is None else np.array(axes)


def inches(size: Any) -> float | None:
    if size is None:
        return None
    if isinstance(size, str) and size in _WIDTHS:
        return _WIDTHS[size]
    if not isinstance(size, Real) or not 1 <= float(size) <= 40:
        raise InputError(f"A size is 1 to 40 inches, 'column' or 'page'; not {size!r:.40}.")
    return float(size)


def plain(text: str) -> str:
    """Text from data is no maths, and a legend would skip it if it opened with an underscore."""
    return re.sub("^_", " _", text.replace("$", r"\$"))


def add_legend(axes: list[Axes], marks: list[Any], outside: bool) -> None:
    for ax in axes:
        marks = marks + ax.get_legend_handles_labels()[0]
    entries = {mark.get_label(): mark for mark in marks}
    if not entries:
        return
    if not outside:
        axes[0].legend(handles=list(entries.values()))
        return
    figure: Any = axes[0].figure
    widths = sorted((_em() * (3 + 0.47 * len(label)) for label in entries), reverse=True)
    across = max(1, int((np.cumsum(widths) < figure.get_figwidth()).sum()))
    figure.legend(handles=list(entries.values()), loc="outside lower center", ncols=across)
    figure.set_figheight(figure.get_figheight() + 1.3 * _em() * math.ceil(len(entries) / across))


def _em() -> float:
    """The font's size, in inches."""
    return plt.rcParams["font.size"] / 72


def _in_order(table: pd.DataFrame, order: Sequence[object] | None) -> pd.DataFrame:
    """The rows of these levels. Each belongs to the column that holds the most of them."""
    wanted = list(map(str, listed(order)))
    texts = table.select_dtypes(exclude="float").astype(str)
    while wanted:
        column = max(texts, key=lambda column: len(set(wanted) & set(texts[column])))
        levels = [level for level in wanted if level in set(texts[column])]
        if not levels:
            raise InputError(f"order names {wanted[0]!r}, which no row has.")
        ranks = texts[column][table.index].map({level: at for at, level in enumerate(levels)})
        table = table.loc[ranks.dropna().sort_values(kind="stable").index]
        wanted = [level for level in wanted if level not in levels]
    return table


def _labelled(
    rows: pd.DataFrame,
    level: str,
    group: list[str],
    panel: list[str],
    hue: str | None,
    names: Names,
) -> pd.DataFrame:
    """With the text for each role that a column can play."""

    def texts(column: str, titled: bool) -> pd.Series:
        cells = spelled(rows, column, names, plain)
        says_little = pd.api.types.is_numeric_dtype(rows[column]) or column == "joiner"
        if titled and says_little:
            cells = f"{column} " + cells
        return cells.where(rows[column].notna(), "")

    def joined(columns: list[str], titled: bool = False) -> list[str]:
        cells = pd.DataFrame({column: texts(column, titled) for column in columns}, rows.index)
        return [", ".join(filter(None, parts)) for parts in cells.to_numpy()]

    return rows.assign(
        _level=joined([level]),
        _group=joined(group[:1], titled=True),
        _subgroup=joined(group[1:], titled=True),
        _panel=joined(panel, titled=True),
        _hue=joined(listed(hue)),
    )


def _places(rows: pd.DataFrame, side_by_side: list[str]) -> tuple[np.ndarray, _Layout]:
    """Each row's place along the axis. A heading takes one line, so that none need wrap."""
    layout = _Layout({}, {}, {})
    place_of = {}
    at = 0
    for heading, group in rows.groupby("_group", sort=False):
        if heading:
            layout.headings[at + 0.1] = heading
            at += 1
        for subheading, subgroup in group.groupby("_subgroup", sort=False):
            if subheading:
                layout.subheadings[at + 0.1] = subheading
                at += 1
            for level in subgroup._level.unique():
                place_of[heading, subheading, level] = at
                layout.ticks[at] = level
                at += 1
    labels = zip(rows._group, rows._subgroup, rows._level, strict=True)
    places = np.array([place_of[label] for label in labels], float)
    if side_by_side:
        shifts = np.linspace(-0.42, 0.42, len(side_by_side) + 2)[1:-1]
        places += shifts[pd.Index(side_by_side).get_indexer(rows._hue)]
    return places, layout


def _new_axes(
    count: int, layout: _Layout, series: int, width: str | float | None, orient: str
) -> list[Axes]:
    panel_height = 14 * _em()
    least_width = _WIDTHS["column"]
    if orient == "h":
        lines = sum(map(len, layout))
        panel_height = _em() * (lines * max(1.35, 0.8 * series) + 3)
        longest_name = max(map(len, layout.ticks.values()))
        longest_heading = max(
            map(len, ["", *layout.headings.values(), *layout.subheadings.values()])
        )
        least_width = max(
            least_width, 2.0 + 0.48 * _em() * longest_name, 0.62 * _em() * longest_heading
        )
    width = inches(width) or least_width
    across = 1 if width < 5 else min(count, 2 if count == 4 else 3)
    down = math.ceil(count / across)
    title_height = 0.15 if count > 1 else 0
    size = width, min(40, down * (panel_height + title_height) + 0.2)
    sharing: Any = {"sharey": True, "sharex": orient == "h"}
    _, grid = plt.subplots(
        down, across, figsize=size, squeeze=False, layout="constrained", **sharing
    )
    for spare in grid.flat[count:]:
        spare.remove()
    for ax in grid.flat[:count]:
        ax.tick_params(labelbottom=True)
    return list(grid.flat[:count])


def _draw_points(
    ax: Axes, rows: pd.DataFrame, value: str, orient: str, colours: dict, markers: dict
) -> None:
    import seaborn as sns

    bars = ax.hlines if orient == "h" else ax.vlines
    bars(rows._at, rows.low, rows.high, colors=[colours[s] for s in rows._hue], zorder=1)
    x, y = (value, "_at") if orient == "h" else ("_at", value)
    look = {"hue": "_hue", "palette": colours, "style": "_hue", "markers": markers}
    sns.scatterplot(rows, x=x, y=y, lw=0, zorder=3, legend=False, ax=ax, **look)


def _draw_lines(ax: Axes, rows: pd.DataFrame, value: str, colours: dict, markers: dict) -> None:
    import seaborn as sns

    for series, shown in rows.groupby("_hue", sort=False):
        sns.lineplot(shown, x="_at", y=value, errorbar=None, color=colours[series], ax=ax)
        _draw_points(ax, shown, value, "v", colours, markers)


def _scale(ax: Axes, rows: pd.DataFrame, value: str, orient: str) -> None:
    """The axis of the estimates, with what they are to be set against."""
    axis = ax.xaxis if orient == "h" else ax.yaxis
    [title, *others] = titles(rows).get(value) or [value.replace("_", " ").capitalize()]
    if others:
        raise InputError(f"One axis cannot show both: {title}; and {others[0]}. Draw them apart.")
    is_fraction = value in fractions(rows)
    if is_fraction and value in POINTS:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda share, _: f"{100 * share:zg}".replace("-", "−"))
    elif is_fraction:
        ax.set(**{f"{axis.axis_name}lim": (-0.03, 1.03)})
        axis.set_ticks(np.linspace(0, 1, 5))
        axis.set_major_formatter(PercentFormatter(1))
        title = title.removesuffix(" in percent")
        _draw_guesses(ax, rows, orient)
    place = ax.get_subplotspec()
    if orient == "h" or place is None or place.is_first_col():
        axis.set_label_text(plain(title))
    if value in ("difference", "advantage"):
        (ax.axvline if orient == "h" else ax.axhline)(0, **GUIDE)


def _draw_guesses(ax: Axes, rows: pd.DataFrame, orient: str) -> None:
    """Chance and the floor: one line if all rows share it, or else a stretch at each row."""
    line, stretches = (ax.axvline, ax.vlines) if orient == "h" else (ax.axhline, ax.hlines)
    for column, (label, dashes) in _GUESSES.items():
        if column not in rows or rows[column].isna().all():
            continue
        known = rows.dropna(subset=column)
        if column == "floor" and (known.floor <= known.get("chance", 0) + 1e-9).all():
            continue
        look = GUIDE | {"linestyle": dashes, "label": label}
        if len(known) == len(rows) and np.ptp(known[column]) < 0.01:
            line(known[column].mean(), **look)
        else:
            known = known.assign(_at=known._at.round()).drop_duplicates(["_at", column])
            stretches(known[column], known._at - 0.5, known._at + 0.5, **look)


def _name_rows(ax: Axes, layout: _Layout) -> None:
    ax.set_yticks(list(layout.ticks), list(layout.ticks.values()))
    ax.set_ylim(max(layout.ticks) + 0.7, -0.7)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y")
    ax.spines.left.set_visible(False)
    if not ax.get_yticklabels():  # a panel that shares its neighbour's names
        return
    look: Any = {
        "xycoords": (ax.yaxis.get_tightbbox, "data"),  # where the rows' names begin
        "va": "center",
        "bbox": {"facecolor": ax.get_facecolor(), "linewidth": 0, "pad": 0.5},
        "in_layout": False,
        "annotation_clip": False,
    }
    for at, text in layout.headings.items():
        ax.annotate(text, (0, at), weight="bold", **look)
    for at, text in layout.subheadings.items():
        ax.annotate(text, (0, at), style="italic", size="small", **look)


def _name_columns(ax: Axes, layout: _Layout, level: str) -> None:
    ax.set_xlabel(level.replace("_", " ").capitalize())
    if layout.ticks:
        ax.set_xticks(list(layout.ticks), list(layout.ticks.values()))
        ax.set_xlim(-0.5, max(layout.ticks) + 0.5)


def _write_notes(ax: Axes, rows: pd.DataFrame, column: str) -> None:
    look: Any = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
    for at, text in zip(rows._at, rows[column], strict=True):
        ax.annotate(
            plain(str(text)), (1, at), (4, 0), va="center", size="small", color="0.3", **look
        )
