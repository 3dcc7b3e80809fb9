"""Whole findings in words, for whichever models were scored."""

import pandas as pd

from ..analysis.tables import accuracy, compare
from ..mistakes import public
from ..plot.names import counted, left_out, listed, origin, short_names
from ..rows import is_ours, require
from .sentences import gap, text


@public
def extremes(table: pd.DataFrame) -> None:
    """Each model's best and worst formats in an `accuracy` table."""
    require(table, ["model", "formatter", "n", "accuracy"])
    for model, own in table.groupby(short_names(table.model).to_numpy(), sort=False):
        best, worst = (
            f"{level:.0%} as {listed(own.formatter[own.accuracy == level])}"
            for level in (own.accuracy.max(), own.accuracy.min())
        )
        scores = f"{best}, down to {worst}" if best != worst else best
        floor = own.floor.mean() if "floor" in own else 0
        blind = (
            f"A guesser who ignores the prompt gets {floor:.0%}."
            if floor > own.chance.mean()
            else ""
        )
        text(f"On {counted(own.n.max(), 'problem')}, {model} scores {scores}.", blind)


@public
def paragraph(scores: pd.DataFrame, max_tokens: int | None = None, rule: str = "sum") -> None:
    """Method and result for a write-up. The first two formats are the main comparison."""
    require(scores, ["revision", "dtype", "joiner"])
    main_pair = tuple(scores.formatter.unique()[:2])
    levels, flips = accuracy(scores, rule), compare(scores, pairs=[main_pair], rule=rule)
    for model, own in scores.groupby("model", sort=False):
        table, pairs, row = levels[levels.model == model], flips[flips.model == model], own.iloc[0]
        main, watched = pairs.iloc[0], "p_anytime" in pairs
        family = (
            f" of the {listed(own.complexity.unique())} family"
            if is_ours(own, "complexity")
            else ""
        )
        source = origin(table).replace("StateBench problems", "They are from Ai2's StateBench")
        cap = (
            f"Problems over {max_tokens:,} tokens in the published wording were not sampled."
            if max_tokens
            else ""
        )
        shares = (
            f"{r.accuracy:.0%} as {r.formatter} ({r.low:.0%} to {r.high:.0%})"
            for r in table.itertuples()
        )
        floor = table.floor.mean() if "floor" in table else 0
        blind = f", and a guesser who ignores the prompt gets {floor:.0%}" * bool(
            floor > table.chance.mean()
        )
        ranked = (
            "summed log-likelihood" if rule == "sum" else f"log-likelihood under the rule {rule}"
        )
        joiner = {"\n": "a newline", " ": "a space", "": "the prompt"}.get(
            row.joiner, repr(row.joiner)
        )
        text(
            f"We scored {model} (revision {row.revision[:16]}, {row['dtype']}) on",
            f"{counted(main.n, 'problem')}{family}, each in {own.formatter.nunique()} formats.",
            source and f"{source}.",
            cap,
            left_out(table),
            "Problems came in random order and the run could stop on its data, so all statistics "
            "are anytime-valid." * watched,
            "Its greedy answers were read back and graded by their values."
            if rule == "generated"
            else f"Choices were ranked by {ranked} after {joiner}; "
            f"chance is {table.chance.mean():.0%}{blind}.",
            f"Accuracy, with 95% {'confidence sequences' if watched else 'Wilson intervals'},",
            f"was {listed(shares)}.",
            f"The problems right only as {main.a} numbered {main.only_a},",
            f"and only as {main.b}, {main.only_b}:",
            f"a paired difference of {gap(main)}, with p = {main.p_holm:.2g} from",
            "an e-value" if watched else "McNemar's exact test",
            f"after Holm's correction for {len(flips)} comparisons."
            if len(flips) > 1
            else "(the one planned comparison).",
        )
