"""Find what earlier releases stored, under keys that knew less than today's.

Keys are hashes, so no script can migrate a store. A result that is found here, and is still right,
is stored again under today's key. Nothing is removed.
"""

import copy
import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..errors import uninterrupted
from ..problems.replies import reply_reader
from ..rows import Row
from .identity import Identity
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


def as_stored(job: "Job") -> None:
    """A folder that is gone can be neither checked nor scored, so all its older keys count."""
    for of_0_3 in (True, False) if job.identity.label.startswith("files-") and job.pending else ():
        keys = _keys(job, job.identity.revision, of_0_3)
        job.look_up(
            job.rows, [o if k in job.pending else k for k, o in zip(job.keys, keys, strict=True)]
        )


def adopt(job: "Job") -> None:
    """Take over what is still right. Up to release 0.3, tokens were those of `AutoTokenizer`."""
    shelves = {job.identity.revision: job.identity.shelf} | job.identity.earlier
    for (revision, shelf), of_0_3 in product(shelves.items(), (True, False)):
        records = job.shelf_of(shelf).look_up(_keys(job, revision, of_0_3)).to_pylist()
        stored = {key: old for key, old in zip(job.keys, records, strict=True) if old["key"]}
        for chat in (False, True):
            found = _same_tokens(
                job, [r for k, r in job.pending.items() if k in stored and r.chat == chat]
            )
            if found and (not of_0_3 or job.identity.adapter or revision != job.identity.revision):
                found = _still_right(job, found, stored)
            if kept := {r.key: stored[r.key] for r in found if r.key in job.pending}:
                job.keep(kept)


def _keys(job: "Job", revision: str, of_0_3: bool) -> list[str]:
    """Those of release 0.3; or of 0.1 and 0.2, which knew nothing of a model's manner."""
    if of_0_3:
        return job.keys_for(revision, "")
    return job.keys_under(revision, job.method.replace("greedy 2", "greedy 1"), "")


def _same_tokens(job: "Job", found: list[Request]) -> list[Request]:
    if not found or not hasattr(job.source, "loader"):
        return found
    then: Any = copy.copy(job.source)
    then.tokenizer = then.loader.stock_tokenizer()
    return [r for r in found if then.measured(r).tokens == r.tokens]


def same_tokenizer(identity: Identity, trust_remote_code: bool) -> bool:
    """Whether a function that `record` ran before release 0.4 would get the same tokenizer now."""
    with uninterrupted():
        from .local.loading import Loader

    loader = Loader(identity, "float32", None, trust_remote_code)
    both = loader.stock_tokenizer(), loader.tokenizer()
    return (
        len(
            {
                getattr(each, "backend_tokenizer", None) and each.backend_tokenizer.to_str()
                for each in both
            }
        )
        == 1
    )


def _still_right(job: "Job", found: list[Request], stored: dict[str, Row]) -> list[Request]:
    longest = max(found, key=lambda request: request.size)
    then = stored[longest.key]
    # Such a key may be another model's, as an adapter's once held its base's scores. So ask again.
    if job.identity.adapter or job.identity.earlier or not isinstance(job.identity.source, str):
        [(key, now)] = job.backend(None)([longest])
        job.keep({key: now})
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
