"""Run a function of the user's on a model, and keep the table that it returns."""

import builtins
import copy
import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import pandas as pd
import pyarrow as pa

from ..errors import InputError, ModelError, note, uninterrupted
from ..rows import digest, rename_clashes
from ..tokenizer import TokenizerLike
from .models.identity import Identity
from .models.kinds import Models, identify, model_list
from .run import Dtype, Options
from .store.call_keys import keys_of_call
from .store.older_keys import needs_tokenizer_once, warn_unchecked
from .store.shelf import OLDER_RELEASES, RELEASE, TOKEN_RULES, StoreError, read_table, write_table


def record(
    function: Callable[..., pd.DataFrame],
    model: Models,
    *arguments: object,
    store: str | Path | None = None,
    device: str | None = None,
    dtype: Dtype = "float32",
    trust_remote_code: bool = False,
    tokenizer: TokenizerLike = None,
    revision: str | None = None,
) -> pd.DataFrame:
    """The table `function(model, tokenizer, *arguments)` for each model, computed only once.

    It is stored under the weights, the function's code and its arguments. So that nothing else can
    change it, the function gets a model of its own, and sees no global name but those of modules.

    Args:
        function: Returns a DataFrame.
        model: A Hub name or a folder, or a list of those.
        arguments: Numbers, text, lists, dicts or tables.
        store: The folder for stored results; by default your cache folder.
        device: As in `score`.
        dtype: "float32", "bfloat16" or "float16".
        trust_remote_code: Let a model run code of its own.
        tokenizer: In place of the model's own.
        revision: A Hub model's branch, tag or commit.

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
    options = Options(tokenizer, revision, dtype, device, trust_remote_code)
    keys = keys_of_call(function, arguments)
    tables = []
    for entry in model_list(model, tokenizer):
        source = entry[0] if isinstance(entry, tuple) else entry
        if not isinstance(source, str | Path) or re.match("https?://", str(source)):
            raise ModelError("record loads the model itself. Give a Hub name or a folder.")
        identity = identify(entry, revision, store)
        table = _stored_table(identity, keys, options) if keys else None
        if table is None:
            table = _computed(function, arguments, _loader(identity, options))
            if keys:
                table = _keep(table, identity, keys, options)
        table = rename_clashes(table, ["model"])
        tables.append(table.assign(model=identity.label)[["model", *table]])
    return pd.concat(tables, ignore_index=True)


def _file_names(identity: Identity, keys: list, options: Options, release: str) -> list[str]:
    method = (identity.dtype or options.dtype_name) + TOKEN_RULES[release]
    return [f"{digest(identity.revision, method, *key)[:32]}.parquet" for key in keys]


def _files(identity: Identity, keys: list, options: Options, release: str) -> list[Path]:
    names = _file_names(identity, keys, options, release)
    paths = (folder / "tables" / name for name in names for folder in identity.shelf.folders)
    return [path for path in paths if path.is_file()]


def _stored_table(identity: Identity, keys: list, options: Options) -> pd.DataFrame | None:
    """Today's; or an earlier release's, if the function would get the same tokenizer now."""
    for release in TOKEN_RULES:
        files = _files(identity, keys, options, release)
        if not files:
            continue
        table = pd.DataFrame(read_table(files[0]).to_pydict())
        if release == RELEASE:
            return table
        try:
            identity.check_unchanged()
            same = _same_tokenizer(_loader(identity, options), release)
        except ModelError as error:
            if not identity.is_gone and release != "0.4":
                raise needs_tokenizer_once(identity.label, error) from None
            warn_unchecked(identity.label)
            return table.assign(unchecked=True)
        if same:
            with suppress(StoreError):  # a store that is only read is checked each time
                _write(read_table(files[0]), identity, keys, options)
            return table
    return None


def _same_tokenizer(loader: Any, release: str) -> bool:
    def rules(tokenizer: Any) -> str | None:
        return tokenizer.backend_tokenizer.to_str() if tokenizer.is_fast else None

    return rules(loader.tokenizer(release)) == rules(loader.tokenizer())


def _loader(identity: Identity, options: Options) -> Any:
    with uninterrupted():
        from .local.loading import Loader

    dtype = identity.dtype or options.dtype_name
    return Loader(identity, dtype, options.device, options.trust_remote_code)


def _computed(function: FunctionType, arguments: tuple[object, ...], loader: Any) -> pd.DataFrame:
    import torch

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


def _keep(table: pd.DataFrame, identity: Identity, keys: list, options: Options) -> pd.DataFrame:
    """Store the table, and give it as a rerun will read it."""
    try:
        arrow = pa.Table.from_pandas(table, preserve_index=False)
    except (pa.ArrowException, ValueError) as error:
        note(
            f"This table is not stored: {error.args[-1]}. "
            "Give each column its own name, and values of one kind."
        )
        return table
    _write(arrow, identity, keys, options)
    return pd.DataFrame(arrow.to_pydict())


def _write(table: pa.Table, identity: Identity, keys: list, options: Options) -> None:
    name = _file_names(identity, keys, options, RELEASE)[0]
    older = [p.name for release in OLDER_RELEASES for p in _files(identity, keys, options, release)]
    write_table(identity.shelf.folder / "tables" / name, table, replaces=older)
    identity.pin()
