"""What we refuse and what we warn of. A notebook shows a refusal without a traceback."""

import logging
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import shorten

note = logging.getLogger(__package__).warning  # for what changes the wait, and not the result


class Brief(BaseException):
    """Its message says all that a user needs. Any other exception is a bug, and is shown whole."""

    def _render_traceback_(self) -> list[str]:  # IPython asks for this
        return [f"{type(self).__name__}: {self}"]


class InputError(Brief, ValueError):
    """A refusal of a user's input. Its message gives the cause and the way out."""


class ModelError(InputError):
    """A model that cannot be found, loaded or used."""


class NotFound(InputError, FileNotFoundError):
    """A file or folder that is not there."""


class Unreachable(Brief, ConnectionError):
    """The Hub or a server does not answer."""


class NotWritten(Brief, OSError):
    """Files that could not be written."""


class NotANumber(Brief, FloatingPointError):
    """A model gave NaN."""


class Interrupted(Brief, KeyboardInterrupt):
    """The user stopped a call before it had a result."""


def warn(message: str) -> None:
    """Without a path or a line of ours, which would mean nothing to the reader."""
    warnings.warn_explicit(message, UserWarning, "statebench_nb", 0)


def refusal(error: BaseException) -> str | None:
    """What the Hub meant, if it answered and said no."""
    return {
        401: "it did not accept your credentials (401). Run `hf auth login`, or unset HF_TOKEN.",
        403: "access is refused (403). Check the name; if it is gated, accept its terms on the "
        "Hub and run `hf auth login`.",
        429: "it is limiting your requests (429). Wait a few minutes, or run `hf auth login`.",
    }.get(getattr(getattr(error, "response", None), "status_code", 0))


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
        if refusal(cause):
            return ModelError(f"Cannot get {name} from the Hub: {refusal(cause)}")
        cause = cause.__cause__
    reason = " ".join(str(error).split())
    if "trust_remote_code" in reason:
        return ModelError(
            f"{name} runs code of its own. If you trust it, pass trust_remote_code=True."
        )
    return ModelError(f"Cannot load {name} ({type(error).__name__}: {shorten(reason, 300)})")


def out_of_memory(error: BaseException) -> bool:
    phrases = (
        *("out of memory", "can't allocate memory", "cannot allocate memory"),
        *("_alloc_failed", "invalid buffer size", "not enough memory"),  # cuBLAS, MPS, Windows
        *("paging file is too small", "bad allocation", "bad_alloc"),
    )
    return isinstance(error, MemoryError) or any(p in str(error).lower() for p in phrases)


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if out_of_memory(error):
            raise
        raise explain(name, error) from error


@contextmanager
def uninterrupted(
    message: str = "Stopped before any scoring. Run it again to go on.",
) -> Iterator[None]:
    """Hold back a stop until the end. torch, once half imported, cannot be imported again."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    stops = []
    handler = signal.signal(signal.SIGINT, lambda *_: stops.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if stops:
        raise Interrupted(message)
