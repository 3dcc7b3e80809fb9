"""Figures: each function takes a table and returns axes, drawn at print size and not saved."""

import math
import textwrap
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from .exporting import TABLES
from .rows import SETTINGS, require
from .style import RC, WIDTHS, looks, short_names, span

F = TypeVar("F", bound=Callable[..., Any])
_GUIDE: dict[str, Any] = {"color": "0.45", "linestyle": "--", "linewidth": 0.7, "zorder": 0}
_ROW = 0.15  # inches


def _styled(draw: F) -> F:
    """Draw in the project's style, and remember the table so that `export` can save it too."""

    @wraps(draw)
    def styled(table: pd.DataFrame, *args: Any, **kwargs: Any) -> Any:
        table = table.reset_index(drop=True)
        # Start the backend first. Inside rc_context, a notebook's switch to showing figures
        # would be undone on the way out, and no later figure would appear.
        plt.draw_if_interactive()
        with plt.rc_context(RC):
            axes = draw(table, *args, **kwargs)
        TABLES[np.ravel(axes)[0].get_figure(root=True)] = table
        return axes

    return cast(F, styled)


@_styled
def accuracy(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """An `accuracy` table: one point and interval for each model and format."""
    require(table, ["model", "formatter", "n", "correct", "accuracy", "low", "high", "chance"])
    groups = _labels(table, ["model", *_splits(table, "n", "formatter")])
    ax = _rows(groups, table.formatter, ax)
    look = looks(table.formatter)
    for y, row in zip(_positions(groups), table.to_dict("records"), strict=True):
        _interval(ax, row, "accuracy", y, look[row["formatter"]])
        _margin_note(ax, y, f"{row['correct']}/{row['n']}")
    if table.chance.round(3).nunique() == 1:
        _chance(ax.axvline, table)
    else:  # formats with different numbers of choices
        ax.vlines(table.chance, _positions(groups) - 0.45, _positions(groups) + 0.45, **_GUIDE)
    ax.set(xlim=(-0.02, 1.02))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    _caption(ax, "Accuracy, with 95% interval. Dashed: chance", table)
    return ax


@_styled
def flips(table: pd.DataFrame, ax: Axes | None = None, label: str | None = None) -> Axes:
    """A `flips` table, or several stacked: each paired difference, with both counts of flips.

    Rows are named by what they compare, or by the column `label`.
    """
    require(table, ["a", "b", "n", "only_a", "only_b", "difference", "low", "high"])
    if "model" in table:
        groups = _labels(table, ["model", *_splits(table, "a", label or "")])
        names = table.a.astype(str) + " − " + table.b.astype(str)
        if label:
            groups, names = groups + ": " + names, table[label].astype(str)
    else:
        sides = short_names(pd.concat([table.a, table.b], keys=["a", "b"]))
        groups, names = sides["a"] + " − " + sides["b"], _labels(table, _splits(table, "a"))
    ax = _rows(groups, names, ax)
    look = looks(table.formatter) if "formatter" in table else {}
    for y, row in zip(_positions(groups), table.to_dict("records"), strict=True):
        style = look.get(row.get("formatter", ""), {"color": "0.15", "marker": "o"})
        _interval(ax, row, "difference", y, style, scale=100)
        _margin_note(ax, y, f"+{row['only_a']} −{row['only_b']} of {row['n']}")
    ax.axvline(0, **_GUIDE)
    _caption(ax, "Difference in points, 95% interval. +/−: flips each way", table)
    return ax


@_styled
def accuracy_by(table: pd.DataFrame, x: str, label: str | None = None) -> np.ndarray:
    """An `accuracy(..., by=x)` table: one panel for each model, one series for each format."""
    require(table, ["model", "formatter", x, "n", "accuracy", "low", "high", "chance"])
    panels = table.groupby(
        _labels(table, ["model", *_splits(table, "n", "formatter", x)]), sort=False
    )
    height = 0.8 + 1.7 * math.ceil(len(panels) / 2)
    columns = min(2, len(panels))
    figure = plt.figure(figsize=(WIDTHS["page" if columns == 2 else "column"], height))
    look, levels = looks(table.formatter), list(table[x].unique())
    if pd.api.types.is_numeric_dtype(table[x]):
        levels.sort()
    for number, (title, panel) in enumerate(panels, 1):
        ax = figure.add_subplot(math.ceil(len(panels) / 2), columns, number)
        for name, series in panel.groupby("formatter", sort=False):
            dodge = (list(look).index(str(name)) - (len(look) - 1) / 2) * 0.6 / len(look)
            at = series[x].map(levels.index) + dodge
            ax.vlines(at, series.low, series.high, color=look[str(name)]["color"])
            ax.plot(at, series.accuracy, linestyle="", label=name, clip_on=False, **look[str(name)])
        _chance(ax.axhline, panel)
        counts = [span(panel.n[panel[x] == level]) for level in levels]
        ax.set_xticks(
            range(len(levels)), [f"{v}\nn={n}" for v, n in zip(levels, counts, strict=True)]
        )
        ax.set(title=_wrap(str(title), 40), xlabel=label or x, ylim=(-0.05, 1.05))
        ax.set_ylabel("Accuracy" if (number - 1) % columns == 0 else "")
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    entries = {
        line.get_label(): line for ax in figure.axes for line in ax.get_legend_handles_labels()[0]
    }
    figure.legend(
        entries.values(), map(str, entries), loc="outside upper center", ncols=1 + columns
    )
    figure.supxlabel(f"95% intervals. Dashed: chance\n{_origin(table)}", fontsize=7)
    return np.array(figure.axes)


@_styled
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
    ax.axhline(0, **_GUIDE)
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


@_styled
def _lengths(table: pd.DataFrame, ax: Axes | None) -> Axes:
    keys = pd.DataFrame({"group": _labels(table, ["model"]), "name": table.formatter})
    series = table.prompt_tokens.groupby([keys.group, keys.name], sort=False)
    shown = keys.drop_duplicates(ignore_index=True)
    ax, look = _rows(shown.group, shown.name, ax), looks(table.formatter)
    for y, group, name in zip(_positions(shown.group), shown.group, shown.name, strict=True):
        tokens = series.get_group((group, name))
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(tokens))
        ax.plot(tokens, y + jitter, linestyle="", markersize=2, alpha=0.6, mew=0, **look[name])
        ax.vlines(tokens.median(), y - 0.42, y + 0.42, color="black", zorder=3)
        _margin_note(ax, y, f"n={len(tokens)}")
    ax.set_xlim(left=0)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    _caption(ax, "Tokens in the prompt. Bar: median", table)
    return ax


def _splits(table: pd.DataFrame, first_result: str, *drawn: str) -> list[str]:
    """The columns besides the model that tell rows apart; they precede a table's results."""
    keys = [*table.columns[: list(table.columns).index(first_result)], *SETTINGS]
    return [
        key
        for key in dict.fromkeys(keys)
        if key in table and key not in ("model", *drawn)
        if key == "formatter" or table[key].nunique(dropna=False) > 1
    ]


def _labels(table: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    def text(column: str) -> pd.Series:
        if column == "model":
            return short_names(table.model)
        if column == "revision":
            return table.revision.str[:14]
        if column == "joiner" or pd.api.types.is_numeric_dtype(table[column]):
            return table[column].map(lambda value: f"{column} {value!r}")
        return table[column].map(str)

    return pd.Series([", ".join(parts) for parts in zip(*map(text, columns), strict=True)])


def _positions(groups: pd.Series) -> np.ndarray:
    """Rows run down the page, group by group, with room above each group for its heading."""
    codes = pd.factorize(groups)[0]
    return np.argsort(np.argsort(codes, kind="stable")) + 1.5 * (codes + 1)


def _rows(groups: pd.Series, names: pd.Series, ax: Axes | None) -> Axes:
    y = _positions(groups)
    if ax is None:
        wide = names.str.len().max() > 22 or groups.str.len().max() > 44
        size = WIDTHS["page" if wide else "column"], 0.85 + _ROW * (y.max() + 1)
        ax = plt.subplots(figsize=size)[1]
    headings = pd.Series(y).groupby(groups.to_numpy()).min() - 1
    for heading, at in headings.items():
        # Started at the labels' left edge and kept out of the layout, a long name costs no width.
        text = ax.annotate(
            str(heading),
            (0, at),
            xycoords=(lambda renderer: ax.yaxis.get_tightbbox(renderer) or ax.bbox, "data"),
            fontsize=7.5,
            weight="bold",
            va="center",
            bbox={"color": "white", "pad": 1},
            annotation_clip=False,
        )
        text.set_in_layout(False)
    ax.set_yticks(y, names)
    ax.set_ylim(y.max() + 0.7, -0.1)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color="0.93", linewidth=0.5)
    ax.set_axisbelow(True)
    sns.despine(ax=ax, left=True)
    return ax


def _interval(
    ax: Axes, row: dict[Any, Any], value: str, y: float, look: dict[str, Any], scale: float = 1
) -> None:
    ax.hlines(y, scale * row["low"], scale * row["high"], color=look["color"])
    ax.plot(scale * row[value], y, linestyle="", clip_on=False, **look)


def _margin_note(ax: Axes, y: float, text: str) -> None:
    place: dict[str, Any] = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
    ax.annotate(text, (1, y), (5, 0), va="center", fontsize=6.5, color="0.25", **place)


def _chance(line: Callable[..., Any], table: pd.DataFrame) -> None:
    for chance in table.chance.round(3).unique():
        line(chance, **_GUIDE)


def _caption(ax: Axes, text: str, table: pd.DataFrame) -> None:
    """The axis label spans the figure where it can: the axes of a column-wide figure are narrow."""
    label = (
        f"{_wrap(text, int(17 * ax.figure.bbox.width / ax.figure.dpi))}\n{_origin(table)}".strip()
    )
    if len(ax.figure.axes) == 1:
        ax.figure.supxlabel(label, fontsize=7)
    else:
        ax.set_xlabel(label, fontsize=7)


def _origin(table: pd.DataFrame) -> str:
    parts = [
        f"{' and '.join(map(str, table[column].dropna().unique()))} {noun}"
        for column, noun in (("source", "problems"), ("wording", "wording"))
        if column in table and table[column].notna().any()
    ]
    return ", ".join(parts).capitalize()


def _wrap(text: str, width: int) -> str:
    return textwrap.fill(text, width, break_on_hyphens=False)
