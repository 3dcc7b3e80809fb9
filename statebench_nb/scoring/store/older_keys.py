"""Find what earlier releases stored, under keys that knew less than today's.

Keys are hashes, so no script can migrate a store. A result that is found here, and is still right,
is stored again under today's key. Nothing is removed.

    0.2  and 0.1 knew nothing of a model's chat template or stop tokens
    0.3  cut text as `AutoTokenizer` does
    0.4  took only the rules for splitting from tokenizer.json, and gave every template plain text
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...errors import ModelError, warn
from ...problems.replies import reply_reader
from ..job import Job
from ..requests import Record, Request
from ..tokens import encode, in_template, needs_parts
from .shelf import OLDER_RELEASES

# How each earlier release cut a text, given its tokenizer. Before `encode` changes, copy it here,
# and name the copy for every release that used it.
_ENCODE = {"0.4": encode, "0.3": encode, "0.2": encode}


class _Older(NamedTuple):
    """What one release stored on one shelf, for rows that are pending."""

    release: str
    revision: str
    records: dict[str, Record]  # by today's key; each holds its own as "key"


def has_older(job: Job) -> bool:
    return any(older.records for older in _older(job, OLDER_RELEASES))


def use_unchecked(job: Job, releases: Sequence[str]) -> None:
    """With no tokenizer to check them by, older results are used as they are, and marked."""
    for older in _older(job, releases):
        if older.revision == job.identity.revision:
            job.use_unchecked({key: record["key"] for key, record in older.records.items()})


def warn_unchecked(label: str) -> None:
    warn(
        f"An earlier release stored these results for {label}. Its tokenizer is not at hand, so "
        "they were not checked against today's tokens. The column `unchecked` marks them."
    )


def needs_tokenizer_once(label: str, error: ModelError) -> ModelError:
    return ModelError(
        f"An earlier release stored results for {label}. To check them, its config and tokenizer "
        f"are needed once, but not its weights. {error}"
    )


def adopt(job: Job) -> None:
    """Store under today's keys whatever is still right."""
    candidates = list(_older(job, OLDER_RELEASES))
    for older in candidates:  # so that `inventory` counts a row once, under however many keys
        for key, record in older.records.items():
            request = job.pending[key]
            job.pending[key] = replace(request, older_keys=(*request.older_keys, record["key"]))
    for older in candidates:
        for chat in (False, True):
            pending = (job.pending[key] for key in older.records if key in job.pending)
            requests = _with_same_tokens(job, [r for r in pending if r.chat == chat], older.release)
            right = [r.key for r in _still_right(job, requests, older) if r.key in job.pending]
            if right:
                job.keep({key: older.records[key] for key in right}, are_copies=True)


def _older(job: Job, releases: Sequence[str]) -> Iterator[_Older]:
    todays_keys = job.keys
    shelves = {job.identity.revision: job.identity.shelf} | job.identity.earlier
    for revision, shelf in shelves.items():
        identity = replace(job.identity, revision=revision)
        for release in releases:
            keys = job.task.keys(job.rows, identity, job.dtype, release)
            found = zip(todays_keys, job.task.shelf(shelf).look_up(keys).to_pylist(), strict=True)
            records = {key: record for key, record in found if record["key"] and key in job.pending}
            yield _Older(release, revision, records)


def _with_same_tokens(job: Job, requests: list[Request], release: str) -> list[Request]:
    source: Any = job.source
    if not requests or not hasattr(source, "loader"):  # a server cuts its own tokens
        return requests
    if requests[0].chat and needs_parts(source.tokenizer):  # the question was not in the prompt
        return []
    as_then = partial(_ENCODE[release], source.loader.tokenizer(release))
    return [r for r in requests if as_then(r.prompt, r.joiner, r.choices, r.chat) == r.tokens]


def _still_right(job: Job, requests: list[Request], older: _Older) -> list[Request]:
    """Of requests whose tokens are unchanged, those that nothing else has changed."""
    if not requests:
        return []
    identity = job.identity
    longest = max(requests, key=lambda request: request.size)
    on_own_shelf = older.revision == identity.revision
    had_sound_keys = older.release not in ("0.2", "0.3")
    if on_own_shelf and (had_sound_keys or (older.release == "0.3" and not identity.adapter)):
        return requests
    if identity.adapter or identity.earlier or not isinstance(identity.source, str):
        # Such a key may be another model's, as an adapter's once held its base's scores.
        return requests if _answers_alike(job, longest, older.records[longest.key]) else []
    if "generated" in older.records[longest.key]:
        return _whole_replies(job, requests, older)
    if not longest.chat:
        return requests
    # Release 0.2 scored a choice where the model starts to write, which may be in its reasoning.
    tokenizer = job.source.tokenizer  # type: ignore[attr-defined]
    at_start = in_template(tokenizer, longest.prompt)
    return requests if at_start == in_template(tokenizer, longest.prompt, at_answer=True) else []


def _answers_alike(job: Job, request: Request, then: Record) -> bool:
    """Ask the model again, store what it says, and compare."""
    [(key, now)] = job.task.backend(job.source, None)([request])
    job.keep({key: now}, are_copies=True)
    if "generated" in now:
        ended_early = not request.chat and not then["cut_off"]  # at a blank line
        ends_alike = now["cut_off"] == then["cut_off"] or ended_early
        return ends_alike and now["generated"].startswith(then["generated"])
    new = np.concatenate(now["token_logliks"])
    old = np.concatenate(then["token_logliks"])
    return new.shape == old.shape and np.allclose(new, old, rtol=0, atol=1e-3)


def _whole_replies(job: Job, requests: list[Request], older: _Older) -> list[Request]:
    """Outside a chat, release 0.2 ended a reply at a blank line, perhaps before its answer."""
    read = reply_reader()
    rows = job.rows.to_dict("records")

    def is_whole(request: Request) -> bool:
        reply = older.records[request.key]
        if request.chat or reply["cut_off"]:
            return True
        return read(rows[request.position] | reply) != "unreadable"

    return list(filter(is_whole, requests))
