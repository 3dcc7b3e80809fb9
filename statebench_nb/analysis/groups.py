"""Which rows may be counted together."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ..columns import DECLARED, OWNED, STAMP, Row, declare, facts_of, is_ours, merged, settings_in
from ..errors import InputError
from ..rows import describe, optional, rename_clashes, require

By = str | Sequence[str] | None
Labels = Row


def group_keys(scores: pd.DataFrame, by: By) -> list[str]:
    """The model, the format, every setting that varies, and the columns asked for."""
    asked = [by] if isinstance(by, str) else list([] if by is None else by)
    require(scores, asked)

    def varies(column: str, within: list[str], rows: pd.DataFrame = scores) -> bool:
        codes = pd.Series(pd.factorize(rows[column].astype(str))[0], rows.index)
        if not within or codes.nunique() < 2:
            return codes.nunique() > 1
        return bool(codes.groupby([rows[key] for key in within], dropna=False).nunique().max() > 1)

    def splits(column: str) -> bool:
        if not is_ours(scores, column):  # a user's column counts only if it tells copies apart
            row = ["model", "formatter", "instance_id"]
            return varies(column, [*row, *settings_in(scores)])
        if column == "joiner" and "row_joiner" in scores:  # those follow from `asked` or the format
            return varies(column, [], scores[scores.row_joiner.isna()])
        return varies(column, ["model"] if column == "revision" else [])

    clashes = [column for column in DECLARED if column in scores and splits(column)]
    return list(dict.fromkeys(["model", "formatter", *clashes, *asked]))


def groups(scores: pd.DataFrame, keys: list[str]) -> Iterator[tuple[Labels, pd.DataFrame]]:
    """Numbers and bins in ascending order, and names in the order in which they appear."""

    def rank(column: pd.Series) -> pd.Series:
        if pd.api.types.is_numeric_dtype(column) or getattr(column.dtype, "ordered", False):
            return column
        if pd.api.types.is_list_like(column.iloc[0]):
            raise InputError(f"The column {column.name} holds lists, and cannot split a table.")
        return pd.Series(pd.factorize(column, sort=isinstance(column.iloc[0], pd.Interval))[0])

    ordered = scores.reset_index(drop=True).sort_values(keys, key=rank, kind="stable")
    for values, group in ordered.groupby(keys, sort=False, dropna=False, observed=True):
        yield dict(zip(keys, values, strict=True)), group


def refuse_duplicates(group: pd.DataFrame, *columns: str) -> None:
    if len(repeated := np.flatnonzero(group.duplicated(list(columns)))):
        raise InputError(
            f"Duplicate {columns[0]}: {describe(group, repeated[0])} appears more than once. Drop "
            "the copy, or name the column that tells the rows apart in by=."
        )


def stopped_on_data(group: pd.DataFrame) -> bool:
    return any(optional(group, "stopped_on_data", False))


def caveats(group: pd.DataFrame) -> Labels:
    """What a reader must know of these rows, besides their counts."""
    left_out = max(optional(group, "problems_left_out", 0))
    return ({"problems_left_out": int(left_out)} if left_out else {}) | {STAMP: facts_of(group)}


def of_both(one: Labels, other: Labels) -> Labels:
    """The `caveats` of two groups that are compared."""
    return one | other | {STAMP: merged([one[STAMP], other[STAMP]])}


def tabulated(
    found: list[tuple[Labels, Labels]], scores: pd.DataFrame, kind: str | None = None
) -> pd.DataFrame:
    """One table from each group's labels and results, which says what it is."""
    labels, results = (pd.DataFrame(list(part)) for part in zip(*found, strict=True))
    for column in labels:
        if isinstance(getattr(scores.get(column), "dtype", None), pd.CategoricalDtype):
            labels[column] = labels[column].astype(scores[column].dtype)  # bins keep their order
    if "problems_left_out" in results:
        results["problems_left_out"] = results.problems_left_out.fillna(0).astype(int)
    facts = results.pop(STAMP) if STAMP in results else [{}] * len(results)
    labels = rename_clashes(labels, results.columns)
    table = with_origin(pd.concat([labels, results], axis=1), scores)
    if kind is None:
        return table
    if len(rules := merged(facts).get("rule", [])) == 1 and "rule" not in table:
        table["rule"] = rules[0]
    declared = {"table": [kind], "keys": list(map(str, labels))}
    table[STAMP] = [json.dumps(declared | own, ensure_ascii=False) for own in facts]
    table.attrs[OWNED] = settings_in(scores)
    return declare(table, kind)


def with_origin(table: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """Carry along where the prompts came from, in columns that can be selected on."""
    for column in ("source", "wording", "asked"):
        if is_ours(scores, column) and column not in table and scores[column].nunique() == 1:
            table[column] = scores[column].dropna().iloc[0]
    return table
