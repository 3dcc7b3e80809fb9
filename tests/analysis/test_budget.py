"""A spread on a budget."""

import numpy as np
import pandas as pd
import pytest

import statebench_nb as sb

QUESTIONS = pd.DataFrame(dict(instance_id=range(1600), question="q", correct_choice_index=0))
QUESTIONS["choices"] = [["x", "y"]] * len(QUESTIONS)


@pytest.fixture(scope="module")
def rows():
    return sb.reformat(QUESTIONS, size=16, budget=2)


def scored(rows, chance, seed, model="m"):
    rng = np.random.default_rng(seed)
    right = rng.random(len(rows)) < chance + rng.uniform(-0.25, 0.25, 1600)[rows.instance_id]
    return rows.assign(model=model, logliks=[[-2.5 + 2 * r, -1.5] for r in right])


def test_balanced_and_a_larger_budget_only_adds(rows):
    assert set(rows.instance_id.value_counts()) == {2} and set(rows.formatter.value_counts()) == {
        200
    }
    more = sb.reformat(QUESTIONS, size=16, budget=3)
    assert len(rows.merge(more, on=["instance_id", "formatter", "prefix"])) == len(rows)
    assert "budget" not in sb.reformat(QUESTIONS[:3], size=2, budget=2)


def test_noise_does_not_pass_for_spread(rows):
    runs = pd.concat(scored(rows, 0.5, seed, seed) for seed in range(30))
    table, raw = sb.spread(runs), sb.accuracy(runs).groupby("model").accuracy.agg(np.ptp)
    assert (table.p < 0.05).mean() <= 0.1
    assert table.spread.mean() < (raw.mean() + table.expected.mean()) / 2
    assert "estimates of the whole grid" in sb.export(table, "t")[0].with_suffix(".txt").read_text()


def test_clusters_factors_and_rankings_are_found(rows):
    chance = np.where(rows.scored == "text", 0.65, 0.4)
    both = pd.concat([scored(rows, chance, 0, "a"), scored(rows, 0.4, 0, "b")])
    spread, factors, ranking = sb.spread(both).iloc[0], sb.factors(both), sb.rankings(both).iloc[0]
    assert spread.p < 0.001 and spread.upper_decile_low < 0.665 < spread.upper_decile_high
    assert factors.query("p_holm < 0.05")[["model", "factor"]].values.tolist() == [["a", "scored"]]
    assert ranking.low < 0.125 < ranking.high and ranking.p_format < 0.001
    sb.plot.rankings(sb.rankings(both))
