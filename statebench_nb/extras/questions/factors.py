"""Which trait of a format moves the score."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...analysis.groups import tabulated
from ...analysis.spread import depends_on_format, grids
from ...analysis.statistics import holm
from ...arguments import public
from ...errors import InputError
from ...rows import require
from .reformat import FACTORS


@public
def factors(
    scores: pd.DataFrame, columns: Sequence[str] | None = None, rule: str = "sum"
) -> pd.DataFrame:
    """Which trait of a format matters: its best level minus its worst, the others held fixed.

    `columns` have one value for each format. By default they are the factors of `reformat`'s grid.
    """
    names = [columns] if isinstance(columns, str) else list(columns or FACTORS)
    require(scores, ["formatter", *names])
    traits = scores[["formatter", *names]].astype(str).drop_duplicates().set_index("formatter")
    if not traits.index.is_unique:
        raise InputError("A factor has one value for each format.")
    found = []
    for labels, right, notes in grids(scores, rule, None):
        own = traits.loc[right.columns.astype(str)]
        levels = {
            name: pd.get_dummies(own[name], dtype=float)
            for name in names
            if own[name].nunique() > 1
        }
        design = np.column_stack([np.ones(len(own)), *(d.iloc[:, 1:] for d in levels.values())])
        if not levels or np.linalg.matrix_rank(design) < design.shape[1]:
            raise InputError(
                f"These {len(own)} formats cannot tell the factors apart. Use more of them."
            )
        # One least-squares fit for each problem, so that problems are the unit of the test.
        effects, start = right.to_numpy() @ np.linalg.pinv(design).T, 1
        for name, dummies in levels.items():
            each = np.column_stack(
                [np.zeros(len(right)), effects[:, start : (start := start + dummies.shape[1] - 1)]]
            )
            means = pd.Series(each.mean(axis=0), dummies.columns)
            results = {"n": len(right), "best_level": means.idxmax(), "worst_level": means.idxmin()}
            results |= {"effect": np.ptp(means), "p": depends_on_format(each)}
            found.append((labels | {"factor": name}, results | notes))
    return holm(tabulated(found, scores, "factors"))
