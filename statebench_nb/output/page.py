"""One page to send to a colleague: a run's figures and tables, with their captions."""

from base64 import b64encode
from collections.abc import Callable
from datetime import date
from functools import partial
from html import escape
from importlib.metadata import version

import matplotlib.pyplot as plt
import pandas as pd

from ..analysis.factors import factors, positions
from ..analysis.grading import choices_are_listed, grade
from ..analysis.groups import By, stopped_on_data
from ..analysis.spread import rankings, spread
from ..analysis.tables import accuracy, compare
from ..errors import InputError, warn
from ..questions.formats import FACTORS, USUAL
from ..rows import SETTINGS, Row, optional, text_in
from . import plot, show
from .export import figure_files, figure_of
from .tables import Names, compact

Tables = dict[str, pd.DataFrame]
DRAWN = {"accuracy": plot.accuracy, "flips": plot.flips, "spread": plot.spread}
_MOST_PAIRS = 8  # formats; with more, each is compared with the first alone
_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>Format and benchmark score</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><style>
body {font: 16px/1.5 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em}
img {max-width: 100%%; display: block} small {color: #444; display: block} h1 {line-height: 1.2}
table {border-collapse: collapse; font-size: 14px; margin-top: 1em} thead {border-bottom: 1px solid}
td, th {padding: 0.2em 0.6em; text-align: left} li {overflow-wrap: anywhere}
pre {max-height: none !important}
</style></head><body><h1>How much of the score belongs to the prompt's format?</h1>
%s
</body></html>
"""
_LUCK = "Luck alone gives some spread. A p under 0.05 shows that there is more than that."
_SECTIONS = {
    "spread": ("The spread", f"Each model's best format minus its worst. {_LUCK}"),
    "rankings": (
        "Which model leads",
        "The lead over all formats. A p for format under 0.05 shows that it depends on the format.",
    ),
    "accuracy": ("Each format", "The same questions in every format, each with its interval."),
    "factors": (
        "What drives it",
        "Each trait's best level against its worst, with the others held fixed.",
    ),
    "positions": (
        "Favoured places",
        "In the first format, with the choices moved round. A place is favoured if it has a larger "
        "share of the answers than of the right ones, with a corrected p under 0.05.",
    ),
    "orders": ("The order of the choices", f"The spread over orders, in the first format. {_LUCK}"),
    "flips": (
        "Format against format",
        "A question flips if it is right in one format and wrong in the other. Only those tell two "
        "formats apart.",
    ),
    "spread-by": ("The spread, in parts", "These p are not corrected."),
    "rankings-by": ("The lead, in parts", "These p are not corrected."),
}
TABLES = (*_SECTIONS, "accuracy-by")


def tables_of(scores: pd.DataFrame, rule: str | None, by: By = None) -> Tables:
    """Every table that the scores allow. Formats are compared in the choices' first order."""
    graded = _graded(scores, rule)
    unmoved = _in_first_order(graded)
    formats = unmoved.formatter.unique()
    wanted: dict[str, Callable[..., pd.DataFrame]] = {"accuracy": partial(accuracy, unmoved)}
    if len(formats) > 1:
        against = formats[0] if len(formats) > _MOST_PAIRS else None
        wanted["flips"] = partial(compare, unmoved, against, rule=rule)
    if not stopped_on_data(graded):  # these have no statistics that allow for a stop
        wanted |= _over_formats(unmoved) | _over_orders(graded)
    for name in ("accuracy", "spread", "rankings"):
        if by and name in wanted:
            wanted[f"{name}-by"] = partial(wanted[name], by=by)
    tables = {}
    for name, tabulate in wanted.items():
        try:
            tables[name] = tabulate()
        except InputError as error:
            warn(f"There is no table of {name}: {error}")
    return tables


def _graded(scores: pd.DataFrame, rule: str | None) -> pd.DataFrame:
    if rule is None and "correct" in scores:
        return scores.reset_index(drop=True)
    return grade(scores, rule).reset_index(drop=True)


def _in_first_order(graded: pd.DataFrame) -> pd.DataFrame:
    """Each model's rows with the choices as given; or if it has none, in its first order."""
    if "order" not in graded:
        return graded
    order = graded.order.astype(float).fillna(0).astype(int)
    is_first = order == order.groupby(graded.model, observed=True).transform("min")
    # A row with no order has its choices as given, and so may stand again under order 0.
    cell = graded.filter(["instance_id", "prefix", *SETTINGS]).drop(columns="order").astype(str)
    has_no_order = graded.order.isna().groupby([cell[column] for column in cell], dropna=False)
    stands_again = graded.order.notna() & has_no_order.transform("any")
    first = graded.assign(order=order)[is_first & ~stands_again]
    return first if first.order.any() else first.drop(columns="order")


def _over_formats(graded: pd.DataFrame) -> dict[str, Callable[..., pd.DataFrame]]:
    if graded.formatter.nunique() < 2:
        return {}
    wanted: dict[str, Callable[..., pd.DataFrame]] = {"spread": partial(spread, graded)}
    if graded.model.nunique() > 1:
        wanted["rankings"] = partial(rankings, graded)
    if _has_factors(graded):
        wanted["factors"] = partial(factors, graded)
    return wanted


def _has_factors(graded: pd.DataFrame) -> bool:
    return all(any(optional(graded, factor)) for factor in FACTORS)


def _over_orders(graded: pd.DataFrame) -> dict[str, Callable[..., pd.DataFrame]]:
    """In one order, a liking for a place cannot be told from a liking for what stands there."""
    if "order" not in graded or graded.order.nunique() < 2:
        return {}
    moved = graded.dropna(subset="order")
    moved = moved[moved.formatter == moved.formatter.iloc[0]]
    as_formats = moved.drop(columns="order").assign(
        formatter=moved.order.map("order {:.0f}".format)
    )
    wanted: dict[str, Callable[..., pd.DataFrame]] = {"orders": partial(spread, as_formats)}
    if choices_are_listed(moved).any():
        wanted["positions"] = partial(positions, moved)
    return wanted


def page(scores: pd.DataFrame, rule: str | None, tables: Tables, names: Names = None) -> bytes:
    every_order = _graded(scores, rule)
    graded = _in_first_order(every_order)
    parts = [_opening(graded, names, "order" in every_order), _key(graded)]
    parts += [_section(name, tables[name], names) for name in _SECTIONS if name in tables]
    if {"prefix", "choices", "tie"} <= set(graded):
        parts.append(_prompts(graded, names))
    made = ", ".join(
        f"{name} {version(name)}" for name in ("statebench-nb", "transformers", "torch")
    )
    parts.append(f"<p>The question is the unit of every test. Made with {made}.</p>")
    return (_PAGE % "\n".join(parts)).encode()


def _opening(graded: pd.DataFrame, names: Names, has_orders: bool) -> str:
    questions = f"{graded.instance_id.nunique():,}"
    sampled_from = int(max(optional(graded, "sampled_from", 0)))
    if sampled_from:
        questions += f", a sample of {sampled_from:,}"
    if "questions_file" in graded:
        questions += f" from {', '.join(graded.questions_file.dropna().unique())}"
    elif "source_example_id" in graded:
        questions += " of Ai2's StateBench, or made by its generator"
    reasons = {
        "questions_left_out": "that some format or order cannot ask",
        "problems_left_out": "that are too long for a model",
        "problems_not_stored": "that were not stored",
    }
    counts = {why: int(max(optional(graded, column, 0))) for column, why in reasons.items()}
    left_out = " and ".join(f"{count:,} {why}" for why, count in counts.items() if count)
    revisions = dict.fromkeys(
        zip(graded.model, optional(graded, "revision", "unknown"), strict=True)
    )
    facts = [
        f"Questions: {questions}, each in {graded.formatter.nunique()} formats",
    ]
    if left_out:
        facts.append(f"Left out: {left_out}")
    if has_orders:
        moves = sorted(set(optional(graded, "order", 0)))
        how = f"moved on by {' or '.join(f'{move:.0f}' for move in moves)}"
        facts.append(f"Formats are compared with the choices {how if any(moves) else 'as given'}")
    for model, revision in revisions:
        facts.append(f"Model: {(names or {}).get(model, model)}, revision {revision}")
    facts.append(f"Date: {date.today()}")
    return f"<ul>{''.join(f'<li>{escape(fact)}</li>' for fact in facts)}</ul>"


def _key(graded: pd.DataFrame) -> str:
    """What the names of `reformat`'s formats mean."""
    sentences = []
    if USUAL in set(graded.formatter):
        sentences.append(f"The format <i>{USUAL}</i> is MMLU's own prompt, with lettered choices.")
    if _has_factors(graded):
        sentences.append(
            "A name such as <i>Title | colon | newline | A. | label</i> gives a format's five "
            "traits: the casing of the words Question and Answer; the separator after them; the "
            "spacing between the parts; the labels of the choices; and whether the model is "
            "scored on a choice's label or on its text."
        )
    return f"<p>{' '.join(sentences)}</p>" if sentences else ""


def _section(name: str, table: pd.DataFrame, names: Names) -> str:
    heading, about = _SECTIONS[name]
    opening = f"<h2>{heading}</h2><p>{about}</p>"
    numbers = show.as_html(compact(table, names=names))
    if name not in DRAWN or len(table) > plot.MOST_ROWS:
        return opening + numbers
    figure = figure_of(DRAWN[name](table, names=names))
    files = figure_files(figure, name)
    plt.close(figure)
    image = (
        f'<img src="data:image/png;base64,{b64encode(files[f"{name}.png"]).decode()}" '
        f'width="{130 * figure.get_figwidth():.0f}" alt="{heading}">'
        f"<small>{escape(files[f'{name}.txt'].decode())}</small>"
    )
    if name == "spread":  # whose p is the page's main result
        return opening + numbers + image
    return f"{opening}{image}<details><summary>Its numbers</summary>{numbers}</details>"


def _prompts(graded: pd.DataFrame, names: Names) -> str:
    rows = graded[graded.model == graded.model.iloc[0]]
    shortest = rows[rows.instance_id == rows.instance_id[rows.prefix.str.len().idxmin()]]
    shortest = shortest.drop_duplicates("formatter")
    shortest = shortest.assign(prefix=list(map(_without_examples, shortest.to_dict("records"))))
    shortest["formatter"] = [(names or {}).get(name, name) for name in shortest.formatter]
    opening = "<h2>The formats</h2><p>The shortest question in each, as the first model saw it.</p>"
    return opening + show.in_columns(shortest)["text/html"]


def _without_examples(row: Row) -> str:
    """They would bury the question that the choices belong to."""
    prefix = row["prefix"]
    has_examples = text_in(row, "shots") or "shot" in text_in(row, "asked")
    question = prefix.rfind(text_in(row, "bare_prefix").strip())
    if not has_examples or question < 0 or "\n\n" not in prefix[:question]:
        return prefix
    return "[solved examples, not shown here]" + prefix[prefix.rindex("\n\n", 0, question) :]
