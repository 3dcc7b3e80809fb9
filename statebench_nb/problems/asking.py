"""The same problems, put as a chat, after solved examples, or with lettered choices."""

import json
from collections.abc import Callable, Hashable

import pandas as pd

from ..errors import InputError
from ..rows import Row, check_rows, digest, in_every_format, optional, require_whole
from .formats.wording import format_of
from .generator.plan import planned_problems
from .generator.regenerate import regenerated
from .posing import gist, lettered_list, letters, right_choice, rotated, solved, speaks_of_others

Examples = Callable[[Row], list[Row]]  # gives a row the solved problems that go before it


def ask(
    rows: pd.DataFrame,
    chat: bool = False,
    shots: int = 0,
    lettered: bool = False,
    seed: int = 0,
    rotate: int = 0,
) -> pd.DataFrame:
    """The same problems put another way, which the column `asked` names.

    Args:
        rows: A table of prompts and choices.
        chat: Have each model apply its own chat template.
        shots: Put this many solved problems first.
        lettered: List the choices, and score the letter.
        seed: Chooses the solved problems.
        rotate: Move each lettered choice this many places on.

    >>> sb.ask(rows, lettered=True).choices.iloc[0]
    ['A', 'B', 'C', 'D', 'E']
    """
    rows = check_rows(rows)
    require_whole(0, shots=shots, seed=seed, rotate=rotate)
    _check(rows, lettered, rotate)
    label = _label(chat, shots, lettered, seed, rotate)
    if not label:
        return rows.assign(asked="plain", ask_spec=None)

    examples_for = _examples(rows, shots, seed)
    changes = []
    joiners = optional(rows, "row_joiner", "\n")
    for row, joiner in zip(rows.to_dict("records"), joiners, strict=True):
        joiner = " " if lettered else joiner
        examples = [_posed(example, lettered, rotate, joiner) for example in examples_for(row)]
        posed = _posed(row, lettered, rotate, joiner)
        if chat:
            posed |= {
                "chat_turns": _as_turns(examples),
                "row_joiner": "",
            }  # the template joins them
        else:
            posed["prefix"] = solved(examples) + posed["prefix"]
        changes.append(posed)
    columns = {column: [change[column] for change in changes] for column in changes[0]}
    # So that `render` can ask the same again.
    spec = {"chat": bool(chat), "shots": int(shots), "lettered": bool(lettered)}
    spec |= {"seed": int(seed), "rotate": int(rotate)}
    kept = rows.drop(columns="token_length", errors="ignore")
    return kept.assign(**columns, asked=label, ask_spec=json.dumps(spec))


def _check(rows: pd.DataFrame, lettered: bool, rotate: int) -> None:
    if set(optional(rows, "asked", "plain")) != {"plain"}:
        raise InputError(
            "These rows have been asked already. Ask the plain ones, with every option."
        )
    if lettered and any(optional(rows, "choices_listed")):
        raise InputError(
            "These prompts list their choices already. To move those, use reformat(orders=…)."
        )
    if "logliks" in rows:
        raise InputError("These are scores. Ask the rows, and score the result.")
    if not rotate:
        return
    if not lettered:
        raise InputError("rotate moves the choices among their letters; it needs lettered=True.")
    for row in rows.itertuples():
        if any(speaks_of_others(row.prefix, row.choices)):
            raise InputError(
                f"A choice of {row.instance_id} speaks of the others, as 'None of the above' "
                "does, and would mean something else once moved. Leave such problems out."
            )


def _label(chat: bool, shots: int, lettered: bool, seed: int, rotate: int) -> str:
    used = {
        "chat": chat,
        "1 shot" if shots == 1 else f"{shots} shots": shots,
        f"seed {seed}": shots and seed,
        "lettered": lettered,
        f"rotated {rotate}": rotate,
    }
    return ", ".join(way for way in used if used[way])


def _posed(row: Row, lettered: bool, rotate: int, joiner: str) -> Row:
    """The columns that asking changes."""
    row = rotated(row, rotate)
    posed = {column: row[column] for column in ("prefix", "choices", "correct_choice_index")}
    posed["bare_prefix"] = row.get("bare_prefix", row["prefix"])
    posed["bare_choices"] = row.get("bare_choices", row["choices"])
    if lettered:
        posed["prefix"] = f"{row['prefix']}\n\n{lettered_list(row['choices'])}\nAnswer:"
        posed["choices"] = letters(len(row["choices"]))
        posed["bare_choices"] = row["choices"]
        posed["choices_listed"] = True
    return posed | {"row_joiner": joiner}


def _as_turns(examples: list[Row]) -> str:
    turns = []
    for example in examples:
        turns.append({"role": "user", "content": example["prefix"]})
        turns.append({"role": "assistant", "content": right_choice(example)})
    return json.dumps(turns)


def _examples(rows: pd.DataFrame, shots: int, seed: int) -> Examples:
    """The same problems in every format, and never a row's own."""
    if not shots:
        return lambda _: []
    if {"format_hash", "source_example_id"} <= set(rows):
        return _from_the_benchmark(shots, seed)
    return _from_the_rows(rows, shots, seed)


def _shuffled(ids: list, shots: int, seed: int) -> list:
    if shots >= len(ids):
        raise InputError(f"There are problems for {len(ids) - 1} shots at most; not for {shots}.")
    return sorted(ids, key=lambda problem_id: digest("shots", seed, problem_id))


def _from_the_benchmark(shots: int, seed: int) -> Examples:
    """Its shortest problems with four variables, whatever the sample."""
    shortest = [
        source_id
        for source_id, planned in planned_problems().items()
        if (planned.design, planned.num_variables, planned.extra_assignments) == (1, 4, 8)
    ]
    chosen = _shuffled(shortest, shots, seed)[: shots + 1]  # one spare
    written: dict[Hashable, list[Row]] = {}

    def examples(row: Row) -> list[Row]:
        kind = (format_of(row), row["complexity"])
        if kind not in written:
            alike = [row | {"source_example_id": source_id} for source_id in chosen]
            written[kind] = regenerated(alike, filler=None)
        others = [e for e in written[kind] if e["source_example_id"] != row["source_example_id"]]
        return others[:shots]

    return examples


def _from_the_rows(rows: pd.DataFrame, shots: int, seed: int) -> Examples:
    ids = _shuffled(list(in_every_format(rows).instance_id.unique()), shots, seed)
    # A question may be in the file twice, under two ids.
    gists = rows.get("bare_prefix", rows.prefix).groupby(rows.instance_id).min().map(gist)
    chosen = list(gists[ids].drop_duplicates().index)[: shots + 1]  # one spare
    if shots >= len(chosen):
        raise InputError(
            f"There are only {len(chosen)} different questions, too few for {shots} shots."
        )

    def key(row: Row, problem_id: Hashable) -> Hashable:
        return row["formatter"], str(row.get("order")), problem_id

    candidates = rows[rows.instance_id.isin(chosen)].to_dict("records")
    by_key = {key(row, row["instance_id"]): row for row in candidates}

    def examples(row: Row) -> list[Row]:
        others = [other for other in chosen if gists[other] != gists[row["instance_id"]]]
        return [by_key[key(row, other)] for other in others[:shots]]

    return examples
