"""Helpers that a release had and that nothing here uses, so that programs which import them run."""

import textwrap
from collections.abc import Iterable

import pandas as pd

from ..columns import KINDS, keys_of
from ..rows import rename_clashes
from ..scoring.progress import Live, Progress, status

CLUSTERED = KINDS["effects"].intervals
make_room = rename_clashes


def splits(table: pd.DataFrame, first_result: str, *drawn: str) -> list[str]:
    return keys_of(table, first_result, *drawn)


def wrap(text: str, width: int) -> str:
    return textwrap.fill(text, width, break_on_hyphens=False)


def with_bar(stream: Iterable[Progress]) -> None:
    live = Live()
    for progress in stream:
        live.say(status(progress))
    live.finish()
