"""Where in the right answer the likelihood is lost: on names, on values or on other words."""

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
    labels, reader_for, tokens = [c for c in labels if c in scores], readers(formats), []
    for _, own in models:
        for row, ends in zip(
            own.to_dict("records"), token_ends(own, store, tokenizer), strict=True
        ):
            shared = {column: row[column] for column in labels}
            tokens += [shared | token for token in _tokens(row, ends, reader_for(row))]
    return pd.DataFrame(tokens)


def _tokens(row: Row, ends: list[int], reader: Reader) -> Iterator[Row]:
    right, joiner = int(row["correct_choice_index"]), row["joiner"]
    text, claims = joiner + row["choices"][right], list(reader.claims(row["choices"][right]))
    start, role = -len(joiner), "other"
    for position, (end, loglik) in enumerate(zip(ends, row["token_logliks"][right], strict=True)):
        # A space between two assertions goes with the one that it opens.
        number = max(1, sum(claim.start() - 1 < end for claim in claims))
        if end > start:  # or else it is a further byte of the last token's character
            spans = {"value": "value", "name": "variable"}
            inside = (
                r for r, g in spans.items() if _overlap(claims[number - 1].span(g), start, end)
            )
            role = next(inside, "other")
        token = text[len(joiner) + start : len(joiner) + max(start, end)]
        place = {"position": position, "assertion": number}
        yield place | {"token": token, "role": role, "loglik": float(loglik)}
        start = max(start, end)


def _overlap(span: tuple[int, int], start: int, end: int) -> bool:
    return start < span[1] and span[0] < end
