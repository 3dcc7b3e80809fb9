"""Notebook output: tables, and the problems behind a count. What is passed in is shown as text."""

import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import pandas as pd
from IPython.display import Image, display
from PIL.Image import open as open_image

from ..analysis.captions import RANKED_BY
from ..analysis.grading import grade, outcomes, ranked_values
from ..analysis.groups import keys_of
from ..analysis.pairs import Side, matched
from ..rows import DEFAULTS, REQUIRED, SETTINGS, Row, optional, require
from ..rows import name as name
from .tables import Names, Printed, compact, count, spelled
from .tables import readable as readable

if TYPE_CHECKING:
    from ipywidgets import Widget

_TEXT = (
    "white-space:pre-wrap;overflow-wrap:anywhere;word-break:normal;text-align:left;"
    "line-height:1.35;margin:0;background:none;color:inherit;font-size:12px"
)
_ALIKE = "alike in both"
_BOX = "max-height:16em;overflow:auto;border:1px solid #8888;padding:0.5em"


def table(
    results: pd.DataFrame, shares: Iterable[str] = (), names: Names = None, caption: str = ""
) -> None:
    """A table of results, narrow enough for a page, over its caption.

    Args:
        results: Any table.
        shares: Columns of your own to show as percentages.
        names: What to print for any value.
        caption: Words of your own, to open the caption.

    >>> sb.show.table(flips)
    {...+59 [46, 69]...}
    """
    printed = compact(results, shares, names)
    printed = printed._replace(caption=f"{caption} {printed.caption}".strip())
    plain = f"{printed.cells.to_string(index=False)}\n{printed.caption}".rstrip()
    display(page(as_html(printed), plain), raw=True)


def problem(row: pd.Series | pd.DataFrame) -> None:
    """A row's prompt and choices, with the right one marked and any scores beside them.

    Args:
        row: One row, or a table of a few.

    >>> sb.show.problem(rows.iloc[0])
    ── ruler ...
    """
    rows = require(row.to_frame().T if isinstance(row, pd.Series) else row, REQUIRED[1:])
    for shown in rows.to_dict("records"):
        lines = [f"── {shown['formatter']} ".ljust(72, "─"), shown["prefix"], ""]
        for index, choice in enumerate(shown["choices"]):
            mark = "✓" if index == shown["correct_choice_index"] else " "
            score = f"{shown['logliks'][index]:8.2f}  " if "logliks" in shown else ""
            lines.append(f"{mark} {score}{choice}")
        print("\n".join(lines), end="\n\n")


def side_by_side(rows: pd.DataFrame, rule: str | None = None) -> None:
    """Scored rows in columns: each prompt, and its choices with their scores.

    Args:
        rows: Scored rows.
        rule: As in `accuracy`.

    >>> sb.show.side_by_side(scores[:2])
    {...the right answer...}
    """
    rows = require(rows, REQUIRED)
    display(in_columns(rows if "rule" in rows and rule is None else grade(rows, rule)), raw=True)


def flipped(
    scores: pd.DataFrame, a: Side, b: Side, on: str = "formatter", rule: str | None = None
) -> dict[str, pd.DataFrame]:
    """Each problem on which one side does better, shortest first: a title, and its two rows.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        a: One side: a value of the column `on`.
        b: The other side.
        on: The column whose values are compared, or "rule".
        rule: As in `flips`. Generated answers that do not flip follow those that do.

    >>> sb.show.flipped(scores, "ruler", "spreadsheet-cells").popitem()[1].formatter.tolist()
    ['ruler', 'spreadsheet-cells']
    """
    matches = list(matched(require(scores, REQUIRED), [a, b], on, rule=rule))
    labels = pd.DataFrame([match.labels for match in matches])
    entries = []
    for match, parts in zip(matches, _titles(labels, keys_of(labels)), strict=True):
        right = outcomes(match.rows).to_numpy()
        sizes = match.rows.prefix.str.len().to_numpy()
        where = "".join(f"{part}, " for part in parts)
        for problem_id, row_a, row_b in match.places.itertuples():
            alike = right[row_a] == right[row_b]
            if min(row_a, row_b) < 0 or (alike and match.labels.get("rule") != "generated"):
                continue
            better, worse = (a, b) if right[row_a] > right[row_b] else (b, a)
            direction = _ALIKE if alike else f"better as {better} than as {worse}"
            title = f"{direction}: {where}problem {problem_id}"
            rank = (alike, sizes[row_a] + sizes[row_b])
            entries.append((rank, title, match.rows.iloc[[row_a, row_b]]))
    return {title: rows for _, title, rows in sorted(entries, key=lambda entry: entry[0])}


def picker(
    scores: pd.DataFrame, a: Side, b: Side, on: str = "formatter", rule: str | None = None
) -> "Widget":
    """A widget that shows any `flipped` problem.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        a: One side: a value of the column `on`.
        b: The other side.
        on: The column whose values are compared, or "rule".
        rule: As in `flipped`.

    >>> sb.show.picker(scores, "ruler", "spreadsheet-cells")
    VBox(...)
    """
    import ipywidgets

    problems = flipped(scores, a, b, on, rule)
    if not problems:
        return ipywidgets.HTML(escape(f"No problem flips between {a} and {b}."))
    menu = ipywidgets.Dropdown(options=list(problems), layout={"width": "auto"})
    shown = ipywidgets.HTML()
    ipywidgets.dlink(
        (menu, "value"),
        (shown, "value"),
        lambda title: in_columns(problems[title], on)["text/html"],
    )
    return ipywidgets.VBox([menu, shown])


def behind(
    table: pd.DataFrame, scores: pd.DataFrame, on: str = "formatter", rule: str | None = None
) -> None:
    """The problems behind a flip table: one as an example, then a picker for any of its rows.

    Args:
        table: From `flips` or `compare`.
        scores: A table from `score`, `answer` or `watch`.
        on: The column whose values are compared, or "rule".
        rule: As in `flipped`; by default the table's own.

    >>> sb.show.behind(flips, scores)
    {...better as ruler...
    """
    import ipywidgets

    table = require(table, ["a", "b", "only_a", "only_b"])
    scores = scores.fillna(DEFAULTS)
    labelling = keys_of(table, "a", "b")
    before_results = list(table)[: list(table).index("a")]  # `by`, also if one level is left
    shared = set(table) & set(scores) - {on, "rule"}
    keys = [column for column in (*SETTINGS, *before_results, *labelling) if column in shared]
    comparisons = {}  # for each row of the table, the arguments of `flipped`
    for row, labels in zip(table.to_dict("records"), _titles(table, labelling), strict=True):
        selected = scores
        for key in keys:
            if (selected[key] == row[key]).any():  # or else its two sides do not share this setting
                selected = selected[selected[key] == row[key]]
        sides = [f"{row[side]} (better on {count(row[f'only_{side}'])})" for side in "ab"]
        title = ", ".join([*labels, " against ".join(sides)])
        comparisons[title] = (selected, row["a"], row["b"], on, rule or row.get("rule"))
    _show_first_flip(comparisons, on)
    menu = ipywidgets.Dropdown(
        options=["Open the problems behind a row…", *comparisons], layout={"width": "auto"}
    )
    box = ipywidgets.VBox()
    ipywidgets.dlink(
        (menu, "value"),
        (box, "children"),
        lambda title: [picker(*comparisons[title])] if title in comparisons else [],
    )
    display(ipywidgets.VBox([menu, box]))


def _titles(table: pd.DataFrame, keys: list[str]) -> list[list[str]]:
    """For each row, its values in these columns, as a table prints them."""
    texts = pd.DataFrame({key: spelled(table, key, None) for key in keys}, table.index)
    return texts.to_numpy().tolist()


def _show_first_flip(comparisons: dict[str, tuple], on: str) -> None:
    """Or if nothing flips, the first generated answer."""
    example = None
    for title, arguments in comparisons.items():
        about, rows = next(iter(flipped(*arguments).items()), (_ALIKE, None))
        if not about.startswith(_ALIKE):
            example = f"{title}. Here is the shortest flip, which is {about}.", rows
            break
        if rows is not None and example is None:
            example = f"{title}. No problem flips. Here is the shortest, which is {about}.", rows
    if example:
        heading, rows = example
        shown = in_columns(rows, on)
        markup = f"<details open><summary>{escape(heading)}</summary>{shown['text/html']}</details>"
        display(page(markup, f"{heading}\n{shown['text/plain']}"), raw=True)


def saved(name: str, paths: list[Path], note: str = "") -> None:
    """Links to the files of one export; and before them, for a figure, its image and caption."""
    files = {path.name.removeprefix(f"{name}."): path for path in paths}
    caption = files["txt"].read_text("utf-8") if "png" in files and "txt" in files else ""
    if "png" in files:
        image = open_image(files["png"])
        smaller = io.BytesIO()
        image.reduce(2).save(smaller, "png")  # 150 dots to the inch, shown a third over its size
        display(Image(smaller.getvalue(), width=image.width * 130 // 300, alt=caption or name))
    links = " · ".join(f'<a href="{_link(path)}">{kind}</a>' for kind, path in files.items())
    markup = f"<small>{escape(caption)} Saved as {escape(name + note)}: {links}</small>"
    listing = {"statebench_nb": {"saved": [path.name for path in paths]}}  # for the gallery
    display(page(markup, f"{caption}Saved {name}{note}"), raw=True, metadata=listing)


def _link(path: Path) -> str:
    try:
        return quote(Path(os.path.relpath(path)).as_posix())
    except ValueError:  # on Windows, it is on another drive
        return path.absolute().as_uri()


def page(markup: str, plain: str) -> dict[str, str]:
    """An output that a notebook shows as `markup`, with no maths between dollar signs."""
    html = f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'
    return {"text/html": html, "text/plain": plain}


def as_html(printed: Printed) -> str:
    with pd.option_context("display.max_colwidth", None):
        markup = printed.cells.to_html(index=False, border=0)
    # An estimate stays on one line with its interval. Other text may wrap.
    markup = re.sub(r"<td>(?=[^<]{1,24}</td>)", '<td style="white-space:nowrap">', markup)
    scrolling = f'<div style="overflow-x:auto" tabindex="0">{markup}</div>'
    return f"{scrolling}<small>{escape(printed.caption)}</small>"


def in_columns(graded: pd.DataFrame, on: str = "formatter") -> dict[str, str]:
    """Graded rows in columns, or one above another where the page is narrow."""
    keys = ["formatter", *keys_of(graded.filter(dict.fromkeys([on, *SETTINGS])), "formatter")]
    markup = ""
    plain = []
    for at, row in enumerate(graded.to_dict("records")):
        outcome = "right" if row["correct"] else "tied" if row["tie"] else "wrong"
        title = ", ".join(repr(row[key]) if key == "joiner" else str(row[key]) for key in keys)
        title += f": {'unreadable' if row.get('unreadable') is True else outcome}"
        title += ", cut off at the limit of tokens" if row.get("cut_off") is True else ""
        prompt = _dialogue(row)
        lines = list(_choices(graded.iloc[[at]]))
        plain.append("\n".join([title, prompt, *map("".join, lines)]))
        # A browser drops one newline after <pre>, which must not be the text's own.
        markup += f'<div style="flex:1 1 24em;min-width:0"><b>{escape(title)}</b>'
        markup += f'<pre tabindex="0" style="{_TEXT};{_BOX}">\n{escape(prompt)}</pre>'
        for mark, line in lines:
            markup += f'<div style="display:flex;margin-top:0.4em"><pre style="{_TEXT};flex:none">'
            markup += f'{mark}</pre><pre style="{_TEXT}">\n{escape(line)}</pre></div>'
        markup += "</div>"
    ranked = dict.fromkeys(
        RANKED_BY.get(r, RANKED_BY["sum"]) for r in optional(graded, "rule") if r != "generated"
    )
    key = "✓ the right answer; → the model's." + (
        f" Numbers give {', then '.join(ranked)}." if ranked else ""
    )
    style = (
        "display:flex;flex-wrap:wrap;gap:1em;line-height:1.4;color:var(--jp-content-font-color1)"
    )
    return page(
        f'<div style="{style}">{markup}<p style="width:100%">{key}</p></div>', "\n\n".join(plain)
    )


def _dialogue(row: Row) -> str:
    if not isinstance(row.get("chat_turns"), str):
        return row["prefix"]
    turns = [*json.loads(row["chat_turns"]), {"role": "user", "content": row["prefix"]}]
    return "\n\n".join(f"[{turn['role']}] {turn['content']}" for turn in turns)


def _choices(one_row: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Each choice, after its marks and the number that the row's rule ranks."""
    [row] = one_row.to_dict("records")
    right = int(row["correct_choice_index"])
    if row["rule"] == "generated":
        yield from (("✓  ", row["choices"][right]), ("→  ", row.get("generated", "")))
        return
    [values], _ = ranked_values(one_row, row["rule"])
    places = 4 if row["rule"] in ("token", "char", "byte") else 2
    for at, (value, choice) in enumerate(zip(values, row["choices"], strict=True)):
        marks = ("✓" if at == right else " ") + ("→" if value == max(values) else " ")
        yield f"{marks}{value:8.{places}f}  ", choice
