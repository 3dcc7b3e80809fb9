"""One page to send to a colleague."""

from collections.abc import Iterator, Mapping
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from ... import __version__, plot
from ...analysis.account import account, labels, sentences
from ...analysis.grading import GRADED_RULES, marked
from ...analysis.groups import By
from ...arguments import public
from ...columns import STAMP, keys_of
from ...errors import InputError
from ...plot.export import as_html_image
from ...plot.paper import compact
from ...scoring.backends import Models
from ...scoring.progress import in_notebook
from ...show.prompts import in_columns
from ...show.tables import relative
from ...study import Study
from ...words import listed
from ..outputs import refuse_foreign, run_of, write_run
from ..paragraph import method
from ..questions.formats import FACTORS, USUAL
from .findings import Tables, findings, in_first_order, opening

_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>Format and benchmark score</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><style>
body {font: 16px/1.5 system-ui, sans-serif; max-width: 56em; margin: 2em auto; padding: 0 1em}
p, li {overflow-wrap: anywhere} img {max-width: 100%%} small {color: #444} h1 {line-height: 1.2}
.table {overflow-x: auto} table {border-collapse: collapse; font-size: 14px}
td, th {padding: 0.2em 0.6em; text-align: left} thead {border-bottom: 1px solid}
pre[tabindex] {display: flex; flex-direction: column-reverse} /* scrolled to the question */
@media (max-width: 500px) {table {font-size: 12px} td, th {padding: 0.2em 0.25em}}
</style></head><body><h1>How much of the score belongs to the prompt's format?</h1>
%s
</body></html>
"""
# For each table: its heading, what it tells a newcomer, and the columns to show, by their titles.
_SPREAD = {"worst": "worst", "best": "best", "spread": "spread", "expected": "noise, mean"}
_SPREAD |= {"expected_high": "noise, up to", "p": "p"}
_RANKING = {"a": "leader", "b": "other", "n": "n", "difference": "lead", "p": "p"}
_SECTIONS = {
    "spread": (
        "The spread",
        "The spread is the best format minus the worst. Luck alone gives some: noise is the spread "
        "of formats that are equally hard, on average and in 19 runs of 20. p tests that they are.",
        _SPREAD,
    ),
    "factors": (
        "What drives it",
        "Each trait's best level against its worst, with the others held fixed. p is corrected for "
        "all the rows; under 0.05, a trait is shown to matter.",
        {
            "factor": "trait",
            "best_level": "best",
            "worst_level": "worst",
            "effect": "effect",
            "p_holm": "p",
        },
    ),
    "positions": (
        "Favourite places",
        "Where in the list of choices a model's answers went, over all formats that list them.",
        {"place": "place", "share": "its answers", "right": "right answers"},
    ),
    "orders": (
        "The order of the choices",
        "The spread over orders of the choices, in the first format.",
        _SPREAD,
    ),
    "rankings": ("Which model leads", "The lead over all formats, question by question.", _RANKING),
    "spread-by": ("The spread, in parts", "These p are not corrected.", {"n": "n"} | _SPREAD),
    "rankings-by": ("The lead, in parts", "These p are not corrected.", _RANKING),
}


@public
def report(
    models: Models,
    rows: pd.DataFrame | None = None,
    out: str | Path = "report.html",
    rule: str = "sum",
    by: By = None,
    **options: Any,
) -> Path:
    """Score models, and write one self-contained HTML page of the findings.

    Args:
        models: As `model` in `score`.
        rows: In two formats or more; by default the write-up's sample.
        out: The file, or its folder. An earlier report of other rows is kept aside.
        rule: As in `accuracy`.
        by: Further columns to split by.
        options: As in `Study`.

    >>> sb.report(sb.MODELS[0], rows[:30], "formats.html").name
    'formats.html'
    """
    if (out := Path(out).expanduser()).is_dir():
        out = out / "report.html"
    refuse_foreign(out.parent, [out.name])
    study = Study(models, **options)
    rows = study.rows if rows is None else rows
    if "formatter" not in rows or rows.formatter.nunique() < 2:
        raise InputError(
            "A report compares formats. Give it rows in two or more, as from `reformat`."
        )
    scores = study.answer(rows) if rule == "generated" else study.score(rows, pmi=rule == "pmi")
    written = page(scores, rule, findings(scores, rule, by), study.names).encode()
    write_run(out.parent, {out.name: written}, run_of(rows, *scores.revision.unique(), rule))
    if in_notebook():
        from IPython.display import display

        link = f'<a href="{quote(relative(out).as_posix())}">Open the report</a>'
        display({"text/html": link, "text/plain": "Wrote the report."}, raw=True)
    return out


def page(
    scores: pd.DataFrame,
    rule: str,
    tables: Tables | None = None,
    names: Mapping[str, str] | None = None,
) -> str:
    if scores.formatter.nunique() < 2:
        raise InputError("A report compares formats, and these scores have one.")
    tables = tables or findings(scores, rule)
    return _PAGE % "\n".join(
        _parts(scores, rule, tables, {**short_formats(scores), **(names or {})})
    )


def short_formats(scores: pd.DataFrame) -> dict[str, str]:
    """F1, F2 and so on for the grid's formats, whose own names list five traits."""
    long = [
        name
        for name in map(str, scores.formatter.unique())
        if name.count(" | ") == len(FACTORS) - 1
    ]
    return {name: f"F{number}" for number, name in enumerate(long, 1)}


def _parts(scores: pd.DataFrame, rule: str, tables: Tables, names: dict[str, str]) -> Iterator[str]:
    said, levels = opening(scores, tables), tables["accuracy"]
    yield from (f"<p>{escape(sentence)}</p>" for sentence in said)
    yield "<h2>Each format</h2>"
    if (levels.formatter == USUAL).any():
        yield "<p>“usual” is MMLU's own prompt: lettered choices, then “Answer:”.</p>"
    shown = renamed(levels, names)
    yield as_html_image(
        plot.accuracy(shown), alt=f"Each format's score, with its interval. {said[1]}"
    )
    for name, (heading, about, titles) in _SECTIONS.items():
        if (table := tables.get(name)) is not None:
            yield f"<h2>{heading}</h2><p>{escape(about)}</p>{_table(table, titles)}"
            if name in ("spread", "rankings"):
                yield as_html_image(
                    getattr(plot, name)(renamed(table, names)),
                    alt=f"{heading}, as in the table above.",
                )
    yield "<h2>The formats</h2>"
    if set(FACTORS) <= set(scores):
        key = scores[scores.formatter != USUAL].drop_duplicates("formatter")
        yield (
            "<p>Formats differ in the casing of “Question” and “Answer”, the separator after those "
            "words, the spacing between fields, the choices' labels, and what is scored.</p>"
        )
        yield _html(
            key[list(FACTORS)].set_axis(key.formatter.map(names).rename("format")).reset_index()
        )
    yield (
        f"<p>One question in two formats, as the first model saw "
        f"it.</p>{_example(scores, rule, names)}"
    )
    yield "<h2>Method</h2>"
    for _, own in levels.groupby(
        labels(levels, ["model", *keys_of(levels, "formatter")]), sort=False
    ):
        yield f"<p>{escape(method(own))}</p>"
    libraries = listed(
        f"{name} {version(name)}" for name in ("transformers", "torch", "statsmodels")
    )
    yield (
        f"<p>The question is the unit of every test. Made with statebench-nb {__version__}, "
        f"{libraries}.</p>"
    )


def renamed(table: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    """With other names for its formats, in its rows and in what its caption will say."""
    table = table.replace(
        {column: dict(names) for column in ("formatter", "a", "b") if column in table}
    )
    for old, new in names.items():
        table[STAMP] = table[STAMP].str.replace(f" as {old} (", f" as {new} (")
    return table


def _table(table: pd.DataFrame, titles: dict[str, str]) -> str:
    keys = [
        key for key in ("model", *keys_of(table, *titles)) if key in table and key != "formatter"
    ]
    shown, unit = compact(table)
    shown = shown[[*keys, *titles]].rename(columns=titles)
    told = account(table)
    beneath = sentences(told.n, unit and f"{unit}, with {told.intervals} in brackets", told.stop)
    return f"{_html(shown)}<p><small>{escape(beneath)}</small></p>"


def _html(table: pd.DataFrame) -> str:
    with pd.option_context("display.max_colwidth", None):
        markup = table.to_html(index=False, border=0, justify="left")
    return f'<div class="table" tabindex="0">{markup}</div>'


def _example(scores: pd.DataFrame, rule: str, names: dict[str, str]) -> str:
    """The shortest question, among those whose answer changes with the format if any does."""
    own = in_first_order(scores[scores.model == scores.model.iloc[0]])
    graded = marked(own, "sum" if rule in GRADED_RULES else rule)
    problems = graded.groupby("instance_id", sort=False)
    ranked = pd.DataFrame(
        {"alike": problems["_correct"].nunique() < 2, "size": problems.prefix.first().str.len()}
    )
    rows = problems.get_group(ranked.sort_values(["alike", "size"]).index[0])
    two = pd.concat([rows.drop_duplicates("_correct"), rows]).drop_duplicates("formatter")[:2]
    return in_columns(two.replace({"formatter": names}))["text/html"]
