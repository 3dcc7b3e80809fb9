"""A training run: its checkpoints, and a figure over its steps."""

import re
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..analysis.account import labels
from ..arguments import public
from ..columns import KINDS, keys_of
from ..errors import InputError, NotFound
from ..plot import layout
from ..plot.curves import curves, number_axis
from ..plot.panels import panel
from ..plot.style import Style, looks
from ..rows import require
from ..scoring.backends import Model, Tokenizer
from ..scoring.scores import as_list
from .folders import STEP, known_folders


@public
def checkpoints(
    folder: str | Path, tokenizer: Tokenizer = None, store: str | Path | None = None
) -> list[Model]:
    """A training run's checkpoints in order of step, with those since deleted that were scored.

    Args:
        folder: The run's folder, which holds such as checkpoint-500.
        tokenizer: If neither the checkpoints nor that folder have one.
        store: The folder for stored results; by default your cache folder.

    >>> [path.name for path in sb.checkpoints(folder.parent)]
    ['checkpoint-10']
    """
    run = Path(folder).expanduser()
    names = {path.name for path in run.glob("*/") if any(path.glob("*config.json"))}
    names |= {Path(p).name for p in known_folders(store) if Path(p).parent == run.resolve()}
    steps = {name: int(step[1]) for name in names if (step := re.search(STEP, name))}
    if not run.is_dir() and not steps:
        raise NotFound(f"The folder {folder} is missing.")
    if not steps:
        raise InputError(
            f"{folder} has no checkpoints, in folders such as checkpoint-500 or step500."
        )
    return as_list([run / name for name in sorted(steps, key=lambda n: (steps[n], n))], tokenizer)


@layout.styled
def over_checkpoints(table: pd.DataFrame, log: bool = False, **style: Unpack[Style]) -> np.ndarray:
    """An `accuracy` or `flips` table of models named like `name@step1000` or `checkpoint-1000`.

    Args:
        table: The table to draw.
        log: Use a logarithmic axis.
        names: What to print for any model, format or condition.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.

    >>> ax = sb.plot.over_checkpoints(flips.assign(model=["run@step10", "run@step20"]))
    """
    require(table, ["model", "n", "low", "high"])
    parts = table.model.astype(str).str.extract(rf"^(.*?)[@/\\_-]?{STEP}(?!.*{STEP})")
    if parts[1].isna().any():
        name = table.model[parts[1].isna()].iloc[0]
        raise InputError(f"{name} states no step, as name@step1000 or checkpoint-1000 would.")
    drawn = table.drop(columns="revision", errors="ignore")
    drawn = drawn.assign(model=parts[0].replace("", "The run"), step=parts[1].astype(int))
    if "difference" in table:
        axes = _gaps(drawn, log)
    else:
        require(table, ["formatter", "accuracy", "chance"])
        axes = curves(drawn, "step", "Training step", log)
    for ax in axes:
        _ticks_at(ax, sorted(set(drawn.step)))
    panel(axes[0]).table = table.assign(step=drawn.step)
    return axes


def _gaps(table: pd.DataFrame, log: bool) -> np.ndarray:
    require(table, ["a", "b"])
    table = table.assign(pair=table.a.astype(str) + " − " + table.b.astype(str))
    runs = table.groupby(
        labels(table, ["model", *keys_of(table, "a", "b", "pair", "step")]), sort=False
    )
    look, axes = looks(table.pair), layout.grid(len(runs), 1.9)
    for ax, (title, own) in zip(axes, runs, strict=True):
        for pair, curve in own.sort_values("step").groupby("pair", sort=False):
            bars = ax.vlines(
                curve.step, 100 * curve.low, 100 * curve.high, color=look[pair]["color"]
            )
            [line] = ax.plot(curve.step, 100 * curve.difference, **look[pair])
            layout.in_series(ax, pair, bars, line, listed=True)
        layout.from_data(ax, ax.set_title(""), title)
        ax.axhline(0, **layout.GUIDE)
        ax.set_ylabel("Difference in points")
        number_axis(ax, own.step, "Training step", log)
    layout.caption(axes[0], KINDS["flips"].intervals, table)
    return np.array(axes)


def _ticks_at(ax: Axes, steps: list[int]) -> None:
    """Every step gets a tick, and a number if that leaves room."""
    places = ax.xaxis.get_transform().transform(np.array(steps, float))
    numbered = [0]
    for at, place in enumerate(places):
        numbered += [at] if place - places[numbered[-1]] > np.ptp(places) / 8 else []
    ax.set_xticks([steps[at] for at in numbered])
    ax.set_xticks(steps, [""] * len(steps), minor=True)
