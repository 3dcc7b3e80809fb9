"""One model's share of a call to `score`: find what is stored, and compute the rest."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from tqdm import tqdm

from ..rows import describe, prefixes
from .local.architecture import max_length, text_config
from .identity import Identity, ModelError
from .store import score_key
from .tokens import Encoded, encode

if TYPE_CHECKING:
    from .local.loading import Loader


class Job:
    def __init__(
        self, rows: pd.DataFrame, identity: Identity, joiner: str, pmi: bool, dtype: str
    ) -> None:
        self.identity, self.joiner, self.pmi, self.dtype = identity, joiner, pmi, dtype
        self.pending: dict[str, tuple[int, Encoded]] = {}
        self.loader: Loader | None = None
        self._look_up(rows)

    def _requests(self) -> Iterator[tuple[str, Sequence[str]]]:
        """The rows, followed under `pmi` by the same choices with no prompt."""
        yield from zip(prefixes(self.rows), self.rows.choices, strict=True)
        if self.pmi:
            yield from (("", choices) for choices in self.rows.choices)

    def _look_up(self, rows: pd.DataFrame) -> None:
        self.rows = rows
        self.keys = [
            score_key(self.identity.revision, self.dtype, prefix, self.joiner, choices)
            for prefix, choices in self._requests()
        ]
        self.records = self.identity.shelf.look_up(self.keys)

    def prepare(self, device: str | None, trust_remote_code: bool, skip_too_long: bool) -> None:
        """Tokenize what is missing and check its length. No weights are loaded."""
        missing = self.records["key"].is_null().to_numpy()
        if not missing.any():
            return
        from .local.loading import Loader

        self.loader = Loader(self.identity, self.dtype, device, trust_remote_code)
        config, tokenizer = self.loader.config(), self.loader.tokenizer()
        limit, vocabulary = max_length(config), text_config(config).vocab_size
        over: dict[int, int] = {}
        for request, (prefix, choices) in compress(enumerate(self._requests()), missing):
            position = request % len(self.rows)
            row = encode(tokenizer, prefix, self.joiner, choices)
            if max(map(max, [row.context, *row.choices])) >= vocabulary:
                raise ModelError(f"The tokenizer makes tokens that {self.identity.label} lacks.")
            if row.length > limit:
                over[position] = max(row.length, over.get(position, 0))
            self.pending[self.keys[request]] = position, row
        if over:
            self._drop(over, limit, skip_too_long)
            self.pending = {}
            self.prepare(device, trust_remote_code, skip_too_long)

    def _drop(self, over: dict[int, int], limit: float, allowed: bool) -> None:
        ids, longest = self.rows.instance_id, max(over, key=over.__getitem__)
        dropped = ids.isin(ids.iloc[list(over)])
        problems = f"{ids[dropped].nunique()} of {ids.nunique()} problems"
        fault = (
            f"{self.identity.label} reads at most {limit:,.0f} tokens, and {len(over)} rows are "
            f"longer: {describe(self.rows, longest)} has {over[longest]:,} with its longest choice."
        )
        if dropped.all():
            raise ModelError(f"{fault} No problem fits in every format; use shorter problems.")
        if not allowed:
            raise ModelError(
                f"{fault} Nothing is ever cut. Pass skip_too_long=True to drop {problems} in "
                "every format, or sample with a lower max_tokens."
            )
        warnings.warn(f"{fault} Dropped {problems} in every format.", stacklevel=4)
        self._look_up(self.rows[~dropped])

    def run(self, client: Any = None) -> pd.DataFrame:
        if self.loader and self.pending:
            # Longest first: a lack of memory shows at once, and one audit covers all the others.
            queue = sorted(self.pending, key=lambda key: -self.pending[key][1].length)
            rows = {key: self.pending[key][1] for key in queue}
            if client is None:
                self.loader.run(lambda model: self.keep(_score_here(model, rows)))
            else:
                from .cluster import score_rows

                with closing(score_rows(client, self.loader, rows)) as results:
                    self.keep(results)
            self.records = self.identity.shelf.look_up(self.keys)
            if self.records["key"].null_count:
                raise OSError(f"Scores vanished from {self.identity.shelf.folder}. Run again.")
        self._pin()
        n = len(self.rows)
        sums, counts, tokens = _by_choice(self.records["token_logliks"])
        scores = self.rows.drop(columns="null_logliks", errors="ignore").assign(
            model=self.identity.label,
            revision=self.identity.revision,
            dtype=self.dtype,
            joiner=self.joiner,
            logliks=sums[:n],
            prompt_tokens=self.records["prompt_tokens"][:n].to_numpy().astype(int),
            choice_tokens=counts[:n],
            token_logliks=pd.Series(tokens[:n], self.rows.index, object),
            scoring_path=self.records["path"][:n].to_pylist(),
        )
        return scores.assign(null_logliks=sums[n:]) if self.pmi else scores

    def _pin(self) -> None:
        if self.identity.commit:
            self.identity.shelf.pin(self.identity.commit)

    def keep(self, results: Iterable[tuple[str, dict[str, Any]]]) -> None:
        """Store each record as it arrives."""
        label, origin = (
            self.identity.label,
            {"revision": self.identity.revision, "dtype": self.dtype},
        )
        total = sum(row.size for _, row in self.pending.values())
        with tqdm(total=total, desc=label, unit=" tokens", unit_scale=True, delay=2) as progress:
            for done, (key, record) in enumerate(results):
                position, row = self.pending[key]
                if np.isnan(np.concatenate(record["token_logliks"])).any():
                    raise FloatingPointError(
                        f"{label} gave NaN in {self.dtype} on {describe(self.rows, position)}. "
                        "That row was not stored. Check the weights, or try a wider dtype."
                    )
                if not done:
                    self._pin()  # now, so that an interrupted run resumes on the same weights
                self.identity.shelf.add([{"key": key} | record | origin])
                progress.update(row.size)


def _score_here(model: Any, rows: dict[str, Encoded]) -> Iterable[tuple[str, dict[str, Any]]]:
    from .local.scorer import Scorer

    return zip(rows, map(Scorer(model).record, rows.values()), strict=True)


def _by_choice(column: pa.ChunkedArray) -> tuple[list[list[Any]], ...]:
    """For each record: every choice's sum, token count and token values."""
    records = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    choices = records.flatten()
    counts = choices.value_lengths().to_numpy()
    sums = np.add.reduceat(choices.flatten().to_numpy(), np.cumsum(counts) - counts)
    ends = np.cumsum(records.value_lengths().to_numpy()).tolist()
    spans = list(map(slice, [0, *ends], ends))
    flat = sums.tolist(), counts.tolist(), choices.to_numpy(zero_copy_only=False).tolist()
    return tuple([values[span] for span in spans] for values in flat)
