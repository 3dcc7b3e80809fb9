"""Rows of the benchmark, rebuilt from its seeds."""

import json
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import InputError, warn
from ...rows import Row, digest, require_whole, text_in
from ..formats.schema import NUM_VALUES, Format
from ..formats.wording import (
    POOL_FORMATS,
    FormatLike,
    RowFormat,
    Wording,
    find_formats,
    format_of,
    recover,
    wording_label,
)
from .distractors import blind_chance, wrong_states
from .plan import Filler, Planned, planned_as, planned_problems
from .prompts import write_prompt
from .traces import State, Trace, in_family, periodic_trace

POOL_LIMITS = {"ruler": 4096, "spreadsheet-cells": 4096, "integer-code": 2048}  # in tokens
KEEP = "keep"  # as a filler: that which each row has
_SHORT = 256  # further assignments; longer problems are not cached, or they would fill memory
_short_trace = cache(periodic_trace)  # every family starts from it


class Problem:
    """A planned problem in one family: everything about a row that no format changes."""

    def __init__(self, planned: Planned, family: str) -> None:
        self.planned = planned
        self.source_id = planned.id
        is_short = planned.extra_assignments <= _SHORT
        periodic = _short_trace(planned) if is_short else periodic_trace(planned)
        self.trace: Trace = in_family(periodic, family)
        example_id = digest(self.source_id, family)[:24]
        self.wrong: list[State] = wrong_states(self.trace, example_id)
        self.columns: Row = {
            "example_id": example_id,
            "source_example_id": self.source_id,
            "source_instance_id": periodic.instance_id,
            "num_variables": planned.num_variables,
            "num_values": NUM_VALUES,
            "num_assignments": planned.num_assignments,
            "num_extra_assignments": planned.extra_assignments,
            "blind_chance": blind_chance(self.trace.final_state, self.wrong),
        }
        self.instance_id = self.trace.instance_id

    def row(self, form: Format, filler: Filler, wording: Wording, condition: str) -> Row:
        return {
            "instance_id": self.instance_id,
            "formatter": form.name,
            "complexity": self.trace.family,
            "condition": condition,
            **write_prompt(self.trace, self.wrong, form, filler, self.source_id),
            **self.columns,
            "final_state": list(self.trace.final_state),
            "source": "regenerated" if self.planned.seed is None else "our own",
            "wording": wording_label(wording),
            "format_hash": form.fingerprint,
            "format_spec": form.recipe,  # so that `render` and `verify` can take rows alone
        }


def _problem(planned: Planned, family: str) -> Problem:
    if planned.extra_assignments <= _SHORT:
        return _short_problem(planned, family)
    return Problem(planned, family)


_short_problem = cache(Problem)


def generate(
    formats: FormatLike | Iterable[FormatLike],
    family: str = "r-trivial",
    max_assignments: int | None = 300,
    wording: Wording = None,
    *,
    n: int | None = None,
    num_variables: int = 4,
    num_assignments: int = 13,
    seed: int = 0,
) -> pd.DataFrame:
    """Every regenerated problem of a family, or `n` new ones, with one row for each format.

    Args:
        formats: Built-in names, YAML files or variants.
        family: "r-trivial", "aperiodic", "periodic" or "solvable".
        max_assignments: Leave out longer problems. None makes them all, up to 64,017.
        wording: None for ours, "hub", or a folder of the dataset's format files.
        n: Make this many new problems, with no filler. A larger `n` holds every smaller one.
        num_variables: Of a new problem, besides the scratch variable.
        num_assignments: Of a new problem: at least five more than its variables.
        seed: Chooses the new problems.

    >>> len(sb.generate(["ruler", "integer-code"], n=10, num_variables=3, num_assignments=8))
    20
    >>> sb.generate("ruler", max_assignments=11).num_variables.unique().tolist()
    [2]
    """
    forms = find_formats(formats, wording)
    if n is not None:
        problems = _new_problems(family, n, num_variables, num_assignments, seed)
        return pd.DataFrame(
            p.row(form, None, wording, "original") for p in problems for form in forms
        )
    if (num_variables, num_assignments, seed) != (4, 13, 0):
        raise InputError("A size or a seed is for new problems. Say how many, with n=.")
    rows = []
    for planned in planned_problems().values():
        if max_assignments is not None and planned.num_assignments > max_assignments:
            continue
        shown = [f for f in forms if planned.design != 3 or _is_code(f)]
        if shown:
            problem = _problem(planned, family)
            rows += [problem.row(form, planned.filler, wording, "original") for form in shown]
    if not rows:
        raise InputError(f"No problem has at most {max_assignments} assignments; the least is 11.")
    return _with_lengths(pd.DataFrame(rows))


def _new_problems(
    family: str, n: int, variables: int, assignments: int, seed: int
) -> Iterator[Problem]:
    """One at a time, so that a format that cannot say them is refused at the first."""
    require_whole(1, n=n)
    require_whole(0, seed=seed)
    require_whole(2, num_variables=variables)
    require_whole(variables + 5, num_assignments=assignments)
    if variables > 64 or n > 10**5 or n * assignments > 10**7:
        raise InputError(
            "The limits are 64 variables, 100,000 problems and 10 million assignments in all."
        )
    seen = set()
    for index in count():
        problem = Problem(
            Planned(1, variables, index, assignments - variables - 1, None, seed), family
        )
        if problem.instance_id not in seen:  # two small problems can come out the same
            seen.add(problem.instance_id)
            yield problem
        if len(seen) == n:
            return


def regenerate_pool(wording: Wording) -> pd.DataFrame:
    forms = find_formats(POOL_FORMATS, wording)
    lengths = _published_lengths()
    short = set(lengths.index[(lengths[list(POOL_LIMITS)] < pd.Series(POOL_LIMITS)).all(axis=1)])
    candidates = (
        s for s in planned_problems().values() if s.design != 3 and s.extra_assignments <= _SHORT
    )
    problems = (_problem(planned, "r-trivial") for planned in candidates)
    rows = [
        problem.row(form, problem.planned.filler, wording, "original")
        for problem in problems
        if problem.instance_id in short
        for form in forms
    ]
    return _with_lengths(pd.DataFrame(rows))


def regenerated(
    rows: list[Row],
    formats: list[FormatLike] | None = None,
    family: str | None = None,
    filler: Any = KEEP,
    wording: Wording = None,
) -> list[Row]:
    """The problems of these rows, each written once in each way. None keeps a row's own setting.

    They are plain. `ask_spec` says how each had been asked, if it had.
    """
    problem_for = cache(lambda source_id, family: _problem(planned_as(source_id), family))
    forms_for = cache(partial(_forms_and_wording, formats, wording))
    written: dict[tuple, Row] = {}
    borrowing = set()
    for row in rows:
        problem = problem_for(row["source_example_id"], family or row["complexity"])
        is_canonical = row["formatter"] == "canonical" and not family
        if is_canonical and problem.instance_id != row["instance_id"]:
            raise InputError(f"The problem {row['instance_id']} is not one that the seeds give.")
        forms, in_wording = forms_for(format_of(row))
        shown = _filler_of(row, problem.planned) if filler == KEEP else filler
        condition = row.get("condition", "original")
        carried = {"ask_spec": text_in(row, "ask_spec")}
        carried |= {name: row[name] for name in ("stopped_on_data", "sampled_from") if name in row}
        for form in forms:
            key = (
                problem.instance_id,
                form.fingerprint,
                shown,
                condition,
                carried["ask_spec"],
            )
            if key not in written:
                written[key] = problem.row(form, shown, in_wording, condition) | carried
                if shown and shown[0] == "hard" and _borrows_filler(form):
                    borrowing.add(form.name)
    for name in sorted(borrowing):
        warn(
            f"The variant {name} rewords its base but keeps the base's hard filler. Give it a "
            "filler_hard of its own, or render with filler=None."
        )
    return list(written.values())


def _forms_and_wording(
    formats: list[FormatLike] | None, wording: Wording, was: RowFormat
) -> tuple[list[Format], Wording]:
    if wording is None and was.published and not was.recipe:
        raise InputError(
            "These rows are in the published wording. Say where its formats are: "
            "wording='hub' or a folder, or wording='built-in' to change the wording."
        )
    wording = wording or json.loads(was.recipe or "{}").get("wording")
    return find_formats(formats or recover(was)[0], wording), wording


def _borrows_filler(form: Format) -> bool:
    """Hard filler imitates a format's statements, in words that a variant may have left behind."""
    if not form.base or "variable" not in form.placeholders("filler_hard"):
        return False
    kept = {key for key, texts in form.base.templates.items() if form.templates.get(key) == texts}
    return "filler_hard" in kept and not {"assign_constant", "state_assertion"} <= kept


def _is_code(form: Format) -> bool:
    return (form.base or form).name.startswith("integer-code")


def _filler_of(row: Row, planned: Planned) -> Filler:
    if not {"filler_distraction", "filler_proportion"} <= set(row):
        return planned.filler
    proportion = row["filler_proportion"]
    return (row["filler_distraction"], proportion) if proportion > 0 else None


@cache
def _published_lengths() -> pd.DataFrame:
    path = Path(__file__).with_name("token_lengths.csv")
    return pd.read_csv(path, dtype={"instance_id": str}, index_col="instance_id")


def _with_lengths(rows: pd.DataFrame) -> pd.DataFrame:
    lengths = _published_lengths()[list(POOL_FORMATS)].stack()
    known = lengths.reindex(pd.MultiIndex.from_frame(rows[["instance_id", "formatter"]]))
    return rows.assign(token_length=known.astype("Int64").array) if known.notna().any() else rows
