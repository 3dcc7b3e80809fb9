"""Whether a model favours a place in the list of choices."""

import pandas as pd

from ...analysis.grading import choices_are_listed, marked
from ...analysis.groups import By, caveats, group_keys, groups, tabulated
from ...arguments import public
from ...errors import InputError


@public
def positions(scores: pd.DataFrame, rule: str = "sum", by: By = None) -> pd.DataFrame:
    """For each model and `place` in the list: the `share` of answers, and of `right` ones.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        rule: As in `accuracy`.
        by: Columns to split by. Formats and orders are pooled unless named here.

    >>> sb.positions(sb.score(sb.ask(rows[:1], lettered=True), folder)).place.tolist()
    [1, 2, 3, 4, 5]
    """
    if not (listed := choices_are_listed(scores)).any():
        raise InputError(
            "No prompt lists its choices. Use `reformat`, or ask(rows, lettered=True)."
        )
    graded, found = marked(scores[listed], rule), []
    pooled = {"formatter", "order"} - set([by] if isinstance(by, str) else by or ())
    for labels, group in groups(
        graded, [key for key in group_keys(graded, by) if key not in pooled]
    ):
        answers = group["_answer"].dropna()
        for place in range(group.choices.map(len).max()):
            count = int((answers == place).sum())
            results = {
                "n": group.instance_id.nunique(),
                "answers": count,
                "share": count / max(1, len(answers)),
            }
            results["right"] = (group.correct_choice_index == place).mean()
            found.append((labels | {"place": place + 1}, results | caveats(group)))
    return tabulated(found, graded, "positions")
