"""The figures of accuracy."""

from typing import Unpack

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ..analysis.account import labels, unreadable
from ..columns import KINDS, keys_of
from ..rows import require
from ..words import span
from . import layout
from .spelling import literal
from .style import Style, looks

WILSON = KINDS["accuracy"].intervals
_FLOOR = "Dotted: a guesser who ignores the prompt"


@layout.styled
def accuracy(
    table: pd.DataFrame, ax: Axes | None = None, label: str = "formatter", **style: Unpack[Style]
) -> Axes:
    """An `accuracy` table: a point and interval for each row, named by the column `label`.

    Args:
        table: The table to draw.
        ax: Axes of your own to draw in.
        label: The column that names the rows.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.accuracy(sb.accuracy(scores), names={"ruler": "Prose"})
    """
    require(
        table, ["model", "formatter", label, "n", "correct", "accuracy", "low", "high", "chance"]
    )
    groups, names = labels(table, ["model", *keys_of(table, label)]), table[label].astype(str)
    if len(table) > layout.MOST_ROWS and groups.nunique() > 1:
        cells = pd.DataFrame({"row": names, "column": groups, "value": 100 * table.accuracy})
        ax = layout.heat_map(cells, ax, "Accuracy, %", vmin=0, vmax=100, cmap="viridis")
        layout.caption(ax, "intervals are in the table", table)
        return ax
    ax, look, y = layout.rows(groups, names, ax), looks(table.formatter), layout.positions(groups)
    for at, row in zip(y, table.to_dict("records"), strict=True):
        layout.interval(ax, row, "accuracy", at, look[row["formatter"]])
        counts = f"{round(row['correct'], 1):.10g}/{row['n']}", unreadable(row.get("unreadable", 0))
        star = " †" if isinstance(row.get("favourite"), str) else ""
        layout.margin_note(ax, at, ", ".join(filter(None, counts)) + star)
    marks = ["†: nearly always one place in the list"] if "favourite" in table else []
    for column, line, name in (
        ("chance", layout.GUIDE, "Dashed: chance"),
        ("floor", layout.FLOOR, _FLOOR),
    ):
        level = table.get(column, table.chance).dropna()
        if level.empty or (column == "floor" and not has_floor(table)):
            continue
        if level.round(3).nunique() == 1 and len(level) == len(table):
            ax.axvline(level.iloc[0], **line)
        else:  # other numbers of choices, or other problems
            ax.vlines(level, y[level.index] - 0.5, y[level.index] + 0.5, **line)
        marks.append(name)
    ax.set(xlim=(-0.03, 1.03), xlabel="Accuracy")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    layout.caption(ax, WILSON, table, *marks)
    return ax


@layout.styled
def accuracy_by(
    table: pd.DataFrame, x: str, label: str | None = None, **style: Unpack[Style]
) -> np.ndarray:
    """An `accuracy(..., by=x)` table: one panel for each model, one series for each format.

    Args:
        table: The table to draw.
        x: The column whose levels go along the axis.
        label: The title of its axis.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.accuracy_by(sb.accuracy(scores, by="num_variables"), "num_variables")
    """
    require(table, ["model", "formatter", x, "n", "accuracy", "low", "high", "chance"])
    look, order, drawn = (
        looks(table.formatter),
        table[x].drop_duplicates(),
        layout.by_panel(table, 1.6, x),
    )
    bins = getattr(order.dtype, "ordered", False) or isinstance(order.iloc[0], pd.Interval)
    if (bins or pd.api.types.is_numeric_dtype(order)) and x not in table.attrs.get("ordered", ()):
        order = order.sort_values()
    for number, (ax, own) in enumerate(drawn):
        levels = pd.Index(order[order.isin(own[x])].astype(object))
        formats = [name for name in look if name in set(own.formatter)]
        for place, name in enumerate(formats):
            series, shift = own[own.formatter == name], place - (len(formats) - 1) / 2
            at = levels.get_indexer(series[x].astype(object)) + shift * 0.6 / len(formats)
            layout.points_with_intervals(ax, name, at, series, look[name])
        if has_floor(table):
            floor = own.floor.groupby(levels.get_indexer(own[x].astype(object))).mean()
            ax.hlines(floor, floor.index - 0.5, floor.index + 0.5, **layout.FLOOR)
        counts = own.n.groupby(levels.get_indexer(own[x].astype(object))).agg(span)
        names = [f"{level}\nn={n}" for level, n in zip(levels, counts, strict=True)]
        alike = table.n.nunique() == 1  # then the caption says it
        layout.name_ticks(ax.xaxis, range(len(levels)), levels if alike else names)
        ax.set(xlabel=label or literal(str(x)), ylabel="" if number % 2 else "Accuracy")
        ax.set_xlim(-0.5, len(levels) - 0.5)
    floors = _FLOOR if has_floor(table) else ""
    marks = layout.chance_marks(table), floors, layout.unreadable_marks(table)
    layout.caption(drawn[0][0], WILSON, table, *marks)
    return np.array([ax for ax, _ in drawn])


def has_floor(table: pd.DataFrame) -> bool:
    return "floor" in table and bool((table.floor > table.chance + 1e-9).any())
