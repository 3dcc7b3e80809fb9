"""How numbers, lists and names are put into words, wherever they are shown."""

import re
from collections.abc import Iterable

import pandas as pd

NO_MATH = "tex2jax_ignore mathjax_ignore"  # or a notebook typesets text between two dollar signs


def points(share: float, signed: bool = False) -> str:
    """0.592 as '59', or as '+59'. Zero has no sign."""
    whole = f"{100 * share:z.0f}".replace("-", "−")
    return f"+{whole}" if signed and share > 0 and whole != "0" else whole


def percent(share: float, places: int = 0) -> str:
    return f"{share:z.{places}%}"


def with_interval(value: float, low: float, high: float, signed: bool = False) -> str:
    """'84 [74, 91]', in points."""
    return f"{points(value, signed)} [{points(low)}, {points(high)}]"


def p_value(p: float) -> str:
    return f"{p:.2g}"


def as_typed_numbers(column: pd.Series, least: int = 0) -> pd.Series:
    """Numbers with the decimal places that they have, or three if they were never rounded."""
    places = next((k for k in range(least, 7) if column.round(k).equals(column)), 3)

    def text(number: float) -> str:
        return f"{number:.3g}" if 0 < abs(number) < 0.001 else f"{number:.{places}f}"

    return column.map(text, na_action="ignore")


def span(counts: pd.Series) -> str:
    """'3–7', or '3' if all are alike.

    Args:
        counts: Any numbers.

    >>> sb.show.span(pd.Series([3, 5, 7]))
    '3–7'
    """
    return "–".join(dict.fromkeys(map(str, (counts.min(), counts.max())))) if len(counts) else "0"


def listed(items: Iterable[object], last: str = "and") -> str:
    """'a', 'a and b' or 'a, b and c'; 'none' if there are none.

    Args:
        items: The texts.
        last: The word before the last.

    >>> sb.show.listed(["a", "b", "c"])
    'a, b and c'
    """
    *others, final = list(map(str, items)) or ["none"]
    return f"{', '.join(others)} {last} {final}" if others else final


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """A rough time, such as '40 seconds', '12 minutes' or '2.5 hours'.

    Args:
        seconds: The time.

    >>> sb.show.duration(720)
    '12 minutes'
    """
    if seconds < 100:
        return f"{max(5, 5 * round(seconds / 5))} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"


def name(model: str) -> str:
    """A model's name without its owner or its parent folders.

    Args:
        model: A model's name.

    >>> sb.show.name("HuggingFaceTB/SmolLM2-135M")
    'SmolLM2-135M'
    """
    typed = str(model)
    is_path = re.match(r"[/~.]|\S+$", typed) and "://" not in typed  # "Ours w/ RLHF" is neither
    return re.sub(r"^[^@]*/(?=[^/])", "", typed).rstrip("/") if is_path else typed


def short_names(models: pd.Series) -> pd.Series:
    """Each model's `name`, unless that would confuse two.

    Args:
        models: Their names.

    >>> sb.show.short_names(pd.Series(["lab/a", "lab/b"])).tolist()
    ['a', 'b']
    """
    short = models.astype(str).map(name, na_action="ignore")
    return short if short.nunique() == models.nunique() else models.astype(str)


def page(markup: str, plain: str) -> dict[str, str]:
    """An output that a notebook shows as `markup`, and anything else as `plain`."""
    return {"text/html": f'<div class="{NO_MATH}">{markup}</div>', "text/plain": plain}
