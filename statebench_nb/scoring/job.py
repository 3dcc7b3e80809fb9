"""One model's share of a call: what is stored, what is missing, and the table that results."""

import json
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import NotANumber
from ..rows import Row, describe, optional, prefixes, problem_ids
from .backends import connect, for_scores
from .identity import Identity
from .requests import Backend, Record, Request, Source, in_order
from .store import OWN_TOKENS, Shelf, StoreError, score_key
from .tokens import shared

if TYPE_CHECKING:
    from distributed import Client


class Job:
    def __init__(
        self, rows: pd.DataFrame, identity: Identity, joiner: str, pmi: bool, dtype: str
    ) -> None:
        self.identity, self.joiner, self.pmi, self.dtype = identity, joiner, pmi, dtype
        self.shelf, self.left_out, self.pinned = self.shelf_of(identity.shelf), 0, False
        self.source: Source  # once it is prepared, and only if there is something to compute
        self.records: pa.Table | None = None  # as last read from the shelf
        self.pending: dict[str, Request] = {}
        self.look_up(rows)

    def prepare(self, stoppable: bool, **loading: Any) -> None:
        """Measure what is missing. No weights are loaded."""
        if not self.pending:
            return
        self.source = connect(self.identity, self.dtype, stoppable, **loading)
        previous: list[int] = []
        sized = (self.measured(self.source, request) for request in self.pending.values())
        for own in sorted(sized, key=lambda request: request.tokens.context):
            size = own.size - shared(previous, own.tokens.context)  # a shared opening runs once
            self.pending[own.key], previous = replace(own, size=max(1, size)), own.tokens.context

    def too_long(self) -> dict[int, int]:
        """The position and length of each row that the model cannot fit."""
        over = {k: r.length for k, r in self.pending.items() if r.length > self.source.limit}
        return {i % len(self.rows): over[key] for i, key in enumerate(self.keys) if key in over}

    def leave_out(self, dropped: np.ndarray) -> None:
        measured, self.left_out = self.pending, problem_ids(self.rows)[dropped].nunique()
        self.look_up(self.rows[~dropped])
        self.pending = {
            k: replace(measured[k], position=r.position) for k, r in self.pending.items()
        }

    def stream(
        self, client: "Client | None" = None, seed: int = 0, longest_first: bool = True
    ) -> Generator[int, None, None]:
        """Compute and store what is missing, and yield each record's tokens."""
        if not self.pending:
            return
        queue = in_order(self.pending.values(), problem_ids(self.rows), seed, longest_first)
        with closing(self.backend(client)(queue)) as results:
            for key, record in results:
                yield self.keep({key: record})

    def tokens_left(self) -> int:
        return sum(request.size for request in self.pending.values())

    def keep(self, records: dict[str, Record]) -> int:
        """Store these, and count their tokens."""
        for key, record in records.items():
            self._check(self.pending[key], record)
        self._pin()  # now, so that an interrupted run resumes on the same weights
        made = {"revision": self.identity.revision, "dtype": self.dtype}
        self.shelf.add([record | made | {"key": key} for key, record in records.items()])
        self.records = None
        return sum(self.pending.pop(key).size for key in records)

    def stored_so_far(self) -> str:
        done = f"{self.finished().sum():,} of {len(self.rows):,} rows of {self.identity.label}"
        if not self.shelf.lasts:
            return f"{done} were scored, and are not stored."
        return f"{done} are stored. Running the same again resumes from there."

    def finished(self) -> np.ndarray:
        """Which rows have all their records."""
        done = np.array([key not in self.pending for key in self.keys])
        return np.asarray(done.reshape(-1, len(self.rows)).all(axis=0))

    def table(self, wanted: np.ndarray | None = None) -> pd.DataFrame:
        """The finished rows, or those of them that are `wanted`, with their results."""
        wanted = self.finished() if wanted is None else wanted
        self.records = self.records or self.shelf.look_up(self.keys)
        records = self.records.filter(np.tile(wanted, 1 + self.pmi))
        if records["key"].null_count:
            raise StoreError(f"Scores vanished from {self.shelf.folder}. Run again.")
        self._pin()
        rows = self.rows[wanted]
        made: Row = {"model": self.identity.label, "revision": self.identity.revision}
        made |= {"dtype": self.dtype, "joiner": optional(rows, "row_joiner", self.joiner)}
        left_out = {"problems_left_out": self.left_out} if self.left_out else {}
        return rows.assign(**made, **self._results(records, rows.index), **left_out)

    def texts(self) -> Iterator[tuple[str, str, Sequence[str], bool]]:
        """The rows, followed under `pmi` by the same choices with no prompt."""
        rows, joiners = self.rows, optional(self.rows, "row_joiner", self.joiner)
        columns = prefixes(rows), optional(rows, "chat_turns"), joiners, rows.choices
        for prefix, turns, joiner, choices in zip(*columns, strict=True):
            if turns:
                prefix = json.dumps([*json.loads(turns), {"role": "user", "content": prefix}])
            yield prefix, joiner, choices, bool(turns)
        if self.pmi:
            yield from (("", j, c, False) for j, c in zip(joiners, rows.choices, strict=True))

    def look_up(self, rows: pd.DataFrame, keys: list[str] | None = None) -> None:
        self.rows, self.chats = rows, any(optional(rows, "chat_turns"))
        self.keys = keys or self.keys_for(
            self.identity.revision, "" if self.dtype == "server" else OWN_TOKENS
        )
        records = self.shelf.look_up(self.keys)
        missing = records["key"].is_null().to_numpy()
        self.records = records
        self.pending = {}
        for i, text in compress(enumerate(self.texts()), missing) if missing.any() else ():
            size = (len(text[0]) + sum(map(len, text[2]))) // 3 + 1
            self.pending.setdefault(self.keys[i], Request(self.keys[i], *text, i % len(rows), size))

    def keys_under(self, revision: str, method: str, manner: str) -> list[str]:
        return [
            score_key(
                f"{revision} chat{manner}" if chat else revision, method, text, joiner, choices
            )
            for text, joiner, choices, chat in self.texts()
        ]

    def _pin(self) -> None:
        if not self.pinned:
            self.identity.pin()
        self.pinned = True

    # What follows is particular to likelihoods. A job for another kind of result replaces it.

    @property
    def method(self) -> str:
        return self.dtype

    def shelf_of(self, shelf: Shelf) -> Shelf:
        return shelf

    def keys_for(self, revision: str, tokens: str) -> list[str]:
        manner = f" at the answer {self.identity.manner()}" if self.chats else ""
        return self.keys_under(revision, self.method + tokens, manner)

    def measured(self, source: Source, request: Request) -> Request:
        return source.measured(request)

    def backend(self, client: "Client | None") -> Backend:
        return for_scores(self.source, client)

    def _check(self, request: Request, record: Record) -> None:
        if np.isnan(np.concatenate(record["token_logliks"])).any():
            raise NotANumber(
                f"{self.identity.label} gave NaN in {self.dtype} on "
                f"{describe(self.rows, request.position)}. That row was not stored. "
                "Check the weights, or try a wider dtype."
            )

    def _results(self, records: pa.Table, index: pd.Index) -> Row:
        n, (sums, counts, tokens) = len(index), _by_choice(records["token_logliks"])
        return {
            "logliks": sums[:n],
            "prompt_tokens": records["prompt_tokens"][:n].to_numpy().astype(int),
            "choice_tokens": counts[:n],
            "token_logliks": pd.Series(tokens[:n], index, object),
            "scoring_path": records["path"][:n].to_pylist(),
        } | ({"null_logliks": sums[n:]} if self.pmi else {})


def _by_choice(column: pa.ChunkedArray) -> tuple[list[list[object]], ...]:
    """For each record: every choice's sum, token count and token values."""
    records = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    choices = records.flatten()
    counts = choices.value_lengths().to_numpy()
    sums = np.add.reduceat(choices.flatten().to_numpy(), np.cumsum(counts) - counts)
    ends = np.cumsum(records.value_lengths().to_numpy()).tolist()
    spans = list(map(slice, [0, *ends], ends))
    flat = sums.tolist(), counts.tolist(), choices.to_numpy(zero_copy_only=False).tolist()
    return tuple([values[span] for span in spans] for values in flat)
