"""The figures of paired differences."""

from typing import Unpack

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from ..analysis.account import labels
from ..analysis.grading import GRADED_RULES
from ..columns import KINDS, facts_of, keys_of
from ..errors import InputError
from ..rows import require
from ..words import listed, short_names
from . import layout
from .panels import panel
from .style import NEUTRAL, Look, Style, looks

NEWCOMBE = KINDS["flips"].intervals


@layout.styled
def flips(
    table: pd.DataFrame, ax: Axes | None = None, label: str | None = None, **style: Unpack[Style]
) -> Axes:
    """A `flips` table, or several stacked: each paired difference, with both counts of flips.

    Args:
        table: The table to draw.
        ax: Axes of your own to draw in.
        label: The column that names the rows; by default, what they compare.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.flips(flips)
    """
    require(
        table,
        ["a", "b", "n", "only_a", "only_b", "difference", "low", "high", *filter(None, [label])],
    )
    keys = keys_of(table, "a", "b", label or "")
    if "model" in table:
        a, b, groups = table.a.astype(str), table.b.astype(str), labels(table, ["model", *keys])
        names = a + " − " + b
        if label:
            groups, names = groups + ": " + names, table[label].astype(str)
    else:
        sides = short_names(pd.concat([table.a, table.b], keys=["a", "b"]))
        a, b, names = sides["a"], sides["b"], labels(table, [*filter(None, [label]), *keys])
        groups = a + " − " + b
    if len(table) > layout.MOST_ROWS and (groups.nunique() > 1 or a.nunique() > 1):
        one = groups.nunique() == 1
        cells = pd.DataFrame({"row": a if one else names, "column": b if one else groups})
        title, reach = (
            "Row minus column, in points" if one else "Difference in points",
            100 * table.difference.abs().max(),
        )
        ax = layout.heat_map(
            cells.assign(value=100 * table.difference),
            ax,
            title,
            cmap="vlag",
            vmin=-reach,
            vmax=reach,
        )
        layout.caption(ax, "intervals are in the table", table, groups[0] if one else "")
        return ax
    ax = layout.rows(groups, names, ax)
    look = looks(table.formatter.dropna()) if "formatter" in table else {}
    for y, row in layout.each_row(table, groups):
        layout.interval(ax, row, "difference", y, look.get(row.get("formatter", ""), NEUTRAL), 100)
        layout.margin_note(ax, y, f"+{row['only_a']:.0f} −{row['only_b']:.0f} of {row['n']}")
    ax.axvline(0, **layout.GUIDE)
    ax.set_xlabel("Difference in points")
    graded = set(facts_of(table).get("rule", ())) & set(GRADED_RULES)
    counts = "on which each side is ahead" if graded else "that flip each way"
    layout.caption(ax, NEWCOMBE, table, f"At right: the problems {counts}")
    return ax


@layout.styled
def gap_by_size(table: pd.DataFrame, ax: Axes | None = None, **style: Unpack[Style]) -> Axes:
    """Paired differences against `parameters`, one series for each value of `series`.

    Args:
        table: The table to draw.
        ax: Axes of your own to draw in.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.gap_by_size(flips.assign(parameters=[135e6, 360e6], series="ours"))
    """
    require(table, ["parameters", "series", "n", "difference", "low", "high"])
    table, unsized = table[table.parameters.notna()], table[table.parameters.isna()]
    if table.empty:
        raise InputError("No model has a number of parameters to be drawn at.")
    ax = ax or layout.new_axes("column", 3)[0]
    panel(ax).table = table
    groups = table.groupby("series", sort=False)
    for number, (name, series) in enumerate(groups):
        at = series.parameters * 1.07 ** (number - (len(groups) - 1) / 2)
        colour = "0.5" if number else "0.1"
        lines = ax.vlines(at, 100 * series.low, 100 * series.high, color=colour)
        look: Look = {"color": colour, "markerfacecolor": "white" if number else "auto"}
        [marks] = ax.plot(at, 100 * series.difference, "osD^"[number % 4], **look)
        layout.in_series(ax, name, lines, marks, listed=True)
    ax.axhline(0, **layout.GUIDE)
    ax.set(xscale="log", xlabel="Parameters", ylabel="Gap in points")
    sizes = sorted(set(table.parameters.dropna()))
    layout.name_ticks(
        ax.xaxis, sizes, [f"{n / 1e9:g}B" if n >= 1e9 else f"{n / 1e6:g}M" for n in sizes]
    )
    ax.xaxis.set_minor_locator(NullLocator())
    hidden = listed(short_names(unsized.model).unique()) if "model" in unsized else "some rows"
    layout.caption(
        ax, NEWCOMBE, table, f"Not drawn, for want of a size: {hidden}" if len(unsized) else ""
    )
    return ax
