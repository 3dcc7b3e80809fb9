"""The write-up's sample: every 20th problem by id, less those over a token cap."""

import math

import pandas as pd

from ..errors import InputError
from ..rows import in_every_format, require, require_whole
from ..tokenizer import TokenizerLike, as_published

# The dataset's ranges of length, each under the number of tokens at which it ends.
_STRATA = {"tokens_under_2k": 2048} | {f"tokens_{2**k}k": 1024 * 2**k for k in range(2, 10)}
_STRATA |= {"tokens_1m": 2**20, "tokens_2m_plus": math.inf}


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
        tokenizer: Counts each prompt's tokens. The counts are kept, as the dataset's
            `token_length` and `token_stratum`.
        size: Take exactly this many problems.

    >>> sb.sample(pool).instance_id.nunique()
    76
    """
    return last_stage(stages(rows, every, start, max_tokens, tokenizer, size))


def last_stage(by_stage: dict[str, pd.DataFrame]) -> pd.DataFrame:
    *_, kept = by_stage.values()
    if kept.empty:
        raise InputError("No problem is left in the sample; `funnel` shows where they went.")
    given = by_stage["given"].instance_id.nunique()
    if kept.instance_id.nunique() < given and "sampled_from" not in kept:
        kept = kept.assign(sampled_from=given)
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
        tokenizer: Counts the tokens, as in `sample`.
        size: Take exactly this many problems.

    >>> sb.funnel(pool).problems.tolist()[1:]
    [1590, 80, 76]
    """
    by_stage = stages(rows, every, start, max_tokens, tokenizer, size)
    counts = [(stage, kept.instance_id.nunique(), len(kept)) for stage, kept in by_stage.items()]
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
    require_whole(1, every=every, max_tokens=max_tokens, size=size)
    require_whole(0, start=start)
    kept = in_every_format(rows)
    by_stage = {"given": rows, "in every format": kept}
    ids = sorted(set(kept.instance_id), key=lambda name: (isinstance(name, str), name))
    if size is None:
        kept = kept[kept.instance_id.isin(ids[start::every])]
    if tokenizer is not None:
        kept = _with_lengths(kept, tokenizer)
    if size is None:
        by_stage[f"one in {every}, by id"] = kept
    if max_tokens is not None:
        if "token_length" not in kept or kept.token_length.isna().any():
            raise InputError(
                "Not all of these rows have a token_length. Pass tokenizer= (a Hub name, a folder "
                "or a tokenizer) to count tokens, or max_tokens=None for no cap."
            )
        too_long = kept.instance_id[kept.token_length > max_tokens]
        kept = kept[~kept.instance_id.isin(too_long)]
        by_stage[f"at most {max_tokens:,} tokens"] = kept
    if size is not None:
        left = set(kept.instance_id)
        if size > len(left):
            raise InputError(f"{size:,} problems were asked for, and there are {len(left):,}.")
        # First the usual sample, then the problems after each of those, and so on.
        order = sorted(range(len(ids)), key=lambda at: (at - start) % every)
        chosen = [ids[at] for at in order if ids[at] in left][:size]
        by_stage["chosen by id"] = kept[kept.instance_id.isin(chosen)]
    return by_stage


def _with_lengths(rows: pd.DataFrame, tokenizer: TokenizerLike) -> pd.DataFrame:
    if "prefix" not in rows:
        raise InputError("The table has no column prefix.")
    encode = as_published(tokenizer).encode
    lengths = [len(encode(text, add_special_tokens=False, verbose=False)) for text in rows.prefix]
    strata = pd.cut(lengths, [0, *_STRATA.values()], right=False, labels=list(_STRATA))
    return rows.assign(token_length=lengths, token_stratum=strata)
