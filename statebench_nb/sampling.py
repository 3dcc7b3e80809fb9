"""The write-up's sample: every 20th problem by id, less those over a token cap."""

from pathlib import Path
from typing import Any

import pandas as pd

from .rows import require


def sample(
    rows: pd.DataFrame,
    every: int = 20,
    start: int = 0,
    max_tokens: int | None = 3000,
    tokenizer: Any = None,
) -> pd.DataFrame:
    """Of the problems present in every format, take each `every`th by id, then apply the cap.

    A problem over `max_tokens` in one format leaves them all. Lengths are the `token_length`
    column, or are counted by `tokenizer`: a Hub name, a folder or a loaded tokenizer.
    """
    *_, kept = _stages(rows, every, start, max_tokens, tokenizer).values()
    if kept.empty:
        raise ValueError("No problem is left in the sample; `funnel` shows where they went.")
    return kept.sort_values("instance_id", kind="stable", ignore_index=True)


def funnel(
    rows: pd.DataFrame,
    every: int = 20,
    start: int = 0,
    max_tokens: int | None = 3000,
    tokenizer: Any = None,
) -> pd.DataFrame:
    """How many problems and rows remain after each stage of `sample`."""
    stages = _stages(rows, every, start, max_tokens, tokenizer).items()
    counts = [(stage, kept.instance_id.nunique(), len(kept)) for stage, kept in stages]
    return pd.DataFrame(counts, columns=["stage", "problems", "rows"])


def in_every_format(rows: pd.DataFrame) -> pd.DataFrame:
    formats = rows.groupby("instance_id").formatter.transform("nunique")
    common = rows[formats == rows.formatter.nunique()]
    if common.empty:
        names = ", ".join(map(str, rows.formatter.unique()))
        raise ValueError(f"The formats {names} have no problem in common.")
    return common


def _stages(
    rows: pd.DataFrame, every: int, start: int, max_tokens: int | None, tokenizer: Any
) -> dict[str, pd.DataFrame]:
    require(rows, ["instance_id", "formatter"])
    if every < 1 or start < 0:
        raise ValueError("`every` must be at least 1, and `start` at least 0.")
    common = in_every_format(rows)
    taken = common[common.instance_id.isin(sorted(set(common.instance_id))[start::every])]
    stages = {"given": rows, "in every format": common, f"one in {every}, by id": taken}
    if max_tokens is not None:
        over = taken.instance_id[[n > max_tokens for n in _lengths(taken, tokenizer)]]
        stages[f"at most {max_tokens:,} tokens"] = taken[~taken.instance_id.isin(over)]
    return stages


def _lengths(rows: pd.DataFrame, tokenizer: Any) -> list[int]:
    if tokenizer is None:
        if "token_length" not in rows or rows.token_length.isna().any():
            raise ValueError(
                "Not all of these rows have a token_length. Pass tokenizer= (a Hub name, a folder "
                "or a tokenizer) to count tokens, or max_tokens=None for no cap."
            )
        return list(rows.token_length)
    if isinstance(tokenizer, str | Path):
        from .scoring.loading import load_tokenizer

        tokenizer = load_tokenizer(str(tokenizer))
    return [len(tokenizer.encode(p, add_special_tokens=False, verbose=False)) for p in rows.prefix]
