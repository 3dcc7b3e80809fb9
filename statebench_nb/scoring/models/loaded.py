"""Tell one loaded model from another, by all that it holds and by what it does."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ...errors import ModelError, note
from ...rows import digest
from ...tokenizer import as_in_release_0_4, as_published
from ..local.loading import check_causal, for_scoring
from ..local.passes import plain
from ..local.scorer import probe
from ..local.surgery import is_patched, patched_modules, unwrapped
from ..store.shelf import Shelf, Unstored
from .folders import by_name, fixed_dtype, refuse_untested_adapter
from .identity import Identity


def of_pair(model: Any, tokenizer: PreTrainedTokenizerBase, store: str | Path | None) -> Identity:
    if isinstance(model, str | Path):
        identity = with_tokenizer(model, tokenizer, store)
    else:
        identity = of_loaded(model, tokenizer, store)
    if not identity.shelf.lasts:
        return identity

    def revision_with(restored: PreTrainedTokenizerBase) -> str:
        if restored is tokenizer:
            return identity.revision
        kind = identity.revision.partition("-")[0]
        return f"{kind}-{digest(identity.revision, _of_tokenizer(restored))[:24]}"

    revision = revision_with(as_published(tokenizer))
    former = dict.fromkeys([identity.revision, revision_with(as_in_release_0_4(tokenizer))])
    earlier = identity.earlier | {key: Shelf(key, store) for key in former if key != revision}
    return replace(identity, revision=revision, shelf=Shelf(revision, store), earlier=earlier)


def of_loaded(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, store: str | Path | None
) -> Identity:
    model = unwrapped(model)
    if not hasattr(model, "config") or not hasattr(tokenizer, "get_vocab"):
        raise ModelError("A loaded model and its tokenizer come from transformers, in that order.")
    label = model.name_or_path or type(model).__name__
    check_causal(label, model.config)
    # Only a custom model may have an output layer and not name it.
    if model.__module__.startswith("transformers.") and model.get_output_embeddings() is None:
        raise ModelError(f"{type(model).__name__} has no output layer; use AutoModelForCausalLM.")
    for adapter in getattr(model, "peft_config", {}).values():
        if getattr(adapter, "alora_invocation_tokens", None):  # no probe would switch it on
            refuse_untested_adapter(label, adapter.to_dict())
    weights = _of_weights(model, tokenizer)
    buffers = [hashlib.sha256(_bytes(buffer)).hexdigest() for buffer in model.buffers()]
    held = digest(weights, _switches(model), tokenizer.chat_template, buffers)
    if is_patched(model):
        note(f"{label} has hooks or a patched forward, so its scores are not stored.")
        revision = f"weights-{digest(held, patched_modules(model))[:24]}"
        return Identity(label, revision, Unstored(), model, tokenizer=tokenizer)
    with for_scoring(model), torch.no_grad():
        revision = f"weights-{digest(held, plain(model, probe(model.config)))[:24]}"
    stops = getattr(getattr(model, "generation_config", None), "eos_token_id", None)
    in_chat = digest(stops, sorted(tokenizer.special_tokens_map.items()), tokenizer.all_special_ids)
    # The weights alone were once its key, which could not tell one adapter from another.
    older = [revision] if hasattr(model, "peft_config") else [revision, weights]
    earlier = {key: Shelf(key, store) for key in older}
    if hasattr(model, "hf_device_map"):
        revision = f"weights-{digest(revision, 'dispatched')[:24]}"
    shelf = Shelf(revision, store)
    dtype = None
    if getattr(model, "is_quantized", False):
        dtype = fixed_dtype(model.config.to_dict()) or str(model.dtype).removeprefix("torch.")
    return Identity(
        label,
        revision,
        shelf,
        model,
        None,
        tokenizer,
        earlier=earlier,
        dtype=dtype,
        chat_fingerprint=lambda: in_chat,
    )


def with_tokenizer(
    model: str | Path, tokenizer: PreTrainedTokenizerBase, store: str | Path | None
) -> Identity:
    """A name or a folder, read through another tokenizer than its own."""
    untouched = by_name(model, None, store)
    rules = json.dumps(_of_tokenizer(tokenizer), default=str)
    parts = untouched.revision, rules, tokenizer.chat_template, tokenizer.special_tokens_map
    revision = f"files-{digest(*parts)[:24]}"
    return replace(untouched, revision=revision, shelf=Shelf(revision, store), tokenizer=tokenizer)


def _switches(model: PreTrainedModel) -> list[tuple[str, str]]:
    """Plain attributes, such as the active adapter, a scale or a window. A probe can miss these."""

    def is_plain(value: object) -> bool:
        if isinstance(value, list | tuple | dict):
            return all(map(is_plain, value.values() if isinstance(value, dict) else value))
        return isinstance(value, str | int | float)

    return [
        (f"{path}.{name}", repr(value))
        for path, module in model.named_modules()
        for name, value in vars(module).items()
        if is_plain(value)
        and value not in ({}, [])
        and name not in ("training", "max_seq_len_cached")
    ]


def _of_tokenizer(tokenizer: PreTrainedTokenizerBase) -> list[object]:
    backend = getattr(tokenizer, "backend_tokenizer", None)
    if backend:
        # Each call leaves its padding and truncation behind in the backend; ours uses neither.
        rules = json.loads(backend.to_str()) | {"padding": None, "truncation": None}
    else:
        rules = {"vocabulary": tokenizer.get_vocab(), "example": tokenizer("An example.")}
    specials = tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.split_special_tokens
    return [type(tokenizer).__name__, rules, specials]


def _of_weights(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> str:
    # A module's printed form shows adapters and other surgery that leave the config as it was.
    described = [repr(model), model.config.to_dict(), *_of_tokenizer(tokenizer)]
    running = hashlib.sha256(json.dumps(described, default=str).encode())
    for name, tensor in model.state_dict().items():
        running.update(f"{name} {tensor.dtype}".encode())
        running.update(_bytes(tensor))
    return "weights-" + running.hexdigest()[:24]


def _bytes(tensor: Tensor) -> memoryview:
    if tensor.is_meta:
        raise ModelError("Some of this model's weights are offloaded. Load it whole.")
    return tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data
