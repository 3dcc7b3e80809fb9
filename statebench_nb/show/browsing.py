"""The problems behind a count, as a page and as a picker. Prompts are text, never markup."""

import json
from collections.abc import Hashable, Iterator
from functools import partial
from html import escape
from textwrap import shorten
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd
from IPython.display import display

from ..analysis.account import RANKED_BY, labels
from ..analysis.grading import MARKS, marked, ranked_values, with_plain
from ..analysis.pairs import Side, matched
from ..arguments import public
from ..columns import REQUIRED, RESULTS, STAMP, Row, keys_of, settings_in
from ..errors import InputError
from ..rows import bare, optional, require
from ..words import page
from .sentences import text

if TYPE_CHECKING:
    from ipywidgets import Widget

_TEXT = (
    "white-space:pre-wrap;overflow-wrap:anywhere;text-align:left;line-height:1.35;margin:0;"
    "background:none;color:inherit;font-size:12px;"
    "word-break:normal"  # inside a widget, JupyterLab would break lines in mid-word
)


class _Flip(NamedTuple):
    """A problem that is right on one side only."""

    size: int  # of its two prompts
    where: str  # the model and setting, if there are several
    name: Hashable
    winner: Side
    group: pd.DataFrame
    places: list[int]

    @property
    def rows(self) -> pd.DataFrame:
        return self.group.iloc[self.places]


@public
def problem(row: pd.Series | pd.DataFrame) -> None:
    """A row's prompt and choices, with the right one marked and any scores beside them."""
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
    """Each problem that is right on one side only, shortest first: a caption, and its two rows."""
    found = {}
    for flip in _flips(scores, a, b, on, rule):
        rows = flip.rows.assign(ranked_by=flip.rows["_rule"]) if on == "rule" else flip.rows
        found[f"{flip.where}{flip.name}: right only as {flip.winner}"] = rows.drop(
            columns=list(MARKS), errors="ignore"
        )
    return found


@public
def side_by_side(rows: pd.DataFrame, rule: str = "sum") -> None:
    """Scored rows in columns: each prompt, and its choices with their scores."""
    require(rows, REQUIRED)
    rules = optional(rows, "ranked_by", rule)  # as `flipped` gives them
    parts = (marked(rows.iloc[[i]], own) for i, own in enumerate(rules))
    display(_shown(pd.concat(parts)), raw=True)


@public
def picker(
    scores: pd.DataFrame, a: Side, b: Side, on: str = "formatter", rule: str = "sum"
) -> "Widget":
    """A widget that shows any of the `flipped` problems `side_by_side`."""
    return _picker(_flips(scores, a, b, on, rule), f"No problem flips between {a} and {b}.", on)


@public
def behind(
    table: pd.DataFrame, scores: pd.DataFrame, on: str = "formatter", rule: str = "sum"
) -> None:
    """The problems behind a flip table: one as an example, then a picker over every count."""
    import ipywidgets

    require(table, ["a", "b", "only_a", "only_b"])
    table, scores, counts = table.reset_index(drop=True), with_plain(scores), {}
    keys = [c for c in table if c in scores and c not in {*RESULTS, STAMP, "rule", on}]
    varying = [
        c for c in ["model", *keys_of(table, "a", "b")] if c in keys and table[c].nunique() > 1
    ]

    def flips_of(row: pd.Series, side: str) -> list[_Flip]:
        own = scores
        for key in (key for key in keys if pd.notna(row[key])):
            own = own[own[key] == row[key]]
        return [
            f for f in _flips(own, row.a, row.b, on, row.get("rule", rule)) if f.winner == row[side]
        ]

    for where, (_, row) in zip(labels(table, varying), table.iterrows(), strict=True):
        for side, other in ("ab", "ba"):
            if count := row[f"only_{side}"]:
                name = f"{count:.0f} right as {row[side]} and not as {row[other]}"
                name = f"{where}: {name}" if where else name
                counts[name] = partial(flips_of, row, side)
    if not counts:
        return text("No problem flips.")
    name = next(iter(counts))
    shown = _shown(counts[name]()[0].rows, on)
    summary = f"<summary>{escape(name)}. The shortest of them:</summary>"
    display(
        page(
            f"<details open>{summary}{shown['text/html']}</details>",
            name + "\n" + shown["text/plain"],
        ),
        raw=True,
    )

    menu, box = (
        _menu(["Open the problems behind any count…", *counts], "Count", 0),
        ipywidgets.VBox(),
    )

    def open_count(_: object = None) -> None:
        box.children = (
            [_picker(list(counts.values())[menu.index - 1](), "", on)] if menu.index else []
        )

    menu.observe(open_count, "index")
    display(ipywidgets.VBox([menu, box]))


def _flips(scores: pd.DataFrame, a: Side, b: Side, on: str, rule: str) -> list[_Flip]:
    require(scores, REQUIRED)
    groups, found = list(matched(scores, [a, b], on, rule=rule)), []
    names = pd.DataFrame([group.labels for group in groups])
    for where, group in zip(
        labels(names, [c for c in names if names[c].nunique(dropna=False) > 1]), groups, strict=True
    ):
        right, sizes = group.rows["_correct"].to_numpy(), group.rows.prefix.str.len().to_numpy()
        for name, x, y in group.places.itertuples():
            if min(x, y) >= 0 and right[x] != right[y]:
                winner = a if right[x] > right[y] else b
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
    return sorted(found, key=lambda flip: flip.size)


def _picker(flips: list[_Flip], otherwise: str, on: str) -> "Widget":
    import ipywidgets

    if not flips:
        return ipywidgets.HTML(escape(otherwise))
    entries = [
        f"{number}. {flip.where}right only as {flip.winner}: {_about(flip.rows.iloc[0])}"
        for number, flip in enumerate(flips, 1)
    ]
    menu, shown = _menu(entries, "Problem"), ipywidgets.HTML()

    def open_problem(_: object = None) -> None:
        shown.value = _shown(flips[menu.index].rows, on)["text/html"]

    open_problem()
    menu.observe(open_problem, "index")
    return ipywidgets.VBox([menu, shown])


def _menu(entries: list[str], name: str, first: int = 1) -> "Widget":
    """A menu beside its number. JupyterLab takes a menu's arrow keys, and leaves a number box's."""
    import ipywidgets
    import traitlets

    last = first + len(entries) - 1
    number = ipywidgets.BoundedIntText(first, min=first, max=last, description=name)
    number.layout.width, number.layout.flex = "12em", "none"
    choice = ipywidgets.Dropdown(options=entries, layout={"flex": "1", "width": "0"})
    traitlets.link((choice, "index"), (number, "value"), (lambda i: i + first, lambda n: n - first))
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


def _shown(rows: pd.DataFrame, on: str = "formatter") -> dict[str, str]:
    """Graded rows in columns, or one above another where the page is narrow."""
    settings = ("model", "_rule", *([] if on == "rule" else [on]), *settings_in(rows))
    varying = [c for c in settings if rows[c].astype(str).nunique() > 1]
    if "row_joiner" in rows and on != "joiner":  # it follows from the format
        varying = [column for column in varying if column != "joiner"]
    names = labels(rows, list(dict.fromkeys(["formatter", *varying])))
    markup, plain = "", []
    for place, (name, row) in enumerate(zip(names, rows.to_dict("records"), strict=True)):
        outcome = "right" if row["_correct"] == 1 else "tied" if row["_tie"] else "wrong"
        title = f"{name}: {'unreadable' if row.get('_unreadable') is True else outcome}"
        lines, prompt = list(_lines(rows.iloc[[place]])), _dialogue(row) + row["prefix"]
        plain.append("\n".join([title, prompt, *map("".join, lines)]))
        box = "max-height:16em;overflow:auto;border:1px solid #8888;padding:0.5em"
        # A browser drops one newline after <pre>, which must not be the prompt's own.
        markup += f'<div style="flex:1 1 24em;min-width:0"><b>{escape(title)}</b>'
        markup += f'<pre tabindex="0" style="{_TEXT};{box}">\n{escape(prompt)}</pre>'
        for mark, line in lines:
            markup += '<div style="display:flex;margin-top:0.4em">'
            markup += f'<pre style="{_TEXT};flex:none">{mark}</pre>'
            markup += f'<pre style="{_TEXT}">\n{escape(line)}</pre></div>'.replace(
                ">\n", ">", not line.startswith("\n")
            )
        markup += "</div>"
    ranked = dict.fromkeys(RANKED_BY[rule] for rule in rows["_rule"] if rule in RANKED_BY)
    numbers = f" Numbers give {', then '.join(ranked)}." if ranked else ""
    key = f"<p>✓ the right answer; → the model's.{numbers}</p>"
    style = (
        "display:flex;flex-wrap:wrap;gap:1em;line-height:1.4;color:var(--jp-content-font-color1)"
    )
    return page(
        f'<div style="{style}">{markup}<div style="width:100%">{key}</div></div>',
        "\n\n".join(plain),
    )


def _dialogue(row: Row) -> str:
    turns = json.loads(row["chat_turns"]) if isinstance(row.get("chat_turns"), str) else None
    said = "".join(f"[{turn['role']}] {turn['content']}\n\n" for turn in turns or ())
    return "" if turns is None else f"{said}[user] "


def _lines(one_row: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Each choice, after its marks and the number that the row's rule ranks."""
    [row] = one_row.to_dict("records")
    right = int(row["correct_choice_index"])
    if row["_rule"] == "generated":
        yield from (("✓  ", row["choices"][right]), ("→  ", row.get("generated", "")))
        return
    [values], _ = ranked_values(one_row, row["_rule"])
    places = 2 if row["_rule"] in ("sum", "shared", "pmi") else 4
    for i, (value, choice) in enumerate(zip(values, row["choices"], strict=True)):
        chosen = value == max(values) if row["_tie"] else i == row["_answer"]
        yield f"{'✓' if i == right else ' '}{'→' if chosen else ' '}{value:8.{places}f}  ", choice
