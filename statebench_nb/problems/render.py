"""The same problems in another format, family or filler."""

import json
from collections.abc import Iterable

import pandas as pd

from ..errors import InputError
from ..rows import require
from .asking import ask
from .formats.wording import FormatLike, Wording, format_list
from .generator.plan import LEVELS, Filler
from .generator.regenerate import KEEP, regenerated

MAX_FILLER = 0.99


def render(
    rows: pd.DataFrame,
    formats: FormatLike | Iterable[FormatLike] | None = None,
    family: str | None = None,
    filler: Filler | str = KEEP,
    condition: str | None = None,
    wording: Wording = None,
) -> pd.DataFrame:
    """The same problems shown another way. What is not named stays as it was.

    Args:
        rows: A table of prompts and choices.
        formats: Built-in names, YAML files or variants.
        family: "r-trivial", "aperiodic", "periodic" or "solvable".
        filler: None, or a level and a proportion such as `("hard", 0.5)`.
        condition: A label for the rows; a change of filler gives one of its own.
        wording: None for ours, "hub", or a folder of the dataset's format files.

    >>> sb.render(rows, "status-lights", filler=None).condition[0]
    'no filler'
    """
    rows = require(rows)
    if "source_example_id" not in rows:
        raise InputError("render needs StateBench's own problems, with their source_example_id.")
    require(rows, ["formatter"] if family else ["formatter", "complexity"])
    if formats is None and (rows.formatter == "canonical").any():
        raise InputError("Canonical problems have no wording yet. Name the formats to render.")
    if filler != KEEP:
        new_filler = filler = _checked_filler(filler)
        if condition is None:
            condition = "{} filler {:g}".format(*new_filler) if new_filler else "no filler"
    if condition is not None:
        rows = rows.assign(condition=condition)

    specs = None if formats is None else format_list(formats)
    table = pd.DataFrame(regenerated(rows.to_dict("records"), specs, family, filler, wording))
    ways = table.pop("ask_spec")
    if not ways.any():
        return table
    parts = [ask(part, **json.loads(way)) if way else part for way, part in table.groupby(ways)]
    return pd.concat(parts).sort_index()


def _checked_filler(filler: object) -> Filler:
    match filler:
        case None | "none":
            return None
        case (str(level), float(share)) if level in LEVELS and 0 < share <= MAX_FILLER:
            return level, share
    raise InputError(
        f"filler is None, or a level ({', '.join(LEVELS)}) and a proportion above 0 and at most "
        f"{MAX_FILLER}, such as ('hard', 0.5); not {filler!r}."
    )
