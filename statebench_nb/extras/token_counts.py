"""A tokenizer by its name, for rows that bring no `token_length`."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase


def named_tokenizer(name: str | Path) -> "PreTrainedTokenizerBase":
    from ..scoring.local.loading import load_tokenizer

    return load_tokenizer(str(name))
