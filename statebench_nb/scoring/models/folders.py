"""A model in a folder: its fingerprint, and the checkpoints of a training run."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from ...errors import InputError, ModelError, NotFound
from ...rows import digest
from ...tokenizer import HUB_NAME, TokenizerLike, load_tokenizer
from ..store.shelf import Shelf
from .identity import Identity, on_hub

Store = str | Path | None
STEP = r"(?:step|checkpoint|ckpt)[-_]?(\d+)"
_TOKENIZER = re.compile(
    r"(tokenizer|vocab|merges|special_tokens_map|added_tokens|chat_template|tekken|emoji|dict"
    r"|byte_maps|normalizer)([_.-].*)?\.(json|txt|jinja)|.*\.(model(\.v\d+)?|tiktoken|spm|codes)"
)
_TESTED_ADAPTERS = ("LORA", "IA3", "LOHA", "LOKR")
_WEIGHTS = re.compile(
    r"((generation|adapter)_)?config\.json|.*\.(safetensors|index\.json)|(pytorch|adapter)_model.*"
)


def checkpoints(folder: str | Path, tokenizer: TokenizerLike = None) -> list[Any]:
    """The checkpoints that a training run's folder holds, in order of step.

    Args:
        folder: The run's folder, which holds such as checkpoint-500.
        tokenizer: If neither the checkpoints nor that folder have one.

    >>> [path.name for path in sb.checkpoints(folder.parent)]
    ['checkpoint-10']
    """
    run = Path(folder).expanduser()
    if not run.is_dir():
        raise NotFound(f"The folder {folder} is missing.")
    steps = []
    for path in run.glob("*/"):
        step = re.search(STEP, path.name)
        if step and any(path.glob("*config.json")):
            steps.append((int(step[1]), path))
    if not steps:
        raise InputError(f"{folder} has no checkpoints, such as checkpoint-500 or step500.")
    loaded = None if tokenizer is None else load_tokenizer(tokenizer)
    return [path if loaded is None else (path, loaded) for _, path in sorted(steps)]


def by_name(model: str | Path, revision: str | None, store: Store) -> Identity:
    """A Hub name, `name@revision`, a folder, or the revision that a folder was stored under."""
    name = str(model)
    if re.fullmatch("files-[0-9a-f]{24}", name):
        return Identity(name, name, Shelf(name, store), name, checks=(partial(_check, name, None),))
    path = Path(model).expanduser()
    in_a_run = path.parent.name and path.parent.is_dir() and re.fullmatch(STEP, path.name)
    could_be_on_hub = isinstance(model, str) and re.fullmatch(f"{HUB_NAME}(@.*)?", model)
    if could_be_on_hub and not path.is_dir() and not in_a_run:
        return on_hub(name, revision, store)
    if revision:
        raise ModelError(f"revision= is for Hub names, and {model} is not one.")
    return in_folder(model, store)


def in_folder(model: str | Path, store: Store) -> Identity:
    folder = Path(model).expanduser()
    if not folder.is_dir():
        raise ModelError(
            f"{str(model)!r} is neither a folder nor a Hub name such as owner/model. If it was "
            "scored and then deleted, name the revision that `inventory` lists for it."
        )
    base = _base(folder, store)
    vocabulary = _tokenizer_folder(folder)
    revision = _fingerprint(folder, _read_by_loading, store)
    if vocabulary != folder:
        words = (path for path in model_files(vocabulary) if _TOKENIZER.fullmatch(path.name))
        revision = f"files-{digest(revision, _of_files(words))[:24]}"
    revision = _as_first_stored(revision, partial(_fingerprint, folder, model_files, store), store)
    weights = base or Identity("", "", Shelf(revision, store), str(folder))
    return replace(
        weights,
        label=str(model),
        revision=revision,
        shelf=Shelf(revision, store),
        tokenizer=str(vocabulary) if _has_tokenizer(vocabulary) else weights.tokenizer,
        adapter=str(folder) if base else None,
        checks=(*weights.checks, partial(_check, str(folder), _stamp(folder))),
        place=str(folder.resolve()),
    )


def _check(folder: str, stamp: object) -> None:
    if not Path(folder).is_dir():
        raise ModelError(f"The folder {folder} is gone, and not all of this was stored for it.")
    if _stamp(Path(folder)) != stamp:
        raise ModelError(
            f"The files in {folder} changed while they were being read, and nothing was "
            "stored. Run again, or score a copy that training does not write to."
        )


def model_files(folder: Path) -> list[Path]:
    """Subfolders hold other checkpoints, and are left out."""
    return sorted(p for p in folder.iterdir() if p.is_file() and not p.name.startswith("."))


def _base(folder: Path, store: Store) -> Identity | None:
    """The model under an adapter that was saved alone."""
    card = folder / "adapter_config.json"
    if not card.is_file() and not (folder / "config.json").is_file():
        raise ModelError(
            f"The folder {folder} holds no model: it has no config.json. "
            "For a training run's folder, use checkpoints(folder)."
        )
    if not card.is_file():
        return None
    if any(
        re.fullmatch(r"(pytorch_)?model.*\.(safetensors|bin)", p.name) for p in folder.iterdir()
    ):
        raise both_weights_and_adapter(str(folder))
    settings = json.loads(card.read_bytes())
    refuse_untested_adapter(str(folder), settings)
    if not settings.get("base_model_name_or_path"):
        raise ModelError(f"{card} does not name its base model.")
    return by_name(settings["base_model_name_or_path"], settings.get("revision"), store)


def both_weights_and_adapter(label: str) -> ModelError:
    return ModelError(
        f"{label} holds both whole weights and an adapter, which may be merged into them already. "
        "Copy either the weights or the adapter's files to a folder of their own, and score that."
    )


def refuse_untested_adapter(label: str, settings: dict[str, Any]) -> None:
    if settings.get("peft_type") not in _TESTED_ADAPTERS:
        kind = f"of the type {settings.get('peft_type')}"
    elif settings.get("init_lora_weights", True) not in (True, False, "gaussian"):
        kind = f"that began from {settings['init_lora_weights']}"  # most change the base's weights
    elif settings.get("alora_invocation_tokens"):
        kind = "with alora_invocation_tokens"
    else:
        return
    raise ModelError(
        f"{label} is an adapter {kind}, which we cannot score with certainty. "
        "If it can be merged, save the result of merge_and_unload(), and score that."
    )


def _as_first_stored(revision: str, of_all_files: Callable[[], str], store: Store) -> str:
    """Releases 0.1 and 0.2 fingerprinted every file of a folder. Where they stored, it stays."""
    shelf = Shelf(revision, store)
    if shelf.folder.exists():
        return shelf.noted("stored-as") or revision
    # Later releases leave a note on each shelf. Only for one without is it worth reading gigabytes.
    shelves = shelf.folder.parent.glob("files-*/")
    if all({"name", "stored-as"} & set(os.listdir(other)) for other in shelves):
        return revision
    former = of_all_files()
    if not Shelf(former, store).folder.exists():
        return revision
    shelf.note("stored-as", former)
    return former


def _has_tokenizer(folder: Path) -> bool:
    return any(_TOKENIZER.fullmatch(path.name) for path in model_files(folder))


def _tokenizer_folder(folder: Path) -> Path:
    """Its own; or its run's, for a checkpoint that was saved without one."""
    run = folder.resolve().parent
    borrows = re.search(STEP, folder.name) and not _has_tokenizer(folder) and _has_tokenizer(run)
    return run if borrows else folder


def _read_by_loading(folder: Path) -> list[Path]:
    """Not logs, notes or an optimiser's state. A model with code of its own may read any file."""
    files = model_files(folder)
    settings = (path for path in files if path.name in ("config.json", "tokenizer_config.json"))
    if any(b'"auto_map"' in path.read_bytes() for path in settings):
        return [path for path in files if path.suffix not in (".log", ".out", ".err", ".md")]
    return [p for p in files if _WEIGHTS.fullmatch(p.name) or _TOKENIZER.fullmatch(p.name)]


def _fingerprint(folder: Path, files_in: Callable[[Path], list[Path]], store: Store) -> str:
    of_folder = _of_files(files_in(folder))
    base = _base(folder, store)
    if base is None:
        return of_folder
    under = _fingerprint(Path(base.place), files_in, store) if base.place else base.revision
    return f"files-{digest(of_folder, under)[:24]}"


def _changed(path: Path) -> tuple[int, ...]:
    stat = path.stat()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _stamp(folder: Path) -> dict[str, tuple[int, ...]]:
    return {path.name: _changed(path) for path in _read_by_loading(folder)}


def _of_files(paths: Iterable[Path]) -> str:
    hashes = [(path.name, _of_file(path.resolve(), _changed(path))) for path in paths]
    return "files-" + hashlib.sha256(json.dumps(hashes).encode()).hexdigest()[:24]


@cache
def _of_file(path: Path, changed: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
