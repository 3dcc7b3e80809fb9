"""Regression of being right, with problems as clusters."""

import numpy as np
import pandas as pd

from ...analysis.grading import marked, refuse_margin
from ...analysis.groups import By, caveats, group_keys, groups, refuse_duplicates, tabulated
from ...arguments import public
from ...errors import InputError


@public
def effects(scores: pd.DataFrame, formula: str, rule: str = "sum", by: By = None) -> pd.DataFrame:
    """For each model, the `difference` in accuracy for one unit of each term of a formula.

    The fit is a linear GEE, so that one format against another gives the paired t-test.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        formula: A right-hand side, such as "order * echo".
        rule: As in `accuracy`.
        by: Columns to split by. Formats are pooled unless named here.

    >>> sb.effects(scores, "num_variables").term.tolist()
    ['num_variables', 'num_variables']
    """
    refuse_margin(rule)
    graded, found = marked(scores, rule), []
    keys = group_keys(graded, by)
    if "formatter" not in ([by] if isinstance(by, str) else by or []):
        keys.remove("formatter")
    for labels, group in groups(graded, keys):
        refuse_duplicates(group, "instance_id", "formatter")
        for term, row in _fit(group, formula).iterrows():
            results = {"n": group.instance_id.nunique()} | row.to_dict() | caveats(group)
            found.append((labels | {"term": term}, results))
    return tabulated(found, graded, "effects")


def _fit(group: pd.DataFrame, formula: str) -> pd.DataFrame:
    from patsy import PatsyError, dmatrix
    from scipy.stats import t
    from statsmodels.genmod.generalized_estimating_equations import GEE

    try:
        design = dmatrix(formula, group, NA_action="raise", return_type="dataframe")
    except PatsyError as error:
        raise InputError(f"The formula {formula!r} cannot be used: {error.message}") from None
    problems = pd.factorize(group.instance_id)[0]
    n, right = problems.max() + 1, group["_correct"].astype(float)
    if n < 2 or np.linalg.matrix_rank(design) < design.shape[1]:
        raise InputError(
            f"These rows cannot tell the terms of {formula!r} apart. Each must vary, and not only "
            "with the others, over at least two problems."
        )
    # Sandwich errors do not depend on the scale. Fixed, with a start, it survives a perfect fit.
    fit = GEE(right, design, groups=problems).fit(start_params=np.zeros(design.shape[1]), scale=1.0)
    estimate = fit.params.drop("Intercept", errors="ignore").round(12)
    noise = (fit.bse[estimate.index] * np.sqrt(n / (n - 1))).round(12)
    reach = t.ppf(0.975, n - 1) * noise
    p = 2 * t.sf((estimate / noise).fillna(0).abs(), n - 1)
    return pd.DataFrame(
        {"difference": estimate, "low": estimate - reach, "high": estimate + reach, "p": p}
    )
