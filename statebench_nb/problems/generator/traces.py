"""A planned problem's assignments, and their rewriting into the four families."""

import hashlib
import math
import random
import struct
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ...errors import InputError
from ..formats.schema import NUM_VALUES
from .plan import Planned, stream

FAMILIES = ("r-trivial", "aperiodic", "periodic", "solvable")
CONSTANT, COPY, INCREMENT = range(3)
State = tuple[int, ...]  # one value index for each register, scratch last


class Assignment(NamedTuple):
    kind: int
    target: int
    argument: int  # a value, a register or an increment, by kind


@dataclass(frozen=True)
class Trace:
    family: str
    assignments: list[Assignment]
    first_state: State
    final_state: State

    @property
    def instance_id(self) -> str:
        size = len(self.final_state)
        numbers = [size - 1, NUM_VALUES, size - 1, size, *range(size), size, *self.final_state]
        numbers += [len(self.assignments), *(x for step in self.assignments for x in step)]
        packed = struct.pack(f"<{len(numbers)}i", *numbers)
        return hashlib.sha256(self.family.encode() + packed).hexdigest()[:20]


def periodic_trace(planned: Planned) -> Trace:
    """Opening values, spare loads, then swaps through scratch with resets between them."""
    rng = stream("semantic", planned.id)
    n = scratch = planned.num_variables
    extra = rng.randint(planned.extra_assignments, planned.extra_assignments)  # moves the stream
    resets = min(int(math.exp(rng.uniform(0, math.log(65)))), 64, extra - 3)
    swaps, spare_loads = divmod(extra - resets, 3)

    state = rng.sample(range(NUM_VALUES), n)
    rng.shuffle(state)
    state.append(rng.randrange(NUM_VALUES))
    first_state = tuple(state)
    order = list(range(n + 1))
    rng.shuffle(order)
    steps = [Assignment(CONSTANT, register, state[register]) for register in order]

    def assign(kind: int, target: int, argument: int) -> None:
        steps.append(Assignment(kind, target, argument))
        state[target] = state[argument] if kind == COPY else argument

    swaps_left = [0] * n
    pairs = [_least_used_pair(swaps_left, rng) for _ in range(swaps)]
    for _ in range(spare_loads):
        assign(COPY, scratch, rng.randrange(n))

    window = max(1, round(0.8 * swaps))
    resets_before = Counter(j * window // resets for j in range(resets))
    times_reset = [0] * n
    for number, (x, y) in enumerate(pairs):
        for _ in range(resets_before[number]):
            most = max(swaps_left)
            busiest = [v for v in range(n) if swaps_left[v] == most]
            target = rng.choice(_least(busiest, times_reset))
            times_reset[target] += 1
            held = set(state[:n])
            assign(CONSTANT, target, rng.choice([v for v in range(NUM_VALUES) if v not in held]))
        for target, origin in ((scratch, x), (x, y), (y, scratch)):
            assign(COPY, target, origin)
        swaps_left[x] -= 1
        swaps_left[y] -= 1
    return Trace("periodic", steps, first_state, tuple(state))


def in_family(periodic: Trace, family: str) -> Trace:
    """The same targets in the same order, with each assignment rewritten for `family`."""
    if family not in FAMILIES:
        raise InputError(f"Unknown family {family!r}. The families are {', '.join(FAMILIES)}.")
    first = periodic.first_state
    if family == "periodic":
        return periodic
    if family == "r-trivial":
        steps = [Assignment(CONSTANT, s.target, first[s.target]) for s in periodic.assignments]
        return Trace(family, steps, first, first)
    state = list(first)
    steps = []
    for kind, target, argument in periodic.assignments:
        value = state[argument] if kind == COPY else argument
        if kind == COPY and family == "solvable":
            steps.append(Assignment(INCREMENT, target, (value - state[target]) % NUM_VALUES))
        else:
            steps.append(Assignment(CONSTANT, target, value))
        state[target] = value
    return Trace(family, steps, first, periodic.final_state)


def _least(variables: Iterable[int], counts: list[int]) -> list[int]:
    variables = list(variables)
    fewest = min(counts[v] for v in variables)
    return [v for v in variables if counts[v] == fewest]


def _least_used_pair(uses: list[int], rng: random.Random) -> tuple[int, int]:
    x = rng.choice(_least(range(len(uses)), uses))
    y = rng.choice(_least((v for v in range(len(uses)) if v != x), uses))
    uses[x] += 1
    uses[y] += 1
    return x, y
