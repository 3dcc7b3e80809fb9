"""Where in the right answer the likelihood is lost: on names, on values or on other words."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from ..mistakes import public
from ..problems.reading import Formats, Reader, readers
from ..rows import REQUIRED, SETTINGS, is_ours, optional, require
from ..scoring.token_ends import token_ends
from .groups import By, caveats, group_keys, groups, tabulated
from .statistics import mean_interval

ROLES = ("name", "value", "other")


@public
def answer_tokens(
    scores: pd.DataFrame,
    store: str | Path | None = None,
    tokenizer: Any = None,
    formats: Formats = None,
) -> pd.DataFrame:
    """One row for each token of each right answer, with its `assertion`, `role` and `loglik`.

    `tokenizer` is needed only for a model that was scored as a loaded object, and `formats` as in
    `verify`.
    """
    require(scores, [*REQUIRED, "model", "revision", "dtype", "joiner", "token_logliks"])
    if (
        any(optional(scores, "chat_turns"))
        or is_ours(scores, "asked")
        and scores.asked.str.contains("lettered").any()
    ):
        raise ValueError("answer_tokens reads answers in the format's words: no chat, no letters.")
    models = scores.groupby(["model", "revision"], sort=False)
    if tokenizer is not None and len(models) > 1:
        raise ValueError("tokenizer= goes with the scores of one model.")
    labels = ["model", "formatter", *SETTINGS, "instance_id", "num_variables", "problems_left_out"]
    labels, reader_for, tokens = [c for c in labels if c in scores], readers(formats), []
    for _, own in models:
        for row, ends in zip(
            own.to_dict("records"), token_ends(own, store, tokenizer), strict=True
        ):
            shared = {column: row[column] for column in labels}
            tokens += [shared | token for token in _tokens(row, ends, reader_for(row))]
    return pd.DataFrame(tokens)


@public
def losses(tokens: pd.DataFrame, by: By = None) -> pd.DataFrame:
    """The `nats` that each role costs in one assertion: a mean over problems, with its interval."""
    require(tokens, ["model", "formatter", "instance_id", "assertion", "role", "loglik"])
    results = []
    for labels, group in groups(tokens, group_keys(tokens, by)):
        assertions = group.groupby("instance_id").assertion.nunique()
        for role in ROLES:
            lost = (-group.loglik).where(group.role == role, 0).groupby(group.instance_id).sum()
            each = lost / assertions
            low, high = mean_interval(each)
            summary = {"n": len(each), "nats": each.mean(), "low": low, "high": high}
            results.append((labels | {"role": role}, summary | caveats(group)))
    return tabulated(results, tokens)


def _tokens(row: dict[Any, Any], ends: list[int], reader: Reader) -> Iterator[dict[str, Any]]:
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
