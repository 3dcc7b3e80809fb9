"""The one place that knows the kinds of model, and their back ends."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union, cast

from ...errors import ModelError, uninterrupted
from ...rows import listed
from ...tokenizer import TokenizerLike, load_tokenizer
from ..requests import Backend, Source
from ..servers.server import Server
from .folders import by_name
from .identity import Identity

if TYPE_CHECKING:
    from distributed import Client
    from transformers import PreTrainedModel, PreTrainedTokenizerBase


Model = Union[
    str, Path, Server, "PreTrainedModel", tuple["PreTrainedModel", "PreTrainedTokenizerBase"]
]
Models = Model | Iterable[Model]


def identify(model: Model, revision: str | None, store: str | Path | None) -> Identity:
    """`model` is a Hub name (or `name@revision`), a folder, a loaded pair, or a server."""
    if isinstance(model, str) and re.match("https?://", model):
        model = Server(model)
    if isinstance(model, str | Path) and model != "":
        return by_name(model, revision, store)
    if revision:
        raise ModelError("revision= is for Hub names, and this model is not one.")
    if isinstance(model, tuple) and len(model) == 2:
        with uninterrupted():
            from .loaded import of_pair

        return of_pair(*model, store)
    if isinstance(model, Server):
        return model.identify(store)
    raise ModelError(
        "A model is a Hub name, a folder, a Server, or a loaded model with its tokenizer: "
        "score(rows, model, tokenizer=tokenizer)."
    )


def model_list(models: Models, tokenizer: TokenizerLike = None) -> list[Model]:
    """One entry for each model. With a tokenizer, that is a pair."""
    is_pair = isinstance(models, tuple) and len(models) == 2 and hasattr(models[1], "get_vocab")
    is_loaded = hasattr(models, "state_dict")
    entries: list[Any] = [models] if is_pair or is_loaded else listed(models)
    if not entries:
        raise ModelError("Name at least one model.")
    refuse_repeats([(str(entry), "") for entry in entries if isinstance(entry, str | Path)])
    if tokenizer is None:
        return entries
    tokenizer = load_tokenizer(tokenizer)
    return [(entry, tokenizer) for entry in entries]


def refuse_repeats(names_and_revisions: list[tuple[str, str]]) -> None:
    for model in names_and_revisions:
        if names_and_revisions.count(model) > 1:
            raise ModelError(f"{model[0]} is listed twice. Name each model once.")


def connect(
    identity: Identity, dtype: str, device: str | None, trust_remote_code: bool, stoppable: bool
) -> Source:
    if hasattr(identity.source, "measured"):  # a server
        return cast(Source, identity.source)
    with uninterrupted():
        from ..local.backend import Local
        from ..local.loading import Loader

    return Local(Loader(identity, dtype, device, trust_remote_code), stoppable)


def for_scores(source: Source, client: "Client | None") -> Backend:
    if client is None:
        return source.score
    if not hasattr(source, "loader"):
        raise ModelError("client= runs a model on Dask workers, and does not go with a Server.")
    from ..local.cluster import on_workers

    return partial(on_workers, client, source.loader)
