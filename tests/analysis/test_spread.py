"""Spread, rankings and factors: known values, and seeded simulation."""

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import statebench_nb as sb


def scores(right, model="m"):
    problems, formats = np.indices(right.shape).reshape(2, -1)
    table = pd.DataFrame(dict(model=model, instance_id=problems, formatter=formats))
    return table.assign(logliks=[[-1, -2]] * right.size, correct_choice_index=1 - right.ravel())


def simulated(rng, accuracies, n=100):
    """Problems differ in difficulty, which all formats share."""
    return rng.random((n, len(accuracies))) < accuracies + rng.uniform(-0.2, 0.2, (n, 1))


def test_the_stored_scores(sample):
    stored = sb.score(sb.render(sample, sb.FORMATS), sb.MODELS)
    assert list(sb.spread(stored).spread) == pytest.approx([45 / 76, 41 / 76])
    [ranking] = sb.rankings(stored).itertuples()
    assert (ranking.a, ranking.same_format_reversed) == (sb.MODELS[1], 0)
    assert ranking.difference == pytest.approx(0.243, abs=1e-3) and ranking.p_format < 0.001


@pytest.mark.parametrize("truth", [[0.5] * 50, [0.4] * 10 + [0.6] * 10, [0.25, 0.5, 0.55, 0.75]])
def test_coverage_and_false_alarms(truth):
    rng = np.random.default_rng(0)
    table = sb.spread(pd.concat(scores(simulated(rng, np.array(truth)), run) for run in range(100)))
    assert ((table.low <= np.ptp(truth)) & (np.ptp(truth) <= table.high)).mean() >= 0.93
    if not np.ptp(truth):
        assert (table.p < 0.05).mean() <= 0.08 and table.best.mean() > 0.58
        assert table.expected.mean() == pytest.approx(table.spread.mean(), abs=0.01)


def test_a_ranking_that_does_not_depend_on_the_format():
    rng, levels = np.random.default_rng(0), np.array([0.3, 0.5, 0.6])
    runs = [
        pd.concat([scores(simulated(rng, levels + 0.15), "a"), scores(simulated(rng, levels), "b")])
        for _ in range(100)
    ]
    table = pd.concat(map(sb.rankings, runs))
    assert ((table.low < 0.15) & (table.high > 0.15)).mean() >= 0.9
    assert (table.p_format < 0.05).mean() <= 0.1


def test_identical_formats_and_a_seed():
    same = scores(np.tile([[True], [False], [True]], 4))
    assert sb.spread(same)[["spread", "low", "expected", "p"]].values.tolist() == [[0, 0, 0, 1]]
    noisy = scores(simulated(np.random.default_rng(0), np.full(5, 0.5)))
    assert sb.spread(noisy).equals(sb.spread(noisy)) and not sb.spread(noisy).equals(
        sb.spread(noisy, seed=1)
    )


def test_the_factor_that_matters_is_found():
    questions = pd.DataFrame(dict(question="q", choices=[["x", "y"]] * 300, answer="A"))
    rows = sb.reformat(sb.questions(questions))
    chance = np.where(rows.casing == "UPPER", 0.3, 0.6)
    runs = (np.random.default_rng(seed).random(len(rows)) < chance for seed in range(40))
    each = (
        rows.assign(model=n, logliks=[[-2.5 + 2 * r, -1.5] for r in run])
        for n, run in enumerate(runs)
    )
    table = sb.factors(pd.concat(each))
    casing, others = table[table.factor == "casing"], table[table.factor != "casing"]
    assert (casing.p < 0.05).all() and set(casing.worst_level) == {"UPPER"}
    assert casing.effect.mean() == pytest.approx(0.3, abs=0.02) and (others.p < 0.05).mean() < 0.08


def test_false_alarms_where_formats_come_in_clusters():
    """Half the formats score a label and half a text, and each half agrees with itself."""
    from statebench_nb.analysis.spread import depends_on_format

    rng = np.random.default_rng(0)
    runs = [
        np.repeat(rng.random((48, 2)) < 0.4, 8, 1) ^ (rng.random((48, 16)) < 0.1)
        for _ in range(2000)
    ]
    assert 0.03 < np.mean([depends_on_format(1.0 * right) < 0.05 for right in runs]) < 0.06
    table = sb.spread(pd.concat(scores(right, run) for run, right in enumerate(runs[:20])))
    assert list(table.p) == pytest.approx([depends_on_format(1.0 * right) for right in runs[:20]])


def test_spreads_stand_beside_noise():
    questions = sb.questions(ROOT / "notebooks/example-questions.csv")
    spread = sb.spread(sb.score(sb.reformat(questions), sb.MODELS))
    assert spread.expected.between(0.2, 0.24).all()


def test_of_formats_that_tie_one_is_named_with_their_number():
    table = sb.spread(scores(np.array([[True] * 9 + [False]] * 3)))
    assert (table.best_format[0], table.worst_format[0]) == ("0 (one of 9 tied)", "9")
