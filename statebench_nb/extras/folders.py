"""A model in a folder: its fingerprint, and its scores once the folder is gone."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from ..errors import ModelError, note
from ..problems.plan import digest
from ..scoring.identity import Identity, by_name
from ..scoring.store import Shelf

Store = str | Path | None
STEP = r"(?:step|checkpoint|ckpt)[-_]?(\d+)"
_TOKENIZER = re.compile(
    r"(tokenizer|vocab|merges|special_tokens_map|added_tokens|chat_template|tekken|emoji|dict"
    r"|byte_maps|normalizer)([_.-].*)?\.(json|txt|jinja)|.*\.(model(\.v\d+)?|tiktoken|spm|codes)"
)
_WEIGHTS = re.compile(
    r"((generation|adapter)_)?config\.json|.*\.(safetensors|index\.json)|(pytorch|adapter)_model.*"
)


def in_folder(model: str | Path, store: Store) -> Identity:
    folder = Path(model).expanduser()
    if not folder.is_dir():
        return _deleted(model, store)
    base, vocabulary = _base(folder, store), _tokenizer_folder(folder)
    revision = _fingerprint(folder, _read_by_loading, store)
    if vocabulary != folder:
        words = (path for path in model_files(vocabulary) if _TOKENIZER.fullmatch(path.name))
        revision = f"files-{digest(revision, _of_files(words))[:24]}"
    revision = _as_first_stored(revision, folder, store)
    own = base or Identity("", "", Shelf(revision, store), str(folder))
    return replace(
        own,
        label=str(model),
        revision=revision,
        shelf=Shelf(revision, store),
        tokenizer=str(vocabulary) if _has_tokenizer(vocabulary) else own.tokenizer,
        adapter=str(folder) if base else None,
        stamps=own.stamps | {str(folder): _stamp(folder)},
        place=str(folder.resolve()),
    )


def in_folder_or_on_hub(model: str, store: Store, on_hub: Callable[[], Identity]) -> Identity:
    """For a name such as run/checkpoint-10, where the folder `run` has no such model."""
    if str(Path(model).resolve()) in known_folders(store) or re.fullmatch(STEP, Path(model).name):
        return _deleted(model, store)
    try:
        return on_hub()
    except ModelError as error:
        raise ModelError(f"There is no folder {model}. As a Hub name: {error}") from None


def known_folders(store: Store) -> dict[str, str]:
    """For each folder that was ever scored, the fingerprint that it had when it was last."""
    notes = sorted(Shelf("", store).folder.glob("files-*/name"), key=lambda p: p.stat().st_mtime_ns)
    return {path.read_text("utf-8").rstrip("\n"): path.parent.name for path in notes}


def check_folder(folder: str, stamp: object) -> None:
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


def _deleted(model: str | Path, store: Store) -> Identity:
    place = str(Path(model).expanduser().resolve())
    if (revision := known_folders(store).get(place)) is None:
        raise ModelError(
            f"{str(model)!r} is neither a folder nor a Hub name such as owner/model: "
            f"the folder {place} is missing."
        )
    note(f"The folder {model} is gone. Using what was last stored for it.")
    shelf = Shelf(revision, store)
    return Identity(str(model), revision, shelf, place, stamps={place: None}, place=place)


def _base(folder: Path, store: Store) -> Identity | None:
    """The model under an adapter that was saved alone."""
    card = folder / "adapter_config.json"
    if not card.is_file() and not (folder / "config.json").is_file():
        raise ModelError(
            f"The folder {folder} holds no model: it has no config.json. "
            "For a training run's folder, use checkpoints(folder)."
        )
    whole = (
        re.fullmatch(r"(pytorch_)?model.*\.(safetensors|bin)", p.name) for p in folder.iterdir()
    )
    if not card.is_file() or any(whole):
        return None
    settings = json.loads(card.read_bytes())
    if not (named := settings.get("base_model_name_or_path")):
        raise ModelError(f"{card} does not name its base model.")
    return by_name(named, settings.get("revision"), store)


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
    own = _of_files(files_in(folder))
    if (base := _base(folder, store)) is None:
        return own
    under = _fingerprint(Path(base.place), files_in, store) if base.place else base.revision
    return f"files-{digest(own, under)[:24]}"


def _as_first_stored(revision: str, folder: Path, store: Store) -> str:
    """Releases 0.1 and 0.2 fingerprinted every file. Where they stored under that, it stays."""
    shelf = Shelf(revision, store)
    if shelf.folder.exists():
        return shelf.noted("stored-as") or revision
    noted = (
        {"name", "stored-as"} & set(os.listdir(p)) for p in shelf.folder.parent.glob("files-*/")
    )
    if not all(noted):  # only then is it worth reading an optimiser's gigabytes
        former = _fingerprint(folder, model_files, store)
        if Shelf(former, store).folder.exists():
            shelf.note("stored-as", former)
            return former
    return revision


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
