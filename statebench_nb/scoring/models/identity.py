"""Which weights a model argument stands for, found without loading them."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING

from ...errors import ModelError, explain, refusal
from ..requests import Source
from ..store.shelf import Shelf

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase


@dataclass(frozen=True)
class Identity:
    label: str  # what tables call it
    revision: str  # a Hub commit, or a fingerprint of the files, the weights or the server
    shelf: Shelf
    source: "str | PreTrainedModel | Source"  # a Hub name, a folder, the loaded model or a server
    commit: str | None = None
    tokenizer: "PreTrainedTokenizerBase | str | None" = None  # if `source` does not bring it
    adapter: str | None = None  # the folder of a PEFT adapter, to put on `source`
    checks: tuple[Callable[[], None], ...] = ()  # that its folders are as they were fingerprinted
    earlier: dict[str, Shelf] = field(default_factory=dict)  # revisions, for `older_keys`
    dtype: str | None = None  # where it is not ours to choose
    chat_fingerprint: Callable[[], str] = str  # of what only chats and generated text depend on
    place: str | None = None  # the whole path of its folder

    @property
    def is_gone(self) -> bool:
        """Whether it is a folder that is known only by the revision that it was stored under."""
        return self.label == self.revision and self.label.startswith("files-")

    def check_unchanged(self) -> None:
        for check in self.checks:
            check()

    def pin(self) -> None:
        """Tie its name to these weights, so that their scores are found by it."""
        if re.fullmatch("[0-9a-f]{40}", self.revision):
            self.shelf.pin(self.revision)
        elif self.shelf.lasts and self.label != self.revision:
            self.shelf.note("name", self.place or self.label)


def on_hub(model: str, revision: str | None, store: str | Path | None) -> Identity:
    name, _, named = str(model).partition("@")
    if named and revision and named != revision:
        raise ModelError(f"{model} names one revision, and revision={revision!r} another.")
    shelf = Shelf(name, store)
    revision = named or revision
    commit = (None if revision else shelf.pinned()) or _resolve(name, revision or "main")
    return Identity(str(model), commit, shelf, name, commit)


def _resolve(name: str, revision: str) -> str:
    if re.fullmatch(r"[0-9a-f]{40}", revision):
        return revision
    from huggingface_hub import HfApi, errors, hf_hub_download, try_to_load_from_cache

    try:
        commit = str(HfApi().model_info(name, revision=revision, timeout=10).sha)
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise explain(name, error) from None
    except Exception as error:  # offline or refused; the HTTP client's errors differ by release
        cached = try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(cached, str):
            return Path(cached).parent.name
        why = refusal(error) or (
            "it is not in the local cache. Check the name and the network, or give a folder. "
            f"({type(error).__name__}: {shorten(str(error), 200)})"
        )
        raise ModelError(f"Cannot get {name} from the Hub: {why}") from None
    # All else is fetched by commit. This tells the Hub's cache what the revision stands for.
    with suppress(Exception):  # loading will say what is wrong, if it is needed
        hf_hub_download(name, "config.json", revision=revision)
    return commit
