"""What was done, in words. Captions, sentences, exports and reports all print from `account`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from ..columns import DECLARED, KINDS, STAMP, Facts, facts_of, kind_of
from ..rows import optional
from ..words import counted, listed, short_names, span

RANKED_BY = {
    "sum": "summed log-likelihood",
    "token": "log-likelihood per token",
    "char": "log-likelihood per character",
    "byte": "log-likelihood per byte",
    "pmi": "log-likelihood minus that with no prompt",
    "shared": "summed log-likelihood",
}
_MEASURED = {
    "probability": "Measured: the right choice's share of the choices' probability",
    "margin": "Measured: which side gives the right choice the higher log-odds",
}
_JOINERS = {"\n": "a newline", " ": "a space", "": "the prompt itself"}


class Account(NamedTuple):
    """All that a reader must be told of a table. A part with nothing to say is empty."""

    n: str
    intervals: str
    stop: str
    rule: str
    unreadable: str
    favourite: str
    left_out: str
    settings: str


def account(table: pd.DataFrame, intervals: str | None = None) -> Account:
    """Of a table of results, or of scores. `intervals` replaces the name of their method."""
    facts, kind = facts_of(table), KINDS.get(kind_of(table) or "")
    if intervals is None:
        # Without its stamp, a table cannot say whether its run stopped on its data.
        known = kind and (STAMP in table or not kind.allows_stopping)
        intervals = (
            (kind.intervals if kind and known else "95% intervals") if "low" in table else ""
        )
    if "probability" in (rules := facts.get("rule", [])) and re.search(
        "Wilson|Newcombe", intervals
    ):
        ours = "95% t intervals over problems"
        intervals = ours if len(rules) == 1 else f"{intervals} (for probabilities, {ours})"
    if "budget" in facts and kind is KINDS["spread"]:
        intervals = "estimates of the whole grid, with 95% credible intervals"
    anytime, stop = [method == "anytime" for method in optional(table, "interval")], ""
    if any(anytime):
        others = "" if all(anytime) else f"; the others are {intervals}"
        intervals = (
            f"95% confidence sequences, valid although the run could stop on its data{others}"
        )
    elif "True" in facts.get("stopped_on_data", ()):
        stop = "The run could stop on its data, and these statistics do not allow for that"
    n = f"n = {problems_in(table)}" if "n" in table else ""
    rule, settings = _rule(facts), origin(table)
    if STAMP in table and table[STAMP].isna().any():  # joined to rows that came from elsewhere
        rule, settings = "", f"For the rows computed here: {sentences(rule, settings)}"
    caveats = _unreadable(facts), _favourite(facts), left_out(table)
    return Account(n, intervals, stop, rule, *caveats, settings)


def measure(table: pd.DataFrame) -> str:
    """What the table's shares are shares of."""
    names = {"probability": "probability of the right choice", "margin": "share of problems won"}
    found = (names.get(rule, "accuracy") for rule in facts_of(table).get("rule", ["sum"]))
    return listed(dict.fromkeys(found), "or").capitalize()


def measured_thing(table: pd.DataFrame) -> str:
    """`measure`, as the subject of a sentence."""
    measured = measure(table).lower()
    return measured if measured.startswith("accuracy") else f"the {measured}"


def described(table: pd.DataFrame, method: str | None = "", *more: str) -> str:
    """A caption: the `account`, with `more` about its marks after the intervals."""
    n, intervals, *rest = account(table, method or None)
    return sentences("; ".join(filter(None, (n, intervals))), *more, *rest)


def problems_in(table: pd.DataFrame) -> str:
    return f"{span(table.n)} problem{'' if table.n.max() == 1 else 's'}"


def sentences(*parts: str) -> str:
    return " ".join(part.rstrip(".") + "." for part in parts if part)


def origin(table: pd.DataFrame) -> str:
    """Where the prompts came from, how they were put, and every other setting."""
    facts, parts = facts_of(table), []
    for column in sorted(DECLARED, key=lambda column: column != "source"):
        setting, values = DECLARED[column], facts.get(column, [])
        if setting.phrase and set(values) - {setting.usual}:
            commas = any("," in value for value in values)
            parts.append(
                setting.phrase.format("; ".join(values) if commas else listed(values, "or"))
            )
    text = ", ".join(parts)
    return text[:1].upper() + text[1:]


def left_out(table: pd.DataFrame) -> str:
    """A sentence, if some problems were too long for a model."""
    counts = pd.Series(optional(table, "problems_left_out", 0))
    if not counts.any():
        return ""
    who = labels(table, ["model"]) if "model" in table else pd.Series(["one model"] * len(table))
    most = counts.groupby(who, sort=False).max()
    parts = listed(f"{counted(n, 'problem')} for {name}" for name, n in most.items() if n)
    differ = ", so the models have different problems" if most.nunique() > 1 else ""
    return f"Left out as too long: {parts}{differ}."


def unreadable(count: float) -> str:
    """What stands beside an accuracy of generated answers."""
    return f"{count:.0f} unreadable" if count > 0 else ""


def labels(table: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """What to call each row, from its values in `columns`."""

    def text(column: str) -> list[str]:
        values = table[column]
        if column == "model":
            return list(short_names(values))
        if column == "revision":  # a hash, whose start is enough if it tells them apart
            start = values.astype(str).str[:16]
            return list(start if start.nunique() == values.nunique() else values.astype(str))
        if column == "joiner" or pd.api.types.is_numeric_dtype(values):
            return [f"{column} {value!r}" for value in values.tolist()]
        return list(map(str, values))

    parts = zip(*map(text, columns), strict=True) if columns else [()] * len(table)
    return pd.Series([", ".join(part) for part in parts])


def _rule(facts: Facts) -> str:
    rules, baseline, said = facts.get("rule", []), facts.get("baseline", []), []
    ranking = [rule for rule in rules if rule in RANKED_BY]
    if "True" in baseline and len(ranking) > 1:  # then "shared" is the baseline's rule
        ranking = [rule for rule in ranking if rule != "shared"]
    ranked = dict.fromkeys(map(RANKED_BY.__getitem__, ranking))
    joiners = [_JOINERS.get(joiner, repr(joiner)) for joiner in facts.get("joiner", ())]
    after = f", after {listed(joiners, 'or')}" if joiners else ""
    if ranked and baseline != ["True"]:
        said.append(f"Choices ranked by {listed(ranked, 'or')}{after}")
    if "True" in baseline:
        said.append("A baseline picks the choice that agrees most with its guess")
    if "shared" in rules:
        said.append(
            "Ties share the credit" if len(rules) == 1 else "Under “shared”, ties share the credit"
        )
    said += [_MEASURED[rule] + after for rule in rules if rule in _MEASURED]
    if "generated" in rules:
        said.append("Generated answers are graded by what they state")
    return sentences(*said)


def _unreadable(facts: Facts) -> str:
    counts = [tuple(map(int, each.split(" of "))) for each in facts.get("unreadable", ())]
    most, of = max(counts, default=(0, 0))
    bound = "up to " if len(counts) > 1 else ""
    return f"Unreadable answers count as not right: {bound}{most} of {of}" if most else ""


def _favourite(facts: Facts) -> str:
    if len(found := facts.get("favourite", [])) > 2:
        return (
            f"In {len(found)} pairings of a model and a format, one place in the list gets four "
            "answers in five or more"
        )
    return f"Nearly always one place in the list: {listed(found)}" if found else ""
