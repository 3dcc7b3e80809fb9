"""The two things that a model can be asked for: likelihoods, and answers in its own words."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..rows import Row, optional, prefixes, rename_clashes, without_results
from .models.identity import Identity
from .models.kinds import for_scores
from .requests import Backend, Record, Request, Source
from .store.shelf import ANSWERS, TOKEN_RULES, Shelf, score_key

if TYPE_CHECKING:
    from distributed import Client

_ANSWERED = ["generated", "cut_off", "max_new_tokens", "generated_outcome"]


class Text(NamedTuple):
    """All that a model sees of one row."""

    prompt: str  # under `chat`, a dialogue in JSON
    joiner: str
    choices: Sequence[str]
    chat: bool


@dataclass(frozen=True)
class Likelihoods:
    joiner: str = "\n"
    pmi: bool = False

    def cleared(self, rows: pd.DataFrame, identity: Identity) -> pd.DataFrame:
        return without_results(rows)

    def shelf(self, of_model: Shelf) -> Shelf:
        return of_model

    def texts(self, rows: pd.DataFrame) -> Iterator[Text]:
        """The rows, followed under `pmi` by the same choices with no prompt."""
        yield from _texts(rows, self.joiner)
        if self.pmi:
            for text in _texts(rows, self.joiner):
                yield text._replace(prompt="", chat=False)

    def keys(self, rows: pd.DataFrame, identity: Identity, dtype: str, release: str) -> list[str]:
        in_chat = " chat"
        if release != "0.2" and any(optional(rows, "chat_turns")):
            in_chat += f" at the answer {identity.chat_fingerprint()}"
        method = dtype + _token_rules(dtype, release)
        return _keys(self.texts(rows), identity.revision, in_chat, method)

    def measured(self, source: Source, request: Request) -> Request:
        return source.measured(request)

    def backend(self, source: Source, client: "Client | None") -> Backend:
        return for_scores(source, client)

    def has_nan(self, record: Record) -> bool:
        return bool(np.isnan(np.concatenate(record["token_logliks"])).any())

    def columns(self, records: pa.Table, index: pd.Index) -> Row:
        n = len(index)
        sums, counts, tokens = _by_choice(records["token_logliks"])
        columns = {
            "logliks": sums[:n],
            "prompt_tokens": records["prompt_tokens"][:n].to_numpy().astype(int),
            "choice_tokens": counts[:n],
            "token_logliks": pd.Series(tokens[:n], index, object),
            "scoring_path": records["path"][:n].to_pylist(),
        }
        if self.pmi:
            columns["null_logliks"] = sums[n:]
        return columns


@dataclass(frozen=True)
class Answers:
    joiner: str = "\n"
    max_new_tokens: int | None = None

    def cleared(self, rows: pd.DataFrame, identity: Identity) -> pd.DataFrame:
        """Scores stay only beside an answer from the same model."""
        answered_before = {"model", "cut_off"} <= set(rows)
        if "logliks" not in rows or set(optional(rows, "revision")) != {identity.revision}:
            rows = without_results(rows)
        if answered_before:
            rows = rows.drop(columns=_ANSWERED, errors="ignore")
        return rename_clashes(rows, _ANSWERED)

    def shelf(self, of_model: Shelf) -> Shelf:
        return of_model.beside("generated", ANSWERS)

    def texts(self, rows: pd.DataFrame) -> Iterator[Text]:
        return _texts(rows, self.joiner)

    def keys(self, rows: pd.DataFrame, identity: Identity, dtype: str, release: str) -> list[str]:
        if release == "0.2":
            method = f"{dtype}, greedy 1, at most {self.max_new_tokens}"
        else:
            method = f"{dtype}, greedy 2, at most {self.max_new_tokens}"
            method += f"{_token_rules(dtype, release)}, {identity.chat_fingerprint()}"
        return _keys(self.texts(rows), identity.revision, " chat", method)

    def measured(self, source: Source, request: Request) -> Request:
        """By default there is room for the longest choice, half as much again, and a preamble."""
        choices = source.measured(request).tokens.choices or request.choices
        room = self.max_new_tokens or max(map(len, choices)) * 3 // 2 + 32
        # A space belongs to the next word's token, so the model is left to write it.
        prompt = request.prompt + request.joiner.rstrip(" ")
        opening = source.measured(replace(request, prompt=prompt, joiner="", choices=[]))
        return replace(
            opening, new_tokens=room, length=opening.length + room, size=opening.size + room
        )

    def backend(self, source: Source, client: "Client | None") -> Backend:
        return source.answer

    def has_nan(self, record: Record) -> bool:
        return False

    def columns(self, records: pa.Table, index: pd.Index) -> Row:
        return {
            "generated": records["generated"].to_pylist(),
            "cut_off": records["cut_off"].to_pylist(),
            "max_new_tokens": str(self.max_new_tokens or "default"),
        }


Task = Likelihoods | Answers


def _texts(rows: pd.DataFrame, joiner: str) -> Iterator[Text]:
    dialogues = optional(rows, "chat_turns")
    joiners = optional(rows, "row_joiner", joiner)
    columns = zip(prefixes(rows), dialogues, joiners, rows.choices, strict=True)
    for prompt, earlier_turns, row_joiner, choices in columns:
        if earlier_turns:
            prompt = json.dumps([*json.loads(earlier_turns), {"role": "user", "content": prompt}])
        yield Text(prompt, row_joiner, choices, bool(earlier_turns))


def _token_rules(dtype: str, release: str) -> str:
    return "" if dtype == "server" else TOKEN_RULES[release]  # a server cuts its own tokens


def _keys(texts: Iterator[Text], revision: str, in_chat: str, method: str) -> list[str]:
    return [
        score_key(revision + in_chat if chat else revision, method, prompt, joiner, choices)
        for prompt, joiner, choices, chat in texts
    ]


def _by_choice(column: pa.ChunkedArray) -> tuple[list[list], list[list], list[list]]:
    """For each record: every choice's sum, token count and token values.

    Arrow holds all tokens in one flat array, and summing that is many times faster than a loop.
    """
    records = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    choices = records.flatten()
    counts = choices.value_lengths().to_numpy()
    sums = np.add.reduceat(choices.flatten().to_numpy(), np.cumsum(counts) - counts)
    ends = np.cumsum(records.value_lengths().to_numpy()).tolist()

    def by_record(values: np.ndarray) -> list[list]:
        flat = values.tolist()
        return [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    return by_record(sums), by_record(counts), by_record(choices.to_numpy(zero_copy_only=False))
