"""The write-up's pool, or any published rows, from whichever source is named."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from . import hub
from .regenerate import regenerate_pool
from .wording import POOL_FORMATS, Wording

_POOL_STRATA = {
    "ruler": ["tokens_under_2k", "tokens_4k"],
    "spreadsheet-cells": ["tokens_under_2k", "tokens_4k"],
    "integer-code": ["tokens_under_2k"],
}


def load_pool(source: str | Path = "regenerated", wording: Wording = None) -> pd.DataFrame:
    """The r-trivial problems that are short as ruler, spreadsheet edits and integer code alike.

    `source` is "regenerated", "hub", or the folder of a copy of the dataset. `wording`, for
    regenerated rows, is None (built in), "hub", or a folder of the dataset's format files.
    """
    if source == "regenerated":
        return regenerate_pool(wording)
    if wording == "built-in":
        raise ValueError("The dataset's rows are in the published wording; `render` rewords them.")
    rows = hub.read_rows(source, _POOL_STRATA, "r-trivial")
    formats = rows.groupby("instance_id").formatter.transform("nunique")
    return rows[formats == len(_POOL_STRATA)].reset_index(drop=True)


def load(
    source: str | Path,
    formats: str | Sequence[str] = POOL_FORMATS,
    family: str = "r-trivial",
    strata: str | Sequence[str] | None = ("tokens_under_2k", "tokens_4k"),
    revision: str | None = None,
) -> pd.DataFrame:
    """Published rows, from "hub" or a copy. `strata=None` reads every length: gigabytes."""
    names = [formats] if isinstance(formats, str) else formats
    if not names:
        raise ValueError("Name at least one format.")
    wanted = [strata] if isinstance(strata, str) else strata
    return hub.read_rows(source, dict.fromkeys(names, wanted), family, revision)
