"""Take over what an earlier release stored under a key that knew less, where it is still right."""

from functools import partial

import numpy as np

from ..columns import Row
from ..scoring.identity import Identity
from ..scoring.job import Job
from ..scoring.requests import Request
from ..scoring.tokens import in_template


def adopt(job: Job) -> None:
    """Chats and plain rows are each taken over if the model gives the same on their longest."""
    identity: Identity | None = job.identity
    while identity and job.pending:
        records = job.shelf_of(identity).look_up(job.former_keys(identity)).to_pylist()
        stored = {key: old for key, old in zip(job.keys, records, strict=True) if old["key"]}
        for chat in (False, True):
            found = [r for key, r in job.pending.items() if key in stored and r.chat == chat]
            if found and _still_right(job, max(found, key=lambda r: r.size), stored):
                for request in (request for request in found if request.key in job.pending):
                    job.keep(request.key, stored[request.key])
        identity = identity.former


def _still_right(job: Job, request: Request, stored: dict[str, Row]) -> bool:
    then = stored[request.key]
    if job.identity.former is None:  # a name or a folder: only the answer's place can have moved
        if "generated" in then:  # it was cut at a blank line
            return False
        opening = partial(in_template, job.source.tokenizer, request.prompt)  # type: ignore[attr-defined]
        return opening(at_answer=True) == opening(at_answer=False)
    [(key, now)] = job._backend(None)([request])
    job.keep(key, now)
    if "generated" in now:
        return bool(now["generated"].startswith(then["generated"])) and (
            now["cut_off"] == then["cut_off"] or not request.chat and not then["cut_off"]
        )
    new, old = (np.concatenate(record["token_logliks"]) for record in (now, then))
    return new.shape == old.shape and np.allclose(new, old, rtol=0, atol=1e-3)
