"""Graded rows side by side, as a page and as plain text. Prompts are text, never markup."""

import json
from collections.abc import Iterator
from html import escape

import pandas as pd

from ..analysis.account import RANKED_BY, labels
from ..analysis.grading import ranked_values
from ..columns import Row, settings_in
from ..words import listed, page

_TEXT = (
    "white-space:pre-wrap;overflow-wrap:anywhere;text-align:left;line-height:1.35;margin:0;"
    "background:none;color:inherit;font-size:12px;"
    "word-break:normal"  # inside a widget, JupyterLab would break lines in mid-word
)


def in_columns(rows: pd.DataFrame, on: str = "formatter") -> dict[str, str]:
    """Graded rows in columns, or one above another where the page is narrow."""
    settings = ("model", "_rule", *([] if on == "rule" else [on]), *settings_in(rows))
    varying = [c for c in settings if rows[c].astype(str).nunique() > 1]
    if "row_joiner" in rows and on != "joiner":  # it follows from the format
        varying = [column for column in varying if column != "joiner"]
    names = labels(rows, list(dict.fromkeys(["formatter", *varying])))
    markup, plain = "", []
    for place, (name, row) in enumerate(zip(names, rows.to_dict("records"), strict=True)):
        right = pd.notna(row["_answer"]) and row["_answer"] == row["correct_choice_index"]
        right = row["_correct"] if row["_rule"] == "generated" else right
        outcome = "right" if right else "tied" if row["_tie"] else "wrong"
        title = f"{name}: {'unreadable' if row.get('_unreadable') is True else outcome}"
        if row["_rule"] == "generated" and row.get("cut_off") is True:
            title += ", cut off at the limit of tokens"
        lines, prompt = list(_lines(rows.iloc[[place]])), _dialogue(row) + row["prefix"]
        plain.append("\n".join([title, prompt, *map("".join, lines)]))
        box = "max-height:16em;overflow:auto;border:1px solid #8888;padding:0.5em"
        # A browser drops one newline after <pre>, which must not be the prompt's own.
        markup += f'<div style="flex:1 1 24em;min-width:0"><b>{escape(title)}</b>'
        markup += f'<pre tabindex="0" style="{_TEXT};{box}">\n{escape(prompt)}</pre>'
        for mark, line in lines:
            markup += '<div style="display:flex;margin-top:0.4em">'
            markup += f'<pre style="{_TEXT};flex:none">{mark}</pre>'
            spare = "\n" if line.startswith("\n") else ""
            markup += f'<pre style="{_TEXT}">{spare}{escape(line)}</pre></div>'
        markup += "</div>"
    ranked = dict.fromkeys(RANKED_BY[rule] for rule in rows["_rule"] if rule in RANKED_BY)
    numbers = f" Numbers give {', then '.join(ranked)}." if ranked else ""
    problem = escape(listed(rows.instance_id.unique()))
    key = f"<p>Problem {problem}. ✓ the right answer; → the model's.{numbers}</p>"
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
    places = 4 if row["_rule"] in ("token", "char", "byte") else 2
    for i, (value, choice) in enumerate(zip(values, row["choices"], strict=True)):
        chosen = value == max(values) if row["_tie"] else i == row["_answer"]
        yield f"{'✓' if i == right else ' '}{'→' if chosen else ' '}{value:8.{places}f}  ", choice
