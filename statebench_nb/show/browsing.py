"""The problems behind a count, as a page and as a picker. Prompts are text, never markup."""

from collections.abc import Hashable
from functools import partial
from html import escape
from textwrap import shorten
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd
from IPython.display import display

from ..analysis.account import labels
from ..analysis.grading import GRADED_RULES, MARKS, marked, with_plain
from ..analysis.pairs import Side, matched
from ..arguments import public
from ..columns import REQUIRED, RESULTS, STAMP, keys_of
from ..errors import InputError
from ..rows import bare, optional, require
from ..words import page
from .prompts import in_columns
from .sentences import text

if TYPE_CHECKING:
    from ipywidgets import Widget


class _Flip(NamedTuple):
    """A problem's two rows, as a rule right on one side only."""

    size: int  # of its two prompts
    where: str  # the model and setting, if there are several
    name: Hashable
    winner: Side  # None if neither
    group: pd.DataFrame
    places: list[int]

    @property
    def rows(self) -> pd.DataFrame:
        return self.group.iloc[self.places]

    @property
    def caption(self) -> str:
        first = self.group.iloc[self.places[0]]
        how = "likelier right" if first["_rule"] in GRADED_RULES else "right only"
        alike = "right in both" if first["_correct"] else "right in neither"
        outcome = alike if self.winner is None else f"{how} as {self.winner}"
        return f"{self.where}{self.name}: {outcome}"


@public
def problem(row: pd.Series | pd.DataFrame) -> None:
    """A row's prompt and choices, with the right one marked and any scores beside them.

    Args:
        row: One row, or a table of a few.

    >>> sb.show.problem(rows.iloc[0])
    ── ruler ...
    """
    if not isinstance(row, pd.Series | pd.DataFrame):
        raise InputError("problem takes a row, such as rows.iloc[0], or a few rows.")
    require(rows := row.to_frame().T if isinstance(row, pd.Series) else row, REQUIRED[1:])
    for own in rows.to_dict("records"):
        lines = [f"── {own['formatter']} ".ljust(72, "─"), own["prefix"], ""]
        for index, choice in enumerate(own["choices"]):
            score = f"{own['logliks'][index]:8.2f}  " if "logliks" in own else ""
            lines.append(f"{'✓' if index == own['correct_choice_index'] else ' '} {score}{choice}")
        print("\n".join(lines), end="\n\n")


@public
def flipped(
    scores: pd.DataFrame, a: Side, b: Side, on: str = "formatter", rule: str = "sum"
) -> dict[str, pd.DataFrame]:
    """Each problem that is right on one side only, shortest first: a caption, and its two rows.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        a: One side: a value of the column `on`.
        b: The other side.
        on: The column whose values are compared, or "rule".
        rule: As in `accuracy`; or "margin", which side gives the right choice the higher log-odds.

    >>> sb.show.flipped(scores, "ruler", "spreadsheet-cells").popitem()[1].formatter.tolist()
    ['ruler', 'spreadsheet-cells']
    """
    found = {}
    for flip in _flips(scores, a, b, on, rule):
        rows = flip.rows.assign(ranked_by=flip.rows["_rule"]) if on == "rule" else flip.rows
        found[flip.caption] = rows.drop(columns=list(MARKS), errors="ignore")
    return found


@public
def side_by_side(rows: pd.DataFrame, rule: str = "sum") -> None:
    """Scored rows in columns: each prompt, and its choices with their scores.

    Args:
        rows: Scored rows.
        rule: As in `accuracy`.

    >>> sb.show.side_by_side(scores[:2])
    {...the right answer...}
    """
    require(rows, REQUIRED)
    rules = optional(rows, "ranked_by", rule)  # as `flipped` gives them
    parts = (marked(rows.iloc[[i]], own) for i, own in enumerate(rules))
    display(in_columns(pd.concat(parts)), raw=True)


@public
def picker(
    scores: pd.DataFrame, a: Side, b: Side, on: str = "formatter", rule: str = "sum"
) -> "Widget":
    """A widget that shows any `flipped` problem, or any generated answer.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        a: One side: a value of the column `on`.
        b: The other side.
        on: The column whose values are compared, or "rule".
        rule: As in `accuracy`; or "margin", which side gives the right choice the higher log-odds.

    >>> sb.show.picker(scores, "ruler", "spreadsheet-cells")
    VBox(...)
    """
    found = _flips(scores, a, b, on, rule, every=rule == "generated")
    return _picker(found, f"No problem flips between {a} and {b}.", on)


@public
def behind(
    table: pd.DataFrame, scores: pd.DataFrame, on: str = "formatter", rule: str = "sum"
) -> None:
    """The problems behind a flip table: one as an example, then a picker over every count.

    Args:
        table: From `flips` or `compare`.
        scores: A table from `score`, `answer` or `watch`.
        on: The column whose values are compared, or "rule".
        rule: As in `accuracy`; or "margin", which side gives the right choice the higher log-odds.

    >>> sb.show.behind(flips, scores)
    {...right as ruler and not as spreadsheet-cells...
    """
    import ipywidgets

    require(table, ["a", "b", "only_a", "only_b"])
    table, scores, counts = table.reset_index(drop=True), with_plain(scores), {}
    keys = [c for c in table if c in scores and c not in {*RESULTS, STAMP, "rule", on}]
    varying = [
        c for c in ["model", *keys_of(table, "a", "b")] if c in keys and table[c].nunique() > 1
    ]

    def flips_of(row: pd.Series, side: str | None) -> list[_Flip]:
        own = scores
        for key in (key for key in keys if pd.notna(row[key])):
            own = own[own[key] == row[key]]
        found = _flips(own, row.a, row.b, on, row.get("rule", rule), every=side is None)
        return [flip for flip in found if side is None or flip.winner == row[side]]

    for where, (_, row) in zip(labels(table, varying), table.iterrows(), strict=True):
        for side, other in ("ab", "ba"):
            if count := row[f"only_{side}"]:
                name = f"{count:.0f} right as {row[side]} and not as {row[other]}"
                if row.get("rule", rule) in GRADED_RULES:
                    name = f"{count:.0f} likelier right as {row[side]} than as {row[other]}"
                name = f"{where}: {name}" if where else name
                counts[name] = partial(flips_of, row, side)
    if "generated" in (rule, *table.get("rule", ())) and on != "rule":
        for where, (_, row) in zip(labels(table, varying), table.iterrows(), strict=True):
            name = f"every answer as {row.a} and as {row.b}"
            counts[f"{where}: {name}" if where else name.capitalize()] = partial(
                flips_of, row, None
            )
    if not counts:
        return text("No problem flips.")
    name = next(iter(counts))
    shown = in_columns(counts[name]()[0].rows, on)
    summary = f"<summary>{escape(name)}. The shortest of them:</summary>"
    display(
        page(
            f"<details open>{summary}{shown['text/html']}</details>",
            name + "\n" + shown["text/plain"],
        ),
        raw=True,
    )

    menu = ipywidgets.Dropdown(
        options=["Open the problems behind any count…", *counts], layout={"width": "auto"}
    )
    box = ipywidgets.VBox()

    def open_count(_: object = None) -> None:
        box.children = (
            [_picker(list(counts.values())[menu.index - 1](), "", on)] if menu.index else []
        )

    menu.observe(open_count, "index")
    display(ipywidgets.VBox([menu, box]))


def _flips(
    scores: pd.DataFrame, a: Side, b: Side, on: str, rule: str, every: bool = False
) -> list[_Flip]:
    require(scores, REQUIRED)
    groups, found = list(matched(scores, [a, b], on, rule=rule)), []
    names = pd.DataFrame([group.labels for group in groups])
    for where, group in zip(
        labels(names, [c for c in names if names[c].nunique(dropna=False) > 1]), groups, strict=True
    ):
        right, sizes = group.rows["_correct"].to_numpy(), group.rows.prefix.str.len().to_numpy()
        for name, x, y in group.places.itertuples():
            if min(x, y) >= 0 and (every or right[x] != right[y]):
                winner = a if right[x] > right[y] else b if right[x] < right[y] else None
                found.append(
                    _Flip(
                        sizes[x] + sizes[y],
                        where and f"{where}, ",
                        name,
                        winner,
                        group.rows,
                        [x, y],
                    )
                )
    return sorted(found, key=lambda flip: (flip.winner is None, flip.size))


def _picker(flips: list[_Flip], otherwise: str, on: str) -> "Widget":
    import ipywidgets

    if not flips:
        return ipywidgets.HTML(escape(otherwise))
    entries = [
        f"{number}. {flip.caption} ({_about(flip.rows.iloc[0])})"
        for number, flip in enumerate(flips, 1)
    ]
    menu, shown = _menu(entries), ipywidgets.HTML()

    def open_problem(_: object = None) -> None:
        shown.value = in_columns(flips[menu.index].rows, on)["text/html"]

    open_problem()
    menu.observe(open_problem, "index")
    return ipywidgets.VBox([menu, shown])


def _menu(entries: list[str]) -> "Widget":
    """A menu beside its number. JupyterLab takes a menu's arrow keys, and leaves a number box's."""
    import ipywidgets
    import traitlets

    number = ipywidgets.BoundedIntText(1, min=1, max=len(entries), description="Go to")
    number.layout.width, number.layout.flex = "12em", "none"
    choice = ipywidgets.Dropdown(options=entries, layout={"flex": "1", "width": "0"})
    traitlets.link((choice, "index"), (number, "value"), (lambda i: i + 1, lambda n: n - 1))
    both = ipywidgets.HBox([number, choice])
    for trait in ("options", "index", "value"):  # so that it can be used as the menu itself
        both.add_traits(**{trait: traitlets.Any(getattr(choice, trait))})
        traitlets.link((choice, trait), (both, trait))
    return both


def _about(row: pd.Series) -> str:
    if {"num_variables", "num_assignments", "num_filler_lines"} <= set(row.index):
        filler = f"{row.filler_distraction} filler" if row.num_filler_lines else "no filler"
        return f"{row.num_variables} variables, {row.num_assignments} assignments, {filler}"
    return shorten(bare(row.to_dict())["prefix"], 60, placeholder="…")
