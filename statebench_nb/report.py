"""Write the page that `output.page` lays out."""

from pathlib import Path

import pandas as pd

from .analysis.groups import By
from .errors import InputError
from .output.files import write
from .output.page import page, tables_of
from .output.tables import Names
from .problems.formats.wording import FORMATS
from .questions.formats import USUAL
from .rows import SETTINGS, require

_FIRST = {name: place for place, name in enumerate([USUAL, *FORMATS])}


def report(
    scores: pd.DataFrame,
    out: str | Path = "report.html",
    rule: str | None = None,
    by: By = None,
    names: Names = None,
) -> Path:
    """Write one self-contained HTML page of figures and tables.

    Args:
        scores: A table from `score`, `answer` or `watch`, in two formats or more.
        out: The file, or its folder.
        rule: As in `accuracy`.
        by: Further columns to split by.
        names: What to print for any model or format.

    >>> sb.report(scores[scores.num_variables == 2], "formats.html").name
    'formats.html'
    """
    if not isinstance(scores, pd.DataFrame) or not isinstance(out, str | Path):
        raise InputError("report takes scores and a file: report(score(rows, models), 'a.html').")
    if require(scores, ["model", "instance_id", "formatter"]).formatter.nunique() < 2:
        raise InputError("A report compares formats. Give it two or more, as from `reformat`.")
    scores = _in_a_fixed_order(scores)
    path = Path(out).expanduser()
    if path.is_dir():
        path /= "report.html"
    content = page(scores, rule, tables_of(scores, rule, by), names)
    return write(path.parent, {path.name: content})[0]


def _in_a_fixed_order(scores: pd.DataFrame) -> pd.DataFrame:
    """By name, with the built-in formats first, so that the order of the rows changes nothing."""
    scores = scores.reset_index(drop=True)
    keys = scores.filter(["model", "formatter", *SETTINGS[2:], "instance_id"]).astype(str)
    keys.insert(1, "place", keys.formatter.map(_FIRST))
    return scores.loc[keys.sort_values(list(keys)).index]
