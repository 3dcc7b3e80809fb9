"""The four wrong final states offered beside the right one."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, permutations
from operator import getitem

from ..formats.schema import NUM_VALUES
from .plan import stream
from .traces import CONSTANT, COPY, INCREMENT, State, Trace

_WANTED = 4
_MAX_TRIES = 10_000


def wrong_states(trace: Trace, example_id: str) -> list[State]:
    """Rearrangements of the right values where there are enough, then substitutions."""
    rng = stream("distractors", example_id)
    right = trace.final_state
    n = len(right) - 1
    rearranged = 1 if n == 2 else _WANTED

    def fill(states: set[State], size: int, draw: Callable[[], State]) -> None:
        for _ in range(_MAX_TRIES):
            if len(states) >= size:
                return
            state = draw()
            if state != right:
                states.add(state)

    def permuted() -> State:
        values = list(right[:n])
        rng.shuffle(values)
        return (*values, right[n])

    def substituted(new_value: Callable[[int], int]) -> State:
        state = list(right)
        for position in rng.sample(range(n), rng.randint(1, 2)):
            state[position] = new_value(right[position])
        return tuple(state)

    def shifted(value: int) -> int:
        return (value + rng.choice(increments) * rng.choice((-1, 1))) % NUM_VALUES

    def other_constant(value: int) -> int:
        return rng.choice([c for c in constants if c != value])

    def relabelled() -> State:
        distinct = list(dict.fromkeys(right))
        new = dict(zip(distinct, rng.sample(range(NUM_VALUES), len(distinct)), strict=True))
        return (*(new[value] for value in right[:n]), right[n])

    constants = sorted({s.argument for s in trace.assignments if s.kind == CONSTANT})
    increments = sorted({s.argument for s in trace.assignments if s.kind == INCREMENT})
    wrong = set(_tying_states(trace)) if trace.family == "periodic" else set()
    fill(wrong, rearranged, permuted)
    if trace.family == "periodic":
        wrong = _draw_by_depth(sorted(wrong), rearranged, trace, rng)
    if increments:
        fill(wrong, _WANTED, lambda: substituted(shifted))
    fill(wrong, _WANTED, lambda: substituted(other_constant))
    fill(wrong, _WANTED, relabelled)
    ordered = sorted(wrong)
    rng.shuffle(ordered)
    return ordered


def blind_chance(right: Sequence, wrong: Sequence[Sequence]) -> float:
    """The chance of a guesser who ignores the prompt, and picks a choice that repeats least."""
    distinct = [len(set(state)) for state in (right, *wrong)]
    return (distinct[0] == max(distinct)) / distinct.count(max(distinct))


def _tying_states(trace: Trace) -> Iterator[State]:
    """Rearrangements that two shortcuts (first value; one copy back) cannot tell from the truth."""
    right = trace.final_state
    first = trace.first_state
    one_back = list(first)
    for kind, target, argument in trace.assignments:
        if kind == COPY:
            one_back[target] = first[argument]
    # What a position gains on both shortcuts by taking another's value, as one number: three
    # gains sum to at most 3 either way, so the two counts cannot cancel each other.
    ordinary = range(len(right) - 1)
    matches = [[(v == first[p]) + 8 * (v == one_back[p]) for v in right] for p in ordinary]
    gains = [[match - matches[p][p] for match in matches[p]] for p in ordinary]
    for size in (2, 3):
        for positions in combinations(ordinary, size):
            their_gains = [gains[p] for p in positions]
            for origins in permutations(positions):
                if not sum(map(getitem, their_gains, origins)):
                    state = list(right)
                    for position, origin in zip(positions, origins, strict=True):
                        state[position] = right[origin]
                    if tuple(state) != right:
                        yield tuple(state)


def _draw_by_depth(states: list[State], count: int, trace: Trace, rng: random.Random) -> set[State]:
    """Prefer states that are wrong where the right value took many copies to arrive."""
    right = trace.final_state
    depth = [0] * len(right)
    for kind, target, argument in trace.assignments:
        depth[target] = depth[argument] + 1 if kind == COPY else 0
    weights = [
        math.prod(max(math.log(1 + depth[p]), 0.05) for p, v in enumerate(state) if v != right[p])
        for state in states
    ]
    drawn = set()
    for _ in range(count):
        [index] = rng.choices(range(len(states)), weights)
        drawn.add(states.pop(index))
        weights.pop(index)
    return drawn
