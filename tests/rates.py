"""How often each verdict is wrong on the controls: `python tests/rates.py` prints the table."""

import contextlib
import gc
import io
from unittest.mock import patch

import numpy as np
import pandas as pd
import subjects
from subjects import LEVEL

import statebench_nb as sb

RUNS = 400
TWO = ("narrow", "wide")


def misses(table, truth):
    return ~((table.low <= truth + 1e-9) & (truth - 1e-9 <= table.high))


def p_of(table):
    return table["p_exact" if "p_exact" in table else "p"]


def any_in_a_run(table, by="model"):
    """Whether any of a run's tests survives their correction."""
    return [sb.holm(own).p_holm.min() < LEVEL for _, own in table.groupby(by)]


def on_a_coin(runs, rule):
    """For each function: its false alarms and its intervals that miss, where it has them."""
    graded = sb.grade(subjects.coin(runs), rule)
    value = "probability" if rule == "probability" else "correct"
    flips = sb.flips(graded, *TWO)
    contrast = sb.contrast(graded, value, formatter=TWO)
    spread = sb.spread(graded)
    two_coins = graded.assign(run=graded.model // 2, model=graded.model % 2)
    rankings = pd.concat(sb.rankings(pair) for _, pair in two_coins.groupby("run"))
    return {
        "accuracy": (None, misses(sb.accuracy(graded[graded.formatter == "wide"]), 0.2)),
        "flips": (p_of(flips) < LEVEL, misses(flips, 0)),
        "compare": (any_in_a_run(sb.compare(graded)), None),
        "average": (None, misses(sb.average(graded, value, over="formatter"), 0.2)),
        "contrast": (contrast.p < LEVEL, misses(contrast, 0)),
        "spread": (spread.p < LEVEL, misses(spread, 0)),
        "rankings": (rankings.p < LEVEL, misses(rankings, 0)),
        "rankings, p_format": (rankings.p_format < LEVEL, None),
    }


def of_advantage(runs):
    graded = sb.grade(subjects.coin(runs))
    contrast = sb.contrast(graded, "advantage", formatter=TWO)
    return contrast.p < LEVEL, misses(contrast, 0)


def near_a_bound(runs, rate):
    table = subjects.skilled(runs, 48, {"a": rate, "b": rate}).query("formatter == 'a'")
    return None, misses(sb.average(table), rate)


def of_positions(runs):
    table = sb.positions(subjects.coin(runs))
    return any_in_a_run(table), misses(table, 0.2)


def of_factors(runs):
    table = sb.factors(subjects.planted_factor(runs))
    return any_in_a_run(table[table.factor != "scored"]), None


def of_watch(runs, rule):
    rows = sb.generate(["ruler", "spreadsheet-cells"], n=40, num_assignments=9)
    rows = rows[["instance_id", "formatter", "prefix", "choices"]]
    rng = np.random.default_rng(0)
    ended = []
    with (
        patch("statebench_nb.scoring.run.identify", subjects.playing(subjects.tossing)),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        for run in range(runs):
            keyed = rows.assign(correct_choice_index=rng.integers(5, size=len(rows)))
            ended.append(sb.watch(keyed, f"coin {run}", rule=rule).ended[0])
    return np.equal(ended, "decided"), None


def table(runs=RUNS):
    on_a_coin(2, "sum")  # which imports all that is needed
    gc.freeze()  # since each Holm correction in statsmodels ends with a collection
    by_accuracy, by_probability = (on_a_coin(runs, rule) for rule in ("sum", "probability"))
    lines = {f"`{name}`": found for name, found in by_accuracy.items() if "," not in name}
    lines |= {
        "`flips`, by probability": by_probability["flips"],
        "`contrast` of `advantage`": of_advantage(runs),
        "`average`, at a true 97%": near_a_bound(runs, 0.97),
        "`positions`": of_positions(runs),
        "`factors`": of_factors(runs),
        "`watch`": of_watch(runs, "sum"),
    }
    text = "| function | false alarms | coverage |\n|---|--:|--:|\n"
    for name, (alarms, missed) in lines.items():
        false_alarms = "" if alarms is None else f"{np.mean(alarms):.1%}"
        coverage = "" if missed is None else f"{1 - np.mean(missed):.1%}"
        text += f"| {name} | {false_alarms} | {coverage} |\n"
    return text


if __name__ == "__main__":
    print(table())
