"""The formats and problems that several notebooks use, and that must be the same in all."""

import random

import pandas as pd

import statebench_nb as sb

SHEET = "spreadsheet-cells"
NAME_FIRST = sb.variant(SHEET, "name-first", assign_constant="In $target enter $value.")
PYTHON = sb.variant(
    "integer-code-modular",
    "python",
    task_description=None,
    assign_constant="$target = $value",
    assign_reference="$target = $source",
    assign_increment="$target = ($target + $delta) % $modulus",
    state_assertion="print($variable)  # $value",
    filler_easy="# $filler_dots",
    filler_medium="# unrelated note $filler_index",
    filler_hard="# stale log; do not execute: $variable = $value",
    instruction_separator="\n",
    completion_separator="\n",
)


def latin_square(seed, k):
    """In each of k rounds, every one of k names gets another of the k values."""
    rng = random.Random(seed)
    names = rng.sample("abcd"[:k], k)
    values = rng.sample(range(100), k)
    shifts = rng.sample(range(k), k)
    rounds = [zip(names, values[shift:] + values[:shift], strict=True) for shift in shifts]
    return [step for steps in rounds for step in rng.sample(list(steps), k)]


def with_idle_statements(seed, k, idle):
    """A Latin square, with a statement about another name "before" it, "after" it or "both"."""
    square = latin_square(seed, k)
    unused = sorted(set(range(100)) - {value for _, value in square})
    first, last = random.Random(f"idle {seed}").sample(unused, 2)
    before = [("y", first)] if idle in ("before", "both") else []
    after = [("z", last)] if idle in ("after", "both") else []
    return {
        "instance_id": f"square-{seed}",
        "names": k,
        "idle": idle,
        "square": square,
        "program": before + square + after,
    }


def square_rows(seeds, k, idle, formats):
    """Questions on Latin squares. Only a square's names are asked, and only its values offered."""
    programs = pd.DataFrame(with_idle_statements(seed, k, idle) for seed in seeds)
    rows = []
    for row in sb.from_programs(programs, formats).to_dict("records"):
        final = dict(row["square"])
        if row["cue"] in final:
            offered = dict(zip(row["claims"], row["choices"], strict=True))
            row["claims"] = [value for value in offered if value in final.values()]
            row["choices"] = [offered[value] for value in row["claims"]]
            row["correct_choice_index"] = row["claims"].index(final[row["cue"]])
            rows.append(row)
    return pd.DataFrame(rows)
