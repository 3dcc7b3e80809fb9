"""The write-up's pool, or any published rows, from whichever source is named."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..arguments import public
from ..errors import InputError, NotFound
from ..problems.regenerate import regenerate_pool
from ..problems.wording import POOL_FORMATS, Wording, as_list
from ..rows import in_every_format
from . import hub
from .files.own_rows import read_own_rows
from .files.records import parts

_POOL_STRATA = {"ruler": hub.SHORT, "spreadsheet-cells": hub.SHORT, "integer-code": hub.SHORT[:1]}


@public
def load_pool(source: str | Path = "regenerated", wording: Wording = None) -> pd.DataFrame:
    """The write-up's 1,590 r-trivial problems, in its three formats.

    Args:
        source: "regenerated", "hub", or the folder of a copy of the dataset.
        wording: None for ours, "hub", or a folder of the dataset's format files.

    >>> sb.load_pool().instance_id.nunique()
    1590
    """
    _place(source)
    if source == "regenerated":
        return regenerate_pool(wording)
    if wording == "built-in":
        raise InputError("The dataset's rows are in the published wording; `render` rewords them.")
    rows = hub.read_rows(source, _POOL_STRATA, "r-trivial")
    return in_every_format(rows).reset_index(drop=True)


@public
def load(
    source: str | Path,
    formats: str | Sequence[str] | None = None,
    family: str | None = None,
    strata: str | Sequence[str] | None = hub.SHORT,
    revision: str | None = None,
) -> pd.DataFrame:
    """Your own rows or scores; or rows of the published dataset.

    Args:
        source: A file, "hub", or the folder of a copy of the dataset.
        formats: By default all of a file's, or the write-up's three. "canonical" has no wording.
        family: "r-trivial", "aperiodic", "periodic" or "solvable".
        strata: The dataset's ranges of length; None reads them all, which is gigabytes.
        revision: The dataset's release.

    >>> rows.to_csv("rows.csv", index=False)
    >>> len(sb.load("rows.csv"))
    228
    """
    names = None if formats is None else list(map(str, as_list(formats)))
    path = _place(source)
    if source == "hub" or (path.is_dir() and not parts(path)):
        if names == ["canonical"]:
            return hub.read_canonical(source, family or "r-trivial", revision)
        wanted = [strata] if isinstance(strata, str) else strata
        configs = dict.fromkeys(names or POOL_FORMATS, wanted)
        return hub.read_rows(source, configs, family or "r-trivial", revision)
    if not path.exists():
        raise NotFound(f"There is no file or folder {path}.")
    if family or revision or strata not in (hub.SHORT, None):
        raise InputError("family, strata and revision select from the dataset, not from a file.")
    rows = read_own_rows(path)
    if absent := [name for name in names or () if not (rows.formatter == name).any()]:
        present = ", ".join(rows.formatter.unique())
        raise InputError(f"{path} has no format {absent[0]}; it has {present}.")
    return rows[rows.formatter.isin(names)].reset_index(drop=True) if names else rows


def _place(source: object) -> Path:
    if not isinstance(source, str | Path):
        raise InputError(f"source is a name or a path; not this {type(source).__name__}.")
    return Path(source).expanduser()
