"""The one figure: estimates with their intervals, drawn by seaborn."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .analysis.groups import keys_of
from .errors import InputError
from .looks import Palette, looks, styled
from .printing import POINTS, SHARES, Names, is_result, spelled
from .rows import listed, require

MOST_ROWS = 200
GUIDE: Any = {"color": "0.45", "linewidth": 0.7, "linestyle": "--", "zorder": 0}
_GUESSES = {"chance": ("Chance", "--"), "floor": ("Guess without the prompt", ":")}
Columns = str | Sequence[str] | None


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
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.
        width: Inches, "column" (3.3) or "page" (6.8).

    >>> ax = sb.plot.intervals(sb.accuracy(scores), "accuracy", "formatter", hue="model")
    """
    import seaborn as sns

    value, level = (x, y) if orient == "h" else (y, x)
    keys = list(dict.fromkeys([level, *listed(group), *listed(panel), *listed(hue)]))
    table = require(table, [value, "low", "high", *keys, *listed(note)])
    table = table if table.index.is_unique else table.reset_index(drop=True)
    rows = _in_order(table, order).copy()
    parts = {"_level": level, "_group": group, "_panel": panel, "_hue": hue}
    for part, columns in parts.items():
        rows[part] = _labels(rows, listed(columns), names, titled=part in ("_group", "_panel"))
    if rows.duplicated(list(parts)).any():
        differ = keys_of(table, *keys)[:3] or "nothing, or have one name"
        raise InputError(f"Some rows would be drawn on one another. They differ in {differ}.")
    # A colour needs a key, and a place of its own, only where nothing else names it.
    keyed = hue is not None and hue not in [level, *listed(group), *listed(panel)]
    series = rows._hue.unique()
    rows["_at"], ticks, headings = (rows[level], {}, {}) if lines else _places(rows)
    if keyed and not lines:
        shifts = np.linspace(-0.42, 0.42, len(series) + 2)[1:-1]
        rows["_at"] += shifts[pd.Index(series).get_indexer(rows._hue)]
    if orient == "h" and len(ticks) > MOST_ROWS:
        raise InputError(f"A figure holds {MOST_ROWS} rows; not {len(ticks)}. Select some.")
    colours, markers = looks(rows[hue].fillna("") if hue else rows._hue, rows._hue, palette)

    with styled():
        em, panels = plt.rcParams["font.size"] / 72, rows.groupby("_panel", sort=False)
        step = em * max(1.35, 0.8 * len(series) * keyed)
        height = step * (len(ticks) + 1.3 * len(headings)) + 3 * em if orient == "h" else 14 * em
        letters = max(map(len, [*ticks.values(), ""])) if orient == "h" else 0
        needed = max(2.0 + 0.48 * em * letters, 0.62 * em * max(map(len, [*headings.values(), ""])))
        axes = [ax] if ax else _axes(len(panels), inches(width) or max(3.3, needed), height, orient)
        if len(axes) < len(panels):
            raise InputError(f"One axes holds one panel, and there are {len(panels)}.")
        for own_ax, (title, own) in zip(axes, panels, strict=True):
            along, across = ("_at", value) if orient == "v" else (value, "_at")
            bars = own_ax.hlines if orient == "h" else own_ax.vlines
            bars(own._at, own.low, own.high, colors=[colours[s] for s in own._hue], zorder=1)
            look = {"hue": "_hue", "palette": colours, "legend": False, "ax": own_ax}
            if lines:
                sns.lineplot(own, x=along, y=across, errorbar=None, **look)
            sns.scatterplot(
                own, x=along, y=across, style="_hue", markers=markers, lw=0, zorder=3, **look
            )
            own_ax.set(title=title or own_ax.get_title(), xlabel="", ylabel="")
            _scale(own_ax, own, value, orient)
            if orient == "h":
                notes = dict(zip(own._at, own[note], strict=True)) if note else {}
                _name_rows(own_ax, ticks, headings, notes)
            else:
                own_ax.set_xlabel(level.replace("_", " ").capitalize())
                if not lines:
                    own_ax.set_xticks(list(ticks), list(ticks.values()))
                    own_ax.set_xlim(-0.5, max(ticks) + 0.5)
            own_ax.rows = own  # type: ignore[attr-defined]  # for `export`
        marks = [
            Line2D([], [], color=colours[s], marker=markers[s], label=s) for s in series if keyed
        ]
        add_legend(axes, marks, outside=ax is None)
    return np.array(axes) if panel is not None else axes[0]


def inches(size: Any) -> float | None:
    size = {"column": 3.3, "page": 6.8}.get(size, size) if isinstance(size, str) else size
    if size is not None and not (isinstance(size, Real) and 1 <= float(size) <= 40):
        raise InputError(f"A size is 1 to 40 inches, 'column' or 'page'; not {size!r:.40}.")
    return None if size is None else float(size)


def plain(text: str) -> str:
    """Text from data is no maths, and a legend would skip it if it opened with an underscore."""
    return re.sub("^_", " _", text.replace("$", r"\$"))


def _labels(rows: pd.DataFrame, columns: list[str], names: Names, titled: bool) -> list[str]:
    def texts(column: str) -> pd.Series:
        bare = pd.api.types.is_numeric_dtype(rows[column]) or column == "joiner"
        return (f"{column} " if titled and bare else "") + spelled(rows, column, names, plain)

    parts = zip(*map(texts, columns), strict=True) if columns else [()] * len(rows)
    return [", ".join(text for text in part if text != "nan") for part in parts]


def _in_order(table: pd.DataFrame, order: Sequence[object] | None) -> pd.DataFrame:
    """The rows of these levels. Each belongs to the column that holds the most of them."""
    wanted, text = list(map(str, listed(order))), table.select_dtypes(exclude="float").astype(str)
    while wanted:
        column = max(text, key=lambda column: len(set(wanted) & set(text[column])))
        if not (own := [level for level in wanted if level in set(text[column])]):
            raise InputError(f"order names {wanted[0]!r}, which no row has.")
        rank = text[column][table.index].map({level: at for at, level in enumerate(own)}).dropna()
        table, wanted = (
            table.loc[rank.sort_values(kind="stable").index],
            [w for w in wanted if w not in own],
        )
    return table


def _places(rows: pd.DataFrame) -> tuple[list[float], dict[float, str], dict[float, str]]:
    """Each row's place along the axis; the names there; and the headings between them."""
    places, headings, at = {}, {}, 0.0
    for heading, own in rows.groupby("_group", sort=False):
        if heading:
            headings[at + 0.25], at = heading, at + 1.3
        for level in own._level.unique():
            places[heading, level], at = at, at + 1
    own_places = [places[key] for key in zip(rows._group, rows._level, strict=True)]
    return own_places, {at: level for (_, level), at in places.items()}, headings


def _axes(count: int, width: float, height: float, orient: str) -> list[Axes]:
    across = 1 if width < 5 else min(count, 2 if count == 4 else 3)
    down = -(-count // across)
    size = width, min(40, down * (height + 0.15 * (count > 1)) + 0.2)
    _, grid = plt.subplots(
        down,
        across,
        figsize=size,
        squeeze=False,
        sharey=True,
        sharex=orient == "h",
        layout="constrained",
    )
    for spare in grid.flat[count:]:
        spare.remove()
    for ax in grid.flat[:count]:
        ax.tick_params(labelbottom=True)
    return list(grid.flat[:count])


def _scale(ax: Axes, rows: pd.DataFrame, value: str, orient: str) -> None:
    """The axis of the estimates, with what they are to be set against."""
    axis, rule, part = (
        (ax.xaxis, ax.axvline, ax.vlines) if orient == "h" else (ax.yaxis, ax.axhline, ax.hlines)
    )
    title = value.replace("_", " ").capitalize()
    if is_result(rows) and value in SHARES:
        ax.set(**{f"{axis.axis_name}lim": (-0.03, 1.03)})
        axis.set_ticks(np.linspace(0, 1, 5))
        axis.set_major_formatter(PercentFormatter(1))
    elif is_result(rows) and value in POINTS:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda share, _: f"{100 * share:zg}".replace("-", "−"))
        title += " in points"
    if orient == "h" or (place := ax.get_subplotspec()) is None or place.is_first_col():
        axis.set_label_text(title)
    if value == "difference":
        rule(0, **GUIDE)
    for column, (label, dashes) in _GUESSES.items() if value in SHARES else ():
        known = rows.dropna(subset=column) if column in rows else rows[:0]
        look = GUIDE | {"linestyle": dashes, "label": label}
        if known.empty or (
            column == "floor" and (known.floor <= known.get("chance", 0) + 1e-9).all()
        ):
            continue
        if np.ptp(known[column]) < 0.01:
            rule(known[column].mean(), **look)
        else:  # other numbers of choices, or other problems
            part(known[column], known._at.round() - 0.5, known._at.round() + 0.5, **look)


def _name_rows(
    ax: Axes, ticks: dict[float, str], headings: dict[float, str], notes: dict[float, str]
) -> None:
    ax.set_yticks(list(ticks), list(ticks.values()))
    ax.set_ylim(max(ticks) + 0.7, min([*ticks, *headings]) - 0.7)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y")
    ax.spines.left.set_visible(False)
    ground = {"facecolor": ax.get_facecolor(), "linewidth": 0, "pad": 1}
    for at, text in headings.items() if ax.get_yticklabels() else ():
        edge: Any = (ax.yaxis.get_tightbbox, "data")  # where the rows' names begin
        ax.annotate(
            text,
            (0, at),
            xycoords=edge,
            va="center",
            weight="bold",
            bbox=ground,
            wrap=True,
            in_layout=False,
            annotation_clip=False,
        )
    for at, text in notes.items():
        place: Any = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
        ax.annotate(
            plain(str(text)), (1, at), (4, 0), va="center", size="small", color="0.3", **place
        )


def add_legend(axes: list[Axes], marks: list[Any], outside: bool) -> None:
    for ax in axes:
        marks = marks + ax.get_legend_handles_labels()[0]
    if not (entries := {mark.get_label(): mark for mark in marks}):
        return
    if not outside:
        axes[0].legend(handles=list(entries.values()))
        return
    figure: Any = axes[0].figure
    em = plt.rcParams["font.size"] / 72
    widths = sorted((em * (3 + 0.47 * len(label)) for label in entries), reverse=True)
    across = max(1, int((np.cumsum(widths) < figure.get_figwidth()).sum()))
    figure.legend(handles=list(entries.values()), loc="outside lower center", ncols=across)
    figure.set_figheight(figure.get_figheight() + 1.3 * em * -(-len(entries) // across))
