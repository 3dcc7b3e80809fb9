"""The figures of accuracy, flips, lengths and losses."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from ..rows import SETTINGS, require
from . import layout
from .fitting import panel
from .names import labels, short_names, span, splits
from .style import NEUTRAL, WIDTHS, looks

WILSON, NEWCOMBE = "95% Wilson intervals", "95% Newcombe intervals for paired data"
# Dark, middling and light, so that they differ in greyscale too.
_ROLES = {"value": "#7A2E00", "name": "#56B4E9", "other": "#DDDDDD"}


@layout.styled
def accuracy(table: pd.DataFrame, ax: Axes | None = None, label: str = "formatter") -> Axes:
    """An `accuracy` table: a point and interval for each row, named by the column `label`."""
    require(
        table, ["model", "formatter", label, "n", "correct", "accuracy", "low", "high", "chance"]
    )
    groups, names = labels(table, ["model", *splits(table, "n", label)]), table[label].astype(str)
    if len(table) > layout.MOST_ROWS and groups.nunique() > 1:
        cells = pd.DataFrame({"row": names, "column": groups, "value": 100 * table.accuracy})
        ax = layout.heat_map(cells, ax, "Accuracy, %", vmin=0, vmax=100, cmap="viridis")
        layout.caption(ax, "intervals are in the table", table)
        return ax
    ax, look, y = layout.rows(groups, names, ax), looks(table.formatter), layout.positions(groups)
    for at, row in zip(y, table.to_dict("records"), strict=True):
        layout.interval(ax, row, "accuracy", at, look[row["formatter"]])
        layout.margin_note(ax, at, f"{round(row['correct'], 1):.10g}/{row['n']}")
    marks = []
    for column, style, name in (
        ("chance", layout.GUIDE, "Dashed: chance"),
        ("floor", layout.FLOOR, "Dotted: a guesser who ignores the prompt"),
    ):
        level = table.get(column, table.chance).dropna()
        if level.empty or (column == "floor" and (level <= table.chance[level.index] + 1e-9).all()):
            continue
        if level.round(3).nunique() == 1 and len(level) == len(table):
            ax.axvline(level.iloc[0], **style)
        else:  # other numbers of choices, or other problems
            ax.vlines(level, y[level.index] - 0.5, y[level.index] + 0.5, **style)
        marks.append(name)
    ax.set(xlim=(-0.02, 1.02), xlabel="Accuracy")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    layout.caption(ax, WILSON, table, *marks)
    return ax


@layout.styled
def flips(table: pd.DataFrame, ax: Axes | None = None, label: str | None = None) -> Axes:
    """A `flips` table, or several stacked: each paired difference, with both counts of flips.

    Rows are named by what they compare, or by the column `label`.
    """
    require(
        table,
        ["a", "b", "n", "only_a", "only_b", "difference", "low", "high", *filter(None, [label])],
    )
    keys = splits(table, "n", "a", "b", label or "")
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
        layout.caption(ax, "intervals are in the table", table, groups[0] * one)
        return ax
    ax = layout.rows(groups, names, ax)
    look = looks(table.formatter.dropna()) if "formatter" in table else {}
    for y, row in zip(layout.positions(groups), table.to_dict("records"), strict=True):
        layout.interval(ax, row, "difference", y, look.get(row.get("formatter", ""), NEUTRAL), 100)
        layout.margin_note(ax, y, f"+{row['only_a']:.0f} −{row['only_b']:.0f} of {row['n']}")
    ax.axvline(0, **layout.GUIDE)
    ax.set_xlabel("Difference in points")
    layout.caption(ax, NEWCOMBE, table, "At right: the problems that flip each way")
    return ax


@layout.styled
def accuracy_by(table: pd.DataFrame, x: str, label: str | None = None) -> np.ndarray:
    """An `accuracy(..., by=x)` table: one panel for each model, one series for each format."""
    require(table, ["model", "formatter", x, "n", "accuracy", "low", "high", "chance"])
    panels = table.groupby(
        labels(table, ["model", *splits(table, "n", "formatter", x)]), sort=False
    )
    look, order, axes = looks(table.formatter), table[x].drop_duplicates(), layout.grid(len(panels))
    bins = getattr(order.dtype, "ordered", False) or isinstance(order.iloc[0], pd.Interval)
    order = order.sort_values() if bins or pd.api.types.is_numeric_dtype(order) else order
    for number, (ax, (title, own)) in enumerate(zip(axes, panels, strict=True)):
        levels = pd.Index(order[order.isin(own[x])].astype(object))
        drawn = [name for name in look if name in set(own.formatter)]
        for place, name in enumerate(drawn):
            series = own[own.formatter == name]
            at = levels.get_indexer(series[x].astype(object)) + (
                place - (len(drawn) - 1) / 2
            ) * 0.6 / len(drawn)
            ax.vlines(at, series.low, series.high, color=look[name]["color"])
            [panel(ax).legend[str(name)]] = ax.plot(
                at, series.accuracy, linestyle="", clip_on=False, **look[name]
            )
        layout.chance_lines(ax.axhline, own)
        counts = own.n.groupby(levels.get_indexer(own[x].astype(object))).agg(span)
        names = [f"{level}\nn={n}" for level, n in zip(levels, counts, strict=True)]
        alike = table.n.nunique() == 1  # then the caption says it
        layout.name_ticks(ax.xaxis, range(len(levels)), levels if alike else names)
        ax.set(title=title, xlabel=label or x, ylabel="" if number % 2 else "Accuracy")
        ax.set(xlim=(-0.5, len(levels) - 0.5), ylim=(-0.05, 1.05))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    layout.caption(axes[0], WILSON, table, "Dashed: chance" * int(table.chance.notna().any()))
    return np.array(axes)


@layout.styled
def gap_by_size(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Paired differences against `parameters`, one series for each value of `series`."""
    require(table, ["parameters", "series", "n", "difference", "low", "high"])
    ax = ax or plt.subplots(figsize=(WIDTHS["column"], 2.8))[1]
    groups = table.groupby("series", sort=False)
    for number, (name, series) in enumerate(groups):
        at = series.parameters * 1.07 ** (number - (len(groups) - 1) / 2)
        colour = "0.5" if number else "0.1"
        ax.vlines(at, 100 * series.low, 100 * series.high, color=colour)
        style: dict[str, Any] = {"color": colour, "markerfacecolor": "white" if number else colour}
        [panel(ax).legend[str(name)]] = ax.plot(
            at, 100 * series.difference, "osD^"[number % 4], **style
        )
    ax.axhline(0, **layout.GUIDE)
    ax.set(xscale="log", xlabel="Parameters", ylabel="Gap in points")
    sizes = sorted(set(table.parameters.dropna()))
    layout.name_ticks(
        ax.xaxis, sizes, [f"{n / 1e9:g}B" if n >= 1e9 else f"{n / 1e6:g}M" for n in sizes]
    )
    ax.xaxis.set_minor_locator(NullLocator())
    layout.caption(ax, NEWCOMBE, table)
    return ax


@layout.styled
def lengths(scores: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Every prompt's length in its model's tokens, with each format's median."""
    require(scores, ["model", "instance_id", "formatter", "prompt_tokens"])
    kept = ["model", "instance_id", "formatter", *SETTINGS, "problems_left_out", "prompt_tokens"]
    table = scores[[column for column in kept if column in scores]]
    keys = pd.DataFrame(
        {
            "group": labels(table, ["model", *splits(table, "instance_id", "formatter")]),
            "name": table.formatter,
        }
    )
    shown, look = keys.drop_duplicates(ignore_index=True), looks(table.formatter)
    ax, y = layout.rows(shown.group, shown.name.astype(str), ax), layout.positions(shown.group)
    at = y[keys.groupby(["group", "name"], sort=False).ngroup()]
    # Our own jitter, since seaborn's draws on NumPy's global generator.
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(table))
    colours = {name: own["color"] for name, own in look.items()}
    dots = {"s": 4, "alpha": 0.6, "linewidth": 0, "legend": False}
    sns.scatterplot(
        x=table.prompt_tokens, y=at + jitter, hue=keys.name, palette=colours, ax=ax, **dots
    )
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
def losses(table: pd.DataFrame, ax: Axes | None = None, label: str = "role") -> Axes:
    """A `losses` table: a point and interval for each row, named by the column `label`."""
    require(table, ["model", "formatter", label, "n", "nats", "low", "high"])
    groups = labels(table, ["model", *splits(table, "n", label)])
    ax, look = layout.rows(groups, table[label].astype(str), ax), looks(table.formatter)
    for y, row in zip(layout.positions(groups), table.to_dict("records"), strict=True):
        layout.interval(ax, row, "nats", y, look[row["formatter"]])
    ax.set(xlim=(min(0, table.low.min()), None), xlabel="Nats lost for each variable")
    layout.caption(ax, "95% t intervals", table)
    return ax


@layout.styled
def tokens(table: pd.DataFrame) -> np.ndarray:
    """`answer_tokens` of one problem: each token's loss, in one panel for each rendering."""
    require(table, ["model", "formatter", "instance_id", "token", "role", "loglik"])
    titles = labels(table, ["model", *splits(table.filter(["model", "formatter", *SETTINGS]), "")])
    if table.instance_id.nunique() > 1 or titles.value_counts().max() > 60:
        raise ValueError("Draw one problem at a time, and at most 60 tokens of each answer.")
    panels = table.groupby(titles, sort=False)
    size = WIDTHS["page"], 0.7 + 1.7 * len(panels)
    axes = plt.subplots(len(panels), figsize=size, sharey=True, squeeze=False)[1].ravel()
    for ax, (title, own) in zip(axes, panels, strict=True):
        at = range(len(own))
        ax.bar(at, -own.loglik, color=own.role.map(_ROLES), edgecolor="0.2", linewidth=0.4)
        layout.name_ticks(
            ax.xaxis, at, [token.replace("\n", "↵").strip() or "␣" for token in own.token]
        )
        ax.set(title=title, ylabel="Nats lost", xlim=(-0.7, len(own) - 0.3))
    panel(axes[0]).legend = {role: Patch(fc=c, ec="0.2", lw=0.4) for role, c in _ROLES.items()}
    layout.caption(axes[0], "The right answer to one problem, token by token", table)
    return axes
