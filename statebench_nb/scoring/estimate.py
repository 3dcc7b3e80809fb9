"""How long a job will take: time a few of its rows, and scale by the tokens in the rest."""

from contextlib import closing
from pathlib import Path
from time import perf_counter
from typing import Any

import pandas as pd

from ..rows import Row
from .backends import Models
from .job import Job
from .run import prepare
from .scores import jobs_for

_TRIAL_SECONDS, _TRIAL_ROWS = 8, 12  # the trial ends at whichever comes first


def estimate(
    rows: pd.DataFrame,
    model: Models,
    joiner: str = "\n",
    pmi: bool = False,
    store: str | Path | None = None,
    **options: Any,
) -> pd.DataFrame:
    """What `score` has left to do: each model's `rows`, `tokens` and `seconds`.

    A few rows are scored, to time them on this machine, and are stored like any others.

    Args:
        rows: A table of prompts and choices.
        model: A Hub name, `name@revision`, a folder, a `Server`, a loaded model, or a list of
            those.
        joiner: The text between prompt and choice.
        pmi: Also score the choices with no prompt, for `rule="pmi"`.
        store: The folder for stored results; by default your cache folder.
        options: The other arguments of `score`, apart from `client`.

    >>> sb.estimate(rows, sb.MODELS).rows.tolist()
    [0, 0]
    """
    which = {key: options.pop(key) for key in ("tokenizer", "revision", "dtype") if key in options}
    prepare(jobs := jobs_for(rows, model, joiner, pmi, store, **which), **options)
    return pd.DataFrame({"model": job.identity.label} | _time_left(job) for job in jobs)


def _time_left(job: Job) -> Row:
    """The first row also pays for loading, as it will again in `score`."""
    started, times, sizes = perf_counter(), [], []
    with closing(job.stream()) as stream:
        for size in stream:
            times.append(perf_counter() - started)
            sizes.append(size)
            if len(times) == _TRIAL_ROWS or times[-1] - times[0] > _TRIAL_SECONDS:
                break
    left = job.tokens_left()
    seconds = times[0] + left * (times[-1] - times[0]) / sum(sizes[1:]) if left else 0.0
    return {"rows": len(job.pending), "tokens": left, "seconds": seconds}
