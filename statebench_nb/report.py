"""Write the page that `output.page` lays out, from scores or from models."""

from pathlib import Path
from typing import Any

import pandas as pd

from .analysis.groups import By
from .errors import InputError
from .output.files import write
from .output.page import page, tables_of
from .rows import require
from .scoring.models.kinds import Models
from .study import Study


def report(
    models: pd.DataFrame | Models,
    rows: pd.DataFrame | str | Path | None = None,
    out: str | Path = "report.html",
    rule: str | None = None,
    by: By = None,
    **options: Any,
) -> Path:
    """Write one self-contained HTML page of figures and tables: `report(scores, "page.html")`.

    Args:
        models: Finished scores, which need no model. Or models to score first, as in `score`.
        rows: For models: rows in two formats or more, by default the write-up's sample. For
            scores: the same as `out`.
        out: The file, or its folder.
        rule: As in `accuracy`.
        by: Further columns to split by.
        options: For models: as in `Study`.

    >>> sb.report(scores[scores.num_variables == 2], "formats.html").name
    'formats.html'
    """
    if isinstance(models, pd.DataFrame):
        if options or isinstance(rows, pd.DataFrame):
            raise InputError("Finished scores need no rows, and no options for a model.")
        scores = _in_several_formats(require(models, ["model", "instance_id"]))
        out = rows or out
    else:
        study = Study(models, **options)
        rows = _in_several_formats(study.rows if rows is None else rows)
        scores = study.answer(rows) if rule == "generated" else study.score(rows, pmi=rule == "pmi")
    path = Path(out).expanduser()
    if path.is_dir():
        path /= "report.html"
    return write(path.parent, {path.name: page(scores, rule, tables_of(scores, rule, by))})[0]


def _in_several_formats(rows: Any) -> pd.DataFrame:
    rows = require(rows, ["formatter"])
    if rows.formatter.nunique() < 2:
        raise InputError("A report compares formats. Give it two or more, as from `reformat`.")
    return rows
