"""Where in the right answer the likelihood is lost: on names, on values or on other words."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from ...analysis.groups import By, caveats, group_keys, groups, tabulated
from ...analysis.statistics import mean_interval
from ...arguments import public
from ...columns import OF_THE_SAMPLE, REQUIRED, STAMP, Row, is_ours, settings_in
from ...errors import InputError
from ...problems.reading import Formats, Reader, readers
from ...rows import optional, require
from ...scoring.backends import Tokenizer
from .ends import token_ends

ROLES = ("name", "value", "other")


@public
def answer_tokens(
    scores: pd.DataFrame,
    store: str | Path | None = None,
    tokenizer: Tokenizer = None,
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
    require(scores, [*REQUIRED, "model", "revision", "dtype", "joiner", "token_logliks"])
    if (
        any(optional(scores, "chat_turns"))
        or is_ours(scores, "asked")
        and scores.asked.str.contains("lettered").any()
    ):
        raise InputError("answer_tokens reads answers in the format's words: no chat, no letters.")
    models = scores.groupby(["model", "revision"], sort=False)
    if tokenizer is not None and len(models) > 1:
        raise InputError("tokenizer= goes with the scores of one model.")
    labels = ["model", "formatter", *settings_in(scores), "instance_id", "num_variables"]
    labels += ["problems_left_out", "source_instance_id", "ask_spec", *OF_THE_SAMPLE]
    labels, reader_for, tokens = [c for c in labels if c in scores], readers(formats), []
    for _, own in models:
        for row, ends in zip(
            own.to_dict("records"), token_ends(own, store, tokenizer), strict=True
        ):
            shared = {column: row[column] for column in labels}
            tokens += [shared | token for token in _tokens(row, ends, reader_for(row))]
    return pd.DataFrame(tokens)


@public
def losses(
    tokens: pd.DataFrame, by: By = None, pairs: Mapping[str, tuple[str, str]] | None = None
) -> pd.DataFrame:
    """The `nats` that each role costs in one assertion: a mean over problems, with its interval.

    Args:
        tokens: A table from `answer_tokens`.
        by: Further columns to split by.
        pairs: From a name to two formats: give the first's loss minus the second's.

    >>> sb.losses(sb.answer_tokens(sb.score(rows[:1], folder))).role.tolist()
    ['name', 'value', 'other']
    """
    require(tokens, ["model", "formatter", "instance_id", "assertion", "role", "loglik"])
    if pairs is not None:
        if (
            not isinstance(pairs, Mapping)
            or not pairs
            or {len(two) for two in pairs.values()} != {2}
        ):
            raise InputError("pairs is a dict from a name to two formats.")
        tokens = pd.concat(
            (_difference(tokens, name, *two) for name, two in pairs.items()), ignore_index=True
        )
    results = []
    for labels, group in groups(tokens, group_keys(tokens, by)):
        assertions = group.groupby("instance_id").assertion.nunique()
        notes = caveats(group)
        if pairs:
            notes[STAMP]["against"] = [" minus ".join(pairs[labels["formatter"]])]
        elif (group.loglik > 1e-4).any():  # no likelihood is positive, so the caller has subtracted
            notes[STAMP]["against"] = ["one format minus another"]
        for role in ROLES:
            lost = (-group.loglik).where(group.role == role, 0).groupby(group.instance_id).sum()
            each = lost / assertions
            low, high = mean_interval(each)
            summary = {"n": len(each), "nats": each.mean(), "low": low, "high": high}
            results.append((labels | {"role": role}, summary | notes))
    return tabulated(results, tokens, "losses")


def _difference(tokens: pd.DataFrame, name: str, a: str, b: str) -> pd.DataFrame:
    both = tokens[tokens.formatter.isin([a, b])]
    both = both[both.groupby(["model", "instance_id"]).formatter.transform("nunique") == 2]
    if both.empty:
        raise InputError(f"No problem has tokens both as {a!r} and as {b!r}.")
    return both.assign(loglik=both.loglik.where(both.formatter == a, -both.loglik), formatter=name)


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
