"""Which weights a model argument stands for, found without loading them."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from .store import Shelf


class ModelError(ValueError):
    pass


@dataclass(frozen=True)
class Identity:
    label: str  # what tables call it
    revision: str  # a Hub commit, or a fingerprint of the files or weights
    shelf: Shelf
    source: Any  # a Hub name, a folder, or the loaded model
    commit: str | None = None
    tokenizer: Any = None


def identify(model: Any, revision: str | None, store: str | Path | None) -> Identity:
    """`model` is a Hub name (or `name@revision`), a folder, or a loaded model and tokenizer."""
    if isinstance(model, tuple):
        loaded, tokenizer = model
        label, fingerprint = loaded.name_or_path or type(loaded).__name__, _of_loaded(*model)
        source = loaded
    elif not isinstance(model, str | Path):
        raise ModelError(
            "A model is a Hub name, a folder, or a loaded model with its tokenizer: "
            "score(rows, model, tokenizer=tokenizer)."
        )
    elif (folder := Path(model).expanduser()).is_dir():
        if not (folder / "config.json").is_file():
            raise ModelError(f"The folder {model} holds no model: it has no config.json.")
        label, fingerprint, source, tokenizer = str(model), _of_folder(folder), str(folder), None
    else:
        return _on_hub(model, revision, store)
    if revision:
        raise ModelError(f"revision= is for Hub names, and {label} is not one.")
    return Identity(label, fingerprint, Shelf(fingerprint, store), source, tokenizer=tokenizer)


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
        cause = cause.__cause__
    reason = " ".join(str(error).split())
    if "trust_remote_code" in reason:
        return ModelError(
            f"{name} runs code of its own. If you trust it, pass trust_remote_code=True."
        )
    return ModelError(f"Cannot load {name} ({type(error).__name__}: {reason})")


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
    from huggingface_hub import HfApi, errors, try_to_load_from_cache

    try:
        return str(HfApi().model_info(name, revision=revision, timeout=10).sha)
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise explain(name, error) from None
    except Exception as error:  # offline or refused; the HTTP client's errors differ by release
        if isinstance(
            cached := try_to_load_from_cache(name, "config.json", revision=revision), str
        ):
            return Path(cached).parent.name
        reason = " ".join(str(error).split())
        raise ModelError(
            f"Cannot get {name} from the Hub, and it is not in the local cache. Check the name and "
            f"the network, or give a folder. ({type(error).__name__}: {reason})"
        ) from None


def model_files(folder: Path) -> list[Path]:
    """Subfolders hold other checkpoints, and are left out."""
    return sorted(p for p in folder.iterdir() if p.is_file() and not p.name.startswith("."))


def _of_folder(folder: Path) -> str:
    hashes = []
    for path in model_files(folder):
        stat = path.stat()
        changed = stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
        hashes.append((path.name, _of_file(path.resolve(), changed)))
    return "files-" + hashlib.sha256(json.dumps(hashes).encode()).hexdigest()[:24]


@cache
def _of_file(path: Path, changed: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _of_loaded(model: Any, tokenizer: Any) -> str:
    import torch

    if backend := getattr(tokenizer, "backend_tokenizer", None):
        # Each call leaves its padding and truncation behind in the backend; ours uses neither.
        rules = json.loads(backend.to_str()) | {"padding": None, "truncation": None}
    else:
        rules = {"vocabulary": tokenizer.get_vocab(), "example": tokenizer("An example.")}
    specials = tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.split_special_tokens
    # A module's printed form shows adapters and other surgery that leave the config as it was.
    described = [repr(model), model.config.to_dict(), type(tokenizer).__name__, rules, specials]
    digest = hashlib.sha256(json.dumps(described, default=str).encode())
    for name, tensor in model.state_dict().items():
        if tensor.is_meta:
            raise ModelError("Some of this model's weights are offloaded. Load it whole.")
        digest.update(f"{name} {tensor.dtype}".encode())
        digest.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy())
    return "weights-" + digest.hexdigest()[:24]
