"""Which trait of a format moves the score, and whether a place in the list of choices does."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..errors import InputError
from ..questions.formats import FACTORS, USUAL
from ..rows import listed, require
from .grading import as_graded, choices_are_listed
from .groups import By, caveats, group_keys, groups, tabulated
from .results import ANOVA
from .spread import depends_on_format, grids
from .statistics import bounded_mean, holm


def factors(
    scores: pd.DataFrame, columns: Sequence[str] | None = None, rule: str | None = None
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
    names = listed(columns) or list(FACTORS)
    scores = require(scores, ["formatter", *names])
    scores = scores[(scores.formatter != USUAL) | (scores[names[0]].fillna("") != "")]  # no levels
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
        for name, dummies in levels.items():
            terms = slice(end, end := end + dummies.shape[1] - 1)
            each = np.column_stack([np.zeros(len(right)), effects[:, terms]])
            means = pd.Series(each.mean(axis=0), dummies.columns)
            results = {"n": len(right), "best_level": means.idxmax(), "worst_level": means.idxmin()}
            results |= {"effect": np.ptp(means), "p": depends_on_format(each), "test": ANOVA}
            found.append((labels | {"factor": name}, results | notes))
    return holm(tabulated(found))


def positions(scores: pd.DataFrame, rule: str | None = None, by: By = None) -> pd.DataFrame:
    """For each model and `place` in the list: the `share` of answers, and of `right` ones.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        rule: As in `accuracy`.
        by: Columns to split by. Formats and orders are pooled unless named here.

    >>> sb.positions(sb.score(sb.ask(rows[:1], lettered=True), folder)).place.tolist()
    [1, 2, 3, 4, 5]
    """
    if not (has_list := choices_are_listed(scores := require(scores))).any():
        raise InputError(
            "No prompt lists its choices. Use `reformat`, or ask(rows, lettered=True)."
        )
    theirs = [] if "rule" in scores else ["answer"]  # the user's own column, and not the model's
    graded, found = as_graded(scores[has_list].drop(columns=theirs, errors="ignore"), rule), []
    for labels, group in groups(graded, group_keys(graded, by, ["formatter", "order"])):
        answered = group.dropna(subset="answer")
        for place in range(group.choices.map(len).max()):
            chosen = (answered.answer == place).astype(float)
            each = chosen.groupby(answered.instance_id).mean().to_numpy()  # problems are the unit
            low, high, _ = bounded_mean(each, 0, 1) if len(each) else (np.nan,) * 3
            results = {"n": group.instance_id.nunique(), "answers": int(chosen.sum())}
            results |= {"share": chosen.mean(), "low": low, "high": high}
            results |= {"right": (group.correct_choice_index == place).mean(), "interval": "t"}
            found.append((labels | {"place": place + 1}, results | caveats(group)))
    return tabulated(found, by)
