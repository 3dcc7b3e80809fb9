"""The formats and problems that several notebooks use, and that must be the same in all."""

import random
from pathlib import Path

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


def apart_from(models, skipped):
    """The models that get a slow part of a notebook. If all of them would skip it, none does."""
    return [model for model in models if model not in skipped] or list(models)


def sample_of(study, quick):
    """The study's sample; or its 16 shortest problems that have four variables or more.

    With two variables, the choices give the answer half away.
    """
    rows = study.rows
    if not quick:
        return rows
    counted = study.pool[study.pool.instance_id.isin(rows.instance_id)]
    lengths = counted.query("num_variables >= 4").groupby("instance_id").token_length.sum()
    return rows[rows.instance_id.isin(lengths.nsmallest(16).index)]


def word_orders(echoes=False):
    """Each format with the name or the value first, in its statements and in its answer."""
    ways = pd.read_csv(Path(__file__).with_name("word-orders.csv"))
    if not echoes:  # an echo is an answer in the very words of the statements
        ways = ways[~ways.name.str.endswith("echo")]
    ways["variant"] = [sb.variant(**way) for way in ways.to_dict("records")]
    ways[["way", "leads", "from"]] = ways.name.str.extract(r" ((\w+)/(\w+))")
    ways["direction"] = (ways.leads == ways["from"]).map({True: "forwards", False: "backwards"})
    return ways.set_index("name")[["variant", "base", "way", "from", "direction"]]


def unseen_problems(of_each_length):
    """Problems of four variables, and of 13 or 21 assignments, that are not in the write-up's pool.

    The benchmark has them only as code with filler. Render them with `filler=None`.
    """
    code = sb.generate("integer-code", max_assignments=21).sort_values("instance_id")
    unseen = code.query("num_variables == 4 and filler_proportion > 0")
    return unseen.groupby("num_assignments").head(of_each_length)


def said(seed, times):
    """Four names get four values. Each round says all four statements, in an order of its own."""
    rng = random.Random(seed)
    steps = list(zip("abcd", rng.sample(range(100), 4), strict=True))
    return [step for _ in range(times) for step in rng.sample(steps, 4)]


def balanced_rows(size):
    """Problems that say each statement twice, in every word order of every format.

    They say it once and three times too, where ruler, the spreadsheet or code asks about a name.
    """
    programs = pd.DataFrame(
        {"instance_id": f"said-{seed}", "seed": seed, "times": times, "program": said(seed, times)}
        for seed in range(1000, 1000 + size)
        for times in (1, 2, 3)
    )
    ways = word_orders()
    rows = sb.from_programs(programs, ways.pop("variant")).join(ways, on="formatter")
    rows["in_each_number"] = (rows["from"] == "name") & rows.base.isin(sb.FORMATS[:3])
    return rows.query("times == 2 or in_each_number")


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
