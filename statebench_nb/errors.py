"""What we refuse and what we warn of. A notebook shows a refusal without a traceback."""

import logging
import sys
import traceback
import warnings
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from IPython import InteractiveShell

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
    """Warn at the user's own line. In a notebook: once for each cell, and with no path."""
    if shell := notebook_shell():
        return _warn_once(message, shell.execution_count)
    package, stack = str(Path(__file__).parent), traceback.walk_stack(None)
    inside = (frame.f_code.co_filename.startswith(package) for frame, _ in stack)
    warnings.warn(message, stacklevel=2 + next((i for i, own in enumerate(inside) if not own), 0))


@lru_cache(256)
def _warn_once(message: str, cell: int) -> None:
    warnings.warn_explicit(message, UserWarning, "statebench_nb", 0)


def notebook_shell() -> "InteractiveShell | None":
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


def refusal(error: BaseException) -> str | None:
    """What the Hub meant, if it answered and said no."""
    return {
        401: "it did not accept your credentials (401). Run `hf auth login`, or unset HF_TOKEN.",
        403: "access is refused (403). Check the name; if it is gated, accept its terms on the "
        "Hub and run `hf auth login`.",
        429: "it is limiting your requests (429). Wait a few minutes, or run `hf auth login`.",
    }.get(getattr(getattr(error, "response", None), "status_code", 0))
