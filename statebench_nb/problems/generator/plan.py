"""The benchmark's 4,080 source problems, and the seeded streams that fix everything about them.

Every draw in this package, and its order, is part of the benchmark's definition: change one and
the problems are no longer the published ones.
"""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from ...errors import InputError
from ...rows import digest
from ..formats.schema import NUM_VALUES

T = TypeVar("T")
Filler = tuple[str, float] | None  # level, and proportion of the prompt's lines

LEVELS = ("easy", "medium", "hard")
_SOURCES_PER_CELL = 340
_BUCKETS = (*(8 * 2**k for k in range(13)), 64000)


def stream(*labels: object) -> random.Random:
    return random.Random(int(digest(13, *labels)[:16], 16))


@dataclass(frozen=True)
class Planned:
    """One planned problem, before it has a trace, a family or a format."""

    design: int  # Ai2's "condition": 0 varies filler, 1 varies length, 3 is long code with filler
    num_variables: int
    index: int
    extra_assignments: int
    filler: Filler
    seed: int | None = None  # only a problem of one's own has one

    @property
    def num_assignments(self) -> int:
        return self.num_variables + 1 + self.extra_assignments

    @property
    def id(self) -> str:
        if self.seed is not None:  # it says all that is needed to make the problem again
            return f"own-{self.num_variables}-{self.extra_assignments}-{self.seed}-{self.index}"
        parts: list[object] = ["state-tracking-long-context-v1", "test", "periodic-source"]
        parts += [self.num_variables, NUM_VALUES, self.design, self.index]
        if self.design:
            parts.append(self.extra_assignments)
        if self.filler:
            parts += [f"{self.filler[1]:.17g}", self.filler[0]]
        return digest(*parts)[:24]


@cache
def planned_problems() -> dict[str, Planned]:
    """Every planned, by `source_example_id`, in the order of generation."""
    cells = (_cell(design, n) for design in (0, 1, 3) for n in (2, 4, 8, 16))
    return {planned.id: planned for cell in cells for planned in cell}


def planned_as(source_id: object) -> Planned:
    new = re.fullmatch(r"own-(\d{1,2})-(\d{1,7})-(\d+)-(\d+)", str(source_id))
    if new:
        variables, extra, seed, index = map(int, new.groups())
        return Planned(1, variables, index, extra, None, seed)
    if source_id not in planned_problems():
        raise InputError("render needs StateBench's own problems, with their source_example_id.")
    return planned_problems()[str(source_id)]


def _cell(design: int, n: int) -> Iterator[Planned]:
    filler_rng = stream("filler-plan", "test", design, n)
    if design == 0:
        settings = [None, *((level, p) for p in (0.25, 0.5, 0.75, 0.9) for level in LEVELS)]
        for index, filler in enumerate(_spread(settings, _SOURCES_PER_CELL, filler_rng)):
            yield Planned(design, n, index, 32, filler)
        return
    lengths = _spread(_BUCKETS, _SOURCES_PER_CELL, stream("assignment-plan", "test", design, n))
    levels = {
        length: iter(_spread(LEVELS, lengths.count(length), filler_rng))
        for length in dict.fromkeys(lengths)
    }
    for index, length in enumerate(lengths):
        filler = (next(levels[length]), 0.25) if design == 3 else None
        yield Planned(design, n, index, length, filler)


def _spread(settings: Sequence[T], total: int, rng: random.Random) -> list[T]:
    each, spare = divmod(total, len(settings))
    spread = [s for i, s in enumerate(settings) for _ in range(each + (i < spare))]
    rng.shuffle(spread)
    return spread
