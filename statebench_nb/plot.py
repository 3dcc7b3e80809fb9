"""Our tables as figures. What is on the screen is what is saved."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .analysis.groups import keys_of
from .drawing import GUIDE as GUIDE
from .drawing import MOST_ROWS as MOST_ROWS
from .drawing import add_legend, intervals, plain
from .errors import InputError
from .looks import STYLE as STYLE
from .looks import looks as looks
from .looks import styled
from .printing import spelled
from .rows import listed, name, require
from .scoring.folders import STEP


def accuracy(
    table: pd.DataFrame, ax: Axes | None = None, label: str = "formatter", **options: Any
) -> Axes:
    """An `accuracy` table: a point and interval for each row, with its count at right.

    Args:
        table: The table to draw.
        ax: Axes of your own to draw in.
        label: The column that names the rows.
        options: `names`, `palette`, `order` or `width`, as in `intervals`.

    >>> ax = sb.plot.accuracy(sb.accuracy(scores), names={"ruler": "Prose"})
    """
    table = require(table, ["model", "formatter", label, "n"])
    group = [*(["model"] if label != "model" else []), *keys_of(table, "model", label)]
    if "correct" in table:
        counts = table.correct.round(1).map("{:.10g}/".format) + table.n.astype(str)
        unread = table.get("unreadable", 0 * table.n).map(
            lambda k: f", {k:.0f} unreadable" * (k > 0)
        )
        table, options = table.assign(_counts=counts + unread), {"note": "_counts"} | options
    return intervals(table, _estimate(table), label, "formatter", group=group, ax=ax, **options)


def accuracy_by(
    table: pd.DataFrame, x: str, label: str | None = None, **options: Any
) -> np.ndarray:
    """An `accuracy(..., by=x)` table: one panel for each model, and one series for each format.

    Args:
        table: The table to draw.
        x: The column whose levels go along the axis.
        label: The title of that axis.
        options: `names`, `palette`, `order`, `width` or `lines`, as in `intervals`.

    >>> ax = sb.plot.accuracy_by(sb.accuracy(scores, by="num_variables"), "num_variables")
    """
    table = require(table, ["model", "formatter", x])
    if pd.api.types.is_numeric_dtype(table[x]) or getattr(table[x].dtype, "ordered", False):
        table = table.reset_index(drop=True).sort_values(x, kind="stable")
    panel = ["model", *keys_of(table, "model", "formatter", x)]
    axes = intervals(table, x, _estimate(table), "formatter", orient="v", panel=panel, **options)
    for ax in axes if label else ():
        ax.set_xlabel(label)
    return axes


def flips(
    table: pd.DataFrame, ax: Axes | None = None, label: str | None = None, **options: Any
) -> Axes:
    """A `flips` table: each paired difference, with the problems that go each way at right.

    Args:
        table: The table to draw.
        ax: Axes of your own to draw in.
        label: The column that names the rows; by default, what they compare.
        options: `names`, `palette`, `order` or `width`, as in `intervals`.

    >>> ax = sb.plot.flips(flips)
    """
    table = require(table, ["a", "b", "only_a", "only_b", *listed(label)])
    group = [
        c
        for c in ["model", *keys_of(table, "model", "a", "b", *listed(label))]
        if c in table and c != label
    ]
    table, options = _with_pairs(table, options)
    counts = [
        f"+{a:.3g} −{b:.3g}" if a % 1 or b % 1 else f"+{a:.0f} −{b:.0f}"
        for a, b in zip(table.only_a, table.only_b, strict=True)
    ]
    hue = "formatter" if "formatter" in [*group, label] else None
    group += ["_pair"] if label else []
    table = table.assign(_counts=counts)
    return intervals(
        table, "difference", label or "_pair", hue, group=group, note="_counts", ax=ax, **options
    )


def spread(table: pd.DataFrame, ax: Axes | None = None, **options: Any) -> Axes:
    """A `spread` table: one row for each model, over a bar for what noise alone gives.

    Args:
        table: The table to draw.
        ax: Axes of your own to draw in.
        options: `names`, `order` or `width`, as in `intervals`.

    >>> ax = sb.plot.spread(sb.spread(scores))
    """
    table = require(table, ["model", "best", "worst", "expected"])
    ends = [
        f"{100 * worst:.0f}–{best:.0%}" for worst, best in zip(table.worst, table.best, strict=True)
    ]
    group = keys_of(table, "model")
    drawn = intervals(
        table.assign(_ends=ends), "spread", "model", group=group, note="_ends", ax=ax, **options
    )
    with styled():
        drawn.barh(
            drawn.rows._at,
            drawn.rows.expected,
            0.7,
            color="0.82",
            zorder=0,
            label="Noise alone, on average",
        )
        drawn.set(xlim=(0, None), xlabel="Best minus worst format, in points")
        add_legend([drawn], [], outside=ax is None)
    return drawn


def over_checkpoints(table: pd.DataFrame, log: bool = False, **options: Any) -> np.ndarray:
    """An `accuracy` or `flips` table of models named like `name@step1000` or `checkpoint-1000`.

    Args:
        table: The table to draw.
        log: Use a logarithmic axis.
        options: `names`, `palette`, `order` or `width`, as in `intervals`.

    >>> ax = sb.plot.over_checkpoints(flips.assign(model=["run@step10", "run@step20"]))
    """
    parts = (
        require(table, ["model"])
        .model.astype(str)
        .str.extract(rf"^(.*?)[@/\\_-]?{STEP}(?!.*{STEP})")
    )
    if len(stepless := table.model[parts[1].isna()]):
        raise InputError(
            f"{stepless.iloc[0]} states no step, as name@step1000 or checkpoint-1000 would."
        )
    table = table.assign(_run=parts[0].map(name), step=parts[1].astype(int))
    table, options = _with_pairs(table, options) if "a" in table else (table, options)
    hue = "_pair" if "a" in table else "formatter"
    panel = ["_run", *keys_of(table, "_run", "step", hue)]
    axes = intervals(
        table, "step", _estimate(table), hue, orient="v", lines=True, panel=panel, **options
    )
    for ax in axes:
        if log:  # linear below the first step, so that step 0 has a place
            ax.set_xscale("symlog", linthresh=max(1, table.step[table.step > 0].min()))
            ax.set_xlim(0.8 * table.step.min(), 1.25 * table.step.max())
        else:
            ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        ax.set_xlabel("Training step")
    return axes


def _estimate(table: pd.DataFrame) -> str:
    if len(found := table.columns.intersection(["accuracy", "probability", "difference"])) != 1:
        raise InputError("Draw a table of accuracies, of probabilities or of flips; one at a time.")
    return found[0]


def _with_pairs(
    table: pd.DataFrame, options: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    a, b = (spelled(table, side, options.get("names"), plain) for side in "ab")
    pairs = a + " − " + b
    names = dict(options.get("names") or {}) | dict(
        zip(pairs, pairs, strict=True)
    )  # spelled already
    return table.assign(_pair=pairs), options | {"names": names}
