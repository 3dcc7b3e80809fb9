"""Results in words. Whatever is passed in is shown as text, never as markup."""

import html
import math
import re
from collections.abc import Iterable

import pandas as pd
from IPython.display import display

from ..aliases import moved
from ..analysis.account import (
    account,
    labels,
    measure,
    measured_thing,
    problems_in,
    sentences,
    unreadable,
)
from ..arguments import public
from ..columns import Row, keys_of
from ..errors import InputError
from ..rows import require
from ..words import counted, listed, name, page, percent, points


def text(*sentences: str) -> None:
    """A paragraph built from results.

    Args:
        sentences: Joined by spaces.

    >>> sb.show.text("One.", "Two.")
    {...<p>One. Two.</p>...}
    """
    paragraph = " ".join(map(str, filter(None, sentences)))
    display(page(f"<p>{html.escape(paragraph)}</p>", paragraph), raw=True)


def bullets(items: Iterable[str]) -> None:
    """A list built from results.

    Args:
        items: The texts.

    >>> sb.show.bullets(["one", "two"])
    {...<li>one</li>...}
    """
    lines = [items] if isinstance(items, str) else list(map(str, items))
    shown = "".join(f"<li>{html.escape(line)}</li>" for line in lines)
    plain = "\n".join(f"- {line}" for line in lines)
    display(page(f"<ul>{shown}</ul>", plain), raw=True)


def size(model: str) -> float:
    """The number of parameters that a model's name states, as in 135M or 0.6B; else NaN.

    Args:
        model: A model's name.

    >>> sb.show.size("Qwen/Qwen3-0.6B-Base")
    600000000.0
    """
    found = re.search(r"(?<![\w.])(\d+(?:\.\d+)?)([MB])(?![A-Z\d])", name(model).upper())
    return float(found[1]) * {"M": 1e6, "B": 1e9}[found[2]] if found else math.nan


@public
def gap(comparison: pd.Series) -> str:
    """One row of a `flips` table, as its difference in points with the interval.

    Args:
        comparison: That row.

    >>> sb.show.gap(flips.iloc[0])
    '+59 points (95% interval +46 to +69)'
    """
    if not isinstance(comparison, pd.Series | dict) or "difference" not in comparison:
        raise InputError("gap takes one row of a flips table, such as table.iloc[0].")
    value, low, high = (
        points(comparison[key], signed=True) for key in ("difference", "low", "high")
    )
    kind = "anytime interval" if comparison.get("interval") == "anytime" else "interval"
    return f"{value} point{'' if value[1:] == '1' else 's'} (95% {kind} {low} to {high})"


@public
def verdict(comparisons: pd.DataFrame, names: Iterable[str] | None = None) -> None:
    """Which rows of a `compare` table show an effect, and what the others' intervals exclude.

    Args:
        comparisons: From `compare`.
        names: What to call its rows.

    >>> sb.show.verdict(sb.holm(flips))
    {...differs in 2 of 2 comparisons...}
    """
    require(
        comparisons, ["difference", "low", "high", "p_holm", *(["a", "b"] if names is None else [])]
    )
    if names is None:
        comparisons = comparisons.reset_index(drop=True)
        keys = [key for key in ["model", *keys_of(comparisons, "a", "b")] if key in comparisons]
        where = labels(comparisons, [key for key in keys if comparisons[key].nunique() > 1])
        names = (
            f"{w}, {a} minus {b}" if w else f"{a} minus {b}"
            for w, a, b in zip(where, comparisons.a, comparisons.b, strict=True)
        )
    named = comparisons.assign(label=list(names))
    found, rest = named[named.p_holm < 0.05], named[named.p_holm >= 0.05]
    count = (
        f"After correction, {measured_thing(comparisons)} differs in {len(found) or 'none'} of "
        f"{len(named)} "
        "comparisons at the 5% level."
    )
    if len(named) == 1:
        differs = "differs" if len(found) else "is not shown to differ"
        count = f"{measured_thing(comparisons).capitalize()} {differs} at the 5% level."
    told = account(comparisons)
    count = " ".join(filter(None, [count, sentences(told.stop, told.unreadable)]))
    if len(found):
        text(count)
        bullets(f"{row.label}: {gap(row)}." for _, row in found.iterrows())
        if len(rest):
            text(_nulls(rest, "The others'"))
    else:
        text(count, _nulls(rest, "Their"))


def _nulls(rest: pd.DataFrame, whose: str) -> str:
    excluded = []
    for change, limit in (("loss", -rest.low.min()), ("gain", rest.high.max())):
        if limit <= 0:
            excluded.append(f"any {change}")
        elif (most := max(1, int(points(limit)))) < 100:  # no difference could be larger
            excluded.append(f"a {change} of more than {counted(most, 'point')}")
    subject = f"{whose} 95% intervals each exclude"
    if len(rest) == 1:
        subject = f"The 95% interval for {rest.label.iloc[0]} excludes"
    sentence = (
        f"{subject} {listed(excluded)}."
        if excluded
        else "There are too few problems to rule anything out."
    )
    narrowly = rest.label[(rest.low > 0) | (rest.high < 0)]
    if narrowly.empty:
        return sentence
    which = f" ({'; '.join(narrowly)})" if len(rest) > 1 else ""
    return f"{sentence} Intervals are not corrected, so they can leave out zero{which}."


@public
def extremes(table: pd.DataFrame) -> None:
    """Each model's best and worst formats in an `accuracy` table, for each setting.

    Args:
        table: From `accuracy`.

    >>> sb.show.extremes(sb.accuracy(scores))
    {...scores 84% as ruler, down to 25%...}
    """
    require(table, ["model", "formatter", "n", "accuracy", "chance"])
    table = table.reset_index(drop=True)
    settings = labels(table, ["model", *keys_of(table, "formatter")])
    for who, own in table.groupby(settings, sort=False):
        ends = []
        for level in dict.fromkeys((own.accuracy.max(), own.accuracy.min())):
            formats = map(format_of, own[own.accuracy == level].to_dict("records"))
            ends.append(f"{percent(level)} as {listed(formats)}")
        said = f"On {problems_in(own)}, {who} scores {', down to '.join(ends)}."
        measured = "" if measure(own) == "Accuracy" else f"That is {measured_thing(own)}."
        text(said, measured, blind_guess(own))


def format_of(row: Row) -> str:
    """An `accuracy` row's format, with its unreadable answers and any favourite place."""
    caveats = unreadable(row.get("unreadable", 0)), row.get("favourite")
    said = ", ".join(caveat for caveat in caveats if isinstance(caveat, str) and caveat)
    return f"{row['formatter']} ({said})" if said else str(row["formatter"])


def blind_guess(table: pd.DataFrame) -> str:
    if "floor" in table and table.floor.mean() > table.chance.mean() + 1e-9:
        return f"A guesser who ignores the prompt gets {percent(table.floor.mean())}."
    return ""


__getattr__ = moved(__name__)
