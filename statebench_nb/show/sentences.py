"""Notebook output. Whatever is passed in is shown as text, never as markup."""

import html
import math
import re
from collections.abc import Iterable

import pandas as pd
from IPython.display import display

from ..plot.style import NO_MATH, readable, short_names
from ..plot.style import span as span
from .browsing import flipped as flipped
from .browsing import picker as picker
from .browsing import side_by_side as side_by_side


def text(*sentences: str) -> None:
    """A paragraph built from results."""
    paragraph = " ".join(filter(None, sentences))
    shown = f'<p class="{NO_MATH}">{html.escape(paragraph)}</p>'
    display({"text/html": shown, "text/plain": paragraph}, raw=True)


def bullets(items: Iterable[str]) -> None:
    """A list built from results."""
    lines = list(items)
    shown = "".join(f"<li>{html.escape(line)}</li>" for line in lines)
    plain = "\n".join(f"- {line}" for line in lines)
    display({"text/html": f'<ul class="{NO_MATH}">{shown}</ul>', "text/plain": plain}, raw=True)


def table(results: pd.DataFrame, shares: Iterable[str] = ()) -> None:
    """A table of results; the columns `shares` are also shown as percentages."""
    shown = readable(results, shares)
    page = shown.to_html(index=False, border=0, classes=NO_MATH)
    display({"text/html": page, "text/plain": shown.to_string(index=False)}, raw=True)


def problem(row: pd.Series) -> None:
    """A row's prompt and choices, with the right one marked and any scores beside them."""
    lines = [f"── {row.formatter} ".ljust(72, "─"), row.prefix, ""]
    for index, choice in enumerate(row.choices):
        score = f"{row.logliks[index]:8.2f}  " if "logliks" in row else ""
        lines.append(f"{'✓' if index == row.correct_choice_index else ' '} {score}{choice}")
    print("\n".join(lines), end="\n\n")


def name(model: str) -> str:
    """A model's name without its owner."""
    return str(short_names(pd.Series([model]))[0])


def size(model: str) -> float:
    """The number of parameters that a model's name states, as in 135M or 0.6B; else NaN."""
    found = re.search(r"(?<![\w.])(\d+(?:\.\d+)?)([MB])(?![A-Z\d])", name(model).upper())
    return float(found[1]) * {"M": 1e6, "B": 1e9}[found[2]] if found else math.nan


def listed(items: Iterable[object]) -> str:
    """'a', 'a and b' or 'a, b and c'; 'none' if there are none."""
    *others, last = list(map(str, items)) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def duration(seconds: float) -> str:
    """A rough time, such as '40 seconds', '12 minutes' or '2.5 hours'."""
    if seconds < 100:
        return f"{max(5, 5 * round(seconds / 5))} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"


def gap(comparison: pd.Series) -> str:
    """One row of a `flips` table, as its difference in points with the interval."""
    value, low, high = (
        f"{points:+}".replace("-", "−") if (points := round(100 * comparison[key])) else "0"
        for key in ("difference", "low", "high")
    )
    return f"{value} points (95% interval {low} to {high})"


def verdict(comparisons: pd.DataFrame, names: Iterable[str]) -> None:
    """Which rows of a `holm` table show an effect, and what the others' intervals exclude."""
    named = comparisons.assign(label=list(names))
    found, rest = named[named.p_holm < 0.05], named[named.p_holm >= 0.05]
    count = (
        f"After correction, accuracy differs in {len(found) or 'none'} of {len(named)} "
        "comparisons at the 5% level."
    )
    if len(found):
        text(count)
        bullets(f"{row.label}: {gap(row)}." for _, row in found.iterrows())
        if len(rest):
            text(_nulls(rest, "The others'"))
    else:
        text(count, _nulls(rest, "Their"))


def _nulls(rest: pd.DataFrame, whose: str) -> str:
    def beyond(change: str, limits: Iterable[float]) -> str:
        points = math.ceil(100 * max([0, *limits]))
        return f"a {change} of more than {points} points" if points else f"any {change}"

    subject = f"{whose} 95% intervals each exclude"
    if len(rest) == 1:
        subject = f"The 95% interval for {rest.label.iloc[0]} excludes"
    sentence = f"{subject} {beyond('loss', -rest.low)} and {beyond('gain', rest.high)}."
    narrowly = rest.label[(rest.low > 0) | (rest.high < 0)]
    if narrowly.empty:
        return sentence
    which = f" ({'; '.join(narrowly)})" if len(rest) > 1 else ""
    return f"{sentence} Intervals are not corrected, so they can leave out zero{which}."
