"""What a table holds: its settings, keys and results, and whose each column is.

Nothing is inferred from a column's values. A setting is ours if the step that writes it has been
there, which that step's other columns show. A table of results says what it is in the column
`STAMP`, which survives a file and `concat`, and in its `attrs`, which survive a choice of columns.
"""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from .words import name as short

Row = dict[str, Any]
Facts = dict[str, list[str]]  # for each thing that was done, the values that it took

REQUIRED = ("instance_id", "formatter", "prefix", "choices", "correct_choice_index")
SCORED = (
    *("model", "revision", "dtype", "joiner", "logliks", "prompt_tokens", "choice_tokens"),
    *("token_logliks", "scoring_path", "null_logliks", "problems_left_out"),
)
# How the problems were chosen. These stay with the rows, whatever is done to them afterwards.
OF_THE_SAMPLE = ("stopped_on_data", "planned_pair")
STAMP = "statebench_nb"
OWNED = "statebench_nb.settings"  # in `attrs`: the settings that are ours


class Setting(NamedTuple):
    phrase: str  # how a caption says it; empty if it is said with the rule or the model
    written_with: tuple[str, ...] = ()  # without any of these, the column is the user's
    usual: str | None = None  # the value that goes without saying


_STATEBENCH = ("source_example_id", "source_instance_id")
# Scores that differ in one of these answer different questions, and are never pooled. A setting
# that is added here splits every table, and reaches every caption.
DECLARED = {
    "complexity": Setting("{} family", _STATEBENCH),
    "condition": Setting("condition: {}", _STATEBENCH, "original"),
    "wording": Setting("{} wording", _STATEBENCH),
    "source": Setting("StateBench problems ({})", _STATEBENCH),
    "joiner": Setting(""),
    "revision": Setting(""),
    "dtype": Setting("computed in {}", usual="float32"),
    "dataset_revision": Setting("release {}", _STATEBENCH),
    "order": Setting("order of the choices: {}", ("orders",)),
    "budget": Setting("on a budget of {} formats a question", ("budget_seed",)),
    "shots": Setting("solved examples before each question: {}", ("examples_from",)),
    "asked": Setting("asked: {}", ("ask_spec",), "plain"),
}
SETTINGS = tuple(DECLARED)


class Kind(NamedTuple):
    estimate: str  # the result that `low` and `high` surround
    intervals: str
    units: dict[str, str]  # of each result: "share", "points", "nats", "p" or "count"
    allows_stopping: bool = False  # whether its statistics hold for a run that stopped on its data


def _kind(estimate: str, intervals: str, allows_stopping: bool = False, **units: str) -> Kind:
    units["count"] = units.get("count", "") + " n problems_left_out"
    units["p"] = units.get("p", "") + " p_holm"
    by_column = {column: unit for unit, columns in units.items() for column in columns.split()}
    return Kind(estimate, intervals, by_column, allows_stopping)


KINDS = {
    "accuracy": _kind(
        "accuracy",
        "95% Wilson intervals",
        allows_stopping=True,
        share="accuracy low high chance floor",
        count="correct ties unreadable",
    ),
    "flips": _kind(
        "difference",
        "95% Newcombe intervals for paired data",
        allows_stopping=True,
        points="difference low high",
        share="mean_a low_a high_a mean_b low_b high_b flip_rate",
        count="unpaired both only_a only_b neither unreadable_a unreadable_b",
        p="p_exact p_mid p_anytime p",
    ),
    "spread": _kind(
        "spread",
        "95% bootstrap intervals over problems",
        points="spread low high expected expected_high",
        share="best worst mean best_held_out "
        + " ".join(f"{q} {q}_low {q}_high" for q in ("lower_decile", "median", "upper_decile")),
        count="formats",
        p="p",
    ),
    "rankings": _kind(
        "difference",
        "95% t intervals over problems",
        points="difference low high least most",
        count="formats pairings reversed same_format_reversed "
        "noise_reversed noise_fewest noise_most",
        p="p p_format",
    ),
    "factors": _kind("effect", "", points="effect", p="p"),
    "effects": _kind(
        "difference",
        "95% t intervals from a linear GEE, with problems as clusters",
        points="difference low high",
        p="p",
    ),
    "positions": _kind("share", "", share="share right", count="answers"),
    "losses": _kind("nats", "95% t intervals", nats="nats low high"),
}
RESULTS = {"interval", "favourite", "loglik", "prompt_tokens"}.union(
    *(kind.units for kind in KINDS.values())
)


def is_ours(table: pd.DataFrame, column: str) -> bool:
    """Whether `table` has this setting, and not a user's own column of the same name."""
    if column not in table:
        return False
    if STAMP in table:
        return column in facts_of(table)
    witnesses = DECLARED[column].written_with if column in DECLARED else ()
    if not witnesses or column in table.attrs.get(OWNED, ()) or set(witnesses) & set(table):
        return True
    # The results that earlier releases saved have no ids, and always have these two.
    return (
        witnesses == _STATEBENCH and {"source", "wording"} <= set(table) and "prefix" not in table
    )


def settings_in(table: pd.DataFrame) -> list[str]:
    return [column for column in DECLARED if is_ours(table, column)]


def facts_of(table: pd.DataFrame) -> Facts:
    """What was done to get these scores, or this table of results."""
    if STAMP in table:
        return merged(map(json.loads, table[STAMP].dropna().unique()))
    columns = ["model", *settings_in(table), *OF_THE_SAMPLE, "_rule", "_baseline"]
    values = {c.lstrip("_"): table[c].dropna().unique() for c in columns if c in table}
    facts = {name: list(map(str, own)) for name, own in values.items()}
    if "_unreadable" in table:
        facts["unreadable"] = [f"{int(table._unreadable.sum())} of {table._unreadable.count()}"]
    if "_place" in table:
        cells = table.groupby(["model", "formatter"], sort=False, observed=True)
        found = ((short(model), form, favourite_in(own)) for (model, form), own in cells)
        if favourites := [f"{model} as {form} ({said})" for model, form, said in found if said]:
            facts["favourite"] = favourites
    return facts


def favourite_in(graded: pd.DataFrame) -> str:
    """Such as "place 1 in 28 of 29", if four answers in five go there, and far fewer should."""
    places = graded["_place"].dropna()
    if len(places) < 5:
        return ""
    place = places.mode()[0]
    count, deserved = (places == place).sum(), (graded.correct_choice_index == place).mean()
    if count / len(places) < max(0.8, deserved + 0.2):
        return ""
    return f"place {place + 1} in {count} of {len(places)}"


def merged(several: Iterable[Facts]) -> Facts:
    found: Facts = {}
    for facts in several:
        for name, values in facts.items():
            found[name] = list(dict.fromkeys([*found.get(name, ()), *values]))
    return found


class _Declaration(str):
    """A table's kind and results, in JSON. `concat` keeps `attrs` only where they are equal."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and self.partition(",")[0] == other.partition(",")[0]

    __hash__ = str.__hash__


def declare(table: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Note the results' numbers in `attrs`, by which a renamed column is known again."""
    measured = [c for c, unit in KINDS[kind].units.items() if c in table and unit != "count"]
    table.attrs[STAMP] = _Declaration(json.dumps([kind, table[measured].to_dict("list")]))
    return table


def kind_of(table: pd.DataFrame) -> str | None:
    """Which of our results this is. None for a user's own table, or for several kinds in one."""
    if STAMP in table:
        kinds = facts_of(table).get("table", [])
        return kinds[0] if len(kinds) == 1 else None
    return json.loads(table.attrs[STAMP])[0] if STAMP in table.attrs else None


def results_in(table: pd.DataFrame) -> dict[str, str]:
    """For each result that `table` holds, the name that its column has now."""
    if (kind := kind_of(table)) is None:
        return {}
    keys = facts_of(table).get("keys", ())
    found = {c: c for c in KINDS[kind].units if c in table and c not in keys}
    _, written = json.loads(table.attrs.get(STAMP, "[0, {}]"))
    for column in table.select_dtypes(float).columns.difference([*found, *keys], sort=False):
        for result in sorted(written.keys() - found.keys()):
            same = table[column].isin(written[result])
            # After `concat`, only the first table's numbers are known, and round ones say nothing.
            if same.all() or (same & (table[column] != table[column].round(3))).any():
                found[result] = column
                break
    return found


def keys_of(table: pd.DataFrame, *named: str) -> list[str]:
    """The columns that tell a table's rows apart, besides the model and those `named` already."""
    taken, declared = ["model", *named], facts_of(table).get("keys", [])
    varying = [c for c in settings_in(table) if c != "revision" and table[c].nunique() > 1]
    keys = [c for c in ["formatter", *varying] if c in table and c not in taken]
    text = table[[c for c in table if c in declared or c not in {*RESULTS, STAMP}]].astype(str)

    def distinct(*more: str) -> int:
        return len(text.filter(dict.fromkeys([*taken, *keys, *more])).drop_duplicates())

    # Ours first. A column that the user has added is a key only if the rows need it.
    for column in sorted(text, key=lambda c: (c not in declared, text[c].nunique(), str(c))):
        if distinct(column) > distinct():
            keys.append(column)
    return keys
