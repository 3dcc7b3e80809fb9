"""Run a function of the user's on a model, and keep the table that it returns."""

import builtins
import copy
import inspect
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType, ModuleType

import pandas as pd
import pyarrow as pa

from ..errors import InputError, ModelError, note, uninterrupted
from ..problems.plan import digest
from ..rows import rename_clashes
from .backends import Models, identify
from .call_keys import keys_of_call
from .identity import Identity
from .older_keys import same_tokenizer
from .scores import Dtype, as_list, dtype_name
from .store import OWN_TOKENS, read_table, write_table


def record(
    function: Callable[..., pd.DataFrame],
    model: Models,
    *arguments: object,
    store: str | Path | None = None,
    device: str | None = None,
    dtype: Dtype = "float32",
    trust_remote_code: bool = False,
) -> pd.DataFrame:
    """The table `function(model, tokenizer, *arguments)` for each model, computed only once.

    It is stored under the weights, the function's code and its arguments. So that nothing else can
    change it, the function gets a model of its own, and sees no global name but those of modules.

    Args:
        function: Returns a DataFrame.
        model: A Hub name or a folder, or a list of those.
        arguments: Numbers, text, lists, dicts or tables.
        store: The folder for stored results; by default your cache folder.
        device: Such as "cpu" or "cuda:1"; by default a GPU if there is one.
        dtype: "float32", "bfloat16" or "float16".
        trust_remote_code: Let a model run code of its own.

    >>> def size(model, tokenizer):
    ...     return pd.DataFrame({"tokens": [len(tokenizer)]})
    >>> list(sb.record(size, folder))
    ['model', 'tokens']
    """
    if not isinstance(function, FunctionType) or function.__closure__:
        raise InputError("record takes a plain function, which gets all it needs as arguments.")
    try:
        inspect.signature(function).bind("model", "tokenizer", *arguments)
    except TypeError as error:
        raise InputError(
            f"record calls {function.__name__}(model, tokenizer, *arguments), which fails: "
            f"{error}. Give the function those parameters."
        ) from None
    dtype, keys, tables = dtype_name(dtype), keys_of_call(function, arguments), []
    for each in as_list(model):
        if not isinstance(each, str | Path) or re.match("https?://", str(each)):
            raise ModelError("record loads the model itself. Give a Hub name or a folder.")
        identity = identify(each, None, store)
        names = [
            f"tables/{digest(identity.revision, how, *key)[:32]}.parquet"
            for how in (dtype + OWN_TOKENS, dtype)
            for key in keys
        ]
        paths = (folder / name for name in names for folder in identity.shelf.folders)
        kept = next(filter(Path.is_file, paths), None)
        if kept and names[0].endswith(kept.name):
            table = pd.DataFrame(read_table(kept).to_pydict())
        elif kept and same_tokenizer(identity, trust_remote_code):
            write_table(identity.shelf.folder / names[0], older := read_table(kept))
            table = pd.DataFrame(older.to_pydict())
        else:
            table = _computed(function, arguments, identity, dtype, device, trust_remote_code)
            table = _stored(table, identity, names[0]) if names else table
        table = rename_clashes(table, ["model"])
        tables.append(table.assign(model=identity.label)[["model", *table]])
    return pd.concat(tables, ignore_index=True)


def _computed(
    function: FunctionType,
    arguments: tuple[object, ...],
    identity: Identity,
    dtype: str,
    device: str | None,
    trust_remote_code: bool,
) -> pd.DataFrame:
    with uninterrupted():
        import torch

        from .local.loading import Loader

    loader = Loader(identity, dtype, device, trust_remote_code)
    modules = {k: v for k, v in function.__globals__.items() if isinstance(v, ModuleType)}
    modules["__builtins__"] = builtins
    # Copies, since a function may change what it is given, and the next model must not see that.
    sealed = FunctionType(function.__code__, modules, argdefs=copy.deepcopy(function.__defaults__))
    sealed.__kwdefaults__ = copy.deepcopy(function.__kwdefaults__)

    def work(model: Models) -> Iterator[object]:
        try:
            with torch.no_grad():
                yield sealed(model, loader.tokenizer(), *copy.deepcopy(arguments))
        except NameError as error:
            raise InputError(
                f"{function.__name__} uses {error.name}, which is no argument or module. "
                "Pass it as an argument, so that the table is stored under its value."
            ) from None

    [table] = loader.stream(work)
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{function.__name__} must return a DataFrame.")
    numbered = not any(table.index.names) and table.index.equals(pd.RangeIndex(len(table)))
    table = table.reset_index(drop=numbered, allow_duplicates=True)
    return table.map(_without_tensors) if len(table) else table


def _without_tensors(cell: object) -> object:
    if isinstance(cell, list | tuple):
        return list(map(_without_tensors, cell))
    return cell.tolist() if hasattr(cell, "tolist") else cell


def _stored(table: pd.DataFrame, identity: Identity, name: str) -> pd.DataFrame:
    """The table as a rerun will read it."""
    try:
        arrow = pa.Table.from_pandas(table, preserve_index=False)
    except (pa.ArrowException, ValueError) as error:
        note(
            f"This table is not stored: {error.args[-1]}. "
            "Give each column its own name, and values of one kind."
        )
        return table
    write_table(identity.shelf.folder / name, arrow)
    identity.pin()
    return pd.DataFrame(arrow.to_pydict())
