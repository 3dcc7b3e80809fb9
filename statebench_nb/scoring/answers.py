"""Let a model answer in its own words. The text is stored apart from the scores."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ..errors import InputError
from ..problems.replies import OUTCOMES
from ..rows import Row, rename_clashes, whole, without_results
from .backends import Models
from .identity import Identity
from .job import Job
from .requests import Backend, Record, Request, Source
from .run import run
from .scores import jobs_for
from .store import Shelf

_TEXTS = dict.fromkeys(("key", "generated", "revision", "dtype", "libraries"), pa.string())
SCHEMA = pa.schema(_TEXTS | {"cut_off": pa.bool_()})
_ADDED = ["generated", "cut_off", "generated_outcome"]


def answer(
    rows: pd.DataFrame,
    model: Models,
    joiner: str = "\n",
    store: str | Path | None = None,
    *,
    max_new_tokens: int | None = None,
    grader: Callable[[pd.Series], bool | str | None] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The rows, once for each model, with its greedy text in `generated`, and `cut_off`.

    An interrupt gives the problems that are finished.

    Args:
        rows: A table of prompts and choices.
        model: A Hub name, `name@revision`, a folder, a `Server`, a loaded model, or a list of
            those.
        joiner: The text between prompt and choice.
        store: The folder for stored results; by default your cache folder.
        max_new_tokens: The most tokens to write; by default a little more than the longest choice.
        grader: Replaces our reading: given a row, it returns True, False, or None if unreadable.
        options: The other arguments of `score`, apart from `pmi` and `client`.

    >>> answers = sb.answer(rows[:1], folder, max_new_tokens=3)
    >>> sb.accuracy(answers, "generated").n.tolist()
    [1]
    """
    whole(1, max_new_tokens=max_new_tokens)
    which = {key: options.pop(key) for key in ("tokenizer", "revision", "dtype") if key in options}
    kind = partial(AnswerJob, max_new_tokens=max_new_tokens)
    answers = run(jobs_for(rows, model, joiner, False, store, kind=kind, **which), True, **options)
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


class AnswerJob(Job):
    def __init__(
        self, rows: pd.DataFrame, identity: Identity, *more: Any, max_new_tokens: int | None
    ) -> None:
        self.max_new_tokens = max_new_tokens
        answered = {"model", "cut_off"} <= set(rows)
        # Scores stay only beside an answer from the same model.
        if (
            "logliks" not in rows
            or "revision" not in rows
            or any(rows.revision != identity.revision)
        ):
            rows = without_results(rows)
        rows = rows.drop(columns=_ADDED if answered else [], errors="ignore")
        super().__init__(rename_clashes(rows, _ADDED), identity, *more)

    @property
    def method(self) -> str:
        return f"{self.dtype}, greedy 2, at most {self.max_new_tokens}"

    def shelf_of(self, shelf: Shelf) -> Shelf:
        return shelf.beside("generated", SCHEMA)

    def keys_for(self, revision: str, tokens: str) -> list[str]:
        method = f"{self.method}{tokens}, {self.identity.manner()}"
        return self.keys_under(revision, method, "")

    def measured(self, source: Source, request: Request) -> Request:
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

    def backend(self, client: object) -> Backend:
        if hasattr(self.source, "answer"):  # a server
            return self.source.answer
        from .local.generation import generate_locally

        return partial(generate_locally, self.source)  # type: ignore[arg-type]

    def _check(self, request: Request, record: Record) -> None:
        """Any text is an answer."""

    def _results(self, records: pa.Table, index: pd.Index) -> Row:
        return {column: records[column].to_pylist() for column in ("generated", "cut_off")}
