"""The figures of spread and of rankings, and curves on a true axis."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, PercentFormatter

from ..analysis.groups import group_keys
from ..analysis.tables import accuracy
from ..rows import require
from . import layout
from .figures import WILSON
from .fitting import panel
from .names import labels, short_names, span, splits
from .style import NEUTRAL, looks


@layout.styled
def spread(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A `spread` table: one row for each model, however many formats there are."""
    require(table, ["model", "n", "formats", "best", "worst", "spread", "low", "high", "expected"])
    groups = pd.Series([f"Best minus worst of {span(table.formats)} formats"] * len(table))
    ax, y = (
        layout.rows(groups, labels(table, ["model", *splits(table, "n")]), ax),
        layout.positions(groups),
    )
    ax.barh(y, 100 * table.expected, 0.7, color="0.82")
    for at, row in zip(y, table.to_dict("records"), strict=True):
        layout.interval(ax, row, "spread", at, NEUTRAL, 100)
        layout.margin_note(ax, at, f"{100 * row['worst']:.0f}–{row['best']:.0%}")
    ax.set(xlim=(0, None), xlabel="Spread in points")
    marks = "Grey: the spread that noise alone gives", "At right: worst to best accuracy"
    layout.caption(ax, "95% bootstrap intervals over problems", table, *marks)
    return ax


@layout.styled
def rankings(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A `rankings` table. Past 15 pairs it is a heat map of how often a pair's order reverses."""
    require(
        table, ["a", "b", "n", "difference", "low", "high", "least", "most", "pairings", "reversed"]
    )
    sides, setting = (
        short_names(pd.concat([table.a, table.b], keys=["a", "b"])),
        labels(table, splits(table, "n", "a", "b")),
    )
    if len(table) > 15:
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
        layout.caption(ax, "over all formats, the row's model leads the column's", table)
        return ax
    groups = setting.replace("", "Over all formats")
    ax, y = layout.rows(groups, sides["a"] + " − " + sides["b"], ax), layout.positions(groups)
    ax.barh(y, 100 * (table.most - table.least), 0.7, 100 * table.least, color="0.82")
    for at, row in zip(y, table.to_dict("records"), strict=True):
        layout.interval(ax, row, "difference", at, NEUTRAL, 100)
        layout.margin_note(ax, at, f"{row['reversed']} of {row['pairings']}")
    ax.axvline(0, **layout.GUIDE)
    ax.use_sticky_edges = False
    ax.set_xlabel("Difference in points")
    marks = (
        "Grey: its range over single formats",
        "At right: the ways to give each model a format that reverse the order",
    )
    layout.caption(ax, "95% t intervals over problems", table, *marks)
    return ax


@layout.styled
def over_checkpoints(table: pd.DataFrame, log: bool = False) -> np.ndarray:
    """An `accuracy` table of models named like `name@step1000` or `run/checkpoint-1000`."""
    require(table, ["model", "formatter", "n", "accuracy", "low", "high", "chance"])
    parts = table.model.astype(str).str.extract(r"^(.*?)[@/_-]?(?:step|checkpoint|ckpt)[-_]?(\d+)")
    if parts[1].isna().any():
        name = table.model[parts[1].isna()].iloc[0]
        raise ValueError(f"{name} states no step, as name@step1000 or checkpoint-1000 would.")
    drawn = table.drop(columns="revision", errors="ignore").assign(
        model=parts[0], step=parts[1].astype(int)
    )
    axes = _curves(drawn, "step", "Training step", log)
    panel(axes[0]).table = table.assign(step=drawn.step)
    return axes


@layout.styled
def over_length(
    scores: pd.DataFrame, bins: int = 4, rule: str = "sum", log: bool = True
) -> np.ndarray:
    """Accuracy against prompt length: each format's problems in equal groups, at their medians."""
    require(scores, ["model", "formatter", "prompt_tokens"])
    own = [scores[key] for key in group_keys(scores, None)]
    tokens = scores.prompt_tokens.groupby(own, dropna=False)
    group = np.ceil(tokens.rank(pct=True) * bins)
    medians = scores.prompt_tokens.groupby([*own, group], dropna=False).transform("median")
    table = accuracy(scores.assign(median_tokens=medians), rule, by="median_tokens")
    points = "Each point is a group of n problems, at its median length"
    axes = _curves(table, "median_tokens", "Tokens in the prompt", log, points)
    panel(axes[0]).table = table
    return axes


def _curves(table: pd.DataFrame, x: str, label: str, log: bool, *more: str) -> np.ndarray:
    panels = table.groupby(
        labels(table, ["model", *splits(table, "n", "formatter", x)]), sort=False
    )
    look, axes = looks(table.formatter), layout.grid(len(panels), 1.9)
    few = len(look) <= 12  # more than that are told apart in the table
    for ax, (title, own) in zip(axes, panels, strict=True):
        for name, curve in own.sort_values(x).groupby("formatter", sort=False):
            style = look[name] if few else {"color": "0.2", "alpha": 0.3}
            [line] = ax.plot(curve[x], curve.accuracy, markersize=3.5, clip_on=False, **style)
            if few:
                ax.fill_between(
                    curve[x], curve.low, curve.high, color=style["color"], alpha=0.1, lw=0
                )
                panel(ax).legend[str(name)] = line
        layout.chance_lines(ax.axhline, own)
        if log and own[x].min() > 0:
            ax.set_xscale("log", base=2)
        elif log:  # linear below the first step, so that step 0 has a place
            ax.set_xscale("symlog", linthresh=(first := max(1, own[x][own[x] > 0].min())))
            ax.set_xticks([0, *(t for t in ax.get_xticks() if first <= t <= own[x].max())])
            ax.set_xlim(left=0)
        ax.set(title=title, xlabel=label, ylabel="Accuracy", ylim=(-0.03, 1.03))
        ax.xaxis.set_major_formatter("{x:,.0f}" if own[x].max() < 1e4 else EngFormatter(sep=""))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    layout.caption(
        axes[0],
        f"bands are {WILSON}" if few else "one line for each format",
        table,
        *more,
        "Dashed: chance",
    )
    return np.array(axes)
