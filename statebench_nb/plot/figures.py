"""Figures: each function takes a table and returns axes, drawn at print size and not saved."""

import math
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from ..rows import SETTINGS, require
from . import layout
from .style import WIDTHS, looks, short_names, span

# Dark, middling and light, so that they differ in greyscale too.
_ROLES = {"value": "#7A2E00", "name": "#56B4E9", "other": "#DDDDDD"}


@layout.styled
def accuracy(table: pd.DataFrame, ax: Axes | None = None, label: str = "formatter") -> Axes:
    """An `accuracy` table: a point and interval for each row, named by the column `label`."""
    require(table, ["model", "formatter", "n", "correct", "accuracy", "low", "high", "chance"])
    require(table, [label])
    groups = layout.labels(table, ["model", *layout.splits(table, "n", label)])
    ax = layout.rows(groups, table[label].astype(str), ax)
    look = looks(table.formatter)
    for y, row in zip(layout.positions(groups), table.to_dict("records"), strict=True):
        layout.interval(ax, row, "accuracy", y, look[row["formatter"]])
        layout.margin_note(ax, y, f"{row['correct']}/{row['n']}")
    if table.chance.round(3).nunique() == 1:
        layout.chance_lines(ax.axvline, table)
    else:  # formats with different numbers of choices
        ax.vlines(
            table.chance,
            layout.positions(groups) - 0.45,
            layout.positions(groups) + 0.45,
            **layout.GUIDE,
        )
    ax.set(xlim=(-0.02, 1.02))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    layout.caption(ax, "Accuracy, with 95% interval. Dashed: chance", table)
    return ax


@layout.styled
def flips(table: pd.DataFrame, ax: Axes | None = None, label: str | None = None) -> Axes:
    """A `flips` table, or several stacked: each paired difference, with both counts of flips.

    Rows are named by what they compare, or by the column `label`.
    """
    require(table, ["a", "b", "n", "only_a", "only_b", "difference", "low", "high"])
    if "model" in table:
        groups = layout.labels(table, ["model", *layout.splits(table, "a", label or "")])
        names = table.a.astype(str) + " − " + table.b.astype(str)
        if label:
            groups, names = groups + ": " + names, table[label].astype(str)
    else:
        sides = short_names(pd.concat([table.a, table.b], keys=["a", "b"]))
        groups, names = (
            sides["a"] + " − " + sides["b"],
            layout.labels(table, layout.splits(table, "a")),
        )
    ax = layout.rows(groups, names, ax)
    look = looks(table.formatter) if "formatter" in table else {}
    for y, row in zip(layout.positions(groups), table.to_dict("records"), strict=True):
        style = look.get(row.get("formatter", ""), {"color": "0.15", "marker": "o"})
        layout.interval(ax, row, "difference", y, style, scale=100)
        layout.margin_note(ax, y, f"+{row['only_a']} −{row['only_b']} of {row['n']}")
    ax.axvline(0, **layout.GUIDE)
    layout.caption(ax, "Difference in points, 95% interval. +/−: flips each way", table)
    return ax


@layout.styled
def accuracy_by(table: pd.DataFrame, x: str, label: str | None = None) -> np.ndarray:
    """An `accuracy(..., by=x)` table: one panel for each model, one series for each format."""
    require(table, ["model", "formatter", x, "n", "accuracy", "low", "high", "chance"])
    panels = table.groupby(
        layout.labels(table, ["model", *layout.splits(table, "n", "formatter", x)]), sort=False
    )
    height = 0.8 + 1.7 * math.ceil(len(panels) / 2)
    columns = min(2, len(panels))
    figure = plt.figure(figsize=(WIDTHS["page" if columns == 2 else "column"], height))
    look, order = looks(table.formatter), list(table[x].unique())
    if pd.api.types.is_numeric_dtype(table[x]):
        order.sort()
    for number, (title, panel) in enumerate(panels, 1):
        ax = figure.add_subplot(math.ceil(len(panels) / 2), columns, number)
        levels = [level for level in order if level in set(panel[x])]
        drawn = [name for name in look if name in set(panel.formatter)]
        for name, series in panel.groupby("formatter", sort=False):
            dodge = (drawn.index(str(name)) - (len(drawn) - 1) / 2) * 0.6 / len(drawn)
            at = series[x].map(levels.index) + dodge
            ax.vlines(at, series.low, series.high, color=look[str(name)]["color"])
            ax.plot(at, series.accuracy, linestyle="", label=name, clip_on=False, **look[str(name)])
        layout.chance_lines(ax.axhline, panel)
        counts = [span(panel.n[panel[x] == level]) for level in levels]
        ax.set_xticks(
            range(len(levels)), [f"{v}\nn={n}" for v, n in zip(levels, counts, strict=True)]
        )
        ax.set(title=layout.wrap(str(title), 40), xlabel=label or x, ylim=(-0.05, 1.05))
        ax.set_xlim(-0.5, len(levels) - 0.5)
        ax.set_ylabel("Accuracy" if (number - 1) % columns == 0 else "")
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    entries = {
        line.get_label(): line for ax in figure.axes for line in ax.get_legend_handles_labels()[0]
    }
    figure.legend(
        entries.values(), map(str, entries), loc="outside upper center", ncols=1 + columns
    )
    figure.supxlabel(f"95% intervals. Dashed: chance\n{layout.origin(table)}", fontsize=7)
    return np.array(figure.axes)


@layout.styled
def gap_by_size(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Paired differences against `parameters`, one series for each value of `series`."""
    require(table, ["parameters", "series", "n", "difference", "low", "high"])
    ax = ax or plt.subplots(figsize=(WIDTHS["column"], 2.6))[1]
    groups = table.groupby("series", sort=False)
    for number, (name, series) in enumerate(groups):
        at = series.parameters * 1.07 ** (number - (len(groups) - 1) / 2)
        colour = "0.5" if number else "0.1"
        ax.vlines(at, 100 * series.low, 100 * series.high, color=colour)
        style: dict[str, Any] = {"color": colour, "markerfacecolor": "white" if number else colour}
        label = f"{name} (n={span(series.n)})"
        ax.plot(at, 100 * series.difference, "osD^"[number % 4], label=label, **style)
    ax.axhline(0, **layout.GUIDE)
    ax.set(xscale="log", xlabel="Parameters", ylabel="Gap in points, with 95% interval")
    sizes = sorted(set(table.parameters))
    names = [f"{n / 1e9:g}B" if n >= 1e9 else f"{n / 1e6:g}M" for n in sizes]
    ax.set_xticks(sizes, names, rotation=90 if len(sizes) > 4 else 0)
    ax.xaxis.set_minor_locator(NullLocator())
    ax.legend(loc="lower center", bbox_to_anchor=(0.45, 1))
    return ax


def lengths(scores: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Every prompt's length in its model's tokens, with each format's median."""
    require(scores, ["model", "instance_id", "formatter", "prompt_tokens"])
    kept = ["model", "instance_id", "formatter", *SETTINGS, "prompt_tokens"]
    return _lengths(scores[[column for column in kept if column in scores]], ax)


@layout.styled
def _lengths(table: pd.DataFrame, ax: Axes | None) -> Axes:
    keys = pd.DataFrame({"group": layout.labels(table, ["model"]), "name": table.formatter})
    series = table.prompt_tokens.groupby([keys.group, keys.name], sort=False)
    shown = keys.drop_duplicates(ignore_index=True)
    ax, look = layout.rows(shown.group, shown.name, ax), looks(table.formatter)
    for y, group, name in zip(layout.positions(shown.group), shown.group, shown.name, strict=True):
        tokens = series.get_group((group, name))
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(tokens))
        ax.plot(tokens, y + jitter, linestyle="", markersize=2, alpha=0.6, mew=0, **look[name])
        ax.vlines(tokens.median(), y - 0.42, y + 0.42, color="black", zorder=3)
        layout.margin_note(ax, y, f"n={len(tokens)}")
    ax.set_xlim(left=0)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    layout.caption(ax, "Tokens in the prompt. Bar: median", table)
    return ax


@layout.styled
def losses(table: pd.DataFrame, ax: Axes | None = None, label: str = "role") -> Axes:
    """A `losses` table: a point and interval for each row, named by the column `label`."""
    require(table, ["model", "formatter", label, "n", "nats", "low", "high"])
    groups = layout.labels(table, ["model", *layout.splits(table, "n", label)])
    ax, look = layout.rows(groups, table[label].astype(str), ax), looks(table.formatter)
    for y, row in zip(layout.positions(groups), table.to_dict("records"), strict=True):
        layout.interval(ax, row, "nats", y, look[row["formatter"]])
        layout.margin_note(ax, y, f"n={row['n']}")
    ax.set_xlim(left=0)
    layout.caption(ax, "Nats lost for each variable, with 95% interval", table)
    return ax


@layout.styled
def tokens(table: pd.DataFrame) -> np.ndarray:
    """`answer_tokens` of one problem: each token's loss, in one panel for each rendering."""
    require(table, ["model", "formatter", "instance_id", "token", "role", "loglik"])
    titles = layout.labels(table, ["model", *layout.splits(table, "instance_id")])
    if table.instance_id.nunique() > 1 or titles.value_counts().max() > 60:
        raise ValueError("Draw one problem at a time, and at most 60 tokens of each answer.")
    panels = table.groupby(titles, sort=False)
    size = WIDTHS["page"], 0.7 + 1.35 * len(panels)
    figure, grid = plt.subplots(len(panels), figsize=size, sharey=True, squeeze=False)
    for ax, (title, panel) in zip(grid.flat, panels, strict=True):
        at = range(len(panel))
        ax.bar(at, -panel.loglik, color=panel.role.map(_ROLES), edgecolor="0.2", linewidth=0.4)
        shown = [token.replace("\n", "↵").strip() or "␣" for token in panel.token]
        ax.set_xticks(at, shown)
        for text in ax.get_xticklabels():
            text.set_rotation(90 if len(text.get_text()) > 1 else 0)
        ax.set(title=title, ylabel="Nats lost", xlim=(-0.7, len(panel) - 0.3))
    keys = [Patch(fc=colour, ec="0.2", lw=0.4, label=role) for role, colour in _ROLES.items()]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys))
    caption = f"The right answer to one problem, token by token\n{layout.origin(table)}"
    figure.supxlabel(caption, fontsize=7)
    return grid.ravel()
