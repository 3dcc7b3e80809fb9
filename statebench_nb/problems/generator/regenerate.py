"""Rows of the benchmark, rebuilt from its seeds."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count
from pathlib import Path

import pandas as pd

from ...errors import InputError, warn
from ...rows import DEFAULTS, Row, digest, require, whole
from ..formats.schema import Format
from ..formats.wording import (
    POOL_FORMATS,
    FormatLike,
    Wording,
    as_list,
    find_format,
    recover,
    wording_label,
    written_in,
)
from .choices import QUERY, VARY, claims
from .distractors import blind_chance, wrong_states
from .plan import LEVELS, NUM_VALUES, Filler, Source, source_of, sources
from .prompts import write_prompt
from .traces import State, Trace, in_family, periodic_trace

POOL_LIMITS = {"ruler": 4096, "spreadsheet-cells": 4096, "integer-code": 2048}  # in tokens
MAX_FILLER = 0.99
_KEEP = "keep"
_short_trace = cache(periodic_trace)  # every family starts from it; long ones would fill memory


class Problem:
    """A source in one family: everything about a row that no format changes."""

    def __init__(self, source: Source, family: str) -> None:
        self.source, self.source_id = source, source.id
        periodic = (_short_trace if source.extra_assignments <= 256 else periodic_trace)(source)
        self.trace: Trace = in_family(periodic, family)
        example_id = digest(self.source_id, family)[:24]
        self.wrong: list[State] = wrong_states(self.trace, example_id)
        self.columns: Row = {
            "example_id": example_id,
            "source_example_id": self.source_id,
            "source_instance_id": periodic.instance_id,
            "num_variables": source.num_variables,
            "num_values": NUM_VALUES,
            "num_assignments": source.num_assignments,
            "num_extra_assignments": source.extra_assignments,
            "blind_chance": blind_chance(self.trace.final_state, self.wrong),
        }
        self.instance_id = self.trace.instance_id

    def row(
        self,
        form: Format,
        filler: Filler,
        wording: Wording,
        condition: str,
        vary: str = "values",
        query: str = "all",
    ) -> Row:
        choices = claims(self.trace.final_state, self.wrong, vary, query, self.source_id)
        other = {"vary": vary, "query": query, "blind_chance": 1 / len(choices)}
        return {
            "instance_id": self.instance_id,
            "formatter": form.name,
            "complexity": self.trace.family,
            "condition": condition,
            **write_prompt(self.trace, choices, form, filler, self.source_id),
            **self.columns,
            "final_state": list(self.trace.final_state),
            "source": "regenerated" if self.source.seed is None else "our own",
            "wording": wording_label(wording),
            "format_hash": form.fingerprint,
            "format_spec": form.recipe,  # so that `render` and `verify` can take rows alone
        } | (other if (vary, query) != ("values", "all") else {})


def _problem(source: Source, family: str) -> Problem:
    return (_short_problem if source.extra_assignments <= 256 else Problem)(source, family)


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
    forms = _find_formats(formats, wording)
    if n is not None:
        problems = _new_problems(family, n, num_variables, num_assignments, seed)
        return pd.DataFrame(
            p.row(form, None, wording, "original") for p in problems for form in forms
        )
    if (num_variables, num_assignments, seed) != (4, 13, 0):
        raise InputError("A size or a seed is for new problems. Say how many, with n=.")
    rows = []
    for source in sources().values():
        if max_assignments is not None and source.num_assignments > max_assignments:
            continue
        shown = [f for f in forms if source.design != 3 or _is_code(f)]
        if shown:
            problem = _problem(source, family)
            rows += [problem.row(form, source.filler, wording, "original") for form in shown]
    if not rows:
        raise InputError(f"No problem has at most {max_assignments} assignments; the least is 11.")
    return _with_lengths(pd.DataFrame(rows))


def _new_problems(
    family: str, n: int, variables: int, assignments: int, seed: int
) -> Iterator[Problem]:
    """One at a time, so that a format that cannot say them is refused at the first."""
    whole(1, n=n)
    whole(0, seed=seed)
    whole(2, num_variables=variables)
    whole(variables + 5, num_assignments=assignments)
    if variables > 64 or n > 10**5 or n * assignments > 10**7:
        raise InputError(
            "The limits are 64 variables, 100,000 problems and 10 million assignments in all."
        )
    seen = set()
    for index in count():
        problem = Problem(
            Source(1, variables, index, assignments - variables - 1, None, seed), family
        )
        if problem.instance_id not in seen:  # two small problems can come out the same
            seen.add(problem.instance_id)
            yield problem
        if len(seen) == n:
            return


def regenerate_pool(wording: Wording) -> pd.DataFrame:
    forms = _find_formats(POOL_FORMATS, wording)
    lengths = _published_lengths()
    short = set(lengths.index[(lengths[list(POOL_LIMITS)] < pd.Series(POOL_LIMITS)).all(axis=1)])
    candidates = (s for s in sources().values() if s.design != 3 and s.extra_assignments <= 256)
    problems = (_problem(source, "r-trivial") for source in candidates)
    rows = [
        problem.row(form, problem.source.filler, wording, "original")
        for problem in problems
        if problem.instance_id in short
        for form in forms
    ]
    return _with_lengths(pd.DataFrame(rows))


def render(
    rows: pd.DataFrame,
    formats: FormatLike | Iterable[FormatLike] | None = None,
    family: str | None = None,
    filler: Filler | str = _KEEP,
    condition: str | None = None,
    wording: Wording = None,
    *,
    vary: str | None = None,
    query: str | None = None,
) -> pd.DataFrame:
    """The same problems shown another way. What is not named stays as it was.

    Args:
        rows: A table of prompts and choices.
        formats: Built-in names, YAML files or variants.
        family: "r-trivial", "aperiodic", "periodic" or "solvable".
        filler: None, or a level and a proportion such as `("hard", 0.5)`.
        condition: A label for the rows; a change of filler gives one of its own.
        wording: None for ours, "hub", or a folder of the dataset's format files.
        vary: What wrong choices rearrange: the "values", as in the benchmark, or the "names".
        query: Ask for "all" variables, as the benchmark does, or for "one" that is drawn.

    >>> sb.render(rows, "status-lights", filler=None).condition[0]
    'no filler'
    """
    if vary not in (None, *VARY) or query not in (None, *QUERY):
        raise InputError(f"vary is one of {VARY}, and query one of {QUERY}.")
    rows = require(rows).fillna(DEFAULTS)
    if "source_example_id" not in rows:
        raise InputError("render needs StateBench's own problems, with their source_example_id.")
    new_filler = None if filler == _KEEP else _checked_filler(filler)
    if condition is None and filler != _KEEP:
        condition = "{} filler {:g}".format(*new_filler) if new_filler else "no filler"

    problem_for = cache(lambda source_id, family: _problem(source_of(source_id), family))
    require(rows, ["formatter"] if family else ["formatter", "complexity"])
    formats = None if formats is None else as_list(formats)
    if formats is None and (rows.formatter == "canonical").any():
        raise InputError("Canonical problems have no wording yet. Name the formats to render.")

    @cache
    def forms_for(
        name: str, fingerprint: str, recipe: str, published: bool
    ) -> tuple[list[Format], Wording]:
        if wording is None and published and not recipe:
            raise InputError(
                "These rows are in the published wording. Say where its formats are: "
                "wording='hub' or a folder, or wording='built-in' to change the wording."
            )
        in_wording = wording or json.loads(recipe or "{}").get("wording")
        own = formats or recover(name, fingerprint, recipe, published)[0]
        return _find_formats(own, in_wording), in_wording

    rendered, borrowed = {}, set()
    for row in rows.to_dict("records"):
        forms, in_wording = forms_for(*written_in(row))
        problem = problem_for(row["source_example_id"], family or row["complexity"])
        if (
            row["formatter"] == "canonical"
            and not family
            and problem.instance_id != row["instance_id"]
        ):
            raise InputError(f"The problem {row['instance_id']} is not one that the seeds give.")
        shown = _filler_of(row, problem.source) if filler == _KEEP else new_filler
        label = row.get("condition", "original") if condition is None else condition
        asked = row["ask_spec"] if isinstance(row.get("ask_spec"), str) else ""
        choices = vary or row.get("vary", "values"), query or row.get("query", "all")
        for form in forms:
            identity = (problem.instance_id, form.fingerprint, shown, label, choices, asked)
            if identity not in rendered:
                rendered[identity] = problem.row(form, shown, in_wording, label, *choices)
                rendered[identity] |= {key: row[key] for key in ["stopped_on_data"] if key in row}
                if shown and shown[0] == "hard" and _borrows_filler(form):
                    borrowed.add(form.name)
    for name in sorted(borrowed):
        warn(
            f"The variant {name} rewords its base but keeps the base's hard filler. Give it a "
            "filler_hard of its own, or render with filler=None."
        )
    table = pd.DataFrame(rendered.values()).fillna(DEFAULTS)
    ways = [identity[-1] for identity in rendered]
    if any(ways):
        from ..asking import ask  # which renders its solved examples here

        parts = [
            ask(own, **json.loads(str(way))) if way else own
            for way, own in table.groupby(pd.Series(ways))
        ]
        return pd.concat(parts).sort_index()
    return table


def _borrows_filler(form: Format) -> bool:
    """Hard filler imitates a format's statements, in words that a variant may have left behind."""
    if not form.base or "variable" not in form.placeholders("filler_hard"):
        return False
    same = {key: form.templates.get(key) == texts for key, texts in form.base.templates.items()}
    return same.get("filler_hard", False) and not (
        same["assign_constant"] and same["state_assertion"]
    )


def _find_formats(formats: FormatLike | Iterable[FormatLike], wording: Wording) -> list[Format]:
    forms = [find_format(spec, wording) for spec in as_list(formats)]
    names = [form.name for form in forms]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two formats are called {repeated[0]!r}; each needs its own name.")
    return forms


def _is_code(form: Format) -> bool:
    return (form.base or form).name.startswith("integer-code")


def _filler_of(row: Row, source: Source) -> Filler:
    if not {"filler_distraction", "filler_proportion"} <= set(row):
        return source.filler
    proportion = row["filler_proportion"]
    return (row["filler_distraction"], proportion) if proportion > 0 else None


def _checked_filler(filler: object) -> Filler:
    match filler:
        case None | "none":
            return None
        case (str(level), float(share)) if level in LEVELS and 0 < share <= MAX_FILLER:
            return level, share
    raise InputError(
        f"filler is None, or a level ({', '.join(LEVELS)}) and a proportion above 0 and at most "
        f"{MAX_FILLER}, such as ('hard', 0.5); not {filler!r}."
    )


@cache
def _published_lengths() -> pd.DataFrame:
    path = Path(__file__).with_name("token_lengths.csv")
    return pd.read_csv(path, dtype={"instance_id": str}, index_col="instance_id")


def _with_lengths(rows: pd.DataFrame) -> pd.DataFrame:
    lengths = _published_lengths()[list(POOL_FORMATS)].stack()
    known = lengths.reindex(pd.MultiIndex.from_frame(rows[["instance_id", "formatter"]]))
    return rows.assign(token_length=known.astype("Int64").array) if known.notna().any() else rows
