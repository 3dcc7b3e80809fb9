"""Which weights a model argument stands for, found without loading them."""

import hashlib
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING

from ..aliases import moved
from ..errors import ModelError, refusal
from ..problems.plan import digest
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
    tokenizer: "PreTrainedTokenizerBase | None" = None
    adapter: str | None = None  # the folder of a PEFT adapter, to put on `source`
    stamps: dict[str, dict[str, tuple[int, ...]]] = field(
        default_factory=dict
    )  # each folder, as it was fingerprinted
    former: "Identity | None" = None  # what release 0.1 stored this model's scores under
    dtype: str | None = None  # where it is not ours to choose

    def check_unchanged(self) -> None:
        for folder, stamp in self.stamps.items():
            if _stamp(Path(folder)) != stamp:
                raise ModelError(
                    f"The files in {folder} changed while they were being read, and nothing was "
                    "stored. Run again, or score a copy that training does not write to."
                )


def by_name(model: str | Path, revision: str | None, store: str | Path | None) -> Identity:
    """A Hub name, `name@revision`, or a folder."""
    if not Path(model).expanduser().is_dir():
        return _on_hub(model, revision, store)
    if revision:
        raise ModelError(f"revision= is for Hub names, and {model} is not one.")
    return _in_folder(model, store)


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


def _on_hub(model: str | Path, revision: str | None, store: str | Path | None) -> Identity:
    name, _, named = str(model).partition("@")
    if isinstance(model, Path) or not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
        raise ModelError(f"{str(model)!r} is neither a folder nor a Hub name such as owner/model.")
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


def _in_folder(model: str | Path, store: str | Path | None) -> Identity:
    folder = Path(model).expanduser()
    card, whole = folder / "adapter_config.json", folder / "config.json"
    if not card.is_file() and not whole.is_file():
        raise ModelError(f"The folder {model} holds no model: it has no config.json.")
    stamps, revision = {str(folder): _stamp(folder)}, _of_folder(folder)
    if not card.is_file() or any(re.match("(pytorch_)?model", p.name) for p in model_files(folder)):
        return Identity(str(model), revision, Shelf(revision, store), str(folder), stamps=stamps)
    settings = json.loads(card.read_bytes())
    if not (named := settings.get("base_model_name_or_path")):
        raise ModelError(f"{card} does not name its base model.")
    base = by_name(named, settings.get("revision"), store)
    revision = f"files-{digest(revision, base.revision)[:24]}"
    return replace(
        base,
        label=str(model),
        revision=revision,
        shelf=Shelf(revision, store),
        adapter=str(folder),
        stamps=base.stamps | stamps,
    )


def model_files(folder: Path) -> list[Path]:
    """Subfolders hold other checkpoints, and are left out."""
    return sorted(p for p in folder.iterdir() if p.is_file() and not p.name.startswith("."))


def _changed(path: Path) -> tuple[int, ...]:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _stamp(folder: Path) -> dict[str, tuple[int, ...]]:
    """The files that loading reads. A training run's log may go on growing beside them."""
    read = r".*(model|config|token|vocab|merges|template).*|.*\.(safetensors|py)"
    return {p.name: _changed(p) for p in model_files(folder) if re.fullmatch(read, p.name)}


def _of_folder(folder: Path) -> str:
    hashes = [(path.name, _of_file(path.resolve(), _changed(path))) for path in model_files(folder)]
    return "files-" + hashlib.sha256(json.dumps(hashes).encode()).hexdigest()[:24]


@cache
def _of_file(path: Path, changed: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


__getattr__ = moved(__name__)
