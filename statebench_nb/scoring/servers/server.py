"""A running inference server, as a model: llama.cpp, vLLM, SGLang or any OpenAI-compatible one."""

from pathlib import Path
from urllib.parse import urlsplit

from ...errors import ModelError, note
from ...rows import digest, require_whole
from ..models.identity import Identity
from ..store.shelf import Shelf, Unstored
from .http import Connection
from .served import Served


class Server:
    """A running inference server. It goes wherever a model goes.

    Args:
        url: Its address.
        model: Which of its models to use, if it has several.
        key_variable: The environment variable that holds its key, which is sent to `url` alone.
        concurrency: The most rows in flight.
        timeout: Seconds to wait for one reply.

    >>> sb.Server("http://localhost:8080", "my-model")
    my-model@localhost:8080
    """

    def __init__(
        self,
        url: str,
        model: str | None = None,
        *,
        key_variable: str = "STATEBENCH_API_KEY",
        concurrency: int = 4,
        timeout: float = 600,
    ) -> None:
        require_whole(1, concurrency=concurrency)
        parts = urlsplit(str(url))
        if parts.username or parts.password or parts.query:
            raise ModelError(
                f"An address holds no credentials or query. Put a key in ${key_variable}."
            )
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ModelError("A server's address looks like http://localhost:8080.")
        self.url = str(url).rstrip("/").removesuffix("/v1")
        self.model = model
        self.key_variable = key_variable
        self.concurrency = concurrency
        self.timeout = timeout

    def __repr__(self) -> str:
        return f"{self.model or 'server'}@{urlsplit(self.url).netloc}"

    def identify(self, store: str | Path | None) -> Identity:
        """By what it reports and what it puts out, so another model at this address is a miss."""
        served = Served(
            Connection(self.url, self.key_variable, self.timeout), self.model, self.concurrency
        )
        revision = f"server-{digest(served.api.reported, served.fingerprint)[:24]}"
        label = f"{served.api.name}@{urlsplit(self.url).netloc}"
        shelf = Shelf(revision, store)
        why = served.cannot_be_told_apart
        if why:
            note(f"{label} {why}, so it cannot be told from its successor, and nothing is stored.")
            return Identity(
                label, revision, Unstored(), served, dtype="server", earlier={revision: shelf}
            )
        return Identity(
            label,
            revision,
            shelf,
            served,
            dtype="server",
            chat_fingerprint=lambda: digest(served.chat_probe),
        )
