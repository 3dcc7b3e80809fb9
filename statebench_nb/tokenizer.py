"""A model's tokenizer, from a name or a folder."""

from pathlib import Path
from typing import TYPE_CHECKING, Union

from .errors import ModelError, explained

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

TokenizerLike = Union[str, Path, "PreTrainedTokenizerBase", None]


def load_tokenizer(
    source: TokenizerLike, trust_remote_code: bool = False
) -> "PreTrainedTokenizerBase":
    """From a Hub name, `name@revision` or a folder. One that is loaded already is returned."""
    if hasattr(source, "get_vocab"):
        return source
    if not isinstance(source, str | Path):
        raise ModelError("tokenizer= is a Hub name, a folder, or a tokenizer from transformers.")
    from transformers import AutoTokenizer

    folder = Path(source).expanduser()
    name, _, revision = (str(folder), "", "") if folder.is_dir() else str(source).partition("@")
    with explained(str(source)):
        tokenizer = AutoTokenizer.from_pretrained(
            name, revision=revision or None, trust_remote_code=trust_remote_code
        )
    # With no files to read, transformers makes up a tokenizer of little but special tokens.
    if len(tokenizer) < len(tokenizer.all_special_ids) + 16:
        raise ModelError(
            f"{source} has no tokenizer files. Pass tokenizer=, or save one beside its weights "
            "with tokenizer.save_pretrained."
        )
    return tokenizer
