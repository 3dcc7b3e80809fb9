"""Our tables as figures. What is on the screen is what is saved."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..analysis.groups import keys_of
from ..analysis.results import estimates
from ..errors import InputError
from ..rows import Row, listed, require, short_names
from ..scoring.models.folders import STEP, step_of
from .colours import STYLE as STYLE
from .colours import looks as looks
from .colours import styled
from .intervals import GUIDE as GUIDE
from .intervals import MOST_ROWS as MOST_ROWS
from .intervals import add_legend, intervals, plain
from .tables import count, spelled


def accuracy(
    table: pd.DataFrame, ax: Axes | None = None, label: str = "formatter", **options: Any
) -> Axes:
    """An `accuracy` or `average` table: a point and interval for each row, with its count at right.

    Args:
        table: The table to draw.
        ax: Axes of your own to draw in.
        label: The column that names the rows.
        options: `names`, `palette`, `order` or `width`, as in `intervals`.

    >>> ax = sb.plot.accuracy(sb.accuracy(scores), names={"ruler": "Prose"})
    """
    table = require(table, ["n"])
    if "measured" in table:
        return _of_means(table, label if label in table else None, ax, options)
    table = require(table, ["model", "formatter", label])
    group = keys_of(table, "model", label)
    if label != "model":
        group.insert(0, "model")
    if "correct" not in table:
        return intervals(table, _estimate(table), label, "formatter", group=group, ax=ax, **options)
    table = table.assign(_counts=list(map(_counts, table.to_dict("records"))))
    options = {"note": "_counts"} | options
    drawn = intervals(table, _estimate(table), label, "formatter", group=group, ax=ax, **options)
    drawn.key = "Numbers at the right give correct / total."
    return drawn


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
    if label:
        for ax in axes:
            ax.set_xlabel(label)
    return axes


def flips(
    table: pd.DataFrame, ax: Axes | None = None, label: str | None = None, **options: Any
) -> Axes:
    """A `flips` or `contrast` table: each paired difference, with any flips at right.

    Args:
        table: The table to draw.
        ax: Axes of your own to draw in.
        label: The column that names the rows; by default, what they compare.
        options: `names`, `palette`, `order` or `width`, as in `intervals`.

    >>> ax = sb.plot.flips(flips)
    """
    table = require(table, listed(label))
    if "measured" in table:
        return _of_means(table, label, ax, options)
    table = require(table, ["a", "b", "only_a", "only_b"])
    keys = ["model", *keys_of(table, "model", "a", "b", *listed(label))]
    group = [column for column in keys if column in table and column != label]
    table, options = _with_pairs(table, options)
    if label:
        group.append("_pair")
    hue = "formatter" if "formatter" in [*group, label] else None
    palette = options.get("palette")
    if isinstance(palette, Mapping) and table._pair.isin(list(palette)).any():
        hue = "_pair"
    table = table.assign(_counts="+" + table.only_a.map(count) + " −" + table.only_b.map(count))
    drawn = intervals(
        table, "difference", label or "_pair", hue, group=group, note="_counts", ax=ax, **options
    )
    drawn.key = "Numbers at the right count problems for the first side (+) and the second (−)."
    return drawn


def spread(table: pd.DataFrame, ax: Axes | None = None, **options: Any) -> Axes:
    """A `spread` table: one row for each model, over a bar for what noise alone gives.

    Args:
        table: The table to draw.
        ax: Axes of your own to draw in.
        options: `names`, `order` or `width`, as in `intervals`.

    >>> ax = sb.plot.spread(sb.spread(scores))
    """
    table = require(table, ["model", "best", "worst", "expected"])
    ends = (100 * table.worst).map("{:.0f}–".format) + table.best.map("{:.0%}".format)
    table = table.assign(_ends=ends)
    group = keys_of(table, "model")
    drawn = intervals(table, "spread", "model", group=group, note="_ends", ax=ax, **options)
    drawn.key = "Numbers at the right give the worst and the best format's accuracy."
    with styled():
        noise = {"height": 0.7, "color": "0.82", "zorder": 0, "label": "Noise alone, on average"}
        drawn.barh(drawn.rows._at, drawn.rows.expected, **noise)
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
    table = require(table, ["model"])
    # The run's name, and then the last step that the model's name states.
    parts = table.model.astype(str).str.extract(rf"^(.*?)[@/\\_-]?{STEP}(?!.*{STEP})")
    stepless = table.model[parts[1].isna()]
    if len(stepless):
        raise InputError(
            f"{stepless.iloc[0]} states no step, as name@step1000 or checkpoint-1000 would."
        )
    steps = table.model.astype(str).map(step_of)
    table = table.assign(_run=parts[0].map(short_names(parts[0])), step=steps)
    hue = "formatter" if "formatter" in table else None
    if "a" in table:
        table, options = _with_pairs(table, options)
        hue = "_pair"
    panel = ["_run", *keys_of(table, "_run", "step", *listed(hue))]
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


def _of_means(table: pd.DataFrame, label: str | None, ax: Axes | None, options: Any) -> Axes:
    """A table from `average` or `contrast`, whose rows may be told apart by any columns."""
    labels = list(table)[: list(table).index("n")] if "n" in table else []
    # The model and each pair of sides are named, even if all rows have the same.
    named = [c for c in labels if c == "model" or table[c].astype(str).str.contains(" − ").all()]
    telling_apart = keys_of(table, *listed(label), *named)
    keys = sorted([*named, *telling_apart], key=lambda key: table[key].nunique() > 1)
    keys = keys or [table.columns[0]]
    label = label or keys.pop()
    hue = "formatter" if label == "formatter" else None
    group = [key for key in keys if key != label]
    return intervals(table, _estimate(table), label, hue, group=group, ax=ax, **options)


def _estimate(table: pd.DataFrame) -> str:
    estimated = set(filter(None, estimates(table)))
    columns = estimated or set(table) & {"accuracy", "probability", "difference"}
    if len(columns) != 1:
        raise InputError("Draw a table of accuracies, of probabilities or of flips; one at a time.")
    return columns.pop()


def _counts(row: Row) -> str:
    text = f"{count(row['correct'])}/{row['n']}"
    if row.get("unreadable", 0) > 0:
        text += f", {count(row['unreadable'])} unreadable"
    if row.get("cut_off", 0) > 0:
        text += f", {count(row['cut_off'])} cut off"
    return text


def _with_pairs(
    table: pd.DataFrame, options: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """With each comparison's name in `_pair`, and the colour of a side that a palette names."""
    a = spelled(table, "a", options.get("names"), plain)
    b = spelled(table, "b", options.get("names"), plain)
    pairs = a + " − " + b
    spelled_already = dict(zip(pairs, pairs, strict=True))
    options = options | {"names": dict(options.get("names") or {}) | spelled_already}
    palette = options.get("palette")
    if isinstance(palette, Mapping):
        # The side that differs from row to row goes last, and so wins.
        sides = [table.b, b, table.a, a] if b.nunique() == 1 else [table.a, a, table.b, b]
        by_pair = {
            pair: palette[side]
            for column in sides
            for pair, side in zip(pairs, column, strict=True)
            if side in palette
        }
        options["palette"] = by_pair | dict(palette)
    return table.assign(_pair=pairs), options
