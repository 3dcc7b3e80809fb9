"""Scores that release 0.1 stored for a loaded model, when its key held the weights alone."""

from contextlib import closing
from typing import Any

import numpy as np

from .job import Job


def adopt(job: Any) -> None:
    """Copy them to the model's present key, if it still gives the same on the longest of them."""
    if type(job) is not Job:
        return
    former = Job(job.rows, job.identity.former, job.joiner, job.pmi, job.dtype)  # type: ignore[arg-type]
    records = zip(job.keys, former.shelf.look_up(former.keys).to_pylist(), strict=True)
    if found := {key: record for key, record in records if record["key"] and key in job.pending}:
        longest = max((job.pending[key] for key in found), key=lambda request: request.length)
        with closing(job._backend(None)([longest])) as results:  # type: ignore[type-var]
            key, fresh = next(results)
        job.keep(key, fresh)
        now, then = (np.concatenate(r["token_logliks"]) for r in (fresh, found.pop(key)))
        if now.shape == then.shape and np.allclose(now, then, rtol=0, atol=1e-3):
            for key, record in found.items():
                job.keep(key, record)
