"""Where in the right answer the likelihood is lost: on names, on values or on other words."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..problems.parse import Formats, Reader, readers
from ..rows import REQUIRED, SETTINGS, Row, optional, require
from ..scoring.store.token_ends import token_ends
from ..tokenizer import TokenizerLike


def answer_tokens(
    scores: pd.DataFrame,
    store: str | Path | None = None,
    tokenizer: TokenizerLike = None,
    formats: Formats = None,
) -> pd.DataFrame:
    """One row for each token of each right answer, with its `assertion`, `role` and `loglik`.

    Args:
        scores: A table from `score`, `answer` or `watch`.
        store: The folder for stored results; by default your cache folder.
        tokenizer: Needed only for a model that was scored as a loaded object.
        formats: As in `verify`.

    >>> sorted(sb.answer_tokens(sb.score(rows[:1], folder)).role.unique())
    ['name', 'other', 'value']
    """
    scores = require(scores, [*REQUIRED, "model", "revision", "dtype", "joiner", "token_logliks"])
    if any(optional(scores, "chat_turns")) or any(optional(scores, "choices_listed")):
        raise InputError("answer_tokens reads answers in the format's words: no chat, no letters.")
    models = scores.groupby(["model", "revision"], sort=False)
    if tokenizer is not None and len(models) > 1:
        raise InputError("tokenizer= goes with the scores of one model.")
    labels = [*SETTINGS, "instance_id", "source_instance_id", "num_variables"]
    reader_for = readers(formats)
    tokens = []
    for _, of_model in models:
        all_ends = token_ends(of_model, store, tokenizer)
        for row, ends in zip(of_model.to_dict("records"), all_ends, strict=True):
            shared = {column: row[column] for column in labels if column in row}
            tokens += [shared | token for token in _tokens(row, ends, reader_for(row))]
    return pd.DataFrame(tokens)


def _tokens(row: Row, ends: list[int], reader: Reader) -> Iterator[Row]:
    """Offsets count from the choice's first character, so the joiner's are negative."""
    right = int(row["correct_choice_index"])
    claims = list(reader.claims(row["choices"][right]))
    text = row["joiner"] + row["choices"][right]
    origin = len(row["joiner"])
    start = -origin
    role = "other"
    for position, (end, loglik) in enumerate(zip(ends, row["token_logliks"][right], strict=True)):
        # A space between two assertions goes with the one that it opens.
        number = max(1, sum(claim.start() - 1 < end for claim in claims))
        if end > start:  # or else it is a further byte of the last token's character
            role = _role(claims[number - 1], start, end)
        end = max(start, end)
        yield {
            "position": position,
            "assertion": number,
            "token": text[origin + start : origin + end],
            "role": role,
            "loglik": float(loglik),
        }
        start = end


def _role(claim: re.Match[str], start: int, end: int) -> str:
    for role, slot in (("value", "value"), ("name", "variable")):
        if start < claim.end(slot) and claim.start(slot) < end:
            return role
    return "other"
