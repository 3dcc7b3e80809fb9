"""Ask for scores, ask how long they will take, or read a committed table."""

from pathlib import Path
from typing import Any

import pandas as pd

from .committed import in_checkout
from ..rows import check_rows
from .identity import ModelError, identify
from .job import Job
from .store import read_table
from .timing import time_left

DTYPES = ("float32", "bfloat16", "float16")


def score(
    rows: pd.DataFrame,
    model: Any,
    joiner: str = "\n",
    pmi: bool = False,
    store: str | Path | None = None,
    *,
    tokenizer: Any = None,
    revision: str | None = None,
    device: str | None = None,
    dtype: Any = "float32",
    skip_too_long: bool = False,
    trust_remote_code: bool = False,
    client: Any = None,
) -> pd.DataFrame:
    """The rows, once for each model, with the log-likelihood of `joiner` and each choice.

    `model` is a Hub name, `name@revision`, a folder, a loaded model (with `tokenizer`, or as a
    pair), or a list of those. Each row is stored as it is computed, and never computed twice.
    With a Dask `client`, its workers do the computing.
    """
    jobs = _jobs(rows, model, tokenizer, revision, store, joiner, pmi, dtype)
    for job in jobs:  # a fault in the last model should not wait for hours of work on the first
        job.prepare(device, trust_remote_code, skip_too_long)
    return pd.concat([job.run(client) for job in jobs], ignore_index=True)


def estimate(
    rows: pd.DataFrame,
    model: Any,
    joiner: str = "\n",
    pmi: bool = False,
    store: str | Path | None = None,
    *,
    tokenizer: Any = None,
    revision: str | None = None,
    device: str | None = None,
    dtype: Any = "float32",
    skip_too_long: bool = False,
    trust_remote_code: bool = False,
) -> pd.DataFrame:
    """What `score` has left to do with these arguments: each model's rows, tokens and seconds.

    A few rows are scored, to time them on this machine, and are stored like any others.
    """
    jobs = _jobs(rows, model, tokenizer, revision, store, joiner, pmi, dtype)
    for job in jobs:
        job.prepare(device, trust_remote_code, skip_too_long)
    return pd.DataFrame({"model": job.identity.label} | time_left(job) for job in jobs)


def _jobs(
    rows: pd.DataFrame,
    model: Any,
    tokenizer: Any,
    revision: str | None,
    store: str | Path | None,
    joiner: str,
    pmi: bool,
    dtype: Any,
) -> list[Job]:
    check_rows(rows)
    dtype = str(dtype).removeprefix("torch.")
    if dtype not in DTYPES:
        raise ValueError(f"dtype is one of {', '.join(DTYPES)}; not {dtype}.")
    models = _as_list(model, tokenizer)
    if revision and len(models) > 1:
        raise ModelError("revision= is for one model. In a list, write name@revision.")
    return [Job(rows, identify(each, revision, store), joiner, pmi, dtype) for each in models]


def stored(name: str) -> pd.DataFrame:
    """A committed table: "published" (our scores in that wording), or the write-up's "reported"."""
    data = in_checkout("data")
    tables = {path.stem: path for path in data.iterdir() if path.suffix in (".parquet", ".csv")}
    if name not in tables:
        raise ValueError(
            f"There is no stored table {name!r}; there are {', '.join(sorted(tables))}."
        )
    if tables[name].suffix == ".csv":
        return pd.read_csv(tables[name])
    return pd.DataFrame(read_table(tables[name]).to_pydict())


def _as_list(model: Any, tokenizer: Any) -> list[Any]:
    if tokenizer is not None:
        model = (model, tokenizer)
    if isinstance(model, tuple) and len(model) == 2 and hasattr(model[0], "state_dict"):
        return [model]
    if tokenizer is not None:
        raise ModelError("tokenizer= goes with one loaded model. A name or folder brings its own.")
    models = list(model) if isinstance(model, list | tuple) else [model]
    if not models:
        raise ModelError("Name at least one model.")
    return models
