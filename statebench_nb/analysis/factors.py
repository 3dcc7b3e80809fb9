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
    if not columns and require(scores).columns.intersection(names).empty:
        raise InputError("Only the formats of `reformat`'s grid have factors of their own.")
    scores = require(scores, ["formatter", *names])
    has_no_levels = (scores.formatter == USUAL) & (scores[names[0]].fillna("") == "")
    scores = scores[~has_no_levels]
    traits = scores[["formatter", *names]].astype(str).drop_duplicates().set_index("formatter")
    if not traits.index.is_unique:
        raise InputError("A factor has one value for each format.")
    lines = []
    for grid in grids(scores, rule, None):
        for name, effects in _effects(grid.right, traits).items():
            means = effects.mean()
            results = {
                "n": len(effects),
                "best_level": means.idxmax(),
                "worst_level": means.idxmin(),
                "effect": np.ptp(means),
                "p": depends_on_format(effects.to_numpy()),
                "test": ANOVA,
            }
            lines.append((grid.labels | {"factor": name}, results | grid.caveats))
    return holm(tabulated(lines))


def _effects(right: pd.DataFrame, traits: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each factor: problems by levels, with each level's effect against the first.

    Each problem gets a least-squares fit of its own, so that problems are the unit of the test.
    """
    traits = traits.loc[right.columns.astype(str)]
    varied = [name for name in traits if traits[name].nunique() > 1]
    levels = {name: pd.get_dummies(traits[name], dtype=float) for name in varied}
    terms = [dummies.iloc[:, 1:] for dummies in levels.values()]
    design = np.column_stack([np.ones(len(traits)), *terms])
    if not levels or np.linalg.matrix_rank(design) < design.shape[1]:
        raise InputError(
            f"These {len(traits)} formats cannot tell the factors apart. Use more of them."
        )
    fitted = right.to_numpy() @ np.linalg.pinv(design).T
    effects = {}
    start = 1
    for name, dummies in levels.items():
        end = start + dummies.shape[1] - 1
        of_levels = np.column_stack([np.zeros(len(right)), fitted[:, start:end]])
        effects[name] = pd.DataFrame(of_levels, columns=dummies.columns)
        start = end
    return effects


def positions(scores: pd.DataFrame, rule: str | None = None, by: By = None) -> pd.DataFrame:
    """For each model and `place` in the list: the `share` of answers, and of `right` ones.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        rule: As in `accuracy`.
        by: Columns to split by. Formats and orders are pooled unless named here.

    >>> sb.positions(sb.score(sb.ask(rows[:1], lettered=True), folder)).place.tolist()
    [1, 2, 3, 4, 5]
    """
    scores = require(scores)
    listing = scores[choices_are_listed(scores)]
    if listing.empty:
        raise InputError(
            "No prompt lists its choices. Use `reformat`, or ask(rows, lettered=True)."
        )
    if "rule" not in listing:  # a column `answer` is then the user's, and not the model's
        listing = listing.drop(columns="answer", errors="ignore")
    graded = as_graded(listing, rule)
    lines = []
    for labels, group in groups(graded, group_keys(graded, by, ["formatter", "order"])):
        answered = group.dropna(subset="answer")
        for place in range(group.choices.map(len).max()):
            chosen = (answered.answer == place).astype(float)
            by_problem = chosen.groupby(answered.instance_id).mean().to_numpy()
            low, high = bounded_mean(by_problem, 0, 1)[:2] if len(by_problem) else (np.nan, np.nan)
            results = {
                "n": group.instance_id.nunique(),
                "answers": int(chosen.sum()),
                "share": chosen.mean(),
                "low": low,
                "high": high,
                "right": (group.correct_choice_index == place).mean(),
                "interval": "t",
            }
            lines.append((labels | {"place": place + 1}, results | caveats(group)))
    return tabulated(lines, by)
