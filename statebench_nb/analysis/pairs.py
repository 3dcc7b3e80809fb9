"""Put each problem's rows side by side. Every comparison and every drill-down starts here."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..rows import DEFAULTS, Row, require
from .grading import as_graded
from .groups import By, group_keys, groups, refuse_duplicates, refuse_unclear_ids

Side = Hashable  # a value of the column that is compared, or a rule


# A model may bring its dtype, a rule its joiner, and a format its release.
_FOLLOWS = {"model": ["revision", "dtype"], "rule": ["joiner"]}


class Matched(NamedTuple):
    """One model's graded rows under one setting, by problem and side."""

    labels: Row
    rows: pd.DataFrame
    places: pd.DataFrame  # for each problem and side: the position of its row, or -1

    def has(self, side: Side) -> bool:
        return bool((self.places[side] >= 0).any())

    def between(self, a: Side, b: Side) -> tuple[np.ndarray, np.ndarray, int]:
        """The positions of both rows of each problem that has both, and how many rows are alone."""
        rows_a = self.places[a].to_numpy()
        rows_b = self.places[b].to_numpy()
        paired = (rows_a >= 0) & (rows_b >= 0)
        alone = (rows_a >= 0) != (rows_b >= 0)
        return rows_a[paired], rows_b[paired], int(alone.sum())

    @property
    def where(self) -> str:
        return ", ".join(f"{key} {value!r}" for key, value in list(self.labels.items())[:3])


def matched(
    scores: pd.DataFrame,
    sides: Sequence[Side],
    on: str = "formatter",
    pair: str = "instance_id",
    rule: str | None = None,
    by: By = None,
) -> Iterator[Matched]:
    """For each model and setting, the rows whose column `on` (or whose rule) is one of `sides`."""
    if on == "rule":
        graded = under_rules(require(scores), sides)
    else:
        graded = as_graded(on_sides(scores, on, sides), rule)
    if on == "complexity" and pair == "instance_id":
        pair = "source_instance_id"  # each family gives a problem another instance_id
    graded = with_shared_settings(require(graded, [pair]), on)

    keys = group_keys(graded, by, pooled=[on])
    refuse_unclear_ids(graded, pair, apart=[*keys, on])
    for labels, group in groups(graded, keys):
        refuse_duplicates(group, pair, on)
        problems, ids = pd.factorize(group[pair])
        places = np.full((len(ids), len(sides)), -1)
        places[problems, pd.Index(sides).get_indexer(group[on])] = range(len(group))
        yield Matched(labels, group, pd.DataFrame(places, ids, pd.Index(sides)))


def in_common(rows: pd.DataFrame, problem: str, sides: list[str], over: list[str]) -> pd.DataFrame:
    """The rows whose problem, question and settings in `over` are on both of each pair of sides.

    A setting of which the two sides share no value follows from the side, as a format does from its
    direction, and cannot be matched. A model brings no format or order of its own.
    """
    for side in sides:
        place = [problem, *(other for other in sides if other != side)]
        for column in rows.columns.intersection(["cue", *over]).difference(sides):
            is_shared = rows[[side, column]].drop_duplicates().duplicated(column).any()
            if is_shared or (side == "model" and column in ("formatter", "order", "cue")):
                place.append(column)
        found = rows.groupby(place, dropna=False, observed=True)[side].transform("nunique")
        rows = rows[found == 2]
    if len(sides) > 1:  # what the last pair lost may have been all that an earlier one had
        corners = rows[[problem, *sides]].drop_duplicates()[problem].value_counts()
        rows = rows[rows[problem].isin(corners.index[corners == 2 ** len(sides)])]
    return rows


def on_sides(scores: pd.DataFrame, on: str, sides: Sequence[Side]) -> pd.DataFrame:
    """The rows whose column `on` is one of `sides`, each of which must have some."""
    scores = require(scores, [on]).fillna(DEFAULTS)
    present = list(scores[on].unique())
    for side in sides:
        if side not in present:
            raise InputError(f"No row has {on} {side!r}; there are {present!s:.400}.")
    return scores[scores[on].isin(sides)]


def with_shared_settings(rows: pd.DataFrame, on: str) -> pd.DataFrame:
    """A setting that only follows from the side gets one value, so that it parts no partners."""
    following = [*_FOLLOWS.get(on, ()), "dataset_revision"]
    if on == "model" and "joiner" in rows and rows.joiner.nunique() == 1:  # a baseline has none
        following.append("joiner")
    for column in following:
        if column not in rows or column == on:
            continue
        if rows.groupby(on)[column].nunique(dropna=False).max() > 1:
            continue
        values = rows[column].dropna().unique()
        if column == "dataset_revision" and len(values) > 1:
            warn("The sides of this comparison come from different releases of the dataset.")
        spell = repr if column == "joiner" and len(values) > 1 else str
        rows = rows.assign(**{column: " or ".join(map(spell, values)) or None})
    return rows


def why_unpaired(matches: list[Matched], a: Side, b: Side, pair: str) -> str:
    """Name the settings in which two sides never agree, if there are any."""

    def values(side: Side, column: str) -> set[str]:
        return {repr(match.labels[column]) for match in matches if match.has(side)}

    message = f"No row of {a!r} has a partner in {b!r}"
    apart = [column for column in matches[0].labels if not values(a, column) & values(b, column)]
    if apart:
        return f"{message}, since they differ in {' and '.join(apart)}. To pair them, drop that."
    return f"{message} with the same {pair} and settings."


def under_rules(scores: pd.DataFrame, rules: Sequence[Side]) -> pd.DataFrame:
    parts = [as_graded(_under(scores, rule), rule) for rule in map(str, rules)]
    return pd.concat(parts, ignore_index=True)


def _under(scores: pd.DataFrame, rule: str) -> pd.DataFrame:
    """The rows that this rule graded, if another graded others; or else those that it can read."""
    if "rule" in scores and scores.rule.eq(rule).any() and scores.rule.nunique() > 1:
        return scores[scores.rule == rule]
    column = "generated" if rule == "generated" else "logliks"
    return scores[scores[column].notna()] if {"generated", "logliks"} <= set(scores) else scores
