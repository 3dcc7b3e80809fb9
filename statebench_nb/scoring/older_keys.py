"""Find what earlier releases stored, under keys that knew less than today's.

Keys are hashes, so no script can migrate a store. A result that is found here, and is still right,
is stored again under today's key. Nothing is removed.
"""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..problems.replies import reply_reader
from ..rows import Row
from .requests import Request
from .store import Shelf
from .tokens import in_template

if TYPE_CHECKING:
    from .job import Job


def as_first_stored(
    revision: str, of_all_files: Callable[[], str], store: str | Path | None
) -> str:
    """Releases 0.1 and 0.2 fingerprinted every file of a folder. Where they stored, it stays."""
    shelf = Shelf(revision, store)
    if shelf.folder.exists():
        return shelf.noted("stored-as") or revision
    noted = (
        {"name", "stored-as"} & set(os.listdir(p)) for p in shelf.folder.parent.glob("files-*/")
    )
    # Only if a shelf has no note is it worth reading an optimiser's gigabytes.
    if not all(noted) and Shelf(former := of_all_files(), store).folder.exists():
        shelf.note("stored-as", former)
        return former
    return revision


def adopt(job: "Job") -> None:
    """Take over the chats, answers and loaded models' scores of releases 0.1 and 0.2."""
    identity, method = job.identity, job.method.replace("greedy 2", "greedy 1")
    for revision, shelf in ({identity.revision: identity.shelf} | identity.earlier).items():
        records = job.shelf_of(shelf).look_up(job.keys_under(revision, method, "")).to_pylist()
        stored = {key: old for key, old in zip(job.keys, records, strict=True) if old["key"]}
        for chat in (False, True):
            found = [r for key, r in job.pending.items() if key in stored and r.chat == chat]
            for request in _still_right(job, found, stored) if found else ():
                if request.key in job.pending:
                    job.keep(request.key, stored[request.key])


def _still_right(job: "Job", found: list[Request], stored: dict[str, Row]) -> list[Request]:
    longest = max(found, key=lambda request: request.size)
    then = stored[longest.key]
    if not isinstance(job.identity.source, str):  # a loaded model or a server: ask it again
        [(key, now)] = job.backend(None)([longest])
        job.keep(key, now)
        return found if _alike(now, then, longest.chat) else []
    if "generated" in then:  # outside a chat it was cut at a blank line, perhaps too soon
        read, rows = reply_reader(), job.rows.to_dict("records")
        whole = {r.key for r in found if r.chat or stored[r.key]["cut_off"]}
        return [
            r
            for r in found
            if r.key in whole or read(rows[r.position] | stored[r.key]) != "unreadable"
        ]
    opening = partial(in_template, job.source.tokenizer, longest.prompt)  # type: ignore[attr-defined]
    return found if opening(at_answer=True) == opening(at_answer=False) else []


def _alike(now: Row, then: Row, chat: bool) -> bool:
    if "generated" in now:
        ends_alike = now["cut_off"] == then["cut_off"] or not chat and not then["cut_off"]
        return ends_alike and now["generated"].startswith(then["generated"])
    new, old = (np.concatenate(record["token_logliks"]) for record in (now, then))
    return new.shape == old.shape and np.allclose(new, old, rtol=0, atol=1e-3)


def call_arguments(given: list[Any]) -> str | None:
    """How release 0.2 spelled the arguments of `record`. It took no set, nor tuples as keys."""
    with suppress(TypeError):
        return json.dumps(given, default=_untyped)
    return None


def _untyped(value: object) -> object:
    if isinstance(value, pd.DataFrame):
        return value.to_dict("split")
    if isinstance(value, pd.Series):
        return [value.name, list(value.items())]
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, range) or value is pd.NA:
        return list(value) if isinstance(value, range) else None
    raise TypeError
