"""A user's own assignments in any format, with each variable asked on one shared prompt."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import pandas as pd

from ...errors import InputError
from ...rows import Row, digest, rename_clashes, require
from ..formats.schema import NUM_VALUES, Format
from ..formats.templates import answer_leads_with_name
from ..formats.wording import FormatLike, find_formats
from .plan import stream

Step = tuple[str, int | str]  # a name, and the value or the other name that it gets
Program = Sequence[Step]


def from_programs(
    programs: Iterable[Program] | pd.DataFrame, formats: FormatLike | Iterable[FormatLike]
) -> pd.DataFrame:
    """Rows for assignments of your own: one for each program, format and variable.

    The variable is in `cue`. Each choice is one clause, and `claims` lists what they offer: every
    value in the program or, where the format's answer leads with the value, every name.

    Args:
        programs: Lists of steps: `("a", 5)` writes a value from 0 to 99, and `("a", "b")` copies.
            Or a table with those in `program`. Its other columns are kept, and programs that share
            an `instance_id` are one problem.
        formats: Built-in names, YAML files or variants. Each has its own words for the names,
            which it takes in alphabetical order, and for the values.

    >>> asked = sb.from_programs([[("a", 5), ("b", 7), ("a", "b")]], "integer-code-modular")
    >>> asked.prefix[0].splitlines()[-1], sorted(asked.choices[0])
    ('a <- 5; b <- 7; a <- b;', ['a ?= 5;', 'a ?= 7;'])
    """
    forms = find_formats(formats, None)
    if hasattr(programs, "columns") or hasattr(programs, "column_names"):
        table = require(programs, ["program"]).reset_index(drop=True)
    else:
        table = require(pd.DataFrame({"program": pd.Series(list(programs), dtype=object)}))
    rows = []
    for at, given in enumerate(table.to_dict("records")):
        try:
            program = _checked(given["program"])
            problem_id = given.get("instance_id", digest(program)[:20])
            for form in forms:
                rows += [row | {"_at": at} for row in _rows(program, problem_id, form)]
        except InputError as error:
            raise InputError(f"Program {at + 1}: {error}") from None
    asked = pd.DataFrame(rows)
    others = table.drop(columns=["program", "instance_id"], errors="ignore")
    return asked.join(rename_clashes(others, asked.columns), on="_at").drop(columns="_at")


def _checked(program: Any) -> list[Step]:
    if not isinstance(program, list | tuple) or not program:
        raise InputError(f"it must be a list of steps, such as [('a', 5)]; not {program!r:.60}.")
    steps: list[Step] = []
    written = set()
    for step in program:
        if not isinstance(step, list | tuple) or len(step) != 2 or not isinstance(step[0], str):
            raise InputError(f"a step is like ('a', 5) or ('a', 'b'); not {step!r:.60}.")
        name, given = step
        if isinstance(given, str):
            if given not in written:
                raise InputError(f"{step} copies {given!r}, which has no value yet.")
            steps.append((str(name), str(given)))
        elif isinstance(given, Integral) and not isinstance(given, bool) and given in range(100):
            steps.append((str(name), int(given)))
        else:
            raise InputError(f"a value is a whole number from 0 to 99; not {given!r:.60}.")
        written.add(name)
    return steps


def _rows(program: list[Step], problem_id: object, form: Format) -> list[Row]:
    state: dict[str, Any] = {}
    for name, given in program:
        state[name] = state[given] if isinstance(given, str) else given
    names = sorted(state)
    name_is_the_cue = answer_leads_with_name(form)
    offered: list[Any] = names
    if name_is_the_cue:
        offered = sorted({given for _, given in program if isinstance(given, int)})
    elif len(set(state.values())) < len(names):
        raise InputError(f"{form.name} asks which name has a value, and two end with the same.")
    if len(offered) < 2:
        kind = "values" if name_is_the_cue else "names"
        raise InputError(f"{form.name} offers its {kind} as the choices, so it needs two or more.")
    # One order for all of a problem's questions, so that the right choice's place is balanced too.
    offered = stream("offered", problem_id).sample(offered, len(offered))

    rng = stream("program", problem_id, (form.base or form).name)
    words: dict[str | int, str] = dict(enumerate(form.value_words(rng)))
    words |= dict(zip(names, form.names(len(names), rng), strict=True))
    facts = {"num_variables": len(names), "num_assignments": len(program)}
    fields = facts | {"num_values": NUM_VALUES, "complexity": "own"}
    statements = []
    for name, given in program:
        template = "assign_reference" if isinstance(given, str) else "assign_constant"
        slots = {"target": words[name], "source": words[given], "value": words[given]}
        statements.append(form.fill(template, rng, **slots, **fields))
    text = form.instruction_separator.join(statements)
    prefix = form.prompt(text, [words[name] for name in names], rng, fields)

    answer = form.pick("state_assertion", rng)
    rows = []
    for cue in names:
        clauses = [(cue, claim) if name_is_the_cue else (claim, state[cue]) for claim in offered]
        choices = [answer.format(variable=words[n], value=words[v], **fields) for n, v in clauses]
        rows.append(
            {
                "instance_id": problem_id,
                "formatter": form.name,
                "cue": cue,
                "prefix": prefix,
                "choices": choices,
                "claims": offered,
                "correct_choice_index": clauses.index((cue, state[cue])),
                **facts,
                "source": "our own",
                "wording": "built-in",
                "format_hash": form.fingerprint,
                "format_spec": form.recipe,
            }
        )
    return rows
