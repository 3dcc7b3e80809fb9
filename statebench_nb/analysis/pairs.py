"""Put each problem's rows side by side. Every comparison and every drill-down starts here."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..rows import DEFAULTS, Row, require
from .grading import as_graded
from .groups import By, group_keys, groups, refuse_duplicates

Side = Hashable  # a value of the column that is compared, or a rule


# A model may bring its dtype, a rule its joiner, and a format its release.
_FOLLOWS = {"model": ["revision", "dtype"], "rule": ["joiner"]}


class Matched(NamedTuple):
    labels: Row
    rows: pd.DataFrame  # graded
    places: pd.DataFrame  # for each problem and side: the position of its row, or -1

    def between(self, a: Side, b: Side) -> tuple[np.ndarray, np.ndarray, int]:
        """The positions of both rows of each problem that has both, and how many rows are alone."""
        x, y = self.places[a].to_numpy(), self.places[b].to_numpy()
        both = (x >= 0) & (y >= 0)
        return x[both], y[both], int(((x >= 0) ^ (y >= 0)).sum())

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
    scores = require(scores, [] if on == "rule" else [on])
    if on == "rule":
        graded = pd.concat(
            [as_graded(_under(scores, r), r) for r in map(str, sides)], ignore_index=True
        )
    else:
        scores = scores.fillna(DEFAULTS)
        present = list(scores[on].unique())
        if absent := [side for side in sides if side not in present]:
            raise InputError(f"No row has {on} {absent[0]!r}; there are {present!s:.400}.")
        graded = as_graded(scores[scores[on].isin(sides)], rule)
    if on == "complexity" and pair == "instance_id":
        pair = "source_instance_id"  # each family gives a problem another instance_id
    require(graded, [pair])

    keys = [key for key in group_keys(graded, by) if key != on]
    for key in [*_FOLLOWS.get(on, ()), "dataset_revision"]:
        if key in keys and graded.groupby(on)[key].nunique(dropna=False).max() == 1:
            if key == "dataset_revision" and graded[key].nunique() > 1:
                warn("The sides of this comparison come from different releases of the dataset.")
            values = graded[key].dropna().unique()
            spell = repr if key == "joiner" and len(values) > 1 else str
            graded[key] = " or ".join(map(spell, values)) or None
    for labels, group in groups(graded, keys):
        refuse_duplicates(group, pair, on)
        problems, names = pd.factorize(group[pair])
        places = np.full((len(names), len(sides)), -1)
        places[problems, pd.Index(sides).get_indexer(group[on])] = range(len(group))
        yield Matched(labels, group, pd.DataFrame(places, names, pd.Index(sides)))


def _under(scores: pd.DataFrame, rule: str) -> pd.DataFrame:
    """The rows that this rule graded, if another graded others; or else those that it can read."""
    if "rule" in scores and scores.rule.eq(rule).any() and scores.rule.nunique() > 1:
        return scores[scores.rule == rule]
    column = "generated" if rule == "generated" else "logliks"
    return scores[scores[column].notna()] if {"generated", "logliks"} <= set(scores) else scores
