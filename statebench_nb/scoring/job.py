"""One model's share of a call: what is stored, what is missing, and the table that results."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import NotANumber
from ..rows import Row, describe, optional, problem_ids
from .models.identity import Identity
from .requests import Record, Request, Source
from .store.shelf import RELEASE, StoreError
from .tasks import Task


class Job:
    """Each row has one record in the store, or two under `pmi`. `keys` names them all in order."""

    source: Source  # what computes the records; set by `run.prepare`, if any is missing

    def __init__(self, rows: pd.DataFrame, identity: Identity, task: Task, dtype: str) -> None:
        self.identity = identity
        self.task = task
        self.dtype = dtype
        self.shelf = task.shelf(identity.shelf)
        self.left_out: dict[str, int] = {}  # problems, under the column that says why
        self.unchecked: set[str] = set()  # an earlier release's keys, which stand in for ours
        self._pin_once = cache(identity.pin)
        self.rows = task.cleared(rows, identity)
        self.keys = task.keys(self.rows, identity, dtype, RELEASE)
        self._records: pa.Table | None = self.shelf.look_up(self.keys)  # None once out of date
        self.pending = self._requests(self._records["key"].is_null().to_numpy())

    def keep(self, records: dict[str, Record], are_copies: bool = False) -> int:
        """Store these records of pending requests, and count their tokens.

        Copies of an earlier release's records are used even where they cannot be stored.
        """
        for key, record in records.items():
            if self.task.has_nan(record):
                raise NotANumber(
                    f"{self.identity.label} gave NaN in {self.dtype} on "
                    f"{describe(self.rows, self.pending[key].position)}. That row was not stored. "
                    "Check the weights, or try a wider dtype."
                )
        self._pin_once()  # now, so that an interrupted run resumes on the same weights
        made = {"revision": self.identity.revision, "dtype": self.dtype}
        add = self.shelf.add_or_hold if are_copies else self.shelf.add
        add(
            [
                record | made | {"key": key, "replaces": self.pending[key].older_keys}
                for key, record in records.items()
            ]
        )
        self._records = None
        return sum(self.pending.pop(key).size for key in records)

    def use_unchecked(self, stand_ins: dict[str, str]) -> None:
        """For these pending keys, read what is stored under the older ones that they map to."""
        self.keys = [stand_ins.get(key, key) for key in self.keys]
        self.pending = {key: r for key, r in self.pending.items() if key not in stand_ins}
        self.unchecked |= set(stand_ins.values())
        self._records = None

    def leave_out(self, dropped: np.ndarray, counted_in: str) -> None:
        self.left_out[counted_in] = problem_ids(self.rows)[dropped].nunique()
        self.keys = self._key_grid()[:, ~dropped].ravel().tolist()
        self.rows = self.rows[~dropped]
        positions = {key: at % len(self.rows) for at, key in enumerate(self.keys)}
        self.pending = {
            key: replace(request, position=positions[key])
            for key, request in self.pending.items()
            if key in positions
        }
        self._records = None

    def tokens_left(self) -> int:
        return sum(request.size for request in self.pending.values())

    def finished(self) -> np.ndarray:
        """Which rows have all their records."""
        stored = np.array([key not in self.pending for key in self.keys])
        return np.asarray(stored.reshape(-1, len(self.rows)).all(axis=0))

    def table(self, wanted: np.ndarray | None = None) -> pd.DataFrame:
        """The finished rows, or those of them that are `wanted`, with their results."""
        if wanted is None:
            wanted = self.finished()
        if self._records is None:
            self._records = self.shelf.look_up(self.keys)
        records = self._records.filter(np.tile(wanted, len(self.keys) // len(self.rows)))
        if records["key"].null_count:
            raise StoreError(f"Scores vanished from {self.shelf.folder}. Run again.")
        self._pin_once()
        rows = self.rows[wanted]
        columns: Row = {
            "model": self.identity.label,
            "revision": self.identity.revision,
            "dtype": self.dtype,
            "joiner": optional(rows, "row_joiner", self.task.joiner),
            **self.task.columns(records, rows.index),
        }
        columns |= self.left_out
        if self.unchecked:
            columns["unchecked"] = [
                not self.unchecked.isdisjoint(k) for k in self._key_grid().T[wanted]
            ]
        return rows.assign(**columns)

    def _key_grid(self) -> np.ndarray:
        """The keys, with one column for each row."""
        return np.array(self.keys, object).reshape(-1, len(self.rows))

    def _requests(self, missing: np.ndarray) -> dict[str, Request]:
        requests: dict[str, Request] = {}
        if not missing.any():
            return requests
        for at, text in enumerate(self.task.texts(self.rows)):
            key = self.keys[at]
            if missing[at] and key not in requests:
                guess = (len(text.prompt) + sum(map(len, text.choices))) // 3 + 1
                requests[key] = Request(key, *text, position=at % len(self.rows), size=guess)
        return requests
