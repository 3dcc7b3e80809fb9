"""Let a model answer in its own words. The text is stored apart from the scores."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ...arguments import public
from ...columns import SCORED, Row
from ...errors import InputError
from ...rows import rename_clashes
from ...scoring.backends import Models, Tokenizer
from ...scoring.identity import Identity
from ...scoring.job import Job
from ...scoring.requests import Backend, Record, Request, Source
from ...scoring.run import run
from ...scoring.scores import Dtype, jobs_for
from ...scoring.store import Shelf
from .replies import OUTCOMES, reply_reader

_TEXTS = dict.fromkeys(("key", "generated", "revision", "dtype", "libraries"), pa.string())
SCHEMA = pa.schema(_TEXTS | {"cut_off": pa.bool_()})
_ADDED = ["generated", "cut_off", "generated_outcome"]


@public
def answer(
    rows: pd.DataFrame,
    model: Models,
    joiner: str = "\n",
    store: str | Path | None = None,
    *,
    max_new_tokens: int | None = None,
    grader: Callable[[pd.Series], bool | str | None] | None = None,
    tokenizer: Tokenizer = None,
    revision: str | None = None,
    device: str | None = None,
    dtype: Dtype = "float32",
    skip_too_long: bool = False,
    trust_remote_code: bool = False,
) -> pd.DataFrame:
    """The rows, once for each model, with its greedy text in `generated`, and `cut_off`.

    Tables read it under `rule="generated"`. An interrupt gives the whole problems so far.

    Args:
        rows: A table of prompts and choices.
        model: A Hub name, `name@revision`, a folder, a `Server`, a loaded model, or a list of
            those.
        joiner: The text between prompt and choice.
        store: The folder for stored results; by default your cache folder.
        max_new_tokens: The most tokens to write; by default a little more than the longest choice.
        grader: Replaces our reading: given a row, it returns True, False, or None if unreadable.
        tokenizer: For a loaded model, or a folder that has none: a name, a folder or a tokenizer.
        revision: A Hub model's branch, tag or commit.
        device: Such as "cpu" or "cuda:1"; by default a GPU if there is one.
        dtype: "float32", "bfloat16" or "float16".
        skip_too_long: Leave out problems that a model cannot fit, in place of an error.
        trust_remote_code: Let a model run code of its own.

    >>> answers = sb.answer(rows[:1], folder, max_new_tokens=3)
    >>> sb.accuracy(answers, "generated").n.tolist()
    [1]
    """
    try:
        if grader:
            inspect.signature(grader).bind("row")
    except TypeError:
        raise InputError("A grader takes one argument: the row, with `generated`.") from None
    jobs = jobs_for(
        rows, model, joiner, False, store, tokenizer, revision, dtype, answer_jobs(max_new_tokens)
    )
    answers = run(
        jobs, device=device, trust_remote_code=trust_remote_code, skip_too_long=skip_too_long
    )
    if grader is None:
        return answers
    return answers.assign(generated_outcome=[_named(grader(row)) for _, row in answers.iterrows()])


def _named(verdict: object) -> str:
    names: dict[object, str] = {True: "right", False: "wrong", None: "unreadable"}
    if not pd.api.types.is_hashable(verdict) or names.get(verdict, verdict) not in OUTCOMES:
        raise InputError(
            f"The grader returned {verdict!r:.40}; it must return True, False or None. "
            "Mend it and run again: answers that were stored are not generated twice."
        )
    return names.get(verdict, str(verdict))


def answer_jobs(max_new_tokens: int | None) -> Callable[..., Job]:
    return partial(AnswerJob, max_new_tokens=max_new_tokens)


class AnswerJob(Job):
    def __init__(
        self,
        rows: pd.DataFrame,
        identity: Identity,
        joiner: str,
        pmi: bool,
        dtype: str,
        max_new_tokens: int | None = None,
    ) -> None:
        self.max_new_tokens = max_new_tokens
        if {"model", "logliks"} <= set(rows) or {"model", "cut_off"} <= set(rows):
            # Earlier results stay only beside an answer from the same model.
            same = "revision" in rows and (rows.revision == identity.revision).all()
            rows = rows.drop(columns=[*_ADDED, *(() if same else SCORED)], errors="ignore")
        else:
            rows = rename_clashes(rows, [*SCORED, *_ADDED])
        super().__init__(rows, identity, joiner, pmi, dtype)

    def shelf_of(self, identity: Identity) -> Shelf:
        return identity.shelf.beside("generated", SCHEMA)

    def _keys(self) -> list[str]:
        """A name or folder keeps release 0.2's answers, unless a blank line cut one short."""
        method = f"{self.dtype}, greedy 2, at most {self.max_new_tokens}, {self.identity.manner()}"
        keys = self.keys_under(self.identity.revision, method, "")
        if self.identity.former is None:
            read, rows = reply_reader(), self.rows.to_dict("records")
            for at, old in enumerate(
                self.shelf.look_up(self.former_keys(self.identity)).to_pylist()
            ):
                whole = old["cut_off"] or isinstance(rows[at].get("chat_turns"), str)
                if old["key"] and (whole or read(rows[at] | old) != "unreadable"):
                    keys[at] = old["key"]
        return keys

    def former_keys(self, identity: Identity) -> list[str]:
        method = f"{self.dtype}, greedy 1, at most {self.max_new_tokens}"
        return self.keys_under(identity.revision, method, "")

    def _measured(self, source: Source, request: Request) -> Request:
        """By default there is room for the longest choice, half as much again, and a preamble."""
        measured = source.measured(request)
        longest = max(map(len, measured.tokens.choices or request.choices))
        room = self.max_new_tokens or longest * 3 // 2 + 32
        # A space belongs to the next word's token, so the model is left to write it.
        opening = source.measured(
            replace(
                request, prompt=request.prompt + request.joiner.rstrip(" "), joiner="", choices=[]
            )
        )
        length = opening.length + room
        return replace(opening, new_tokens=room, length=length, size=opening.size + room)

    def _backend(self, client: object) -> Backend:
        if hasattr(self.source, "answer"):  # a server
            return self.source.answer
        from .generation import generate_locally

        return partial(generate_locally, self.source)  # type: ignore[arg-type]

    def _check(self, request: Request, record: Record) -> None:
        """Any text is an answer."""

    def _results(self, records: pa.Table, index: pd.Index) -> Row:
        return {column: records[column].to_pylist() for column in ("generated", "cut_off")}
