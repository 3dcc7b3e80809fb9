"""The one place that knows the kinds of model, and their back ends."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Union, cast, runtime_checkable

from ..errors import ModelError
from ..hooks import extra
from .identity import Identity, by_name
from .requests import Backend, Source

if TYPE_CHECKING:
    from distributed import Client
    from transformers import PreTrainedModel, PreTrainedTokenizerBase


@runtime_checkable
class Served(Protocol):
    """A model that can say for itself which it is, as a `Server` does."""

    def identify(self, store: str | Path | None) -> Identity: ...


Model = Union[
    str, Path, Served, "PreTrainedModel", tuple["PreTrainedModel", "PreTrainedTokenizerBase"]
]
Models = Model | Iterable[Model]
Tokenizer = Union["PreTrainedTokenizerBase", None]


def identify(model: Model, revision: str | None, store: str | Path | None) -> Identity:
    """`model` is a Hub name (or `name@revision`), a folder, a loaded pair, or a server."""
    if isinstance(model, str) and re.match("https?://", model):
        model = extra("Server")(model)
    if isinstance(model, str | Path) and model != "":
        return by_name(model, revision, store)
    if revision:
        raise ModelError("revision= is for Hub names, and this model is not one.")
    if isinstance(model, tuple) and len(model) == 2:
        return extra("with_tokenizer" if isinstance(model[0], str | Path) else "of_loaded")(
            *model, store
        )
    if isinstance(model, Served):
        return model.identify(store)
    raise ModelError(
        "A model is a Hub name, a folder, a Server, or a loaded model with its tokenizer: "
        "score(rows, model, tokenizer=tokenizer)."
    )


def connect(identity: Identity, dtype: str, device: str | None, trust_remote_code: bool) -> Source:
    if hasattr(identity.source, "measured"):
        return cast(Source, identity.source)
    from .local.backend import Local
    from .local.loading import Loader

    return Local(Loader(identity, dtype, device, trust_remote_code))


def for_scores(source: Source, client: "Client | None") -> Backend:
    if client is None:
        return source.score
    if not hasattr(source, "loader"):
        raise ModelError("client= runs a model on Dask workers, and does not go with a Server.")
    return partial(extra("on_workers"), client, source.loader)
