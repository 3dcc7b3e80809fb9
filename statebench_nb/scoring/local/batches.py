"""Which rows share a pass, and what a row costs."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from ...aliases import moved
from ..tokens import Encoded, shared


def batches(rows: dict[str, Encoded], budget: int) -> Iterator[dict[str, Encoded]]:
    """Runs of consecutive rows. The first goes alone, so that a result or a fault comes early."""
    prompts = [row.context for row in rows.values()]
    apart = sorted(prompt for prompt, _ in groupby(prompts))
    common = sum(shared(a, b) for a, b in pairwise(apart))
    # Short runs finish problems in their order. Long ones pay only where openings are shared.
    limit = budget * (64 if 3 * common > sum(row.size for row in rows.values()) else 2)
    batch, size = {}, limit
    for number, (key, row) in enumerate(rows.items()):
        batch[key], size = row, size + row.size
        # Rows that differ only in their choices stay together, so that their prompt runs once.
        shares = 0 < number < len(prompts) - 1 and prompts[number + 1] == row.context
        if size >= limit * (4 if shares else 1):
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


__getattr__ = moved(__name__)
