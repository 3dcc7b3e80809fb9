"""Means and differences of any numeric column, with the problem as the unit."""

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..rows import GRADED, Row, listed, optional, refuse_rows, require
from .grading import RULES, as_graded, with_plain_settings
from .groups import (
    By,
    caveats,
    cut_off,
    group_keys,
    groups,
    refuse_unclear_ids,
    stopped_on_data,
    tabulated,
    without_statistics_if_stopped,
)
from .pairs import Side, in_common, on_sides, under_rules, with_shared_settings
from .statistics import mean_test
from .tables import flip_table, gap_test, share_interval

Sides = dict[str, tuple[Side, Side]]
_UNITS = dict.fromkeys(["correct", "probability", "credit", "chance"], "share")
_UNITS["advantage"] = "nats"
_CAVEATS = ("problems_left_out", "problems_not_stored", "stopped_on_data", "unchecked")


def average(
    table: pd.DataFrame, value: str = "correct", by: By = None, over: By = None
) -> pd.DataFrame:
    """The mean of a column for each model and setting, with `n`, `low` and `high`.

    A problem's rows are averaged first, so it may have several: seeds, orders or questions. With
    `over`, the column `averaged_over` says how many formats or orders each line has.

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

    A problem, format, order or question that one side lacks is left out of both, and its rows are
    counted in `unpaired`.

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
    for column in pooled:
        rows = with_shared_settings(rows, column)
    values, unit = _values(rows, value)
    if "rule" not in [*by, *sides]:
        rows = _with_the_rule_used(rows, value)
    keys = group_keys(rows, by, pooled)
    refuse_unclear_ids(rows, problem, apart=[*keys, *sides])
    needed = [problem, "cue", *keys, *pooled, *_CAVEATS, "cut_off", "max_new_tokens"]
    rows = rows.filter(list(dict.fromkeys(needed))).assign(_value=values)

    lines = []
    unpaired = 0
    compared = {column: f"{_text(a)} − {_text(b)}" for column, (a, b) in sides.items()}
    for labels, group in groups(rows, keys):
        paired = in_common(group, problem, list(sides), over)
        unpaired += len(group) - len(paired)
        if paired.empty:
            continue
        results = _results(paired, problem, value, unit, sides)
        if sides:
            results["unpaired"] = len(group) - len(paired)
        elif over:
            results["averaged_over"] = ", ".join(_counted(paired[column]) for column in over)
        lines.append((labels | compared, results | cut_off(paired) | caveats(group)))
    if not lines:
        raise InputError(_why_nothing_in_common(rows, keys, sides, over))
    if unpaired:
        warn(f"{unpaired} of {len(rows)} rows have no partner and are left out.")
    if not sides:
        _warn_of_unlike_models(rows, keys, over)
    return without_statistics_if_stopped(tabulated(lines, [*by, *sides]))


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
    if value in ("n", "low", "high", "measured", "unit", "interval", "test", "averaged_over"):
        raise InputError(f"The result has a column {value} of its own. Rename yours.")
    cells = rows[value]
    kind = pd.api.types.infer_dtype(cells)
    if kind not in ("boolean", "integer", "floating", "mixed-integer-float"):
        raise InputError(f"{value} must hold numbers, or True and False. Try pd.to_numeric.")
    if value == "correct" and "credit" in rows:  # as in `accuracy`, ties may share the credit
        cells = rows.credit.where(np.equal(optional(rows, "rule"), "shared"), cells)
    values = cells.astype("Float64").astype(float)
    refuse_rows(rows, ~np.isfinite(values.to_numpy()), f"has no finite {value}")
    if value in _UNITS and "rule" in rows:
        return values, _UNITS[value]
    return values, "share" if values.isin([0, 1]).all() else "as given"


def _with_the_rule_used(rows: pd.DataFrame, value: str) -> pd.DataFrame:
    """The rule `probability` ranks by the sums. Both measures come from them under any rule."""
    if "rule" not in rows:
        return rows
    unused = ["probability"]
    if value in ("probability", "advantage"):
        unused += [*RULES, "shared"]
    return rows.assign(rule=rows.rule.astype(object).mask(rows.rule.isin(unused), "sum"))


def _results(rows: pd.DataFrame, problem: str, value: str, unit: str, sides: Sides) -> Row:
    """Right and wrong get the methods of `accuracy` and `flips`, and all else gets t."""
    on_first = [rows[column] == a for column, (a, _) in sides.items()]
    cells = rows._value.groupby([rows[problem], *on_first], observed=True).mean()
    # One line for each problem, and one column for each side, the second before the first.
    cells = cells.to_numpy().reshape(-1, 2 ** len(sides))
    one_row_each = value == "correct" and cells.size == len(rows)  # which may share its credit
    are_counts = one_row_each or bool(np.isin(cells, [0, 1]).all())
    anytime = stopped_on_data(rows)
    by_problem = cells
    for _ in sides:
        by_problem = by_problem[:, 1::2] - by_problem[:, ::2]
    by_problem = by_problem.ravel()

    measured = "accuracy" if value == "correct" else value
    results: Row = {"n": len(cells), "difference" if sides else measured: by_problem.mean()}
    if unit != "share":
        low, high, p = mean_test(by_problem)
        results |= {"low": low, "high": high, "interval": "t"}
        results |= {"p": p, "test": "paired t-test"} if sides else {}
    elif not sides:
        low, high, method = share_interval(by_problem, not are_counts, anytime)
        results |= {"low": low, "high": high, "interval": method}
    elif len(sides) == 1 and are_counts:
        flips = flip_table(cells[:, 1], cells[:, 0], anytime)
        flips["p"] = flips["p_exact"]
        kept = ("low", "high", "p", "p_anytime", "interval", "test")
        results |= {column: flips[column] for column in kept if column in flips}
    else:
        results |= gap_test(by_problem, 2 ** (len(sides) - 1), anytime)
    return results | {"measured": measured, "unit": unit}


def _counted(values: pd.Series) -> str:
    count = values.nunique(dropna=False)
    if values.name in ("formatter", "order", "model"):
        return f"{count} {values.name.replace('formatter', 'format')}{'s' * (count != 1)}"
    return f"{count} of {values.name}"


def _warn_of_unlike_models(rows: pd.DataFrame, keys: list[str], over: list) -> None:
    if "model" not in keys or not over:
        return
    others = [key for key in keys if key not in ("model", "revision", "dtype")]
    for _, group in groups(rows[["model", *others, *over]].drop_duplicates(), others):
        if len(group[over].drop_duplicates()) > group.groupby("model", observed=True).size().min():
            warn(
                f"The models are not averaged over the same {' and '.join(over)}, so their lines "
                "do not compare. `contrast` takes only what both have."
            )
            return


def _text(side: Side) -> str:
    return str(side) if str(side).strip() else repr(side)


def _why_nothing_in_common(rows: pd.DataFrame, keys: list[str], sides: Sides, over: list) -> str:
    for column, (a, b) in sides.items():
        on_a = rows[rows[column] == a]
        on_b = rows[rows[column] == b]
        apart = [key for key in keys if not on_a[key].isin(on_b[key]).any()]
        if apart:
            return (
                f"{a!r} and {b!r} have no problem in common, since they differ in "
                f"{' and '.join(apart)}. To average over that, pass over={apart}."
            )
        for setting in over:
            if column == "model" and not on_a[setting].isin(on_b[setting]).any():
                return f"{a!r} and {b!r} have no {setting} in common."
    return "The sides have no problem in common."
