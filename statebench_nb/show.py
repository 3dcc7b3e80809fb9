"""Notebook output. Whatever is passed in is shown as text, never as markup."""

import html
from collections.abc import Iterable

import pandas as pd
from IPython.display import display
from pandas.io.formats.style import Styler

from .style import short_names

_SHARES = ("accuracy", "difference", "low", "high", "chance")


def text(*sentences: str) -> None:
    """A paragraph built from results."""
    paragraph = " ".join(filter(None, sentences))
    shown = f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(paragraph)}</p>'
    display({"text/html": shown, "text/plain": paragraph}, raw=True)


def table(results: pd.DataFrame, shares: Iterable[str] = ()) -> Styler:
    """Results with short model names, percentages (also for the columns `shares`) and p-values."""
    shown = results.drop(columns=["source", "wording"], errors="ignore").reset_index(drop=True)
    for column in ("source", "wording"):  # worth a column only where they differ
        if column in results and results[column].nunique() > 1:
            shown[column] = results[column].to_numpy()
    for column in ("model",) if "model" in shown else ():
        shown[column] = short_names(shown[column])
    formats = dict.fromkeys((*_SHARES, *shares), "{:.1%}")
    formats |= {column: "{:.2g}" for column in shown if str(column).startswith("p_")}
    styler = Styler(shown, uuid="results", cell_ids=False).hide(axis="index")
    used = {column: formats[column] for column in shown if column in formats}
    styler.format(used, precision=1, na_rep="", escape="html").format_index(escape="html", axis=1)  # type: ignore[arg-type]
    return styler.set_table_attributes('class="tex2jax_ignore mathjax_ignore"')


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


def listed(items: Iterable[object]) -> str:
    """'a', 'a and b' or 'a, b and c'; 'none' if there are none."""
    *others, last = list(map(str, items)) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def gap(comparison: pd.Series) -> str:
    """One row of a `flips` table, as its difference in points with the interval."""
    value, low, high = (100 * comparison[key] for key in ("difference", "low", "high"))
    return f"{value:+.0f} points (95% interval {low:+.0f} to {high:+.0f})".replace("-", "−")
