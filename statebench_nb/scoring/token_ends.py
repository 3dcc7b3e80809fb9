"""Where each scored token of a right answer ends. Stored, so that a rerun needs no tokenizer."""

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ..errors import ModelError
from ..rows import Row
from ..tokenizer import TokenizerLike, as_published, load_tokenizer
from .backends import identify
from .store import OWN_TOKENS, Shelf, score_key


class EndsShelf(Shelf):
    schema, subfolder = pa.schema({"key": pa.string(), "ends": pa.list_(pa.int32())}), "token-ends"


def token_ends(
    scores: pd.DataFrame, store: str | Path | None, tokenizer: TokenizerLike
) -> list[list[int]]:
    """For one model's scores: offsets in characters, counted from the start of the choice."""
    rows = scores.to_dict("records")
    if tokenizer is not None:  # nothing ties it to the model, so what it gives is not stored
        tokenizer = as_published(load_tokenizer(tokenizer))
        return [_ends(tokenizer, row) for row in rows]
    label, revision = rows[0]["model"], rows[0]["revision"]
    if revision.startswith("weights-"):
        raise ModelError(f"{label} was scored as a loaded model. Pass its tokenizer=.")
    in_folder, name = revision.startswith("files-"), label.partition("@")[0]
    shelf = EndsShelf(revision if in_folder else name, store)
    keys = [
        score_key(revision, r["dtype"] + OWN_TOKENS, r["prefix"], r["joiner"], r["choices"])
        for r in rows
    ]
    keys = [f"{key}-{row['correct_choice_index']}" for key, row in zip(keys, rows, strict=True)]
    found = dict(zip(keys, shelf.look_up(keys)["ends"].to_pylist(), strict=True))
    if missing := {key: row for key, row in zip(keys, rows, strict=True) if found[key] is None}:
        if in_folder and (now := identify(label, None, store)).revision != revision:
            raise ModelError(f"{label} has changed since it was scored, or needs its tokenizer=.")
        tokenizer = load_tokenizer(now.tokenizer or label if in_folder else f"{name}@{revision}")
        tokenizer = as_published(tokenizer)
        found |= {key: _ends(tokenizer, row) for key, row in missing.items()}
        shelf.add([{"key": key, "ends": found[key]} for key in missing])
    return [found[key] for key in keys]


def _ends(tokenizer: Any, row: Row) -> list[int]:
    if not tokenizer.is_fast:
        raise ModelError(f"The tokenizer of {row['model']} cannot say where its tokens end.")
    before, right = row["prefix"] + row["joiner"], int(row["correct_choice_index"])
    options = {"add_special_tokens": False, "return_offsets_mapping": True, "verbose": False}
    offsets = tokenizer(before + row["choices"][right], **options)["offset_mapping"]
    return [end - len(before) for _, end in offsets[-len(row["token_logliks"][right]) :]]
