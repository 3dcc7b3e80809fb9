"""The planned study across model families: its problems and its formats.

Notebooks 5, 6, 10 and 11 share them. docs/plan.md gives the reasons.
"""

from collections.abc import Iterable, Sequence
from itertools import product

import pandas as pd

from ...arguments import public
from ...errors import InputError
from ...problems.regenerate import generate, render
from ...problems.sampling import sample
from ...problems.wording import FormatLike, find_format, variant
from ...rows import require

# For each base, by what leads: the statement, and an answer in other words.
_PHRASES = {
    "sheet": {
        "name": ("In $target enter $value.", "$variable contains $value."),
        "value": ("Enter $value in $target.", "$value is in $variable."),
    },
    "code": {
        "name": ("$target <- $value;", "$variable ?= $value;"),
        "value": ("$value -> $target;", "$value ?= $variable;"),
    },
    "ruler": {
        "name": (
            "One of the special magic numbers for $target is: $value.",
            "$variable is $value.",
        ),
        "value": (
            "$value is one of the special magic numbers for $target.",
            "$value belongs to $variable.",
        ),
    },
    "cubes": {
        "name": ("Paint $target $value.", "$variable is $value."),
        "value": ("Put $value paint on $target.", "$value is on $variable."),
    },
    "lights": {
        "name": ("Set $target to $value.", "$variable displays $value."),
        "value": ("Show $value on $target.", "$value is displayed by $variable."),
    },
    "rooms": {
        "name": ("$target enters the $value.", "$variable is in the $value."),
        "value": ("The $value is entered by $target.", "The $value holds $variable."),
    },
}
BASES = {
    "ruler": "ruler",
    "sheet": "spreadsheet-cells",
    "code": "integer-code",
    "cubes": "cube-painting",
    "lights": "status-lights",
    "rooms": "people-in-rooms",
}
_LEADS = ("name", "value")


def _echo(statement: str) -> str:
    return statement.replace("$target", "$variable")


def _crossed(base: str, first: str, then: str, echo: bool) -> tuple[str, FormatLike]:
    name, (same, other) = f"{base} {first}/{then}{', echo' if echo else ''}", _PHRASES[base][then]
    return name, variant(
        BASES[base],
        name,
        assign_constant=_PHRASES[base][first][0],
        state_assertion=_echo(same) if echo else other,
    )


CROSSED = dict(
    _crossed(*levels) for levels in product(("sheet", "code"), _LEADS, _LEADS, (False, True))
)
ORDERS = dict(_crossed(*levels, echo=False) for levels in product(BASES, _LEADS, _LEADS))

_WORDS = (
    "basket bottle camera dragon engine feather guitar hammer jacket kitten ladder monkey needle "
    "pencil rabbit violin"
)
NOUNS: dict[str, object] = {"variables": _WORDS.split(), "temporary_variable": "wallet"}
_COLOURS, _ROOMS = (find_format(f, None).values for f in ("status-lights", "people-in-rooms"))
_PEOPLE: dict[str, object] = {
    "variables": find_format("people-in-rooms", None).variables,
    "temporary_variable": "Sam",
}
_IN_LIGHTS: dict[str, dict[str, object]] = {
    "echo": {"state_assertion": "Set $variable to $value."},
    "words as names": NOUNS,
    "two-word values": {"values": [*map(" ".join, zip(_COLOURS, _ROOMS, strict=True))]},
    "values repeat words": {"values": [*map(" ".join, product(_COLOURS[:10], _ROOMS[:10]))]},
    "value far from name": {
        "assign_constant": "Set $target, by the switch on the wall, to $value."
    },
}
SUSPECTS: dict[str, FormatLike] = {
    "lights": variant("status-lights", "lights"),
    **{
        f"lights, {change}": variant("status-lights", f"lights, {change}", **settings)
        for change, settings in _IN_LIGHTS.items()
    },
    "cubes": variant("cube-painting", "cubes"),
    "cubes, words as names": variant("cube-painting", "cubes, words as names", **NOUNS),
}


def _new(
    name: str, task: str, statement: str, question: str, answer: str, **more: object
) -> tuple[str, FormatLike]:
    texts = {"task_description": task, "assign_constant": statement, "answer_prompt": question}
    return name, variant("spreadsheet-cells", name, **texts, state_assertion=answer, **more)


def _series(pattern: str, labels: Iterable[object], spare: str) -> dict[str, object]:
    return {"variables": [*map(pattern.format, labels)], "temporary_variable": spare}


_LINES: dict[str, object] = {"instruction_separator": "\n", "completion_separator": "\n"}
NEW: dict[str, FormatLike] = dict(
    [
        _new(
            "JSON lines",
            "Replay this log and list the last record for each key.",
            '{"key": "$target", "value": $value}',
            "Last records:",
            '{"key": "$variable", "value": $value}',
            **NOUNS | _LINES,
        ),
        _new(
            "shell",
            "Run this script and print the environment that it leaves.",
            "export $target=$value",
            "Environment:",
            "$variable=$value",
            **_series("VAR_{}", "ABCDEFGHIJKLMNOP", "VAR_TMP") | _LINES,
        ),
        _new(
            "SQL",
            "Run these queries and report the amount of each item.",
            "UPDATE stock SET amount = $value WHERE item = '$target';",
            "Final amounts:",
            "$variable: $value",
            **NOUNS | _LINES,
        ),
        _new(
            "phone book",
            "Read these notes and give each person's number.",
            "$target can be reached on $value.",
            "Phone book:",
            "$variable: $value.",
            **_PEOPLE,
            value_selection="random-seven-digit",
        ),
        _new(
            "badges",
            "Hand out these badges and report the one that each person wears.",
            "Give the $value badge to $target.",
            "Final badges:",
            "$variable wears the $value badge.",
            **_PEOPLE,
            values=_COLOURS,
        ),
        _new(
            "seating",
            "Follow these announcements and report who ends up in which seat.",
            "Seat $value goes to $target.",
            "Final seating:",
            "Seat $value goes to $variable.",
            **_PEOPLE,
        ),
        _new(
            "robots",
            "Follow these robots and repeat the last move of each.",
            "$target drives to the $value.",
            "Last moves:",
            "$variable drives to the $value.",
            **_series("Robot {}", range(1, 17), "Robot X"),
            values=_ROOMS,
        ),
        _new(
            "travellers",
            "Read these messages and report where each traveller is.",
            "$target, who came in late last night, is waiting at the $value.",
            "Final places:",
            "$variable is at the $value.",
            **_PEOPLE,
            values=_ROOMS,
        ),
    ]
)


@public
def problems(
    pool: pd.DataFrame,
    each: int = 7,
    variables: Sequence[int] = (4, 8),
    assignments: Sequence[int] = (8, 16, 32),
) -> pd.DataFrame:
    """Balanced filler-free problems for the planned study.

    They are the first by id that are in neither the write-up's sample, nor the one halfway between
    its problems, nor notebook 8's.

    Args:
        pool: A table from `load_pool`.
        each: How many for each size.
        variables: The numbers of variables.
        assignments: The numbers of further assignments.

    >>> sb.panel.problems(pool).instance_id.nunique()
    42
    """
    require(pool, ["instance_id", "filler_proportion", "num_variables", "num_extra_assignments"])
    if not variables or not assignments:
        raise InputError("Name at least one number of variables, and one of assignments.")
    free = pool[pool.filler_proportion == 0]
    short = free[(free.num_variables == 4) & (free.num_extra_assignments <= 16)]
    seen = pd.concat([sample(pool), sample(pool, start=10), sample(short, size=32)])
    free = free[~free.instance_id.isin(seen.instance_id)]
    chosen = []
    for n, extra in product(variables, assignments):
        ids = set(
            free.instance_id[(free.num_variables == n) & (free.num_extra_assignments == extra)]
        )
        if not 1 <= each <= len(ids):
            raise InputError(
                f"{each} problems with {n} variables and {extra} further assignments were asked "
                f"for, and there are {len(ids)}."
            )
        chosen += sorted(ids)[:each]
    return free[free.instance_id.isin(chosen)].sort_values("instance_id", ignore_index=True)


@public
def short_problems(each: int = 24) -> pd.DataFrame:
    """Problems from outside the pool, with four variables and 8 or 16 further assignments.

    The benchmark ships them only as code with filler. These are the first by id, without filler.

    Args:
        each: How many for each of the two sizes, at most 25.

    >>> sb.panel.short_problems().num_extra_assignments.value_counts().tolist()
    [24, 24]
    """
    rows = generate("integer-code", max_assignments=21).sort_values("instance_id")
    sizes = rows[(rows.num_variables == 4) & (rows.filler_proportion > 0)].groupby(
        "num_assignments"
    )
    if not 1 <= each <= (most := sizes.size().min()):
        raise InputError(f"{each} problems of each size were asked for, and there are {most}.")
    return render(sizes.head(each), filler=None)
