"""Prompt lengths, and accuracy along a true axis."""

from typing import Unpack

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, StrMethodFormatter

from ..analysis.account import labels
from ..analysis.groups import group_keys
from ..analysis.tables import accuracy
from ..columns import OWNED, keys_of, settings_in
from ..rows import require
from . import layout
from .accuracies import WILSON
from .panels import panel
from .style import Style, looks


@layout.styled
def lengths(scores: pd.DataFrame, ax: Axes | None = None, **style: Unpack[Style]) -> Axes:
    """Every prompt's length in its model's tokens, with each format's median.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        ax: Axes of your own to draw in.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.lengths(scores)
    """
    require(scores, ["model", "instance_id", "formatter", "prompt_tokens"])
    kept = [
        "model",
        "instance_id",
        "formatter",
        *settings_in(scores),
        "problems_left_out",
        "prompt_tokens",
    ]
    table = scores[[column for column in kept if column in scores]]
    table.attrs[OWNED] = settings_in(scores)
    keys = pd.DataFrame(
        {
            "group": labels(table, ["model", *keys_of(table, "instance_id", "formatter")]),
            "name": table.formatter,
        }
    )
    shown, look = keys.drop_duplicates(ignore_index=True), looks(table.formatter)
    ax, y = layout.rows(shown.group, shown.name.astype(str), ax), layout.positions(shown.group)
    at = y[keys.groupby(["group", "name"], sort=False).ngroup()]
    # Our own jitter, since seaborn's draws on NumPy's global generator.
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(table))
    for name, own in table.groupby("formatter", sort=False):
        dots = ax.scatter(
            own.prompt_tokens,
            (at + jitter)[own.index],
            4,
            color=look[name]["color"],
            alpha=0.6,
            lw=0,
        )
        layout.in_series(ax, name, dots)
    for place, tokens in table.prompt_tokens.groupby(at):
        ax.vlines(tokens.median(), place - 0.42, place + 0.42, color="black", zorder=3)
        layout.margin_note(ax, place, f"n={len(tokens)}")
    ax.set(xlim=(0, None), xlabel="Tokens in the prompt", ylabel="")
    ax.locator_params("x", nbins=4)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    layout.caption(ax, "Bar: median", table)
    panel(ax).table = table
    return ax


@layout.styled
def over_length(
    scores: pd.DataFrame, bins: int = 4, rule: str = "sum", log: bool = True, **style: Unpack[Style]
) -> np.ndarray:
    """Accuracy against prompt length: each format's problems in equal groups, at their medians.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        bins: The groups for each format.
        rule: As in `accuracy`.
        log: Use a logarithmic axis.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.over_length(scores)
    """
    require(scores, ["model", "formatter", "prompt_tokens"])
    own = [scores[key] for key in group_keys(scores, None)]
    tokens = scores.prompt_tokens.groupby(own, dropna=False)
    group = np.ceil(tokens.rank(pct=True) * bins)
    medians = scores.prompt_tokens.groupby([*own, group], dropna=False).transform("median")
    table = accuracy(scores.assign(median_tokens=medians), rule, by="median_tokens")
    marks = "Each point is a group of n problems, at its median length"
    axes = curves(table, "median_tokens", "Tokens in the prompt", log, marks)
    panel(axes[0]).table = table
    return axes


def curves(table: pd.DataFrame, x: str, label: str, log: bool, *more: str) -> np.ndarray:
    """An `accuracy` table against the numbers in `x`, with a line for each format."""
    look, drawn = looks(table.formatter), layout.by_panel(table, 1.9, x)
    few = len(look) <= 12  # more than that are told apart in the table
    for ax, own in drawn:
        for name in (name for name in look if name in set(own.formatter)):
            curve = own[own.formatter == name].sort_values(x)
            style = look[name] if few else {"color": "0.2", "alpha": 0.3}
            [line] = ax.plot(curve[x], curve.accuracy, markersize=3.5, **style)
            if few:
                band = ax.fill_between(
                    curve[x], curve.low, curve.high, color=style["color"], alpha=0.1, lw=0
                )
                layout.in_series(ax, name, band, line, listed=True)
        number_axis(ax, own[x], label, log)
    method = f"bands are {WILSON}" if few else "one line for each format"
    layout.caption(drawn[0][0], method, table, *more, layout.chance_marks(table))
    return np.array([ax for ax, _ in drawn])


def number_axis(ax: Axes, values: pd.Series, label: str, log: bool) -> None:
    if log and values.min() > 0:
        ax.set_xscale("log", base=2)
    elif log:  # linear below the first step, so that step 0 has a place
        ax.set_xscale("symlog", linthresh=(first := max(1, values[values > 0].min())))
        ax.set_xticks([0, *(t for t in ax.get_xticks() if first <= t <= values.max())])
    ax.set_xlabel(label)
    ax.xaxis.set_major_formatter("{x:,.0f}" if values.max() < 1e4 else EngFormatter(sep=""))
