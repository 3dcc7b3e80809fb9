"""Ask for scores."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Union, cast

import pandas as pd

from ..errors import InputError, ModelError
from ..rows import check_rows, without_results
from ..tokenizer import TokenizerLike, load_tokenizer
from .backends import Model, Models, identify
from .job import Job
from .run import run

if TYPE_CHECKING:
    import torch
    from distributed import Client

Dtype = Union[str, "torch.dtype"]
DTYPES = ("float32", "bfloat16", "float16")


def score(
    rows: pd.DataFrame,
    model: Models,
    joiner: str = "\n",
    pmi: bool = False,
    store: str | Path | None = None,
    *,
    tokenizer: TokenizerLike = None,
    revision: str | None = None,
    device: str | None = None,
    dtype: Dtype = "float32",
    skip_too_long: bool = False,
    trust_remote_code: bool = False,
    client: "Client | None" = None,
) -> pd.DataFrame:
    """The rows, once for each model, with each choice's log-likelihood in `logliks`.

    Each row is stored as it is computed, and never computed twice. Also added are `model`,
    `revision`, `dtype`, `joiner`, `scoring_path`, `prompt_tokens`, `choice_tokens` and
    `token_logliks`.

    Args:
        rows: A table of prompts and choices.
        model: A Hub name, `name@revision`, a folder, a `Server`, a loaded model, or a list of
            those.
        joiner: The text between prompt and choice.
        pmi: Also score the choices with no prompt, for `rule="pmi"`.
        store: The folder for stored results; by default your cache folder.
        tokenizer: For a loaded model, or a folder that has none: a name, a folder or a tokenizer.
        revision: A Hub model's branch, tag or commit.
        device: Such as "cpu" or "cuda:1"; by default a GPU if there is one.
        dtype: "float32", "bfloat16" or "float16".
        skip_too_long: Leave out, for every model, problems that one cannot fit.
        trust_remote_code: Let a model run code of its own.
        client: A Dask client, whose workers do the computing.

    >>> sb.score(rows, "HuggingFaceTB/SmolLM2-135M").logliks.map(len).max()
    np.int64(5)
    """
    jobs = jobs_for(rows, model, joiner, pmi, store, tokenizer, revision, dtype)
    return run(
        jobs,
        client=client,
        device=device,
        trust_remote_code=trust_remote_code,
        skip_too_long=skip_too_long,
    )


def jobs_for(
    rows: pd.DataFrame,
    model: Models,
    joiner: str = "\n",
    pmi: bool = False,
    store: str | Path | None = None,
    tokenizer: TokenizerLike = None,
    revision: str | None = None,
    dtype: Dtype = "float32",
    kind: Callable[..., Job] = Job,
) -> list[Job]:
    """A job for each model, which knows what the store lacks. Nothing is loaded yet."""
    rows, dtype = check_rows(rows), dtype_name(dtype)
    if not isinstance(joiner, str):
        raise InputError(f"joiner is text, such as ' '; not {joiner!r:.60}.")
    if joiner != "\n" and "row_joiner" in rows and rows.row_joiner.notna().any():
        raise InputError("These rows set their own joiner, in row_joiner. Change it there.")
    models = as_list(model, tokenizer)
    if revision and len(models) > 1:
        raise ModelError("revision= is for one model. In a list, write name@revision.")
    rows = without_results(rows) if kind is Job else rows
    identities = [identify(each, revision, store) for each in models]
    _refuse_repeats([(each.label, each.revision) for each in identities])
    return [kind(rows, each, joiner, pmi, each.dtype or dtype) for each in identities]


def dtype_name(dtype: Dtype) -> str:
    if (name := str(dtype).removeprefix("torch.")) not in DTYPES:
        raise InputError(f"dtype is one of {', '.join(DTYPES)}; not {name}.")
    return name


def as_list(model: Models, tokenizer: TokenizerLike = None) -> list[Model]:
    """One entry for each model. With a tokenizer, that is a pair."""
    pair = isinstance(model, tuple) and len(model) == 2 and hasattr(model[1], "get_vocab")
    several = pd.api.types.is_list_like(model) and not pair and not hasattr(model, "state_dict")
    models = list(cast(Iterable[Model], model)) if several else [cast(Model, model)]
    if not models:
        raise ModelError("Name at least one model.")
    _refuse_repeats([(str(each), "") for each in models if isinstance(each, str | Path)])
    loaded = None if tokenizer is None else load_tokenizer(tokenizer)
    return models if loaded is None else [(each, loaded) for each in models]


def _refuse_repeats(names: list[tuple[str, str]]) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ModelError(f"{repeated[0][0]} is listed twice. Name each model once.")
