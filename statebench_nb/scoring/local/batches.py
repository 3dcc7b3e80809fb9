"""Which rows share a pass."""

from collections.abc import Iterator
from itertools import groupby, pairwise, zip_longest

from ..tokens import Encoded, shared

_ROWS_TO_AN_OPENING = 32


def batches(
    rows: dict[str, Encoded], budget: int, stoppable: bool = False
) -> Iterator[dict[str, Encoded]]:
    """Runs of rows. The first goes alone, so that a result or a fault comes early."""
    apart = sorted(prompt for prompt, _ in groupby(row.context for row in rows.values()))
    common, (first, *keys) = [shared(a, b) for a, b in pairwise(apart)], rows
    yield {first: rows[first]}
    if 3 * sum(common) <= sum(row.size for row in rows.values()):
        yield from _runs(rows, keys, 2 * budget)  # short ones finish problems in their order
        return
    # Where prompts open alike, as with solved examples, problems go in rounds, and a round's rows
    # are sorted so that each opening runs once. A stop loses its round, so those then start small.
    openings, done = 1 + sum(length < sum(common) / len(common) / 2 for length in common), 0
    while done < len(keys):
        step = _ROWS_TO_AN_OPENING * openings
        step = min(step, max(2 * openings, done)) if stoppable else step
        yield from _runs(
            rows, sorted(keys[done : done + step], key=lambda k: rows[k].context), 64 * budget
        )
        done += step


def _runs(rows: dict[str, Encoded], keys: list[str], limit: int) -> Iterator[dict[str, Encoded]]:
    batch, size = {}, 0
    for key, following in zip_longest(keys, keys[1:]):
        batch[key], size = rows[key], size + rows[key].size
        # Rows that differ only in their choices stay together, so that their prompt runs once.
        shares = following and rows[following].context == rows[key].context
        if not following or size >= limit * (4 if shares else 1):
            yield batch
            batch, size = {}, 0
