"""The public boundary, where arguments are checked once."""

import inspect
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import wraps
from numbers import Integral, Real
from os import PathLike
from typing import ParamSpec, TypeVar, cast

import pandas as pd

from .errors import Brief, InputError, Interrupted

P = ParamSpec("P")
R = TypeVar("R")
Check = Callable[[object], bool]


def _instance_of(*kinds: type) -> Check:
    return lambda value: isinstance(value, kinds)


def _at_least(least: int, kind: type = Integral) -> Check:
    return lambda v: isinstance(v, kind) and not isinstance(v, bool) and cast(float, v) >= least


def _names(value: object) -> bool:
    if not isinstance(value, Iterable) or isinstance(value, pd.DataFrame):
        return False
    return isinstance(value, Iterator) or all(isinstance(name, Hashable) for name in value)


# An argument's name means the same in every public function.
_KINDS: list[tuple[str, Check, str]] = [
    (
        "rows pool scores table tokens results comparisons questions",
        lambda value: isinstance(value, pd.DataFrame) and value.columns.is_unique,
        "a DataFrame whose columns have distinct names",
    ),
    (
        "every each size max_new_tokens concurrency bins orders budget",
        _at_least(1),
        "a whole number, at least 1",
    ),
    ("start shots seed rotate", _at_least(0), "a whole number, at least 0"),
    ("n max_tokens max_assignments", _at_least(1, Real), "a number, at least 1"),
    (
        "both only_a only_b neither seconds margin timeout",
        _at_least(0, Real),
        "a number that is not negative",
    ),
    ("gap flip_rate alpha target chance", _instance_of(Real), "a number"),
    (
        "name formula joiner rule family revision until answer_is instruction",
        _instance_of(str),
        "text",
    ),
    ("store folder path out wording", _instance_of(str, PathLike), "a path or a name"),
    (
        "a b on pair x label series against condition",
        _instance_of(Hashable),
        "a single name or value",
    ),
    ("by shares strata columns order", _names, "a name or a list of names"),
    (
        "pmi skip_too_long trust_remote_code chat lettered anytime caption strict break_ties usual",
        lambda value: isinstance(value, Hashable) and value in (True, False),
        "True or False",
    ),
    ("formats filler", lambda value: not isinstance(value, pd.DataFrame), "as the manual says"),
    ("variables assignments", _instance_of(list, tuple, range), "a list of numbers"),
    ("legend", _instance_of(dict), "a dict from formats to their names"),
    ("palette", _instance_of(str, Mapping, list, tuple), "a palette's name, a list or a dict"),
    ("ax", lambda value: hasattr(value, "get_xlim"), "one Matplotlib axes"),
    ("client", lambda value: hasattr(value, "submit"), "a Dask client"),
    ("grader draw function", callable, "a function"),
]
_CHECKS = {name: (test, wanted) for names, test, wanted in _KINDS for name in names.split()}


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Check arguments by name, and keep our own frames out of a refusal's traceback."""
    signature = inspect.signature(function)

    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            for name, value in signature.bind(*args, **kwargs).arguments.items():
                declared = signature.parameters[name]
                optional = declared.default is None or "None" in str(declared.annotation)
                if name in _CHECKS and not (value is None and optional):
                    test, wanted = _CHECKS[name]
                    if not test(value):
                        raise InputError(f"{name} must be {wanted}; not {_shown(value)}.")
            return function(*args, **kwargs)
        except Brief as refused:
            raise refused.with_traceback(None) from None
        except KeyboardInterrupt:
            raise Interrupted("Stopped.") from None

    return checked


def _shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 and "\n" not in text else f"this {type(value).__name__}"
