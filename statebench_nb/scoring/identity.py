"""Which weights a model argument stands for, found without loading them."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING

from ..aliases import moved
from ..errors import ModelError, refusal
from ..hooks import extra
from .requests import Source
from .store import Shelf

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
    stamps: dict[str, object] = field(default_factory=dict)  # each folder, as it was fingerprinted
    former: "Identity | None" = None  # what an earlier release stored this model's results under
    dtype: str | None = None  # where it is not ours to choose
    manner: Callable[[], str] = str  # a fingerprint of what only chats and generated text depend on
    place: str | None = None  # the whole path of its folder

    def check_unchanged(self) -> None:
        for folder, stamp in self.stamps.items():
            extra("check_folder")(folder, stamp)

    def pin(self) -> None:
        """Tie its name to these weights, so that their scores are found by it."""
        if re.fullmatch("[0-9a-f]{40}", self.revision):
            self.shelf.pin(self.revision)
        elif self.shelf.lasts:
            self.shelf.note("name", self.place or self.label)


def by_name(model: str | Path, revision: str | None, store: str | Path | None) -> Identity:
    """A Hub name, `name@revision`, or a folder."""
    path, hub_name = Path(model).expanduser(), r"(\w[\w.-]*/)?\w[\w.-]*(@.*)?"
    if isinstance(model, Path) or path.is_dir() or not re.fullmatch(hub_name, model):
        if revision:
            raise ModelError(f"revision= is for Hub names, and {model} is not one.")
        return extra("in_folder")(model, store)
    if path.parent.name and path.parent.is_dir() and not Shelf(model, store).pinned():
        return extra("in_folder_or_on_hub")(model, store, lambda: _on_hub(model, revision, store))
    return _on_hub(model, revision, store)


def explain(name: str, error: BaseException) -> ModelError:
    """The cause of a failed download or load, which libraries bury in a chain of errors."""
    from huggingface_hub import errors

    cause: BaseException | None = error
    while cause:
        if isinstance(cause, errors.GatedRepoError):
            return ModelError(
                f"{name} is gated. Accept its terms on the Hub, then run `hf auth login`."
            )
        if isinstance(cause, errors.RevisionNotFoundError):
            return ModelError(f"{name} has no such revision on the Hub.")
        if isinstance(cause, errors.RepositoryNotFoundError):
            return ModelError(
                f"There is no model {name} on the Hub, and no such folder. Check the spelling; "
                "for a private model, run `hf auth login`."
            )
        if why := refusal(cause):
            return ModelError(f"Cannot get {name} from the Hub: {why}")
        cause = cause.__cause__
    reason = " ".join(str(error).split())
    if "trust_remote_code" in reason:
        return ModelError(
            f"{name} runs code of its own. If you trust it, pass trust_remote_code=True."
        )
    return ModelError(f"Cannot load {name} ({type(error).__name__}: {shorten(reason, 300)})")


def _on_hub(model: str, revision: str | None, store: str | Path | None) -> Identity:
    name, _, named = str(model).partition("@")
    if named and revision and named != revision:
        raise ModelError(f"{model} names one revision, and revision={revision!r} another.")
    shelf, revision = Shelf(name, store), named or revision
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


__getattr__ = moved(__name__)
