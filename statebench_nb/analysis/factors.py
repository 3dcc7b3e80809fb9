"""Which trait of a format moves the score, and whether a place in the list of choices does."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..errors import InputError
from ..questions.formats import FACTORS, USUAL
from ..rows import Row, listed, require
from .grading import as_graded, choices_are_listed
from .groups import (
    By,
    caveats,
    cut_off,
    group_keys,
    groups,
    refuse_unclear_ids,
    tabulated,
    without_statistics_if_stopped,
)
from .results import ANOVA
from .spread import depends_on_format, grids
from .statistics import bounded_mean, holm
from .tables import gap_test


def factors(
    scores: pd.DataFrame, columns: Sequence[str] | None = None, rule: str | None = None
) -> pd.DataFrame:
    """Which trait of a format matters: its best level minus its worst, the others held fixed.

    Its p must hold both over problems and over formats, so it takes more formats than the factors
    have levels: 13 of `reformat`'s grid.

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
    has_no_levels = (scores.formatter == USUAL) & (scores[names[0]].astype(object).fillna("") == "")
    scores = scores[~has_no_levels]
    traits = scores[["formatter", *names]].astype(str).drop_duplicates().set_index("formatter")
    if not traits.index.is_unique:
        raise InputError("A factor has one value for each format.")
    lines = []
    for grid in grids(scores, rule, None):
        for name, (effects, p) in _effects(grid.right, traits).items():
            means = effects.mean().round(12)  # so that rounding breaks no tie
            results = {
                "n": len(effects),
                "best_level": means.idxmax(),
                "worst_level": means.idxmin(),
                "effect": np.ptp(means),
                "p": p,
                "test": ANOVA,
            }
            lines.append((grid.labels | {"factor": name}, results | grid.caveats))
    return without_statistics_if_stopped(holm(tabulated(lines)))


def _effects(right: pd.DataFrame, traits: pd.DataFrame) -> dict[str, tuple[pd.DataFrame, float]]:
    """For each factor: problems by levels, with each level's effect against the first; and its p.

    A least-squares fit to each problem shows whether other problems would give the effect too.
    One to the formats' means shows whether other formats would, since a draw of a few formats can
    pass an interaction off as an effect. The p is the larger of the two.
    """
    from statsmodels.regression.linear_model import OLS

    traits = traits.loc[right.columns.astype(str)]
    varied = [name for name in traits if traits[name].nunique() > 1]
    levels = {name: pd.get_dummies(traits[name], dtype=float) for name in varied}
    terms = [dummies.iloc[:, 1:] for dummies in levels.values()]
    design = np.column_stack([np.ones(len(traits)), *terms])
    formats, parameters = design.shape
    if not levels or formats <= parameters or np.linalg.matrix_rank(design) < parameters:
        raise InputError(
            f"These {formats} formats cannot tell the factors apart. Use more of them."
        )
    by_problem = right.to_numpy() @ np.linalg.pinv(design).T
    by_format = OLS(right.mean().to_numpy(), design).fit()
    effects = {}
    start = 1
    for name, dummies in levels.items():
        own = slice(start, start + dummies.shape[1] - 1)
        of_levels = np.column_stack([np.zeros(len(right)), by_problem[:, own]])
        p = depends_on_format(of_levels)
        if by_format.ssr > 1e-20:  # or else the formats leave no doubt
            p = max(p, float(by_format.f_test(np.eye(parameters)[own]).pvalue))
        effects[name] = pd.DataFrame(of_levels, columns=dummies.columns), p
        start = own.stop
    return effects


def positions(scores: pd.DataFrame, rule: str | None = None, by: By = None) -> pd.DataFrame:
    """For each model and `place` in the list: the `share` of answers, and of `right` ones.

    A place is favoured if its share is the larger, and `p_holm` is under 0.05.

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
    keys = group_keys(graded, by, ["formatter", "order"])
    refuse_unclear_ids(graded, "instance_id", apart=keys)
    lines = []
    for labels, group in groups(graded, keys):
        for place in range(group.choices.map(len).max()):
            results = _at_a_place(group, place) | cut_off(group) | caveats(group)
            lines.append((labels | {"place": place + 1}, results))
    return without_statistics_if_stopped(holm(tabulated(lines, by)))


def _at_a_place(graded: pd.DataFrame, place: int) -> Row:
    """Ties and unreadable replies have no place, and are in neither share."""
    answered = graded.dropna(subset="answer")
    here = answered[["answer", "correct_choice_index"]].astype(int) == place
    by_problem = here.groupby(answered.instance_id, observed=True).mean()
    chosen, right = by_problem.answer, by_problem.correct_choice_index
    low, high, p = np.nan, np.nan, 1.0
    if len(answered):
        low, high, _ = bounded_mean(chosen.to_numpy(), 0, 1)
        p = gap_test((chosen - right).to_numpy(), 1, anytime=False)["p"]
    return {
        "n": len(by_problem),
        "answers": int(here.answer.sum()),
        "share": chosen.mean(),
        "low": low,
        "high": high,
        "right": right.mean(),
        "p": p,
        "interval": "t",
        "test": "paired t-test",
    }
