"""The figures that explain a gap: hypotheses across models, effects, and predictions."""

from typing import Unpack

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ...analysis.account import labels
from ...analysis.tables import side_of
from ...columns import KINDS, keys_of
from ...plot import layout
from ...plot.accuracies import WILSON
from ...plot.panels import panel
from ...plot.spelling import literal
from ...plot.style import NEUTRAL, Style, looks
from ...rows import require
from ...words import points

_STARRED = "* marks a corrected p under 0.05"


@layout.styled
def hypotheses(
    table: pd.DataFrame,
    ax: Axes | None = None,
    legend: dict[str, str] | None = None,
    chance: float | None = None,
    **style: Unpack[Style],
) -> Axes:
    """A `compare` table of named pairs: under each name, every model's accuracy on both sides.

    Args:
        table: The table to draw.
        ax: Axes of your own to draw in.
        legend: Other names for formats.
        chance: Where to draw a line.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.hypotheses(sb.holm(flips.assign(set="Prose helps")))
    """
    require(table, ["set", "model", "a", "b", "n", "only_a", "only_b", "difference", "p_holm"])
    table = table.sort_values("set", key=lambda sets: pd.factorize(sets)[0], kind="stable")
    groups, look = table.set.astype(str), looks(table[["a", "b"]].to_numpy().ravel())
    ax = layout.rows(groups, labels(table, ["model", *keys_of(table, "set", "a", "b")]), ax)
    for y, row in layout.each_row(table, groups):
        ax.barh(y, row["difference"], 0.7, side_of(row, "b")[0], color="0.88")
        for side, shift in (("a", -0.14), ("b", 0.14)):
            accuracy, low, high = side_of(row, side)
            line = ax.hlines(y + shift, low, high, color=look[row[side]]["color"], lw=0.7)
            [mark] = ax.plot(accuracy, y + shift, linestyle="", **look[row[side]])
            layout.in_series(ax, row[side], line, mark, listed=True)
        star = "*" if row["p_holm"] < 0.05 else ""
        layout.margin_note(ax, y, points(row["difference"], signed=True) + star)
    panel(ax).legend = {str((legend or {}).get(k, k)): v for k, v in panel(ax).legend.items()}
    if chance:
        ax.axvline(chance, **layout.GUIDE)
    ax.set(xlim=(-0.03, 1.03), xlabel="Accuracy")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    marks = f"Grey, and at right: the paired difference in points; {_STARRED}"
    layout.caption(ax, WILSON, table, marks, "Dashed: chance" if chance else "")
    return ax


@layout.styled
def effects(
    table: pd.DataFrame,
    ax: Axes | None = None,
    label: str = "Effect in points",
    **style: Unpack[Style],
) -> Axes:
    """An `effects` table: each term's estimate for each model.

    Args:
        table: The table to draw.
        ax: Axes of your own to draw in.
        label: The title of its axis.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.effects(sb.effects(scores, "num_variables"))
    """
    require(table, ["model", "term", "n", "difference", "low", "high"])
    names, terms = labels(table, ["model", *keys_of(table, "term")]), table.term.astype(str)
    ax = layout.rows(terms, names, ax)
    for y, row in layout.each_row(table, terms):
        layout.interval(ax, row, "difference", y, NEUTRAL, 100)
        if row.get("p_holm", 1) < 0.05:
            layout.margin_note(ax, y, "*")
    ax.axvline(0, **layout.GUIDE)
    ax.set_xlabel(label)
    layout.caption(ax, KINDS["effects"].intervals, table, _STARRED if "p_holm" in table else "")
    return ax


@layout.styled
def accuracy_against(
    table: pd.DataFrame,
    x: str,
    label: str | None = None,
    series: str = "formatter",
    **style: Unpack[Style],
) -> np.ndarray:
    """An `accuracy` table against `x`, a number for each format; a panel for each model.

    Args:
        table: The table to draw.
        x: A column with a number for each format.
        label: The title of its axis.
        series: The column that gives the colours.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.accuracy_against(sb.accuracy(scores), "ties")
    """
    axes = [ax for ax, _ in _scatter(table, x, label or literal(x), series)]
    layout.caption(
        axes[0],
        WILSON,
        table,
        "Each point is a format",
        layout.chance_marks(table),
        layout.unreadable_marks(table),
    )
    return np.array(axes)


@layout.styled
def predictions(table: pd.DataFrame, **style: Unpack[Style]) -> np.ndarray:
    """An `accuracy` table against its column `predicted`, beside the constant guess in `mean`.

    Args:
        table: The table to draw.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.predictions(sb.accuracy(scores).assign(predicted=0.7, mean=0.5))
    """
    require(table, ["mean"])
    drawn = _scatter(table.assign(chance=np.nan), "predicted", "Predicted accuracy", "formatter")
    for ax, own in drawn:
        ax.axline((0, 0), slope=1, color="0.45", linewidth=0.7, zorder=0)
        ax.axhline(own["mean"].mean(), **layout.FLOOR)
        ax.set(xlim=(-0.03, 1.03), ylabel="Measured accuracy")
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    marks = "Solid: a perfect prediction", "Dotted: a predictor that knows only the mean"
    layout.caption(drawn[0][0], WILSON, table, *marks)
    return np.array([ax for ax, _ in drawn])


def _scatter(
    table: pd.DataFrame, x: str, label: str, series: str
) -> list[tuple[Axes, pd.DataFrame]]:
    require(table, ["model", "formatter", x, series, "n", "accuracy", "low", "high", "chance"])
    look, drawn = looks(table[series]), layout.by_panel(table, 2.3)
    for ax, own in drawn:
        for name, part in own.groupby(series, sort=False):
            layout.points_with_intervals(ax, name, part[x], part, look[name])
        plt.setp(ax.collections, linewidth=0.6, alpha=0.6)
        ax.set_xlabel(label)
    return drawn
