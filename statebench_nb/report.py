"""One page to send to a colleague: a run's figures and tables, with their captions."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd

from .analysis.captions import caption
from .analysis.factors import factors, positions
from .analysis.grading import choices_are_listed, grade
from .analysis.groups import By, stopped_on_data
from .analysis.spread import rankings, spread
from .analysis.tables import accuracy, compare
from .errors import InputError, warn
from .output import plot, show
from .output.export import figure_of, images
from .output.files import write
from .output.tables import ANY_P, compact
from .questions.formats import FACTORS
from .rows import require
from .scoring.models.kinds import Models
from .study import Study

Tables = dict[str, pd.DataFrame]
DRAWN = {"accuracy": plot.accuracy, "flips": plot.flips, "spread": plot.spread}
_MOST_PAIRS = 8  # formats; with more, each is compared with the first alone
_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>Format and benchmark score</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><style>
body {font: 16px/1.5 system-ui, sans-serif; max-width: 56em; margin: 2em auto; padding: 0 1em}
img {max-width: 100%%; display: block} small {color: #444} h1 {line-height: 1.2}
table {border-collapse: collapse; font-size: 14px} thead {border-bottom: 1px solid}
td, th {padding: 0.2em 0.6em; text-align: left}
</style></head><body><h1>How much of the score belongs to the prompt's format?</h1>
%s
</body></html>
"""
_SPREAD = "Luck alone gives some spread, which is `expected`. A p under 0.05 shows more than that."
_LEAD = "`a` minus `b` over all formats. `p_format` tests whether that depends on the format."
_SECTIONS = {
    "accuracy": ("Each format", "The same questions in every format, each with its interval."),
    "flips": ("Format against format", "Only questions that flip tell two formats apart."),
    "spread": ("The spread", f"The best format minus the worst. {_SPREAD}"),
    "factors": (
        "What drives it",
        "Each trait's best level against its worst, with the others held fixed.",
    ),
    "positions": (
        "Favoured places",
        "A place is favoured if its share's interval lies above the share that is `right`.",
    ),
    "orders": (
        "The order of the choices",
        f"The spread over orders, in the first format. {_SPREAD}",
    ),
    "rankings": ("Which model leads", _LEAD),
    "spread-by": ("The spread, in parts", "These p are not corrected."),
    "rankings-by": ("The lead, in parts", "These p are not corrected."),
}
TABLES = (*_SECTIONS, "accuracy-by")


def report(
    models: Models,
    rows: pd.DataFrame | None = None,
    out: str | Path = "report.html",
    rule: str = "sum",
    by: By = None,
    **options: Any,
) -> Path:
    """Score models, and write one self-contained HTML page of the figures and tables.

    Args:
        models: As `model` in `score`.
        rows: In two formats or more; by default the write-up's sample.
        out: The file, or its folder.
        rule: As in `accuracy`.
        by: Further columns to split by.
        options: As in `Study`.

    >>> sb.report(sb.MODELS[0], rows[:30], "formats.html").name
    'formats.html'
    """
    study, out = Study(models, **options), Path(out).expanduser()
    rows = require(study.rows if rows is None else rows, ["formatter"])
    if rows.formatter.nunique() < 2:
        raise InputError("A report compares formats. Give it two or more, as from `reformat`.")
    scores = study.answer(rows) if rule == "generated" else study.score(rows, pmi=rule == "pmi")
    out = out / "report.html" if out.is_dir() else out
    return write(out.parent, {out.name: page(scores, rule, tables_of(scores, rule, by))})[0]


def tables_of(scores: pd.DataFrame, rule: str, by: By = None) -> Tables:
    """Every table that the scores allow. Formats are compared in the choices' first order."""
    every = grade(scores, "sum" if rule == "margin" else rule)  # a margin needs two sides
    first = every[every.order == every.order.iloc[0]] if "order" in every else every
    formats, wanted = first.formatter.unique(), dict[str, Callable[..., pd.DataFrame]]()
    wanted["accuracy"] = partial(accuracy, first)
    if len(formats) > 1:
        against = formats[0] if len(formats) > _MOST_PAIRS else None
        wanted["flips"] = partial(compare, first, against, rule=rule)
    if choices_are_listed(every).any() and not stopped_on_data(every):
        wanted["positions"] = partial(positions, every)
    if len(formats) > 1 and not stopped_on_data(every):
        wanted["spread"] = partial(spread, first)
        wanted |= {"rankings": partial(rankings, first)} if first.model.nunique() > 1 else {}
        wanted |= {"factors": partial(factors, first)} if set(FACTORS) <= set(first) else {}
        if len(first) < len(every):  # as if each order of the first format were a format
            one = every[every.formatter == formats[0]].drop(columns="formatter")
            wanted["orders"] = partial(spread, one.rename(columns={"order": "formatter"}))
    for name in {"accuracy", "spread", "rankings"} & set(wanted) if by else ():
        wanted[f"{name}-by"] = partial(wanted[name], by=by)
    tables = {}
    for name, tabulate in wanted.items():
        try:
            tables[name] = tabulate()
        except InputError as error:
            warn(f"There is no table of {name}: {error}")
    return tables


def page(scores: pd.DataFrame, rule: str, tables: Tables) -> bytes:
    return (_PAGE % "\n".join(_parts(scores, rule, tables))).encode()


def _parts(scores: pd.DataFrame, rule: str, tables: Tables) -> Iterator[str]:
    for name, (heading, about) in _SECTIONS.items():
        if (table := tables.get(name)) is None:
            continue
        yield f"<h2>{heading}</h2><p>{about.replace('`', '')}</p>"
        if name in DRAWN and len(table) <= plot.MOST_ROWS:
            png = images(figure := figure_of(DRAWN[name](table)))["png"]
            plt.close(figure)
            size = f'width="{130 * figure.get_figwidth():.0f}" alt="{heading}"'
            yield f'<img src="data:image/png;base64,{b64encode(png).decode()}" {size}>'
            method = caption(table.drop(columns=list(ANY_P), errors="ignore"))
            yield f"<small>{escape(method)}</small><details><summary>Its numbers</summary>"
            yield f"{show.as_html(compact(table))}</details>"
        else:
            yield show.as_html(compact(table))
    yield "<h2>The formats</h2><p>The shortest question in each, as the first model saw it.</p>"
    own = scores[scores.model == scores.model.iloc[0]].reset_index(drop=True)
    shortest = own[own.instance_id == own.instance_id[own.prefix.str.len().idxmin()]]
    yield show.in_columns(grade(shortest.drop_duplicates("formatter"), rule))["text/html"]
    made = (f"{name} {version(name)}" for name in ("statebench-nb", "transformers", "torch"))
    yield f"<p>The question is the unit of every test. Made with {', '.join(made)}.</p>"
