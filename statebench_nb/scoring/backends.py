"""The one place that knows the back ends by name."""

from functools import partial
from typing import Any

from .identity import Identity, ModelError
from .requests import Backend


def connect(identity: Identity, dtype: str, device: str | None, trust_remote_code: bool) -> Any:
    """What computes for a model: its `limit`, `measured`, and back ends `score` and `answer`."""
    if hasattr(identity.source, "measured"):
        return identity.source
    from .local.backend import Local
    from .local.loading import Loader

    return Local(Loader(identity, dtype, device, trust_remote_code))


def for_scores(source: Any, client: Any) -> Backend:
    if client is None:
        return source.score
    if not hasattr(source, "loader"):
        raise ModelError("client= runs a model on Dask workers, and does not go with a Server.")
    from .cluster import on_workers

    return partial(on_workers, client, source.loader)
