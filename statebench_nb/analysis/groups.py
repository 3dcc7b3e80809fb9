"""Which rows may be counted together, and how their results are laid out."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..rows import SETTINGS, Row, describe, listed, optional, refuse_rows, rename_clashes, require
from .results import METHODS

By = str | Sequence[str] | None


def group_keys(scores: pd.DataFrame, by: By, pooled: Sequence[str] = ()) -> list[str]:
    """Every setting that the scores have, apart from `pooled` ones, and the columns asked for."""
    require(scores, listed(by))
    settings = [column for column in SETTINGS if column in scores and column not in pooled]
    first = [column for column in settings if column in ("model", "formatter")]
    return list(dict.fromkeys([*first, *listed(by), *settings]))


def groups(scores: pd.DataFrame, keys: list[str]) -> Iterator[tuple[Row, pd.DataFrame]]:
    """Numbers and bins in ascending order, and names in the order in which they appear."""

    def rank(column: pd.Series) -> pd.Series:
        if pd.api.types.is_numeric_dtype(column) or getattr(column.dtype, "ordered", False):
            return column
        if pd.api.types.is_list_like(column.iloc[0]):
            raise InputError(f"The column {column.name} holds lists, and cannot split a table.")
        return pd.Series(pd.factorize(column, sort=isinstance(column.iloc[0], pd.Interval))[0])

    if not keys:
        yield {}, scores
        return
    ordered = scores.reset_index(drop=True).sort_values(keys, key=rank, kind="stable")
    for values, group in ordered.groupby(keys, sort=False, dropna=False, observed=True):
        yield dict(zip(keys, values, strict=True)), group


def refuse_unclear_ids(rows: pd.DataFrame, problem: str, apart: Sequence[str] = ()) -> None:
    """Every row needs an id. Two questions share one only if `apart` or the format parts them."""
    ids = pd.Series(rows[problem].unique())
    blank = ids[ids.isna() | (ids.astype(str).str.strip() == "")]
    refuse_rows(rows, rows[problem].isin(blank).to_numpy(), f"has no {problem}")
    if "question" not in rows:
        return
    place = [column for column in (problem, "formatter", *apart) if column != "model"]
    place = list(rows.columns.intersection(place))
    texts = rows[place].assign(_text=rows.question.astype(str))[rows.question.notna()]
    clashes = texts.drop_duplicates().duplicated(place).to_numpy()
    if clashes.any():
        raise InputError(
            f"The {problem} {texts.drop_duplicates()[problem].iloc[clashes.argmax()]} stands for "
            "two different questions, as when two sets are each numbered from 1. Read the sets "
            "with one call of `questions`, or give each question an id of its own. If they are "
            "wordings of one question, drop the column question."
        )


def refuse_duplicates(group: pd.DataFrame, *columns: str) -> None:
    repeated = np.flatnonzero(group.duplicated(list(columns)))
    if len(repeated):
        raise InputError(
            f"Duplicate {columns[0]}: {describe(group, repeated[0])} appears more than once. Drop "
            "the copy, or name the column that tells the rows apart in by=. To average a problem's "
            "rows, use `average` or `contrast`."
        )


def stopped_on_data(group: pd.DataFrame) -> bool:
    return "stopped_on_data" in group and bool(group.stopped_on_data.eq(True).any())


def caveats(group: pd.DataFrame) -> Row:
    """What a reader must know of these rows, besides their counts."""
    facts = {
        "problems_left_out": int(max(optional(group, "problems_left_out", 0))),
        "problems_not_stored": int(max(optional(group, "problems_not_stored", 0))),
        "stopped_on_data": stopped_on_data(group),
        "unchecked": any(optional(group, "unchecked")),
    }
    return {column: value for column, value in facts.items() if value}


def without_statistics_if_stopped(table: pd.DataFrame) -> pd.DataFrame:
    """An ordinary p or interval does not hold for a run that stopped on its data."""
    if not stopped_on_data(table):
        return table
    invalid = table.stopped_on_data.eq(True) & np.not_equal(optional(table, "interval"), "anytime")
    if invalid.any():
        warn("These scores stopped on their data, so this table has no p and no interval.")
    columns = table.columns.intersection(["low", "high", "p", "p_holm", "p_format"])
    return table.assign(**{column: table[column].mask(invalid) for column in columns})


def cut_off(rows: pd.DataFrame, positions: np.ndarray | None = None) -> Row:
    """How many generated answers were cut off, and at what limit, among the rows at `positions`."""
    replies = rows.filter(["rule", "cut_off", "max_new_tokens"])  # so that no prompt is copied
    if positions is not None:
        replies = replies.iloc[positions]
    if "cut_off" not in replies or "generated" not in optional(replies, "rule"):
        return {}
    facts: Row = {"cut_off": int(replies.cut_off.eq(True).sum())}
    if "max_new_tokens" in replies:
        facts["max_new_tokens"] = " or ".join(map(str, replies.max_new_tokens.dropna().unique()))
    return facts


def tabulated(lines: list[tuple[Row, Row]], by: By = None) -> pd.DataFrame:
    """What tells the rows apart, then their results, then the settings that all of them share."""
    labels = pd.DataFrame([labels for labels, _ in lines])
    results = pd.DataFrame([results for _, results in lines])
    labels = rename_clashes(labels, results.columns)
    first = [*listed(by), *keys_of(labels, "model", "formatter", "a", "b", *listed(by))]
    last = [column for column in SETTINGS[2:] if column in labels and column not in first]
    return pd.concat([labels.drop(columns=last), results, labels[last]], axis=1)


def keys_of(table: pd.DataFrame, *named: str) -> list[str]:
    """The columns that tell a table's rows apart, besides those that are `named` already."""
    columns = list(table)
    before_results = columns[: columns.index("n")] if "n" in columns else columns
    settings = [column for column in SETTINGS if column in table]
    words = [column for column in table.select_dtypes(exclude="number") if column not in METHODS]
    candidates = dict.fromkeys([*before_results, *settings, *words])

    def distinct_rows(keys: list[str]) -> int:
        return len(table[keys].astype(str).drop_duplicates()) if keys else 1

    keys = [column for column in dict.fromkeys(named) if column in table]
    told_apart = distinct_rows(keys)
    for column in candidates:
        if told_apart == len(table):
            break
        if column not in keys and distinct_rows([*keys, column]) > told_apart:
            keys.append(column)
            told_apart = distinct_rows(keys)
    return [key for key in keys if key not in named]
