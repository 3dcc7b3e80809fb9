"""Result tables as a paper prints them. The CSV beside them keeps every column."""

from typing import Any

import pandas as pd

from ..analysis.anytime import accuracy_sequence
from ..analysis.statistics import wilson
from .names import described, labels, short_names, span, splits

CLUSTERED = "95% t intervals from a linear GEE, with problems as clusters"


def for_paper(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The table to print, and its caption. A row with only its first cell is a heading."""
    table, has = table.reset_index(drop=True), set(table).issuperset
    if len(table) and has({"model", "formatter", "n", "accuracy", "low", "high"}):
        return _accuracy(table), "Accuracy in percent; " + described(
            table, "95% Wilson intervals in brackets"
        )
    if len(table) and has(
        {"a", "b", "n", "both", "only_a", "only_b", "difference", "low", "high", "p_exact"}
    ):
        test = "an e-value" if "p_anytime" in table else "McNemar's exact test"
        p = f"p is from {test}" + ", with Holm's correction" * ("p_holm" in table)
        method = "95% Wilson intervals for accuracy and Newcombe intervals for the difference"
        flips = "Flips: problems right only as a / only as b"
        return _flips(table), "Accuracy in percent; " + described(table, method, flips, p)
    if len(table) and has({"model", "term", "n", "difference", "low", "high", "p"}):
        holm = "p has Holm's correction" * ("p_holm" in table)
        return _effects(table), "Effects in points; " + described(table, CLUSTERED, holm)
    return table, described(table) if has({"n"}) and pd.api.types.is_numeric_dtype(table.n) else ""


def with_interval(value: float, low: float, high: float, signed: bool = False) -> str:
    """'84 [74, 91]', in points."""
    text = [f"{100 * number:z.0f}".replace("-", "−") for number in (value, low, high)]
    return f"{'+' * (signed and round(100 * value) > 0)}{text[0]} [{text[1]}, {text[2]}]"


def _accuracy(table: pd.DataFrame) -> pd.DataFrame:
    cells = pd.DataFrame(
        {"model": labels(table, ["model"]), "format": labels(table, splits(table, "n"))}
    )
    cells["text"] = list(map(with_interval, table.accuracy, table.low, table.high))
    if table.n.nunique() > 1:
        by_model = table.groupby("model").n.nunique().max() == 1
        cells["model" if by_model else "text"] += " (n = " + table.n.astype(str) + ")"
    tall, wide = (
        ("model", "format")
        if cells.model.nunique() > max(4, cells.format.nunique())
        else ("format", "model")
    )
    square = cells.pivot_table("text", tall, wide, aggfunc="; ".join, sort=False, fill_value="–")
    return square.reset_index(allow_duplicates=True).rename_axis(columns=None)


def _flips(table: pd.DataFrame) -> pd.DataFrame:
    keys = [*["model"] * ("model" in table), *splits(table, "n", "a", "b")]
    sides = pd.concat([table.a, table.b], keys=["a", "b"]).astype(str)
    sides = sides if "model" in table else short_names(sides)
    p = next(column for column in ("p_holm", "p_anytime", "p_exact") if column in table)
    lines: list[dict[str, Any]] = []
    for heading, own in table.groupby(labels(table, keys), sort=False):
        lines.append({"a − b": f"{heading} (n = {span(own.n)})"})
        for at, row in own.iterrows():
            line = {"a − b": f"{sides['a', at]} − {sides['b', at]}"}
            for side in "ab":
                right = row.both + row[f"only_{side}"]
                ends = (
                    accuracy_sequence(right, row.n)
                    if row.get("interval") == "anytime"
                    else wilson(right, row.n)
                )
                line[side] = with_interval(right / row.n, *ends)
            line["difference"] = with_interval(row.difference, row.low, row.high, signed=True)
            lines.append(line | {"flips": f"{row.only_a:.0f} / {row.only_b:.0f}", "p": row[p]})
    return pd.DataFrame(lines)


def _effects(table: pd.DataFrame) -> pd.DataFrame:
    ends = zip(table.difference, table.low, table.high, strict=True)
    return pd.DataFrame(
        {
            "model": labels(table, ["model", *splits(table, "n", "term")]),
            "term": table.term,
            "effect": [with_interval(*three, signed=True) for three in ends],
            "p": table.get("p_holm", table.p),
        }
    )
