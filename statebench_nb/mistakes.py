"""The public boundary: arguments are checked once, and a user's mistake is reported briefly."""

import dis
import inspect
import logging
import traceback
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial, wraps
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar, cast

import pandas as pd

F = TypeVar("F", bound=Callable[..., Any])
_PACKAGE = str(Path(__file__).parent)
note = logging.getLogger(__package__).warning  # for what changes the wait, and not the result


def _is(*kinds: Any) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kinds)


def _from(least: int, kind: Any = Integral) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind) and not isinstance(value, bool) and value >= least


def _columns(value: Any) -> bool:
    flat = isinstance(value, Iterable) and not isinstance(value, pd.DataFrame)
    return flat and (isinstance(value, Iterator) or all(isinstance(v, Hashable) for v in value))


# An argument's name means the same in every public function.
_KINDS: list[tuple[str, Callable[[Any], bool], str]] = [
    (
        "rows pool scores table tokens results comparisons questions",
        lambda value: isinstance(value, pd.DataFrame) and value.columns.is_unique,
        "a DataFrame whose columns have distinct names",
    ),
    ("every each size max_new_tokens concurrency bins", _from(1), "a whole number, at least 1"),
    ("start shots seed rotate", _from(0), "a whole number, at least 0"),
    ("n max_tokens max_assignments", _from(1, Real), "a number, at least 1"),
    (
        "both only_a only_b neither seconds margin timeout",
        _from(0, Real),
        "a number that is not negative",
    ),
    ("gap flip_rate alpha target chance", _is(Real), "a number"),
    ("name formula joiner rule family revision width until answer_is", _is(str), "text"),
    ("store folder path out wording", _is(str, PathLike), "a path or a name"),
    ("a b on pair x label series against condition", _is(Hashable), "a single name or value"),
    ("by shares strata columns", _columns, "a name or a list of names"),
    (
        "pmi skip_too_long trust_remote_code chat lettered anytime caption strict break_ties",
        lambda value: isinstance(value, Hashable) and value in (True, False),
        "True or False",
    ),
    ("formats filler", lambda value: not isinstance(value, pd.DataFrame), "as the manual says"),
    ("variables assignments", _is(list, tuple, range), "a list of numbers"),
    ("legend", _is(dict), "a dict from formats to their names"),
    ("ax", lambda value: hasattr(value, "get_xlim"), "one Matplotlib axes"),
    ("client", lambda value: hasattr(value, "submit"), "a Dask client"),
    ("grader draw function", callable, "a function"),
]
_CHECKS = {name: (test, wanted) for names, test, wanted in _KINDS for name in names.split()}


def public(function: F) -> F:
    """Check arguments by name. Show a mistake or an interrupt briefly, and our own bugs in full."""
    signature = inspect.signature(function)

    @wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        try:
            for name, value in signature.bind(*args, **kwargs).arguments.items():
                declared = signature.parameters[name]
                optional = declared.default is None or "None" in str(declared.annotation)
                if name in _CHECKS and not (value is None and optional):
                    test, wanted = _CHECKS[name]
                    if not test(value):
                        raise ValueError(f"{name} must be {wanted}; not {_shown(value)}.")
            return function(*args, **kwargs)
        except (ValueError, OSError, FloatingPointError, KeyboardInterrupt) as error:
            if not isinstance(error, KeyboardInterrupt) and not _deliberate(error):
                raise
            lines = [f"{type(error).__name__}: {str(error) or 'Stopped.'}"]
            error._render_traceback_ = partial(list, lines)  # type: ignore[union-attr]  # IPython's
            raise error.with_traceback(None) from None

    return cast(F, checked)


def warn(message: str) -> None:
    """Warn at the user's own line, however deep the call."""
    ours = (
        frame.f_code.co_filename.startswith(_PACKAGE) for frame, _ in traceback.walk_stack(None)
    )
    warnings.warn(message, stacklevel=2 + next((i for i, own in enumerate(ours) if not own), 0))


def _deliberate(error: BaseException) -> bool:
    """Whether one of our `raise` statements made it, rather than a call that went wrong."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    if trace is None or not trace.tb_frame.f_code.co_filename.startswith(_PACKAGE):
        return False
    return dis.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"


def _shown(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 and "\n" not in text else f"this {type(value).__name__}"
