"""How long a job will take: time a few of its rows, and scale by the tokens in the rest."""

from contextlib import closing
from time import perf_counter
from typing import Any

from .job import Job

_TRIAL_SECONDS, _TRIAL_ROWS = 8, 12  # the trial ends at whichever comes first


def time_left(job: Job) -> dict[str, Any]:
    """The rows, tokens and seconds that remain after the trial."""
    started, left = perf_counter(), {"rows": 0, "tokens": 0, "seconds": 0.0}
    with closing(job.stream()) as stream:
        for done, progress in enumerate(stream):
            if progress.rows and (done == _TRIAL_ROWS or progress.elapsed > _TRIAL_SECONDS):
                loading = (progress.first or started) - started  # `score` will do that again
                seconds = loading + (progress.seconds_left or 0)
                return {"rows": progress.rows, "tokens": progress.tokens, "seconds": seconds}
    return left
