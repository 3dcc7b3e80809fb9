"""One page to send to a colleague, made by running a notebook."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from ...analysis.groups import stopped_on_data
from ...analysis.spread import rankings, spread
from ...analysis.tables import accuracy, compare
from ...arguments import public
from ...errors import InputError, warn
from ...scoring.backends import Models
from ...study import Study
from ..outputs import refuse_foreign, run_of, write_run
from ..questions.factors import factors
from ..questions.reformat import FACTORS

_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>Format and benchmark score</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><style>
body {font: 16px/1.5 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em}
table {border-collapse: collapse; font-size: 13px} td, th {padding: 0.2em 0.6em; text-align: right}
thead {border-bottom: 1px solid} img {max-width: 100%%} .anchor-link, .prompt {display: none}
</style></head><body>%s</body></html>
"""


@public
def report(
    models: Models,
    rows: pd.DataFrame | None = None,
    out: str | Path = "report.html",
    rule: str = "sum",
    **options: Any,
) -> Path:
    """Score `rows` (by default the write-up's sample) and write one self-contained HTML page."""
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
    findings(scores, rule)  # for its warnings and errors, which the notebook would bury
    write_run(
        out.parent,
        {out.name: page(scores, rule).encode()},
        run_of(rows, *scores.revision.unique(), rule),
    )
    return out


def findings(scores: pd.DataFrame, rule: str = "sum") -> dict[str, pd.DataFrame]:
    """Every table that these scores allow."""
    tables = {"accuracy": accuracy(scores, rule)}
    if scores.formatter.nunique() > 1:
        tables["flips"] = compare(scores, rule=rule)
        wanted: dict[str, Callable[..., pd.DataFrame]] = {"spread": spread}
        wanted |= {"rankings": rankings} if scores.model.nunique() > 1 else {}
        wanted |= {"factors": factors} if set(FACTORS) <= set(scores) else {}
        for name, tabulate in wanted.items() if not stopped_on_data(scores) else ():
            try:
                tables[name] = tabulate(scores, rule=rule)
            except ValueError as error:
                warn(f"There is no table of {name}: {error}")
    return tables


def page(scores: pd.DataFrame, rule: str) -> str:
    from nbconvert import HTMLExporter

    from .executing import execute

    if scores.formatter.nunique() < 2:
        raise InputError("A report compares formats, and these scores have one.")
    with tempfile.TemporaryDirectory() as folder:
        scores.to_parquet(saved := Path(folder, "scores.parquet"))
        notebook = execute(Path(__file__).with_name("report.ipynb"), SCORES=str(saved), RULE=rule)
    exporter = HTMLExporter(template_name="basic", exclude_input=True, exclude_output_prompt=True)
    return _PAGE % exporter.from_notebook_node(notebook)[0]
