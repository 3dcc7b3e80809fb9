"""The figures that explain a gap: hypotheses across models, effects, and predictions."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ..analysis.statistics import wilson
from ..rows import require
from . import layout
from .figures import WILSON
from .fitting import panel
from .names import labels, splits
from .paper import CLUSTERED
from .style import NEUTRAL, looks

_STARRED = "* marks a corrected p under 0.05"


@layout.styled
def hypotheses(
    table: pd.DataFrame,
    ax: Axes | None = None,
    legend: dict[str, str] | None = None,
    chance: float | None = None,
) -> Axes:
    """A `compare` table of named pairs: under each name, every model's accuracy on both sides.

    `legend` gives formats other names.
    """
    require(
        table, ["set", "model", "a", "b", "n", "both", "only_a", "only_b", "difference", "p_holm"]
    )
    table = table.sort_values("set", key=lambda sets: pd.factorize(sets)[0], kind="stable")
    groups, look = table.set.astype(str), looks(table[["a", "b"]].to_numpy().ravel())
    ax = layout.rows(groups, labels(table, ["model", *splits(table, "n", "set", "a", "b")]), ax)
    for y, row in zip(layout.positions(groups), table.to_dict("records"), strict=True):
        right = {side: row["both"] + row[f"only_{side}"] for side in "ab"}
        ax.barh(y, row["difference"], 0.7, right["b"] / row["n"], color="0.88")
        for side, shift in (("a", -0.14), ("b", 0.14)):
            style, name = look[row[side]], str((legend or {}).get(row[side], row[side]))
            ax.hlines(y + shift, *wilson(right[side], row["n"]), color=style["color"], lw=0.7)
            [panel(ax).legend[name]] = ax.plot(
                right[side] / row["n"], y + shift, linestyle="", clip_on=False, **style
            )
        points = f"{100 * row['difference']:+z.0f}".replace("-", "−").replace("+0", "0")
        layout.margin_note(ax, y, points + "*" * (row["p_holm"] < 0.05))
    if chance:
        ax.axvline(chance, **layout.GUIDE)
    ax.set(xlim=(-0.02, 1.02), xlabel="Accuracy")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    marks = f"Grey, and at right: the paired difference in points; {_STARRED}"
    layout.caption(ax, WILSON, table, marks, "Dashed: chance" * bool(chance))
    return ax


@layout.styled
def effects(table: pd.DataFrame, ax: Axes | None = None, label: str = "Effect in points") -> Axes:
    """An `effects` table: each term's estimate for each model."""
    require(table, ["model", "term", "n", "difference", "low", "high"])
    names, terms = labels(table, ["model", *splits(table, "n", "term")]), table.term.astype(str)
    ax = layout.rows(terms, names, ax)
    for y, row in zip(layout.positions(terms), table.to_dict("records"), strict=True):
        layout.interval(ax, row, "difference", y, NEUTRAL, 100)
        if row.get("p_holm", 1) < 0.05:
            layout.margin_note(ax, y, "*")
    ax.axvline(0, **layout.GUIDE)
    ax.set_xlabel(label)
    layout.caption(ax, CLUSTERED, table, _STARRED * ("p_holm" in table))
    return ax


@layout.styled
def accuracy_against(
    table: pd.DataFrame, x: str, label: str | None = None, series: str = "formatter"
) -> np.ndarray:
    """An `accuracy` table against `x`, a number for each format; a panel for each model."""
    axes = [ax for ax, _ in _scatter(table, x, label or x, series)]
    layout.caption(axes[0], WILSON, table, "Each point is a format", "Dashed: chance")
    return np.array(axes)


@layout.styled
def predictions(table: pd.DataFrame) -> np.ndarray:
    """An `accuracy` table against its column `predicted`, beside the constant guess in `mean`."""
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
    panels = table.groupby(labels(table, ["model", *splits(table, "n", "formatter")]), sort=False)
    look, drawn = looks(table[series]), []
    for ax, (title, own) in zip(layout.grid(len(panels), 2.3), panels, strict=True):
        for name, points in own.groupby(series, sort=False):
            ax.vlines(points[x], points.low, points.high, look[name]["color"], lw=0.6, alpha=0.6)
            [panel(ax).legend[str(name)]] = ax.plot(
                points[x], points.accuracy, linestyle="", clip_on=False, **look[name]
            )
        layout.chance_lines(ax.axhline, own)
        ax.set(title=title, xlabel=label, ylabel="Accuracy", ylim=(-0.03, 1.03))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        drawn.append((ax, own))
    return drawn
