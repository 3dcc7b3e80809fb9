"""Run a function of the user's on a model, and keep the table that it returns."""

import ast
import inspect
import json
import re
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import pandas as pd
import pyarrow as pa

from ..arguments import public
from ..errors import InputError, ModelError, note
from ..problems.plan import digest
from ..scoring.backends import Models, identify
from ..scoring.identity import Identity
from ..scoring.scores import Dtype, as_list, dtype_name
from ..scoring.store import read_table, write_table


@public
def record(
    function: Callable[..., pd.DataFrame],
    model: Models,
    *arguments: Any,
    store: str | Path | None = None,
    device: str | None = None,
    dtype: Dtype = "float32",
    trust_remote_code: bool = False,
) -> pd.DataFrame:
    """The table `function(model, tokenizer, *arguments)` for each model, computed only once.

    It is stored under the weights, the function's code and its arguments. So that nothing else can
    change it, the function gets a model of its own, and sees no global name but those of modules.
    """
    if not isinstance(function, FunctionType) or function.__closure__:
        raise InputError("record takes a plain function, which gets all it needs as arguments.")
    dtype, code = dtype_name(dtype), _code(function)
    given = [arguments, function.__defaults__, function.__kwdefaults__]
    modules = {k: v for k, v in function.__globals__.items() if isinstance(v, ModuleType)}
    sealed = FunctionType(function.__code__, modules, argdefs=function.__defaults__)
    sealed.__kwdefaults__ = function.__kwdefaults__
    given_text, tables = json.dumps(given, default=_plain), []
    for each in as_list(model, None):
        if not isinstance(each, str | Path) or re.match("https?://", str(each)):
            raise ModelError("record loads the model itself. Give a Hub name or a folder.")
        identity = identify(each, None, store)
        name = f"tables/{digest(identity.revision, dtype, code, given_text)[:32]}.parquet"
        if kept := [f / name for f in identity.shelf.folders if (f / name).is_file()]:
            table = read_table(kept[0])
        else:
            table = _computed(sealed, arguments, identity, dtype, device, trust_remote_code)
            if code:
                write_table(identity.shelf.folder / name, table)
                if identity.commit and not identity.adapter:
                    identity.shelf.pin(identity.commit)
        frame = pd.DataFrame(table.drop_columns({"model"} & {*table.column_names}).to_pydict())
        tables.append(frame.assign(model=identity.label)[["model", *frame]])
    return pd.concat(tables, ignore_index=True)


def _computed(
    function: FunctionType, arguments: tuple[Any, ...], identity: Identity, *loading: Any
) -> pa.Table:
    import torch

    from ..scoring.local.loading import Loader

    loader = Loader(identity, *loading)

    def work(model: Models) -> Iterator[Any]:
        try:
            with torch.no_grad():
                yield function(model, loader.tokenizer(), *arguments)
        except NameError as error:
            raise InputError(
                f"{function.__name__} uses {error.name}, which is no argument or module. "
                "Pass it as an argument, so that the table is stored under its value."
            ) from None

    [table] = loader.stream(work)
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{function.__name__} must return a DataFrame.")
    labelled = any(table.index.names) or not pd.api.types.is_integer_dtype(table.index)
    return pa.Table.from_pandas(table.reset_index(drop=not labelled), preserve_index=False)


def _code(function: FunctionType) -> Any:
    """Its syntax, without layout or comments. `ast.dump` differs between versions of Python."""

    def tree(node: Any) -> Any:
        if isinstance(node, ast.AST):
            fields = [(k, tree(v)) for k, v in ast.iter_fields(node) if v is not None and v != []]
            return [type(node).__name__, fields]
        return list(map(tree, node)) if isinstance(node, list) else repr(node)

    try:
        # Two lambdas on one line would have the same source.
        if function.__name__ != "<lambda>":
            return tree(ast.parse(textwrap.dedent(inspect.getsource(function))))
    except OSError:
        pass
    note(f"The source of {function.__name__} cannot be read, so its table is not stored.")
    return None


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return value.to_dict("split")
    if isinstance(value, pd.Series):
        return [value.name, list(value.items())]
    if isinstance(value, range) or hasattr(value, "tolist"):
        return list(value) if isinstance(value, range) else value.tolist()
    if value is pd.NA:
        return None
    raise InputError(
        f"A {type(value).__name__} cannot be fingerprinted. Pass numbers, text, lists or tables."
    )
