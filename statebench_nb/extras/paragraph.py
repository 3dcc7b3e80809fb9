"""Method and result in one paragraph, for whichever models were scored."""

import json

import pandas as pd

from ..analysis.account import account, labels, measure, problems_in, sentences
from ..analysis.grading import level_rule
from ..analysis.tables import accuracy, compare
from ..arguments import public
from ..columns import facts_of, keys_of
from ..plot.paper import test_of
from ..rows import require
from ..show.sentences import blind_guess, format_of, gap, text
from ..words import counted, listed, p_value, percent


@public
def paragraph(
    scores: pd.DataFrame,
    max_tokens: int | None = None,
    rule: str = "sum",
    planned: tuple[str, str] | None = None,
) -> None:
    """Method and result for a write-up.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        max_tokens: The sample's limit, to be mentioned.
        rule: As in `accuracy`; or "margin", which side gives the right choice the higher log-odds.
        planned: The two formats whose comparison was fixed beforehand, if any was.

    >>> sb.show.paragraph(scores, planned=("ruler", "spreadsheet-cells"))
    {...We scored...2 planned...}
    """
    require(scores, ["model", "formatter", "revision", "dtype", "joiner"])
    named = (
        [planned] if planned else list(map(json.loads, facts_of(scores).get("planned_pair", ())))
    )
    levels, flips = (
        accuracy(scores, level_rule(rule)),
        compare(scores, pairs=named or None, rule=rule),
    )
    keys = [key for key in ("model", *keys_of(levels, "formatter")) if key in flips]
    who = labels(both := pd.concat([levels, flips], ignore_index=True), keys)
    for setting, rows in both.groupby(who, sort=False):
        table, pairs = (
            levels[levels.index.isin(rows.index)],
            flips[(flips.index + len(levels)).isin(rows.index)],
        )
        result = _comparison(pairs.iloc[0], flips, bool(named)) if len(pairs) else ""
        text(
            method(table, setting if len(keys) > 1 else None, max_tokens),
            _accuracies(table),
            result,
        )


def method(table: pd.DataFrame, setting: str | None = None, max_tokens: int | None = None) -> str:
    """What was done to get one model's `accuracy` table."""
    told, facts = account(table), facts_of(table)
    weights = f"revision {listed(r[:16] for r in facts['revision'])}, {listed(facts['dtype'])}"
    who, formats = setting or table.model.iloc[0], counted(len(table), "format")
    return sentences(
        f"We scored {who} ({weights}) on {problems_in(table)}, in {formats}",
        told.settings.replace("StateBench problems", "They are from Ai2's StateBench"),
        f"Problems over {max_tokens:,} tokens in the published wording were not sampled"
        if max_tokens
        else "",
        told.left_out,
        told.rule,
        told.unreadable,
        f"Chance is {percent(table.chance.mean())}" if table.chance.notna().any() else "",
        blind_guess(table),
    )


def _accuracies(table: pd.DataFrame) -> str:
    shares = (
        f"{percent(row['accuracy'])} as {format_of(row)} "
        f"({percent(row['low'])} to {percent(row['high'])})"
        for row in table.to_dict("records")
    )
    return f"{measure(table)} was {listed(shares)}; these are {account(table).intervals}."


def _comparison(main: pd.Series, flips: pd.DataFrame, planned: bool) -> str:
    test = test_of(flips.drop(columns="p_holm"))
    if len(flips) > 1:
        which = "planned comparisons" if planned else "comparisons, none of which was planned"
        test += f", after Holm's correction for {len(flips)} {which}"
    elif planned:
        test += " (the one planned comparison)"
    counts = f"The problems right only as {main.a} numbered {main.only_a:g}, and only as {main.b}, "
    if measure(flips) != "Accuracy":
        counts = (
            f"The problems whose right choice was likelier as {main.a} numbered {main.only_a:g}, "
            f"and likelier as {main.b}, "
        )
    return (
        f"{counts}{main.only_b:g}: a paired difference in {measure(flips).lower()} of {gap(main)}, "
        f"with p = {p_value(main.p_holm)} from {test}."
    )
