"""A model's tokenizer, with the rules that its makers published."""

import copy
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from .errors import ModelError, explained, uninterrupted

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

TokenizerLike = Union[str, Path, "PreTrainedTokenizerBase", None]
HUB_NAME = r"(\w[\w.-]*/)?\w[\w.-]*"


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

    missing = ModelError(
        f"{source} has no tokenizer files (tokenizer.json). Pass tokenizer=, or save one beside "
        "its weights with tokenizer.save_pretrained."
    )
    folder = Path(source).expanduser()
    if folder.is_dir():
        if not any(re.search(r"token|vocab|tekken|\.model", p.name) for p in folder.iterdir()):
            raise missing
        name, revision = str(folder), ""
    else:
        name, _, revision = str(source).partition("@")
    with explained(str(source)):
        tokenizer = AutoTokenizer.from_pretrained(
            name, revision=revision or None, trust_remote_code=trust_remote_code
        )
    # With no files to read, transformers makes up a tokenizer of little but special tokens.
    if len(tokenizer) < len(tokenizer.all_special_ids) + 16:
        raise missing
    tokenizer.loaded_revision = revision or None
    return tokenizer


def as_published(
    source: TokenizerLike, trust_remote_code: bool = False
) -> "PreTrainedTokenizerBase":
    """The tokenizer; or a copy that follows its own files, where it does not.

    transformers rebuilds some tokenizers from their class. That drops such rules as SmolLM2's for
    digits, and a start token that only tokenizer_config.json asks for. What the user set is kept.
    """
    from tokenizers import Tokenizer

    tokenizer: Any = load_tokenizer(source, trust_remote_code)
    file = _tokenizer_json(tokenizer)
    if not file:
        return _without_dropout(tokenizer)
    published = Tokenizer.from_file(str(file))
    rules = _rules(tokenizer.backend_tokenizer)
    lacking = [step for step, rule in _rules(published).items() if rule != rules[step]]
    lacks_start = _asks_for_start_token(file.parent) and not opening(tokenizer)
    if (lacking or lacks_start) and not isinstance(source, str | Path):
        # The user loaded it, and has set whatever differs from one that is loaded with no options.
        stock = type(tokenizer).from_pretrained(file.parent)
        if rules != _rules(stock.backend_tokenizer):
            lacking = []
        if _start_setting(tokenizer) != _start_setting(stock):
            lacks_start = False
        if lacking or lacks_start:
            tokenizer = copy.deepcopy(tokenizer)
    for step in lacking:
        setattr(tokenizer.backend_tokenizer, step, getattr(published, step))
    if lacks_start:
        tokenizer.add_bos_token = True
    return _without_dropout(tokenizer)


def as_in_release_0_4(tokenizer: "PreTrainedTokenizerBase") -> "PreTrainedTokenizerBase":
    """To check what that release stored. It took only two steps from tokenizer.json, and always."""
    from tokenizers import Tokenizer

    file = _tokenizer_json(tokenizer)
    if not file:
        return tokenizer
    published = Tokenizer.from_file(str(file))
    if _splitting(published) == _splitting(tokenizer.backend_tokenizer):
        return tokenizer
    restored = copy.deepcopy(tokenizer)
    restored.backend_tokenizer.normalizer = published.normalizer
    restored.backend_tokenizer.pre_tokenizer = published.pre_tokenizer
    return restored


def opening(tokenizer: "PreTrainedTokenizerBase") -> list[int]:
    """The special tokens that the tokenizer puts before a text. Those after it are not wanted."""
    marked = tokenizer("a", return_special_tokens_mask=True)
    mask = marked["special_tokens_mask"]
    return list(marked["input_ids"][: mask.index(0) if 0 in mask else 0])


def processors_template(tokenizer: "PreTrainedTokenizerBase") -> str | None:
    """The chat template in chat_template.json, which transformers reads only for a processor."""
    from transformers.utils import cached_file

    file = cached_file(
        tokenizer.name_or_path,
        "chat_template.json",
        revision=getattr(tokenizer, "loaded_revision", None),
        _raise_exceptions_for_missing_entries=False,
        _raise_exceptions_for_connection_errors=False,
    )
    return json.loads(Path(file).read_bytes()).get("chat_template") if file else None


def _tokenizer_json(tokenizer: "PreTrainedTokenizerBase") -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    name = tokenizer.name_or_path
    if not name or not hasattr(tokenizer, "backend_tokenizer"):
        return None
    vocabulary = tokenizer.init_kwargs.get("vocab_file")
    file = Path(Path(vocabulary).parent if vocabulary else name, "tokenizer.json")
    if not file.is_file() and re.fullmatch(HUB_NAME, name):
        revision = getattr(tokenizer, "loaded_revision", None)
        file = Path(str(try_to_load_from_cache(name, file.name, revision=revision)))
    return file if file.is_file() else None


def _splitting(backend: Any) -> list[object]:
    rules = _rules(backend)
    return [rules["normalizer"], rules["pre_tokenizer"]]


def _rules(backend: Any) -> dict[str, object]:
    """The steps that decide a text's tokens. An empty setting is the same as none."""
    steps = json.loads(backend.to_str())
    return {
        "normalizer": steps["normalizer"],
        "pre_tokenizer": steps["pre_tokenizer"],
        "model": {
            key: value for key, value in steps["model"].items() if value and key != "dropout"
        },
    }


def _asks_for_start_token(folder: Path) -> bool:
    config = folder / "tokenizer_config.json"
    return config.is_file() and json.loads(config.read_bytes()).get("add_bos_token") is True


def _start_setting(tokenizer: "PreTrainedTokenizerBase") -> tuple[object, list[int]]:
    return tokenizer.init_kwargs.get("add_bos_token"), opening(tokenizer)


def _without_dropout(tokenizer: "PreTrainedTokenizerBase") -> "PreTrainedTokenizerBase":
    """Dropout is for training, and cuts one text differently each time."""
    if hasattr(tokenizer, "backend_tokenizer") and getattr(
        tokenizer.backend_tokenizer.model, "dropout", None
    ):
        tokenizer = copy.deepcopy(tokenizer)
        tokenizer.backend_tokenizer.model.dropout = None
    return tokenizer
