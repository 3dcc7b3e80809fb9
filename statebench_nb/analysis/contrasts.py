"""Means and differences of any numeric column, with the problem as the unit."""

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..rows import GRADED, Row, listed, optional, refuse_rows, require
from .grading import as_graded, with_plain_settings
from .groups import By, caveats, group_keys, groups, stopped_on_data, tabulated
from .pairs import Side, on_sides, under_rules, with_shared_settings
from .statistics import mean_test

Sides = dict[str, tuple[Side, Side]]
_UNITS = dict.fromkeys(["correct", "probability", "credit", "chance"], "share")
_UNITS |= dict.fromkeys(["advantage", "margin"], "nats")


def average(
    table: pd.DataFrame, value: str = "correct", by: By = None, over: By = None
) -> pd.DataFrame:
    """The mean of a column for each model and setting, with `n`, `low` and `high`.

    A problem's rows are averaged first, so it may have several: seeds, orders or questions.

    Args:
        table: Scores, or any table with `instance_id` and the value.
        value: A numeric or Boolean column, or one that `grade` adds. `correct` gives `accuracy`.
        by: Further columns to split by.
        over: Settings to average over, such as "order" or "formatter". The others split the table.

    >>> sb.average(scores, over="formatter").accuracy.round(2).tolist()
    [0.61, 0.79]
    """
    return _means(table, value, listed(by), listed(over), {})


def contrast(
    table: pd.DataFrame,
    value: str = "correct",
    by: By = None,
    over: By = None,
    **sides: tuple[Side, Side],
) -> pd.DataFrame:
    """The mean `difference` between two sides within each problem, with `low`, `high` and `p`.

    Args:
        table: Scores, or any table with `instance_id` and the value.
        value: As in `average`.
        by: Further columns to split by.
        over: Settings to average over. The others split the table.
        sides: A column and two of its values: `formatter=(a, b)` is a minus b. With
            `model=(large, small)` too, it is that gap in the one model minus that in the other.

    >>> two = ("ruler", "spreadsheet-cells")
    >>> sb.show.readable(sb.contrast(scores, formatter=two, model=sb.MODELS)).difference[0]
    '+7 [−10, 23]'
    """
    if not sides:
        raise InputError("Name the sides, as in formatter=('ruler', 'integer-code').")
    for column, pair in sides.items():
        if len(listed(pair)) != 2 or pair[0] == pair[1]:
            raise InputError(f"{column}= takes two different values; not {pair!r:.80}.")
        if column in listed(by):
            raise InputError(f"{column} holds the sides, so it cannot split the table as well.")
    return _means(table, value, listed(by), listed(over), sides)


def _means(table: pd.DataFrame, value: str, by: list, over: list, sides: Sides) -> pd.DataFrame:
    rows = _selected(table, value, sides)
    pooled = [*over, *sides]
    # Each family gives a problem another instance_id.
    problem = "source_instance_id" if "complexity" in pooled else "instance_id"
    rows = require(rows, [problem, value, *by, *over])
    refuse_rows(rows, rows[problem].isna().to_numpy(), f"has no {problem}")
    if stopped_on_data(rows):
        warn("These scores stopped on their data, and this table's statistics do not allow for it.")
    for column in pooled:
        rows = with_shared_settings(rows, column)

    values, unit = _values(rows, value)
    for column, (a, _) in sides.items():
        values = values.where(rows[column] == a, -values)
    keys = group_keys(rows, by, pooled)
    needed = [problem, *keys, *sides, "problems_left_out", "stopped_on_data", "unchecked"]
    rows = rows.filter(list(dict.fromkeys(needed))).assign(_signed=values)

    lines = []
    incomplete = 0
    compared = {column: f"{_text(a)} − {_text(b)}" for column, (a, b) in sides.items()}
    for labels, group in groups(rows, keys):
        cells = group.groupby([problem, *sides], sort=False, observed=True)._signed.mean()
        problems = cells.groupby(level=0, sort=False, observed=True).agg(["sum", "size"])
        complete = problems["sum"][problems["size"] == 2 ** len(sides)].to_numpy()
        incomplete += len(problems) - len(complete)
        if len(complete):
            lines.append(
                (labels | compared, _results(complete, value, unit, sides) | caveats(group))
            )
    if not lines:
        raise InputError(_why_nothing_in_common(rows, keys, sides))
    if incomplete:
        warn(f"In {incomplete} cases a problem lacks a side, and is left out.")
    return tabulated(lines, [*by, *sides])


def _selected(table: pd.DataFrame, value: str, sides: Sides) -> pd.DataFrame:
    """The rows that are on the sides, and graded if the value comes from grading."""
    rows = require(table)
    for column, pair in sides.items():
        if column == "rule" and "logliks" in rows:
            rows = under_rules(rows, pair)
        rows = on_sides(rows, column, pair)
    if value == "correct" or (value in GRADED and value not in rows):
        rows = as_graded(rows, None)
    return with_plain_settings(rows).reset_index(drop=True)


def _values(rows: pd.DataFrame, value: str) -> tuple[pd.Series, str]:
    """The values as numbers, and their unit. A user's column may have the name of one of ours."""
    if value in ("n", "low", "high", "measured", "unit", "interval", "test"):
        raise InputError(f"The result has a column {value} of its own. Rename yours.")
    cells = rows[value]
    kind = pd.api.types.infer_dtype(cells)
    if kind not in ("boolean", "integer", "floating", "mixed-integer-float"):
        raise InputError(f"{value} must hold numbers, or True and False. Try pd.to_numeric.")
    if value == "correct" and "credit" in rows:  # as in `accuracy`, ties may share the credit
        cells = rows.credit.where(np.equal(optional(rows, "rule"), "shared"), cells)
    values = cells.astype("Float64").astype(float)
    refuse_rows(rows, ~np.isfinite(values.to_numpy()), f"has no finite {value}")
    if kind == "boolean":
        return values, "share"
    return values, _UNITS.get(value, "as given") if "rule" in rows else "as given"


def _results(by_problem: np.ndarray, value: str, unit: str, sides: Sides) -> Row:
    bounds = None
    if unit == "share":
        reach = 2 ** (len(sides) - 1)
        bounds = (-reach, reach) if sides else (0, 1)
    low, high, p = mean_test(by_problem, bounds)
    measured = "accuracy" if value == "correct" else value
    estimate = "difference" if sides else measured
    results: Row = {"n": len(by_problem), estimate: by_problem.mean(), "low": low, "high": high}
    if sides:
        results |= {"p": p, "test": "paired t-test"}
    return results | {"interval": "t", "measured": measured, "unit": unit}


def _text(side: Side) -> str:
    return str(side) if str(side).strip() else repr(side)


def _why_nothing_in_common(rows: pd.DataFrame, keys: list[str], sides: Sides) -> str:
    for column, (a, b) in sides.items():
        on_a = rows[rows[column] == a]
        on_b = rows[rows[column] == b]
        apart = [key for key in keys if not on_a[key].isin(on_b[key]).any()]
        if apart:
            return (
                f"{a!r} and {b!r} have no problem in common, since they differ in "
                f"{' and '.join(apart)}. To average over that, pass over={apart}."
            )
    return "The sides have no problem in common."
