"""How long a job will take: time a few of its rows, and scale by the tokens in the rest."""

from contextlib import closing
from pathlib import Path
from time import perf_counter
from typing import Any

import pandas as pd

from ..rows import Row
from .job import Job
from .models.kinds import Models
from .run import Options, compute, jobs_for, prepare
from .tasks import Likelihoods

# The trial ends at whichever comes first.
_TRIAL_SECONDS = 8
_TRIAL_ROWS = 12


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
    loading = Options.of(options)
    jobs = jobs_for(rows, model, Likelihoods(joiner, pmi), store, loading)
    prepare(jobs, loading)
    return pd.DataFrame({"model": job.identity.label} | _time_left(job) for job in jobs)


def _time_left(job: Job) -> Row:
    started = perf_counter()
    times = []
    sizes = []
    with closing(compute(job)) as stream:
        for size in stream:
            times.append(perf_counter() - started)
            sizes.append(size)
            if len(times) == _TRIAL_ROWS or times[-1] - times[0] > _TRIAL_SECONDS:
                break
    seconds = 0.0
    if job.pending:  # the first row's time includes loading, which `score` will pay again
        seconds_a_token = (times[-1] - times[0]) / sum(sizes[1:])
        seconds = times[0] + job.tokens_left() * seconds_a_token
    return {"rows": len(job.pending), "tokens": job.tokens_left(), "seconds": seconds}
