"""Flipped problems side by side, as a page and as a picker. Prompts are text, never markup."""

from html import escape
from typing import Any

import pandas as pd
from IPython.display import display

from ..analysis.tables import grade, group_keys
from ..plot.style import NO_MATH, short_names
from ..rows import REQUIRED, SETTINGS, require

_TEXT = (
    "white-space:pre-wrap;overflow-wrap:anywhere;text-align:left;line-height:1.35;margin:0;"
    "word-break:normal"  # inside a widget, JupyterLab would break lines in mid-word
)


def flipped(scores: pd.DataFrame, a: Any, b: Any, on: str = "formatter") -> dict[str, pd.DataFrame]:
    """Each problem that is right on one side only, shortest first: a caption, and its two rows."""
    require(scores, [*REQUIRED, on])
    for side in (a, b):
        if not (scores[on] == side).any():
            raise ValueError(f"No row has {on} {side!r}; there are {list(scores[on].unique())}.")
    graded = grade(pd.concat([scores[scores[on] == a], scores[scores[on] == b]], ignore_index=True))
    pair = "source_instance_id" if on == "complexity" else "instance_id"
    keys = [key for key in group_keys(graded, None) if key != on]
    named = graded.assign(model=short_names(graded.model))
    varying = [key for key in keys if named[key].nunique(dropna=False) > 1]
    found = {}
    for _, rows in named.groupby([*keys, pair], sort=False, dropna=False):
        if rows[on].duplicated().any():
            raise ValueError(f"Duplicate {pair}: {rows[pair].iloc[0]} appears more than once.")
        if len(rows) == 2 and rows.correct.sum() == 1:
            right = graded.loc[rows.index[rows.correct][0]]
            where = ", ".join(str(rows[key].iloc[0]) for key in [*varying, pair])
            found[f"{where}: right only as {right[on]}"] = graded.loc[rows.index]
    return dict(sorted(found.items(), key=lambda item: item[1].prefix.str.len().sum()))


def side_by_side(rows: pd.DataFrame) -> None:
    """Scored rows in columns: each prompt, and its choices with their scores."""
    plain = [f"{title}\n{row.prefix}\n" + _choices(row) for title, row in _titled(rows)]
    display({"text/html": _page(rows), "text/plain": "\n\n".join(plain)}, raw=True)


def picker(scores: pd.DataFrame, a: Any, b: Any, on: str = "formatter") -> Any:
    """A widget that shows any of the `flipped` problems `side_by_side`."""
    import ipywidgets

    problems = flipped(scores, a, b, on)
    if not problems:
        return ipywidgets.HTML(escape(f"No problem flips between {a} and {b}."))
    menu = ipywidgets.Dropdown(options=list(problems), description="Problem")
    menu.layout.width = "auto"
    page = ipywidgets.HTML(_page(problems[menu.value]))
    menu.observe(lambda change: setattr(page, "value", _page(problems[change.new])), "value")
    return ipywidgets.VBox([menu, page])


def _titled(rows: pd.DataFrame) -> list[tuple[str, pd.Series]]:
    rows = grade(rows)
    varying = [c for c in ("model", *SETTINGS) if c in rows and rows[c].nunique() > 1]
    names = rows[["formatter", *varying]].astype(str).agg(", ".join, axis=1)
    return [
        (f"{name}: {'right' if row.correct else 'tied' if row.tie else 'wrong'}", row)
        for name, (_, row) in zip(names, rows.iterrows(), strict=True)
    ]


def _marks(row: pd.Series) -> list[str]:
    """✓ for the right answer, → for the model's, and the score."""
    right, best = row.correct_choice_index, max(row.logliks)
    return [
        f"{'✓' if i == right else ' '}{'→' if score == best else ' '}{score:8.2f}  "
        for i, score in enumerate(row.logliks)
    ]


def _choices(row: pd.Series) -> str:
    return "\n".join(map(str.__add__, _marks(row), row.choices))


def _page(rows: pd.DataFrame) -> str:
    def column(title: str, row: pd.Series) -> list[str]:
        choices = "".join(
            f'<div style="display:flex;margin-top:0.4em">'
            f'<pre style="{_TEXT};flex:none">{mark}</pre>'
            f'<pre style="{_TEXT}">{escape(choice)}</pre></div>'
            for mark, choice in zip(_marks(row), row.choices, strict=True)
        )
        box = "max-height:22em;overflow:auto;border:1px solid #8888;padding:0.5em"
        # A browser drops one newline after <pre>, which must not be the prompt's own.
        prompt = f'<pre style="{_TEXT};{box}">\n{escape(row.prefix)}</pre>'
        return [f"<b>{escape(title)}</b>", prompt, f"<div>{choices}</div>"]

    cells = "".join(cell for titled in _titled(rows) for cell in column(*titled))
    grid = "grid-template-rows:repeat(3,auto);grid-auto-flow:column;grid-auto-columns:minmax(0,1fr)"
    return (
        f'<div class="{NO_MATH}"><div style="display:grid;{grid};gap:0.4em 1.5em">{cells}</div>'
        "<p>✓ the right answer; → the model's; each with its log-likelihood.</p></div>"
    )
