"""A model in a folder: its fingerprint, and the checkpoints of a training run."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from ...errors import InputError, ModelError, NotFound, warn
from ...rows import digest
from ...tokenizer import HUB_NAME, TokenizerLike, load_tokenizer
from ..store.shelf import Shelf
from ..store.shipped import is_committed
from .identity import Identity, on_hub

Store = str | Path | None
STEP = r"(?:step|checkpoint|ckpt)[-_]?(\d+)"
_TOKENIZER = re.compile(
    r"(tokenizer|vocab|merges|special_tokens_map|added_tokens|chat_template|tekken|emoji|dict"
    r"|byte_maps|normalizer)([_.-].*)?\.(json|txt|jinja)|.*\.(model(\.v\d+)?|tiktoken|spm|codes)"
)
_TRAINER = re.compile(r"(optimizer|scheduler|scaler|rng_state|training_args|trainer_state).*")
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
    steps = sorted((step_of(p.name), p) for p in run.glob("*/") if re.search(STEP, p.name))
    paths = [path for _, path in steps]
    whole = [path for path in paths if _has_whole_weights(path)]
    # A trainer writes the tokenizer last.
    if len(whole) > 1 and _has_tokenizer(whole[-2]) and not _has_tokenizer(whole[-1]):
        whole.pop()
    if len(whole) < len(paths):
        names = ", ".join(path.name for path in paths if path not in whole)
        warn(f"Left out, as not a whole checkpoint, perhaps since it is being written: {names}.")
    if not whole:
        raise InputError(f"{folder} has no checkpoints, such as checkpoint-500 or step500.")
    loaded = None if tokenizer is None else load_tokenizer(tokenizer)
    return [path if loaded is None else (path, loaded) for path in whole]


def step_of(name: str) -> int:
    """The last step that a name states."""
    *_, last = re.finditer(STEP, name)
    if re.match(r"(\.\d+)?[A-Za-z]", name[last.end() :]):
        raise InputError(f"The step in {name} is not a plain number. Write it out, as in step1000.")
    return int(last[1])


def _has_whole_weights(folder: Path) -> bool:
    from safetensors import SafetensorError, safe_open

    weights = {*folder.glob("*.safetensors"), *folder.glob("*_model*.bin")}
    try:
        for index in folder.glob("*.index.json"):
            weights |= {folder / n for n in json.loads(index.read_bytes())["weight_map"].values()}
        for path in weights:
            if path.suffix == ".safetensors":
                safe_open(path, "numpy")  # which refuses a file that is cut short
    except (OSError, ValueError, SafetensorError):
        return False
    is_a_lone_shard = any("-of-" in p.name for p in weights) and not any(
        folder.glob("*.index.json")
    )
    has_config = any((folder / n).is_file() for n in ("config.json", "adapter_config.json"))
    return has_config and bool(weights) and all(map(Path.is_file, weights)) and not is_a_lone_shard


def by_name(model: str | Path, revision: str | None, store: Store) -> Identity:
    """A Hub name, `name@revision`, a folder, or the revision that a folder was stored under."""
    name = str(model)
    if re.fullmatch("files-[0-9a-f]{24}", name):
        return Identity(name, name, Shelf(name, store), name, checks=(partial(_check, name, None),))
    path = Path(model).expanduser()
    in_a_run = path.parent.name and path.parent.is_dir() and re.fullmatch(STEP, path.name)
    could_be_on_hub = isinstance(model, str) and re.fullmatch(f"{HUB_NAME}(@.*)?", model)
    if could_be_on_hub and not path.is_dir() and not in_a_run:
        return _with_cached_dtype(on_hub(name, revision, store))
    if revision:
        raise ModelError(f"revision= is for Hub names, and {model} is not one.")
    return in_folder(model, store)


def fixed_dtype(config: dict[str, Any]) -> str | None:
    """The half precision in which a 4-bit checkpoint computes, whatever dtype it is loaded in."""
    settings = config.get("quantization_config") or {}
    dtype = settings.get("bnb_4bit_compute_dtype") if settings.get("load_in_4bit") else None
    return dtype if dtype in ("bfloat16", "float16") else None


def _dtype_in(config: Path) -> str | None:
    with suppress(OSError, ValueError):  # loading will say what is wrong with the file
        return fixed_dtype(json.loads(config.read_bytes()))
    return None


def _with_cached_dtype(identity: Identity) -> Identity:
    """It must be known before the store is read, and so without the network."""
    if is_committed(identity.source):  # none of them is quantized
        return identity
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(str(identity.source), "config.json", revision=identity.commit)
    return replace(identity, dtype=_dtype_in(Path(config))) if isinstance(config, str) else identity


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
    dtype = _dtype_in(folder / "config.json")
    weights = base or Identity("", "", Shelf(revision, store), str(folder), dtype=dtype)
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


def needed_for_loading(folder: Path) -> list[Path]:
    """Also less a trainer's own state, which a model with code of its own is fingerprinted with."""
    return [path for path in _read_by_loading(folder) if not _TRAINER.fullmatch(path.name)]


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
