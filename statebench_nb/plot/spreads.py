"""The figures of spread and of rankings."""

from typing import Unpack

import pandas as pd
from matplotlib.axes import Axes

from ..aliases import moved
from ..analysis.account import labels, measure
from ..columns import KINDS, Row, keys_of
from ..rows import require
from ..words import percent, points, short_names, span
from . import layout
from .style import NEUTRAL, Style

_BESIDE = "; what shuffled formats give (95% range); and the count when both get the same format"


@layout.styled
def spread(table: pd.DataFrame, ax: Axes | None = None, **style: Unpack[Style]) -> Axes:
    """A `spread` table: one row for each model, however many formats there are.

    Args:
        table: The table to draw.
        ax: Axes of your own to draw in.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.spread(sb.spread(scores))
    """
    require(table, ["model", "n", "formats", "best", "worst", "spread", "low", "high", "expected"])
    groups = pd.Series([f"Best minus worst of {span(table.formats)} formats"] * len(table))
    ax, y = (
        layout.rows(groups, labels(table, ["model", *keys_of(table)]), ax),
        layout.positions(groups),
    )
    ax.barh(y, 100 * table.get("expected_high", table.expected), 0.7, color="0.91")
    ax.barh(y, 100 * table.expected, 0.7, color="0.78")
    for at, row in zip(y, table.to_dict("records"), strict=True):
        layout.interval(ax, row, "spread", at, NEUTRAL, 100)
        layout.margin_note(ax, at, f"{points(row['worst'])}–{percent(row['best'])}")
    ax.set(xlim=(0, None), xlabel="Spread in points")
    pale = ", on average (dark) and in 19 runs of 20 (pale)" if "expected_high" in table else ""
    marks = (
        f"Grey: the spread that noise alone gives{pale}",
        f"At right: worst to best {measure(table).lower()}",
    )
    layout.caption(ax, KINDS["spread"].intervals, table, *marks)
    return ax


@layout.styled
def rankings(table: pd.DataFrame, ax: Axes | None = None, **style: Unpack[Style]) -> Axes:
    """A `rankings` table. Past 15 pairs it is a heat map of how often a pair's order reverses.

    Args:
        table: The table to draw.
        ax: Axes of your own to draw in.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.rankings(sb.rankings(scores))
    """
    require(table, ["a", "b", "n", "difference", "low", "high", "least", "most"])
    sides, setting = (
        short_names(pd.concat([table.a, table.b], keys=["a", "b"])),
        labels(table, keys_of(table, "a", "b")),
    )
    if len(table) > 15 and "reversed" in table:
        order = (
            sides["a"]
            .value_counts()
            .reindex(sides.unique(), fill_value=0)
            .sort_values(ascending=False)
        )
        cells = pd.DataFrame(
            {"row": (sides["a"] + " " + setting).str.strip(), "column": sides["b"]}
        )
        cells = cells.assign(
            value=100 * table.reversed / table.pairings,
            a=-sides["a"].map(order),
            b=-sides["b"].map(order),
        )
        title = "Choices of format that put the column ahead, %"
        ax = layout.heat_map(cells.sort_values(["a", "b"]), ax, title, vmin=0, cmap="rocket_r")
        noise = "What noise alone gives is in the table" if "noise_most" in table else ""
        layout.caption(ax, "over all formats, the row's model leads the column's", table, noise)
        return ax
    groups = setting.replace("", "Over all formats")
    ax, y = layout.rows(groups, sides["a"] + " − " + sides["b"], ax), layout.positions(groups)
    ax.barh(y, 100 * (table.most - table.least), 0.7, 100 * table.least, color="0.82")
    for at, row in zip(y, table.to_dict("records"), strict=True):
        layout.interval(ax, row, "difference", at, NEUTRAL, 100)
        if "reversed" in row:
            layout.margin_note(ax, at, _reversals(row))
    ax.axvline(0, **layout.GUIDE)
    ax.use_sticky_edges = False
    ax.autoscale(axis="x")
    ax.set_xlabel("Difference in points")
    marks = (
        "Grey: its range over single formats",
        "At right: the ways to give each model a format that reverse the order"
        + (_BESIDE if "noise_most" in table else ""),
    )
    estimated = ["Grey: its estimated range over single formats"]
    layout.caption(
        ax, KINDS["rankings"].intervals, table, *(marks if "reversed" in table else estimated)
    )
    return ax


def _reversals(row: Row) -> str:
    said = f"{row['reversed']} of {row['pairings']}"
    if "noise_most" in row:
        said += f"\nnoise: {span(pd.Series([row['noise_fewest'], row['noise_most']]))}"
        said += f"\nsame: {row['same_format_reversed']} of {row['formats']}"
    return said


__getattr__ = moved(__name__)
