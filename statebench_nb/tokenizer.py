"""A model's tokenizer, with the rules that its makers published."""

import copy
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from .errors import ModelError, explained, uninterrupted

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
    with uninterrupted():
        from transformers import AutoTokenizer

    folder = Path(source).expanduser()
    name, _, revision = (str(folder), "", "") if folder.is_dir() else str(source).partition("@")
    missing = ModelError(
        f"{source} has no tokenizer files (tokenizer.json). Pass tokenizer=, or save one beside "
        "its weights with tokenizer.save_pretrained."
    )
    if folder.is_dir() and not any(
        re.search(r"token|vocab|tekken|\.model", p.name) for p in folder.iterdir()
    ):
        raise missing
    with explained(str(source)):
        options = {"revision": revision or None, "trust_remote_code": trust_remote_code}
        tokenizer = AutoTokenizer.from_pretrained(name, **options)
    # With no files to read, transformers makes up a tokenizer of little but special tokens.
    if len(tokenizer) < len(tokenizer.all_special_ids) + 16:
        raise missing
    tokenizer.loaded_revision = revision or None
    return tokenizer


def as_published(tokenizer: "PreTrainedTokenizerBase") -> "PreTrainedTokenizerBase":
    """Itself; or a copy that splits text as its tokenizer.json says, where it does not.

    transformers rebuilds some tokenizers from their class, and so drops such rules as SmolLM2's
    for digits. The start token, added tokens and chat template stay as they were loaded.
    """
    from huggingface_hub import try_to_load_from_cache
    from tokenizers import Tokenizer

    name, vocabulary = tokenizer.name_or_path, tokenizer.init_kwargs.get("vocab_file")
    file = Path(Path(vocabulary).parent if vocabulary else name, "tokenizer.json")
    if not file.is_file() and re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
        revision = getattr(tokenizer, "loaded_revision", None)
        file = Path(str(try_to_load_from_cache(name, file.name, revision=revision)))
    if not name or not file.is_file() or not hasattr(tokenizer, "backend_tokenizer"):
        return tokenizer
    own, loaded = Tokenizer.from_file(str(file)), tokenizer.backend_tokenizer
    if _rules(own) == _rules(loaded):
        return tokenizer
    loaded = (tokenizer := copy.deepcopy(tokenizer)).backend_tokenizer
    loaded.normalizer, loaded.pre_tokenizer = own.normalizer, own.pre_tokenizer
    return tokenizer


def _rules(backend: Any) -> list[bytes | None]:
    return [
        None if step is None else step.__getstate__()
        for step in (backend.normalizer, backend.pre_tokenizer)
    ]
