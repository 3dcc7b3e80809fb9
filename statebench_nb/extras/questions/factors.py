"""Which trait of a format moves the score."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...analysis.groups import tabulated
from ...analysis.spread import depends_on_format, grids
from ...analysis.statistics import holm
from ...arguments import public
from ...columns import is_ours
from ...errors import InputError
from ...rows import require
from .budget import fit
from .formats import FACTORS, USUAL


@public
def factors(
    scores: pd.DataFrame, columns: Sequence[str] | None = None, rule: str = "sum"
) -> pd.DataFrame:
    """Which trait of a format matters: its best level minus its worst, the others held fixed.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        columns: With one value for each format; by default the factors of `reformat`'s grid.
        rule: As in `accuracy`.

    >>> prose = scores.assign(prose=scores.formatter == "ruler")
    >>> sb.factors(prose, ["prose"]).best_level.tolist()
    ['True', 'True']
    """
    names = [columns] if isinstance(columns, str) else list(columns or FACTORS)
    require(scores, ["formatter", *names])
    scores = scores[
        (scores.formatter != USUAL) | (scores[names[0]].fillna("") != "")
    ]  # it has no levels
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
        effects, end = right.to_numpy() @ np.linalg.pinv(design).T, 1
        sparse = (
            fit(right.to_numpy(), design, clustered=True) if is_ours(scores, "budget") else None
        )
        for name, dummies in levels.items():
            terms = slice(end, end := end + dummies.shape[1] - 1)
            if sparse:
                estimates, p = sparse.estimates[terms], sparse.p(np.eye(design.shape[1])[terms])
            else:
                each = np.column_stack([np.zeros(len(right)), effects[:, terms]])
                estimates, p = effects[:, terms].mean(axis=0), depends_on_format(each)
            means = pd.Series([0, *estimates], dummies.columns)
            results = {"n": len(right), "best_level": means.idxmax(), "worst_level": means.idxmin()}
            results |= {"effect": np.ptp(means), "p": p}
            found.append((labels | {"factor": name}, results | notes))
    return holm(tabulated(found, scores, "factors"))
