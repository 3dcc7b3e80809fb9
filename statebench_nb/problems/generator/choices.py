"""What each choice claims: every variable or one, with the values or the names rearranged."""

from itertools import islice, permutations

from .plan import stream
from .traces import State

Claims = list[tuple[int, int]]  # a register and its value, for each clause
VARY, QUERY = ("values", "names"), ("all", "one")


def claims(right: State, wrong: list[State], vary: str, query: str, source_id: str) -> list[Claims]:
    """The right choice, and then up to four wrong ones."""
    if query == "one":
        rng, registers = stream("query", source_id), range(len(right))
        asked = rng.choice([r for r in registers[:-1] if right.count(right[r]) == 1])
        others = [r for r in rng.sample(registers, len(right)) if r != asked]
        clauses = [
            (r, right[asked]) if vary == "names" else (asked, right[r]) for r in [asked, *others]
        ]
        return [[clause] for clause in dict.fromkeys(clauses)][:5]
    if vary == "values":
        return [list(enumerate(state)) for state in (right, *wrong)]
    # The same claims as with values rearranged. Where those substitute a value, other orders do.
    states = [state for state in wrong if sorted(state) == sorted(right)]
    states = list(dict.fromkeys([right, *states, *islice(permutations(right), 24)]))[:5]
    # Or the right choice alone would have its names in their usual order. The scratch stays last.
    n = len(right) - 1
    order = [*stream("clauses", source_id).sample(range(n), n), n]
    return [[own[at] for at in order] for own in (_by_value(state, right) for state in states)]


def _by_value(state: State, right: State) -> Claims:
    """A state's clauses, in the order in which the right answer gives their values."""
    holders = {value: [r for r, own in enumerate(state) if own == value] for value in right}
    return [(holders[value].pop(0), value) for value in right]
