"""Check labels by reading each prompt as a solver would, with no help from the generator."""

import pandas as pd

from ..errors import InputError
from ..rows import REQUIRED, Row, bare, is_index, require, text_in
from .parse import Formats, Reader, readers


def verify(rows: pd.DataFrame, formats: Formats = None, strict: bool = False) -> pd.DataFrame:
    """Read each prompt back, and say in `ok` and `reason` whether its label is right.

    Args:
        rows: A table of prompts and choices.
        formats: Those of rows that were rendered elsewhere, and do not carry theirs.
        strict: Raise an error if any row fails.

    >>> sb.verify(rows).ok.all()
    np.True_
    """
    rows = require(rows, REQUIRED)
    reader_for = readers(formats)
    reasons = []
    for row in rows.to_dict("records"):
        try:
            _check(bare(row), reader_for(row))
            if bare(row)["prefix"] not in row["prefix"]:
                raise InputError("the prefix no longer holds its bare_prefix")
            reasons.append("")
        except ValueError as error:
            reasons.append(str(error))
    labels = [c for c in ("instance_id", "formatter", "complexity", "condition") if c in rows]
    checks = rows[labels].assign(ok=[not reason for reason in reasons], reason=reasons)
    failed = checks[~checks.ok]
    if strict and len(failed):
        first = failed.iloc[0]
        raise InputError(
            f"{len(failed)} of {len(rows)} rows cannot be read back to their label. The first is "
            f"{first.instance_id} as {first.formatter}: {first.reason}. Check that the format's "
            "templates tell names, values and statements apart; `verify(rows)` lists every row."
        )
    return checks


def _check(row: Row, reader: Reader) -> None:
    statements = list(reader.statements(row["prefix"]))
    expected = row.get("num_assignments")
    if pd.notna(expected) and len(statements) != expected:
        raise InputError(f"read {len(statements)} assignments, but the row has {expected}")
    state = _replay(statements, first_only=row.get("complexity") == "r-trivial")
    if not pd.api.types.is_list_like(row["choices"]):
        raise InputError("choices is not a list")
    answers = [reader.answer(choice) for choice in row["choices"]]
    truths = [sorted(state.items())]
    if text_in(row, "cue"):  # it asks for one variable
        truths = [[claim] for claim in state.items()]
    right = [i for i, answer in enumerate(answers) if sorted(answer) in truths]
    label = row["correct_choice_index"]
    if not right:
        result = ", ".join(f"{name} = {value}" for name, value in state.items())
        raise InputError(f"no choice states the result: {result}")
    if len(right) > 1:
        raise InputError(f"choices {right} all state the result")
    if not is_index(label, len(answers)) or right != [label]:
        raise InputError(f"the label is {label}, but choice {right[0]} states the result")


def _replay(statements: list[dict[str, str]], first_only: bool) -> dict[str, str]:
    state: dict[str, str] = {}
    for step in statements:
        target = step["target"]
        origin = step.get("source", target)
        if "value" in step:
            value = step["value"]
        elif origin not in state:
            raise InputError(f"{origin} is read before it has a value")
        elif "delta" in step:
            value = str((int(state[target]) + int(step["delta"])) % int(step.get("modulus", 100)))
        else:
            value = state[origin]
        if first_only and state.get(target, value) != value:
            raise InputError(f"{target} changes from {state[target]} to {value} in r-trivial")
        state[target] = value
    return state
