"""Estimates with their intervals, drawn by seaborn. What is on the screen is what is saved."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .analysis.groups import keys_of
from .errors import InputError
from .looks import STYLE as STYLE
from .looks import Palette, looks, styled
from .printing import POINTS, SHARES, Names, is_result, spelled
from .rows import listed, name, require
from .scoring.folders import STEP

MOST_ROWS = 200
GUIDE: Any = {"color": "0.45", "linewidth": 0.7, "linestyle": "--", "zorder": 0}
_GUESSES = {"chance": ("Chance", "--"), "floor": ("Guess without the prompt", ":")}
Columns = str | Sequence[str] | None


def intervals(
    table: pd.DataFrame,
    x: str,
    y: str,
    hue: str | None = None,
    *,
    orient: str = "h",
    lines: bool = False,
    group: Columns = None,
    panel: Columns = None,
    note: str | None = None,
    ax: Axes | None = None,
    names: Names = None,
    palette: Palette = None,
    order: Sequence[object] | None = None,
    width: str | float | None = None,
) -> Any:
    """Each row's estimate, between its `low` and `high`. Returns the axes; for panels, an array.

    Args:
        table: Any table with `low` and `high`.
        x: The column of estimates.
        y: The column that names the rows.
        hue: The column that gives colours and markers.
        orient: "v" puts the estimates in `y`, and the names in `x`.
        lines: With "v": `x` holds numbers, and each series is joined by a line.
        group: Columns that put rows under headings.
        panel: Columns that put rows in panels. They stack, unless the figure is a page wide.
        note: A column of text to write at right.
        ax: Axes of your own to draw in.
        names: What to print for any model, format or condition. They may hold $maths$.
        palette: Colours, as in seaborn.
        order: The levels to draw, in order.
        width: Inches, "column" (3.3) or "page" (6.8).

    >>> ax = sb.plot.intervals(sb.accuracy(scores), "accuracy", "formatter", hue="model")
    """
    import seaborn as sns

    value, level = (x, y) if orient == "h" else (y, x)
    keys = list(dict.fromkeys([level, *listed(group), *listed(panel), *listed(hue)]))
    table = require(table, [value, "low", "high", *keys, *listed(note)])
    table = table if table.index.is_unique else table.reset_index(drop=True)
    rows = _in_order(table, order)
    parts = {"_level": level, "_group": group, "_panel": panel, "_hue": hue}
    rows = rows.assign(
        **{
            part: _labels(rows, listed(own), names, part in ("_group", "_panel"))
            for part, own in parts.items()
        }
    )
    if rows.duplicated(list(parts)).any():
        differ = keys_of(table, *keys)[:3] or "nothing, or have one name"
        raise InputError(f"Some rows would be drawn on one another. They differ in {differ}.")
    # A colour needs a key, and a place of its own, only where nothing else names it.
    keyed = hue is not None and hue not in [level, *listed(group), *listed(panel)]
    series = rows._hue.unique()
    rows["_at"], ticks, headings = (rows[level], {}, {}) if lines else _places(rows)
    if keyed and not lines:
        shifts = np.linspace(-0.42, 0.42, len(series) + 2)[1:-1]
        rows["_at"] += shifts[pd.Index(series).get_indexer(rows._hue)]
    if orient == "h" and len(ticks) > MOST_ROWS:
        raise InputError(f"A figure holds {MOST_ROWS} rows; not {len(ticks)}. Select some.")
    colours, markers = looks(rows[hue].fillna("") if hue else rows._hue, rows._hue, palette)

    with styled():
        em, panels = plt.rcParams["font.size"] / 72, rows.groupby("_panel", sort=False)
        step = em * max(1.35, 0.8 * len(series) * keyed)
        height = step * (len(ticks) + 1.3 * len(headings)) + 3 * em if orient == "h" else 14 * em
        letters = max(map(len, [*ticks.values(), ""])) if orient == "h" else 0
        needed = max(2.0 + 0.48 * em * letters, 0.62 * em * max(map(len, [*headings.values(), ""])))
        axes = [ax] if ax else _axes(len(panels), inches(width) or max(3.3, needed), height, orient)
        if len(axes) < len(panels):
            raise InputError(f"One axes holds one panel, and there are {len(panels)}.")
        for own_ax, (title, own) in zip(axes, panels, strict=True):
            along, across = ("_at", value) if orient == "v" else (value, "_at")
            bars = own_ax.hlines if orient == "h" else own_ax.vlines
            bars(own._at, own.low, own.high, colors=list(map(colours.get, own._hue)), zorder=1)
            look = {"hue": "_hue", "palette": colours, "legend": False, "ax": own_ax}
            if lines:
                sns.lineplot(own, x=along, y=across, errorbar=None, **look)
            sns.scatterplot(
                own, x=along, y=across, style="_hue", markers=markers, lw=0, zorder=3, **look
            )
            own_ax.set(title=title or own_ax.get_title(), xlabel="", ylabel="")
            _scale(own_ax, own, value, orient)
            if orient == "h":
                _name_rows(
                    own_ax,
                    ticks,
                    headings,
                    dict(zip(own._at, own[note], strict=True)) if note else {},
                )
            else:
                own_ax.set_xlabel(level.replace("_", " ").capitalize())
                if not lines:
                    own_ax.set_xticks(list(ticks), list(ticks.values()))
                    own_ax.set_xlim(-0.5, max(ticks) + 0.5)
            own_ax.rows = own  # type: ignore[attr-defined]  # for `export`
        marks = [
            Line2D([], [], color=colours[s], marker=markers[s], label=s) for s in series if keyed
        ]
        _legend(axes, marks, outside=ax is None)
    return np.array(axes) if panel is not None else axes[0]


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
        _legend([drawn], [], outside=ax is None)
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


def inches(size: Any) -> float | None:
    size = {"column": 3.3, "page": 6.8}.get(size, size) if isinstance(size, str) else size
    if size is not None and not (isinstance(size, Real) and 1 <= float(size) <= 40):
        raise InputError(f"A size is 1 to 40 inches, 'column' or 'page'; not {size!r:.40}.")
    return None if size is None else float(size)


def _estimate(table: pd.DataFrame) -> str:
    if len(found := table.columns.intersection(["accuracy", "probability", "difference"])) != 1:
        raise InputError("Draw a table of accuracies, of probabilities or of flips; one at a time.")
    return found[0]


def _plain(text: str) -> str:
    """Text from data is no maths, and a legend would skip it if it opened with an underscore."""
    return re.sub("^_", " _", text.replace("$", r"\$"))


def _labels(rows: pd.DataFrame, columns: list[str], names: Names, titled: bool) -> list[str]:
    def texts(column: str) -> pd.Series:
        bare = pd.api.types.is_numeric_dtype(rows[column]) or column == "joiner"
        return (f"{column} " if titled and bare else "") + spelled(rows, column, names, _plain)

    parts = zip(*map(texts, columns), strict=True) if columns else [()] * len(rows)
    return [", ".join(text for text in part if text != "nan") for part in parts]


def _with_pairs(
    table: pd.DataFrame, options: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    a, b = (spelled(table, side, options.get("names"), _plain) for side in "ab")
    pairs = a + " − " + b
    names = dict(options.get("names") or {}) | dict(
        zip(pairs, pairs, strict=True)
    )  # spelled already
    return table.assign(_pair=pairs), options | {"names": names}


def _in_order(table: pd.DataFrame, order: Sequence[object] | None) -> pd.DataFrame:
    """The rows of these levels. Each belongs to the column that holds the most of them."""
    wanted, text = list(map(str, listed(order))), table.select_dtypes(exclude="float").astype(str)
    while wanted:
        column = max(text, key=lambda column: len(set(wanted) & set(text[column])))
        if not (own := [level for level in wanted if level in set(text[column])]):
            raise InputError(f"order names {wanted[0]!r}, which no row has.")
        rank = text[column][table.index].map({level: at for at, level in enumerate(own)}).dropna()
        table, wanted = (
            table.loc[rank.sort_values(kind="stable").index],
            [w for w in wanted if w not in own],
        )
    return table


def _places(rows: pd.DataFrame) -> tuple[list[float], dict[float, str], dict[float, str]]:
    """Each row's place along the axis; the names there; and the headings between them."""
    places, headings, at = {}, {}, 0.0
    for heading, own in rows.groupby("_group", sort=False):
        if heading:
            headings[at + 0.25], at = heading, at + 1.3
        for level in own._level.unique():
            places[heading, level], at = at, at + 1
    own_places = [places[key] for key in zip(rows._group, rows._level, strict=True)]
    return own_places, {at: level for (_, level), at in places.items()}, headings


def _axes(count: int, width: float, height: float, orient: str) -> list[Axes]:
    across = 1 if width < 5 else min(count, 2 if count == 4 else 3)
    down = -(-count // across)
    size = width, min(40, down * (height + 0.15 * (count > 1)) + 0.2)
    _, grid = plt.subplots(
        down,
        across,
        figsize=size,
        squeeze=False,
        sharey=True,
        sharex=orient == "h",
        layout="constrained",
    )
    for spare in grid.flat[count:]:
        spare.remove()
    for ax in grid.flat[:count]:
        ax.tick_params(labelbottom=True)
    return list(grid.flat[:count])


def _scale(ax: Axes, rows: pd.DataFrame, value: str, orient: str) -> None:
    """The axis of the estimates, with what they are to be set against."""
    axis, rule, part = (
        (ax.xaxis, ax.axvline, ax.vlines) if orient == "h" else (ax.yaxis, ax.axhline, ax.hlines)
    )
    title = value.replace("_", " ").capitalize()
    if is_result(rows) and value in SHARES:
        ax.set(**{f"{axis.axis_name}lim": (-0.03, 1.03)})
        axis.set_ticks(np.linspace(0, 1, 5))
        axis.set_major_formatter(PercentFormatter(1))
    elif is_result(rows) and value in POINTS:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda share, _: f"{100 * share:zg}".replace("-", "−"))
        title += " in points"
    if orient == "h" or ax.get_subplotspec() is None or ax.get_subplotspec().is_first_col():
        axis.set_label_text(title)
    if value == "difference":
        rule(0, **GUIDE)
    for column, (label, dashes) in _GUESSES.items() if value in SHARES else ():
        known = rows.dropna(subset=column) if column in rows else rows[:0]
        look = GUIDE | {"linestyle": dashes, "label": label}
        if known.empty or (column == "floor" and np.allclose(known.floor, known.get("chance", 0))):
            continue
        if known[column].round(3).nunique() == 1:
            rule(known[column].iloc[0], **look)
        else:  # other numbers of choices, or other problems
            part(known[column], known._at.round() - 0.5, known._at.round() + 0.5, **look)


def _name_rows(
    ax: Axes, ticks: dict[float, str], headings: dict[float, str], notes: dict[float, str]
) -> None:
    ax.set_yticks(list(ticks), list(ticks.values()))
    ax.set_ylim(max(ticks) + 0.7, min([*ticks, *headings]) - 0.7)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y")
    ax.spines.left.set_visible(False)
    ground = {"facecolor": ax.get_facecolor(), "linewidth": 0, "pad": 1}
    for at, text in headings.items() if ax.get_yticklabels() else ():
        edge: Any = (ax.yaxis.get_tightbbox, "data")  # where the rows' names begin
        ax.annotate(
            text,
            (0, at),
            xycoords=edge,
            va="center",
            weight="bold",
            bbox=ground,
            wrap=True,
            in_layout=False,
            annotation_clip=False,
        )
    for at, text in notes.items():
        place: Any = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
        ax.annotate(
            _plain(str(text)), (1, at), (4, 0), va="center", size="small", color="0.3", **place
        )


def _legend(axes: list[Axes], marks: list[Any], outside: bool) -> None:
    for ax in axes:
        marks = marks + ax.get_legend_handles_labels()[0]
    if not (entries := {mark.get_label(): mark for mark in marks}):
        return
    if not outside:
        axes[0].legend(handles=list(entries.values()))
        return
    figure, em = axes[0].get_figure(root=True), plt.rcParams["font.size"] / 72
    widths = sorted((em * (3 + 0.47 * len(label)) for label in entries), reverse=True)
    across = max(1, int((np.cumsum(widths) < figure.get_figwidth()).sum()))
    figure.legend(handles=list(entries.values()), loc="outside lower center", ncols=across)
    figure.set_figheight(figure.get_figheight() + 1.3 * em * -(-len(entries) // across))
