"""Which rows share a pass."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from ...aliases import moved
from ..tokens import Encoded, shared

_ROWS_TO_AN_OPENING = 32


def batches(rows: dict[str, Encoded], budget: int) -> Iterator[dict[str, Encoded]]:
    """Runs of rows. The first goes alone, so that a result or a fault comes early."""
    apart = sorted(prompt for prompt, _ in groupby(row.context for row in rows.values()))
    common, keys, limit = [shared(a, b) for a, b in pairwise(apart)], list(rows), 2 * budget
    # Short runs finish problems in their order. Where prompts open alike, as with solved examples,
    # problems go in rounds, and a round's rows are sorted so that each opening runs once.
    if 3 * sum(common) > sum(row.size for row in rows.values()):
        openings = 1 + sum(length < sum(common) / len(common) / 2 for length in common)
        step, limit = _ROWS_TO_AN_OPENING * openings, 64 * budget
        for start in range(1, len(keys), step):
            keys[start : start + step] = sorted(
                keys[start : start + step], key=lambda key: rows[key].context
            )
    batch, size = {}, limit
    for number, key in enumerate(keys):
        batch[key], size = rows[key], size + rows[key].size
        # Rows that differ only in their choices stay together, so that their prompt runs once.
        shares = 0 < number < len(keys) - 1 and rows[keys[number + 1]].context == rows[key].context
        if size >= limit * (4 if shares else 1):
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


__getattr__ = moved(__name__)
