"""What tells one call of a user's function from another: its code, and its arguments."""

import ast
import inspect
import json
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType

import pandas as pd

from ...errors import InputError, note


def keys_of_call(
    function: FunctionType, arguments: tuple[object, ...]
) -> list[tuple[object, object]]:
    """The call's key, then its older one. Neither, if its code cannot be known."""
    given = [arguments, function.__defaults__, function.__kwdefaults__]
    typed = json.dumps(_typed(given))
    source = _source(function)
    if source is None:
        return []
    syntax = ast.parse(source)
    older = _tree(syntax), _as_in_release_0_2(given)
    for node in ast.walk(syntax):
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return [(_tree(syntax), f"typed {typed}"), older]


def _source(function: FunctionType) -> str | None:
    """Its text, if that is what runs. Bytecode is no key, since it differs between Pythons."""
    name = function.__name__
    why = "cannot be read"
    with suppress(OSError, SyntaxError):
        if name != "<lambda>":  # two on one line would have the same source
            source = textwrap.dedent(inspect.getsource(function))
            # A module is compiled whole, and a notebook's cell statement by statement.
            for text in (source, "".join(inspect.findsource(function)[0])):
                compiled = _within(compile(text, name, "exec", dont_inherit=True))
                if _behaviour(function.__code__) in map(_behaviour, compiled):
                    return source if source.lstrip().startswith(("@", f"def {name}")) else None
            why = "has changed since it was imported (reload it)"
    note(f"The source of {name} {why}, so its table is not stored.")
    return None


def _within(code: CodeType) -> Iterator[CodeType]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from (inner, *_within(inner))


def _behaviour(code: CodeType) -> object:
    constants = [_behaviour(c) if isinstance(c, CodeType) else (type(c), c) for c in code.co_consts]
    return code.co_name, code.co_code, code.co_names, code.co_varnames, constants


def _tree(node: object) -> object:
    """Syntax, without layout or comments. `ast.dump` differs between versions of Python."""
    if isinstance(node, ast.AST):
        fields = [(k, _tree(v)) for k, v in ast.iter_fields(node) if v is not None and v != []]
        return [type(node).__name__, fields]
    return list(map(_tree, node)) if isinstance(node, list) else repr(node)


def _typed(value: object) -> object:
    """For JSON, which would write a tuple as a list and a number's key as text."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, pd.DataFrame | pd.Series):
        parts = value.items() if isinstance(value, pd.DataFrame) else [(value.name, value)]
        held: object = [value.index.tolist(), [(n, c.dtype.kind, c.tolist()) for n, c in parts]]
    elif isinstance(value, dict):
        held = list(value.items())
    elif isinstance(value, set | frozenset):
        held = sorted(value, key=repr)
    elif isinstance(value, list | tuple):
        return [type(value).__name__, *map(_typed, value)]
    elif hasattr(value, "tolist"):
        held = [str(getattr(value, "dtype", "")), value.tolist()]
    elif isinstance(value, range) or value is pd.NA:
        held = repr(value)
    else:
        raise InputError(
            f"A {type(value).__name__} cannot be fingerprinted. "
            "Pass numbers, text, lists, dicts or tables."
        )
    return [type(value).__name__, _typed(held)]


def _as_in_release_0_2(arguments: list) -> str | None:
    """It took no set, nor tuples as keys."""
    with suppress(TypeError):
        return json.dumps(arguments, default=_untyped)
    return None


def _untyped(value: object) -> object:
    if isinstance(value, pd.DataFrame):
        return value.to_dict("split")
    if isinstance(value, pd.Series):
        return [value.name, list(value.items())]
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    if value is pd.NA:
        return None
    raise TypeError
