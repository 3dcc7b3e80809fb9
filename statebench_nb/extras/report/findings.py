"""Every table that a run's scores allow, and the few sentences that open its report."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from ...analysis.account import account, labels, measured_thing
from ...analysis.grading import choices_are_listed, level_rule
from ...analysis.groups import By, stopped_on_data
from ...analysis.spread import rankings, spread
from ...analysis.tables import accuracy, compare
from ...columns import Row, is_ours, keys_of
from ...errors import InputError, warn
from ...words import counted, listed, p_value, percent, points, short_names
from ..questions.factors import factors
from ..questions.formats import FACTORS, USUAL
from ..questions.positions import positions

Tables = dict[str, pd.DataFrame]
_FACTORS = {
    "scored": "whether a choice's label or its text is scored",
    "labels": "the style of the labels",
}


def findings(scores: pd.DataFrame, rule: str = "sum", by: By = None) -> Tables:
    """Formats are compared in the choices' first order. With `by`, some tables come split too."""
    level = level_rule(rule)
    first = in_first_order(scores)
    tables, wanted = {"accuracy": accuracy(first, level)}, dict[str, Callable[..., pd.DataFrame]]()
    several = first.formatter.nunique() > 1
    if several and not is_ours(scores, "budget"):  # on a budget, few rows have a partner
        tables["flips"] = compare(first, rule=rule)
    if by:
        tables["accuracy-by"] = accuracy(first, level, by)
    if choices_are_listed(scores).any():
        tables["positions"] = positions(scores, level)
    if not stopped_on_data(scores):
        if several:
            wanted["spread"] = partial(spread, first, level)
        if several and first.model.nunique() > 1:
            wanted["rankings"] = partial(rankings, first, level)
        if set(FACTORS) <= set(first):
            wanted["factors"] = partial(factors, first, rule=level)
        for name in ("spread", "rankings") if by else ():
            wanted |= {f"{name}-by": partial(wanted[name], by=by)} if name in wanted else {}
        if is_ours(scores, "order"):  # as if each order of the first format were a format
            one = scores[scores.formatter == scores.formatter.iloc[0]]
            one = one.assign(formatter="order " + one.order.astype(str)).drop(columns="order")
            wanted["orders"] = partial(spread, one, level)
    for name, tabulate in wanted.items():
        try:
            tables[name] = tabulate()
        except InputError as error:
            warn(f"There is no table of {name}: {error}")
    return tables


def in_first_order(scores: pd.DataFrame) -> pd.DataFrame:
    return scores[scores.order == 0] if is_ours(scores, "order") else scores


def opening(scores: pd.DataFrame, tables: Tables) -> list[str]:
    levels = tables["accuracy"]
    said = [_what(scores, levels), _level(levels)]
    if "spread" in tables:
        said.append(_spread(tables["spread"]) + _lucky_best(levels))
    if "factors" in tables:
        said.append(_drivers(tables["factors"]))
    if "rankings" in tables:
        said.append(_order(tables["rankings"]))
    return said


def _what(scores: pd.DataFrame, levels: pd.DataFrame) -> str:
    what = counted(scores.instance_id.nunique(), "question")
    if "questions_from" in scores:
        what += f" from {listed(scores.questions_from.unique())}"
    elif is_ours(scores, "source"):
        what += " from Ai2's StateBench"
    if "subject" in scores and scores.subject.nunique() > 1:
        what += f" ({scores.subject.nunique()} subjects)"
    how = f"{levels.formatter.nunique()} formats of the prompt"
    if is_ours(scores, "budget"):
        how = f"{scores.budget.iloc[0]} of {how} each"
    if is_ours(scores, "shots"):
        shots = str(scores.shots.iloc[0])
        how += f", after {shots} solved example{'' if shots == '1' else 's'}"
    return f"We put {what} to {listed(short_names(levels.model).unique())}, in {how}."


def _each(table: pd.DataFrame, *named: str) -> list[tuple[str, Row]]:
    who = labels(table, ["model", *keys_of(table, "formatter", *named)])
    return list(zip(who, table.to_dict("records"), strict=True))


def _level(levels: pd.DataFrame) -> str:
    form = USUAL if (levels.formatter == USUAL).any() else levels.formatter.iloc[0]
    parts = []
    for who, row in _each(levels[levels.formatter == form]):
        notes = [f"95% interval {points(row['low'])} to {points(row['high'])}"]
        if isinstance(row.get("favourite"), str):
            notes.append(f"it picks {row['favourite']} answers")
        if row.get("unreadable", 0):
            notes.append(f"{row['unreadable']} unreadable")
        parts.append(f"{percent(row['accuracy'])} for {who} ({'; '.join(notes)})")
    where = "the usual format" if form == USUAL else "the first format"
    chance = (
        f"; guessing gives {percent(levels.chance.mean())}" if levels.chance.notna().all() else ""
    )
    stop = " The run stopped early." if "interval" in levels or account(levels).stop else ""
    return f"In {where}, {measured_thing(levels)} is {listed(parts)}{chance}.{stop}"


def _spread(table: pd.DataFrame) -> str:
    parts = []
    for who, row in _each(table):
        verdict = "more than noise" if row["p"] < 0.05 else "not shown to be more than noise"
        parts.append(
            f"from {percent(row['worst'])} to {percent(row['best'])} for {who}, which is {verdict} "
            f"(p = {p_value(row['p'])}; equal formats would lie {points(row['expected'])} points "
            f"apart on average, and up to {points(row['expected_high'])})"
        )
    return (
        f"Over the formats it {'is estimated to run' if 'median' in table else 'runs'} "
        f"{listed(parts)}."
    )


def _lucky_best(levels: pd.DataFrame) -> str:
    """A best score may say only that a model's favourite place is often the right one."""
    best = levels[levels.accuracy == levels.groupby("model").accuracy.transform("max")]
    return "".join(
        f" In its best format, {who} picks {row['favourite']} answers."
        for who, row in _each(best.drop_duplicates("model"))
        if isinstance(row.get("favourite"), str)
    )


def _drivers(table: pd.DataFrame) -> str:
    found = [
        f"{_FACTORS.get(row['factor'], 'the ' + row['factor'])} for {who} "
        f"(“{row['best_level']}” beats “{row['worst_level']}” by {points(row['effect'])} points)"
        for who, row in _each(table, "factor")
        if row["p_holm"] < 0.05
    ]
    return (
        f"What is shown to matter is {listed(found)}."
        if found
        else "No single trait of the formats is shown to matter."
    )


def _order(table: pd.DataFrame) -> str:
    held = table[table.p < 0.05 / len(table)]
    if len(table) > 1:
        depends = (table.p_format < 0.05 / len(table)).sum()
        return (
            f"Over all formats, the order of {len(held)} of the {len(table)} pairs of models is "
            f"established, and for {depends} the lead is shown to depend on the format."
        )
    [row] = table.to_dict("records")
    a, b = short_names(pd.Series([row["a"], row["b"]]))
    said = (
        f"Over all formats {a} leads {b} by "
        f"{counted(int(points(row['difference'])), 'point')}, which "
    )
    said += "is more than noise" if len(held) else "does not establish their order"
    said += f" (95% interval {points(row['low'])} to {points(row['high'])})"
    if "same_format_reversed" in row:
        said += f"; {b} is ahead in {row['same_format_reversed']} of the {row['formats']} formats"
    shown = "is" if row["p_format"] < 0.05 else "is not"
    return f"{said}, and the lead {shown} shown to depend on the format."
