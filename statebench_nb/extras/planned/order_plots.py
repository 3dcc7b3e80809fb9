"""The figures on word order: its four crossings in each format, and heads beside random ones."""

from typing import Unpack

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from ...analysis.account import labels
from ...columns import KINDS, keys_of
from ...plot import layout
from ...plot.style import NEUTRAL, Look, Style
from ...rows import require

# By whether the name leads the statement, and the answer. A mismatch is hollow, for greyscale.
_ORDERS: dict[tuple[bool, bool], tuple[str, Look]] = {
    (True, True): ("Name first in both", {"color": "#004488", "marker": "o"}),
    (False, False): ("Value first in both", {"color": "#6699CC", "marker": "s"}),
    (True, False): (
        "Name-first statements, value-first answer",
        {"color": "#CC3311", "marker": "o"},
    ),
    (False, True): (
        "Value-first statements, name-first answer",
        {"color": "#EE7733", "marker": "s"},
    ),
}
_LEADS = ["name_first_in_statement", "name_first_in_answer"]


@layout.styled
def orders(table: pd.DataFrame, **style: Unpack[Style]) -> np.ndarray:
    """An `accuracy` table of crossed orders: a panel for each model, and a row for each format.

    Args:
        table: With `name_first_in_statement` and `name_first_in_answer`, as from `templates`. Rows
            for which `shipped` is true get a ring.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.orders(sb.accuracy(scores).merge(sb.templates(sb.FORMATS).iloc[:, :-2]))
    """
    require(table, ["model", "formatter", *_LEADS, "n", "accuracy", "low", "high", "chance"])
    formats = pd.Index(table.formatter.unique())
    titles = labels(table, ["model", *keys_of(table, "formatter", *_LEADS)])
    count, columns = titles.nunique(), min(3, titles.nunique())
    height = 1.3 + 0.4 * len(formats) * -(-count // columns)
    axes = layout.new_axes("page" if count > 1 else "column", height, count, columns)
    for number, (title, own) in enumerate(table.groupby(titles, sort=False)):
        ax = axes[number]
        layout.from_data(ax, ax.set_title(""), title)
        for place, (leads, (name, look)) in enumerate(_ORDERS.items()):
            part = own[(own[_LEADS] == list(leads)).all(axis=1)]
            y = formats.get_indexer(part.formatter) + 0.2 * (place - 1.5)
            lines = ax.hlines(y, part.low, part.high, color=look["color"], lw=0.7)
            fill = "auto" if leads[0] == leads[1] else "white"
            marks = ax.plot(part.accuracy, y, linestyle="", ms=4, mfc=fill, **look)
            layout.in_series(ax, name, lines, *marks, listed=not part.empty)
            if "shipped" in part:
                ringed = part.shipped.to_numpy(bool)
                ax.plot(part.accuracy[ringed], y[ringed], "ko", ms=8, mew=0.7, mfc="none")
        for y in range(0, len(formats), 2):
            ax.axhspan(y - 0.5, y + 0.5, color="0.95", lw=0, zorder=-1)
        layout.name_ticks(ax.yaxis, range(len(formats)), formats)
        layout.chance_lines(ax.axvline, own)
        ax.set(xlim=(-0.03, 1.05), ylim=(len(formats) - 0.5, -0.5), xlabel="Accuracy")
        ax.set_xticks([0, 0.5, 1])
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.tick_params(axis="y", length=0, labelleft=number % columns == 0)
    ring = "Ringed: the format as the benchmark ships it" if "shipped" in table else ""
    layout.caption(axes[0], KINDS["accuracy"].intervals, table, ring, layout.chance_marks(table))
    return np.array(axes)


@layout.styled
def among_draws(
    table: pd.DataFrame,
    ax: Axes | None = None,
    label: str = "Difference in points",
    **style: Unpack[Style],
) -> Axes:
    """A `flips` table split by `draw`: the difference of draw 0, among those of the random others.

    Args:
        table: The table to draw.
        ax: Axes of your own to draw in.
        label: The title of its axis.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.among_draws(flips.assign(formatter="ruler", draw=0))
    """
    require(table, ["model", "formatter", "draw", "n", "difference", "low", "high"])
    keys = ["model", *keys_of(table, "formatter", "draw")]
    chosen = table[table.draw == 0]
    groups, others = labels(chosen, keys), table[table.draw != 0]
    ax = layout.rows(groups, chosen.formatter.astype(str), ax)
    for y, row in layout.each_row(chosen, groups):
        alike = pd.Series(row)[[*keys, "formatter"]]
        drawn = others.difference[(others[alike.index] == alike).all(axis=1)]
        ax.vlines(100 * drawn, y - 0.35, y + 0.35, color="0.6", lw=0.7)
        layout.interval(ax, row, "difference", y, NEUTRAL, 100)
        layout.margin_note(ax, y, f"{1 + sum(drawn >= row['difference'])} of {1 + len(drawn)}")
    ax.axvline(0, **layout.GUIDE)
    ax.set_xlabel(label)
    marks = "Grey ticks: random draws", "At right: the point's rank among them, from the largest"
    layout.caption(ax, KINDS["flips"].intervals, table, *marks)
    return ax
