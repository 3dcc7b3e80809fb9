"""Tables as they are printed, on a screen or in a paper. A CSV file keeps every column."""

from collections.abc import Iterable
from functools import partial

import pandas as pd

from ..aliases import moved
from ..analysis.account import described, labels, measure, sentences, unreadable
from ..analysis.tables import side_of
from ..columns import (
    DECLARED,
    KINDS,
    RESULTS,
    STAMP,
    Row,
    facts_of,
    is_ours,
    keys_of,
    kind_of,
    results_in,
)
from ..rows import optional
from ..words import as_typed_numbers, listed, p_value, percent, short_names, span, with_interval


def readable(results: pd.DataFrame, shares: Iterable[str] = ()) -> pd.DataFrame:
    """Every cell as text. Our results get their units, and all else stays as typed.

    Args:
        results: Any table.
        shares: Columns of your own to show as percentages.

    >>> sb.show.readable(flips).difference.tolist()
    ['59.2%', '52.6%']
    """
    kind, shown = kind_of(results), results.drop(columns=STAMP, errors="ignore")
    units = {now: KINDS[kind].units[was] for was, now in results_in(results).items() if kind}
    units |= dict.fromkeys([shares] if isinstance(shares, str) else shares, "share")
    if kind:
        same = [
            c for c in ("source", "wording") if is_ours(results, c) and results[c].nunique() == 1
        ]
        shown = _with_short_names(shown.drop(columns=same), facts_of(results).get("model", []))
        if "joiner" in shown:
            shown["joiner"] = [j if str(j).strip() else repr(j) for j in shown.joiner]
    for place, (column, values) in enumerate(shown.items()):
        if column in units and pd.api.types.is_numeric_dtype(values.infer_objects()):
            shown.isetitem(place, values.map(partial(_in_unit, units[column]), na_action="ignore"))
        elif pd.api.types.is_float_dtype(values):
            shown.isetitem(place, as_typed_numbers(values, least=1))
    return shown.astype(object).fillna("")


def compact(results: pd.DataFrame, shares: Iterable[str] = ()) -> tuple[pd.DataFrame, str]:
    """`readable`, with each interval beside its estimate; and the words that say so."""
    shown, found, kind = readable(results, shares), results_in(results), kind_of(results)
    if kind is None or not {(estimate := KINDS[kind].estimate), "low", "high"} <= set(found):
        return shown, ""
    three = results[[found[estimate], found["low"], found["high"]]].itertuples(index=False)
    if estimate == "nats":
        shown[found[estimate]] = ["{:z.2f} [{:z.2f}, {:z.2f}]".format(*ends) for ends in three]
    else:
        shown[found[estimate]] = [
            with_interval(v, lo, hi, estimate == "difference") for v, lo, hi in three
        ]
    titles = {"accuracy": f"{measure(results)} in percent", "nats": "In nats"}
    title = titles.get(estimate, f"{estimate.capitalize()} in points")
    return shown.drop(columns=[found["low"], found["high"]]), title


def for_paper(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The table to print, and its caption. A row with only its first cell is a heading.

    In the table's `attrs`, "numbers" lists the columns of numbers, and "typed" the renamed ones.
    """
    table, kind = table.reset_index(drop=True), kind_of(table)
    if kind is None or table.empty:
        return table.drop(columns=STAMP, errors="ignore"), ""
    found, has = results_in(table), set(table).issuperset
    if kind == "accuracy" and has({"model", "formatter", "n", "accuracy", "low", "high"}):
        printed, said = (
            _accuracy(table),
            f"{measure(table)} in percent; " + described(table, "95% Wilson intervals in brackets"),
        )
    elif (
        kind == "flips"
        and has({"a", "b", "n", "only_a", "only_b", "difference", "low", "high"})
        and (has({"both", "p_exact"}) or has({"mean_a", "mean_b", "p"}))
    ):
        method = "95% Wilson intervals for accuracy and Newcombe intervals for the difference"
        flips = "Flips: problems right only as a / only as b"
        if measure(table) != "Accuracy":
            method = method.replace("accuracy", "each side")
            flips = "Flips: problems on which a is ahead / b is ahead"
        printed, said = (
            _flips(table),
            f"{measure(table)} in percent; "
            + described(table, method, flips, f"p is from {test_of(table)}"),
        )
    else:
        printed, title = compact(table)
        hidden = ["rule", "interval", "problems_left_out", *(["p"] if "p_holm" in found else [])]
        printed = printed.drop(
            columns=[c for c in hidden if c in printed and (c == "p" or printed[c].nunique() == 1)]
        )
        holm = f"{found['p_holm']} has Holm's correction" if "p_holm" in found else ""
        original = table.rename(columns={now: was for was, now in found.items()})
        said = sentences(title, described(original, None, holm))
    numbers = [c for c in printed if c in ("p", *table.select_dtypes("number"))]
    printed.attrs = {"numbers": numbers, "typed": [c for c in printed if c in table]}
    return printed, said


def test_of(flips: pd.DataFrame) -> str:
    tests = {"probability": "a paired t-test", "margin": "the sign test"}
    used = (
        tests.get(rule, "McNemar's exact test") for rule in facts_of(flips).get("rule", ["sum"])
    )
    test = "an e-value" if "p_anytime" in flips else listed(dict.fromkeys(used), "or")
    return f"{test}, with Holm's correction" if "p_holm" in flips else test


def _in_unit(unit: str, value: float) -> str:
    if unit in ("share", "points"):
        return percent(value, 1)
    return {"p": p_value(value), "nats": f"{value:z.2f}"}.get(unit, f"{round(value, 1):.10g}")


def _with_short_names(table: pd.DataFrame, models: list[str]) -> pd.DataFrame:
    if "model" in table:
        return table.assign(model=short_names(table.model))
    short = dict(zip(models, short_names(pd.Series(models, dtype=object)), strict=True))
    return (
        table.replace(dict.fromkeys({"a", "b"} & set(table), short))
        if short and "a" in table
        else table
    )


def _accuracy(table: pd.DataFrame) -> pd.DataFrame:
    cells = pd.DataFrame(
        {"model": labels(table, ["model"]), "format": labels(table, keys_of(table))}
    )
    cells["text"] = list(map(with_interval, table.accuracy, table.low, table.high))
    cells["text"] += [f", {unreadable(k)}" if k else "" for k in optional(table, "unreadable", 0)]
    cells["text"] += [f", {said}" if said else "" for said in optional(table, "favourite")]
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
    keys = [key for key in ("model", *keys_of(table, "a", "b")) if key in table]
    sides = (
        table
        if "model" in table
        else _with_short_names(table, [*pd.concat([table.a, table.b]).unique()])
    )
    p = next(column for column in ("p_holm", "p_anytime", "p_exact", "p") if column in table)
    ours = {*keys, *RESULTS, *DECLARED, *facts_of(table).get("keys", ()), "a", "b", "rule", STAMP}
    added, lines = [column for column in table if column not in ours], list[Row]()
    for heading, own in table.groupby(labels(table, keys), sort=False):
        lines.append({"a − b": f"{heading} (n = {span(own.n)})"})
        for at, row in own.to_dict("index").items():
            line = {"a − b": f"{sides.a[at]} − {sides.b[at]}"}
            for side in "ab":
                said = (
                    with_interval(*side_of(row, side)),
                    unreadable(row.get(f"unreadable_{side}", 0)),
                )
                line[side] = ", ".join(filter(None, said))
            line["difference"] = with_interval(
                row["difference"], row["low"], row["high"], signed=True
            )
            line |= {"flips": f"{row['only_a']:.0f} / {row['only_b']:.0f}", "p": p_value(row[p])}
            lines.append(line | {column: row[column] for column in added})
    return pd.DataFrame(lines)


__getattr__ = moved(__name__)
