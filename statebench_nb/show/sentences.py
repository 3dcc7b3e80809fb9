"""Results in words. Whatever is passed in is shown as text, never as markup."""

import html
import math
import re
from collections.abc import Iterable

import pandas as pd
from IPython.display import display

from ..mistakes import public
from ..plot.names import counted, labels, short_names, splits
from ..rows import require

NO_MATH = "tex2jax_ignore mathjax_ignore"  # or a notebook typesets text between two dollar signs


def page(markup: str, plain: str) -> dict[str, str]:
    """An output that a notebook shows as `markup`, and anything else as `plain`."""
    return {"text/html": f'<div class="{NO_MATH}">{markup}</div>', "text/plain": plain}


def text(*sentences: str) -> None:
    """A paragraph built from results."""
    paragraph = " ".join(map(str, filter(None, sentences)))
    display(page(f"<p>{html.escape(paragraph)}</p>", paragraph), raw=True)


def bullets(items: Iterable[str]) -> None:
    """A list built from results."""
    lines = [items] if isinstance(items, str) else list(map(str, items))
    shown = "".join(f"<li>{html.escape(line)}</li>" for line in lines)
    plain = "\n".join(f"- {line}" for line in lines)
    display(page(f"<ul>{shown}</ul>", plain), raw=True)


def name(model: str) -> str:
    """A model's name without its owner."""
    return str(short_names(pd.Series([model]))[0])


def size(model: str) -> float:
    """The number of parameters that a model's name states, as in 135M or 0.6B; else NaN."""
    found = re.search(r"(?<![\w.])(\d+(?:\.\d+)?)([MB])(?![A-Z\d])", name(model).upper())
    return float(found[1]) * {"M": 1e6, "B": 1e9}[found[2]] if found else math.nan


def duration(seconds: float) -> str:
    """A rough time, such as '40 seconds', '12 minutes' or '2.5 hours'."""
    if seconds < 100:
        return f"{max(5, 5 * round(seconds / 5))} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"


@public
def gap(comparison: pd.Series) -> str:
    """One row of a `flips` table, as its difference in points with the interval."""
    if not isinstance(comparison, pd.Series | dict) or "difference" not in comparison:
        raise ValueError("gap takes one row of a flips table, such as table.iloc[0].")
    value, low, high = (
        f"{points:+}".replace("-", "−") if (points := round(100 * comparison[key])) else "0"
        for key in ("difference", "low", "high")
    )
    kind = "anytime interval" if comparison.get("interval") == "anytime" else "interval"
    return f"{value} point{'s' * (value[1:] != '1')} (95% {kind} {low} to {high})"


@public
def verdict(comparisons: pd.DataFrame, names: Iterable[str] | None = None) -> None:
    """Which rows of a `compare` table show an effect, and what the others' intervals exclude."""
    require(comparisons, ["difference", "low", "high", "p_holm", *["a", "b"] * (names is None)])
    if names is None:
        comparisons = comparisons.reset_index(drop=True)
        keys = [key for key in ["model", *splits(comparisons, "n", "a", "b")] if key in comparisons]
        where = labels(comparisons, [key for key in keys if comparisons[key].nunique() > 1])
        names = (
            f"{w}{', ' * bool(w)}{a} minus {b}"
            for w, a, b in zip(where, comparisons.a, comparisons.b, strict=True)
        )
    named = comparisons.assign(label=list(names))
    found, rest = named[named.p_holm < 0.05], named[named.p_holm >= 0.05]
    count = (
        f"After correction, accuracy differs in {len(found) or 'none'} of {len(named)} "
        "comparisons at the 5% level."
    )
    if len(named) == 1:
        differs = "differs" if len(found) else "is not shown to differ"
        count = f"Accuracy {differs} at the 5% level."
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
        return f"a {change} of more than {counted(points, 'point')}" if points else f"any {change}"

    subject = f"{whose} 95% intervals each exclude"
    if len(rest) == 1:
        subject = f"The 95% interval for {rest.label.iloc[0]} excludes"
    sentence = f"{subject} {beyond('loss', -rest.low)} and {beyond('gain', rest.high)}."
    narrowly = rest.label[(rest.low > 0) | (rest.high < 0)]
    if narrowly.empty:
        return sentence
    which = f" ({'; '.join(narrowly)})" if len(rest) > 1 else ""
    return f"{sentence} Intervals are not corrected, so they can leave out zero{which}."
