"""The figures of the likelihood that a right answer loses."""

from typing import Unpack

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...analysis.account import labels
from ...columns import KINDS, facts_of, keys_of, settings_in
from ...errors import InputError
from ...plot import layout
from ...plot.style import Style, looks
from ...rows import require
from ...words import listed

# Dark, middling and light, so that they differ in greyscale too.
_ROLES = {"value": "#7A2E00", "name": "#56B4E9", "other": "#DDDDDD"}


@layout.styled
def losses(
    table: pd.DataFrame, ax: Axes | None = None, label: str = "role", **style: Unpack[Style]
) -> Axes:
    """A `losses` table: a point and interval for each row, named by the column `label`.

    Args:
        table: The table to draw.
        ax: Axes of your own to draw in.
        label: The column that names the rows.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.losses(sb.losses(sb.answer_tokens(sb.score(rows[:1], folder))))
    """
    require(table, ["model", "formatter", label, "n", "nats", "low", "high"])
    groups = labels(table, ["model", *keys_of(table, label)])
    ax, look = layout.rows(groups, table[label].astype(str), ax), looks(table.formatter)
    for y, row in layout.each_row(table, groups):
        layout.interval(ax, row, "nats", y, look[row["formatter"]])
    difference = "against" in (facts := facts_of(table))
    ax.axvline(0, **layout.GUIDE)
    ax.set_xlabel(
        "Difference in nats lost for each variable" if difference else "Nats lost for each variable"
    )
    compared = f"Differences within problems: {listed(facts['against'])}" if difference else ""
    layout.caption(ax, KINDS["losses"].intervals, table, compared)
    return ax


@layout.styled
def tokens(table: pd.DataFrame, **style: Unpack[Style]) -> np.ndarray:
    """`answer_tokens` of one problem: each token's loss, in one panel for each rendering.

    Args:
        table: The table to draw.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.tokens(sb.answer_tokens(sb.score(rows[:1], folder))[:20])
    """
    require(table, ["model", "formatter", "instance_id", "token", "role", "loglik"])
    titles = labels(table, ["model", *keys_of(table[["model", "formatter", *settings_in(table)]])])
    if table.instance_id.nunique() > 1 or titles.value_counts().max() > 60:
        raise InputError("Draw one problem at a time, and at most 60 tokens of each answer.")
    panels = table.groupby(titles, sort=False)
    axes = layout.new_axes("page", 0.7 + 1.7 * len(panels), len(panels))
    for ax, (title, own) in zip(axes, panels, strict=True):
        at = range(len(own))
        bars = ax.bar(at, -own.loglik, color=own.role.map(_ROLES), edgecolor="0.2", linewidth=0.4)
        for role, bar in zip(own.role, bars, strict=True):
            layout.in_series(ax, role, bar, listed=True)
        layout.from_data(ax, ax.set_title(""), title)
        layout.name_ticks(
            ax.xaxis, at, [token.replace("\n", "↵").strip() or "␣" for token in own.token]
        )
        ax.set(
            ylim=(0, -1.05 * table.loglik.min()), ylabel="Nats lost", xlim=(-0.7, len(own) - 0.3)
        )
    layout.caption(axes[0], "The right answer to one problem, token by token", table)
    return np.array(axes)
