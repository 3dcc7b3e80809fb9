"""The write-up's sample: every 20th problem by id, less those over a token cap."""

import pandas as pd

from ..errors import InputError
from ..rows import in_every_format, require, whole
from ..tokenizer import TokenizerLike, as_published


def sample(
    rows: pd.DataFrame,
    every: int = 20,
    start: int = 0,
    max_tokens: int | None = 3000,
    tokenizer: TokenizerLike = None,
    size: int | None = None,
) -> pd.DataFrame:
    """Whole problems, chosen by id. A larger `size` holds every smaller one.

    Args:
        rows: A table of prompts and choices.
        every: Take one problem in this many.
        start: The place of the first.
        max_tokens: Leave out problems that are longer in any format.
        tokenizer: Counts the tokens, for rows that have no `token_length`.
        size: Take exactly this many problems.

    >>> sb.sample(pool).instance_id.nunique()
    76
    """
    return last_stage(stages(rows, every, start, max_tokens, tokenizer, size))


def last_stage(found: dict[str, pd.DataFrame]) -> pd.DataFrame:
    *_, kept = found.values()
    if kept.empty:
        raise InputError("No problem is left in the sample; `funnel` shows where they went.")
    return kept.sort_values("instance_id", kind="stable", ignore_index=True)


def funnel(
    rows: pd.DataFrame,
    every: int = 20,
    start: int = 0,
    max_tokens: int | None = 3000,
    tokenizer: TokenizerLike = None,
    size: int | None = None,
) -> pd.DataFrame:
    """The number of problems at each stage of `sample`.

    Args:
        rows: A table of prompts and choices.
        every: Take one problem in this many.
        start: The place of the first.
        max_tokens: Leave out problems that are longer in any format.
        tokenizer: Counts the tokens, for rows that have no `token_length`.
        size: Take exactly this many problems.

    >>> sb.funnel(pool).problems.tolist()[1:]
    [1590, 80, 76]
    """
    found = stages(rows, every, start, max_tokens, tokenizer, size).items()
    counts = [(stage, kept.instance_id.nunique(), len(kept)) for stage, kept in found]
    return pd.DataFrame(counts, columns=["stage", "problems", "rows"])


def stages(
    rows: pd.DataFrame,
    every: int,
    start: int,
    max_tokens: int | None,
    tokenizer: TokenizerLike,
    size: int | None,
) -> dict[str, pd.DataFrame]:
    rows = require(rows, ["instance_id", "formatter"])
    whole(1, every=every, max_tokens=max_tokens, size=size)
    whole(0, start=start)
    found = {"given": rows, "in every format": (kept := in_every_format(rows))}
    ids = sorted(set(kept.instance_id), key=lambda name: (isinstance(name, str), name))
    if size is None:
        kept = found[f"one in {every}, by id"] = kept[kept.instance_id.isin(ids[start::every])]
    if max_tokens is not None:
        over = kept.instance_id[[n > max_tokens for n in _lengths(kept, tokenizer)]]
        kept = found[f"at most {max_tokens:,} tokens"] = kept[~kept.instance_id.isin(over)]
    if size is not None:
        if size > len(left := set(kept.instance_id)):
            raise InputError(f"{size:,} problems were asked for, and there are {len(left):,}.")
        order = sorted(range(len(ids)), key=lambda i: (i - start) % every)
        chosen = [ids[i] for i in order if ids[i] in left][:size]
        found["chosen by id"] = kept[kept.instance_id.isin(chosen)]
    return found


def _lengths(rows: pd.DataFrame, tokenizer: TokenizerLike) -> list[int]:
    if tokenizer is None:
        if "token_length" not in rows or rows.token_length.isna().any():
            raise InputError(
                "Not all of these rows have a token_length. Pass tokenizer= (a Hub name, a folder "
                "or a tokenizer) to count tokens, or max_tokens=None for no cap."
            )
        return list(rows.token_length)
    require(rows, ["prefix"])
    own = as_published(tokenizer)
    return [len(own.encode(p, add_special_tokens=False, verbose=False)) for p in rows.prefix]
