"""Where each scored token of a right answer ends. Stored, so that a rerun needs no tokenizer."""

from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import ModelError
from ...rows import Row
from ...tokenizer import TokenizerLike, as_published
from ..models.kinds import identify
from .shelf import OLDER_RELEASES, RELEASE, TOKEN_ENDS, TOKEN_RULES, Shelf, score_key


def token_ends(
    scores: pd.DataFrame, store: str | Path | None, tokenizer: TokenizerLike
) -> list[list[int]]:
    """For one model's scores: offsets in characters, counted from the start of the choice."""
    rows = scores.to_dict("records")
    if tokenizer is not None:  # nothing ties it to the model, so what it gives is not stored
        tokenizer = as_published(tokenizer)
        return [_ends(tokenizer, row) for row in rows]
    label, revision = rows[0]["model"], rows[0]["revision"]
    if revision.startswith("weights-"):
        raise ModelError(f"{label} was scored as a loaded model. Pass its tokenizer=.")
    model = revision if revision.startswith("files-") else label.partition("@")[0]
    shelf = Shelf(model, store).beside("token-ends", TOKEN_ENDS)

    ends = _stored(shelf, rows, RELEASE)
    missing = [at for at, stored in enumerate(ends) if stored is None]
    if not missing:
        return ends
    try:
        tokenizer = _tokenizer_of(label, revision, store)
    except ModelError:
        ends = _with_older(ends, shelf, rows)
        if None in ends:
            raise
        return ends
    for at in missing:
        ends[at] = _ends(tokenizer, rows[at])
    new = {_key(rows[at], RELEASE): ends[at] for at in missing}
    shelf.add_or_hold([{"key": key, "ends": offsets} for key, offsets in new.items()])
    return ends


def _key(row: Row, release: str) -> str:
    method = row["dtype"] + TOKEN_RULES[release]
    of_score = score_key(row["revision"], method, row["prefix"], row["joiner"], row["choices"])
    return f"{of_score}-{row['correct_choice_index']}"


def _stored(shelf: Shelf, rows: list[Row], release: str) -> list[Any]:
    return shelf.look_up([_key(row, release) for row in rows])["ends"].to_pylist()


def _with_older(ends: list[Any], shelf: Shelf, rows: list[Row]) -> list[Any]:
    """With no tokenizer, an earlier release's ends serve if they are as many as the tokens."""
    ends = list(ends)
    for release in OLDER_RELEASES:
        for at, older in enumerate(_stored(shelf, rows, release)):
            if ends[at] is None and older and len(older) == _token_count(rows[at]):
                ends[at] = older
    return ends


def _tokenizer_of(label: str, revision: str, store: str | Path | None) -> Any:
    if not revision.startswith("files-"):
        return as_published(f"{label.partition('@')[0]}@{revision}")
    identity = identify(label, None, store)
    identity.check_unchanged()
    if identity.revision != revision:
        raise ModelError(f"{label} has changed since it was scored, or needs its tokenizer=.")
    return as_published(identity.tokenizer or label)


def _token_count(row: Row) -> int:
    return len(row["token_logliks"][int(row["correct_choice_index"])])


def _ends(tokenizer: Any, row: Row) -> list[int]:
    if not tokenizer.is_fast:
        raise ModelError(f"The tokenizer of {row['model']} cannot say where its tokens end.")
    before = row["prefix"] + row["joiner"]
    text = before + row["choices"][int(row["correct_choice_index"])]
    tokens = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    return [end - len(before) for _, end in tokens["offset_mapping"][-_token_count(row) :]]
