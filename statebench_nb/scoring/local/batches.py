"""Which rows share a pass."""

from collections.abc import Iterator
from itertools import groupby, pairwise, zip_longest

from ..tokens import Encoded, shared

_ROWS_TO_AN_OPENING = 32
Batch = dict[str, Encoded]  # rows by their keys


def batches(rows: Batch, budget: int, stoppable: bool = False) -> Iterator[Batch]:
    """Runs of rows. The first goes alone, so that a result or a fault comes early."""
    first, *keys = rows
    yield {first: rows[first]}
    prompts = sorted(prompt for prompt, _ in groupby(row.context for row in rows.values()))
    overlaps = [shared(a, b) for a, b in pairwise(prompts)]
    if 3 * sum(overlaps) <= sum(row.size for row in rows.values()):
        # Prompts have little in common, so short runs cost nothing, and keep the problems' order.
        yield from _runs(rows, keys, 2 * budget)
        return

    # Prompts open alike, as after solved examples. So rows are taken in rounds, and a round is
    # sorted, for each opening to run only once in it.
    mean_overlap = sum(overlaps) / len(overlaps)
    openings = 1 + sum(overlap < mean_overlap / 2 for overlap in overlaps)
    done = 0
    while done < len(keys):
        size = _ROWS_TO_AN_OPENING * openings
        if stoppable:  # only whole rounds finish problems, so the first ones are kept small
            size = min(size, max(2 * openings, done))
        in_round = sorted(keys[done : done + size], key=lambda key: rows[key].context)
        yield from _runs(rows, in_round, 64 * budget)
        done += size


def _runs(rows: Batch, keys: list[str], limit: int) -> Iterator[Batch]:
    batch = {}
    tokens = 0
    for key, following in zip_longest(keys, keys[1:]):
        batch[key] = rows[key]
        tokens += rows[key].size
        # Rows that differ only in their choices stay together, so that their prompt runs once.
        same_prompt = following and rows[following].context == rows[key].context
        if not following or tokens >= limit * (4 if same_prompt else 1):
            yield batch
            batch = {}
            tokens = 0
