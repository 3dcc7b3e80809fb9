"""The right choice's probability: known values, and simulation on real scores."""

import numpy as np
import pandas as pd
import pytest

import statebench_nb as sb
from statebench_nb.analysis.anytime import p_anytime
from statebench_nb.analysis.statistics import bounded_mean

PAIR = "ruler", "spreadsheet-cells"


@pytest.fixture(scope="module")
def scores(sample):
    return sb.score(sample, sb.MODELS[0])


@pytest.fixture(scope="module")
def real(scores):
    """Problems by formats. Most lie very near 0 or 1."""
    graded = sb.grade(scores, "probability")
    return graded.pivot(index="instance_id", columns="formatter", values="probability")


def paired_means(gaps):
    return dict(zip(["low", "high", "p"], bounded_mean(gaps, -1, 1), strict=True))


def test_known_values():
    rows = pd.DataFrame(dict(model="m", instance_id=[1, 1, 2, 2], formatter=list("abab")))
    shares = [[0.3, 0.1], [0.1, 0.1], [0.1, 0.3], [0.1, 0.4]]
    rows = rows.assign(logliks=list(np.log(shares)), correct_choice_index=0)
    assert list(sb.accuracy(rows, "probability").probability) == pytest.approx([0.5, 0.35])
    assert sb.flips(rows, "a", "b", rule="probability").difference[0] == pytest.approx(0.15)


@pytest.mark.parametrize("n", [10, 40])
@pytest.mark.parametrize("other", ["spreadsheet-cells", "integer-code"])
def test_coverage_and_false_alarms(real, n, other):
    rng, gaps = np.random.default_rng(0), (real.ruler - real[other]).to_numpy()
    found = pd.DataFrame(paired_means(run) for run in rng.choice(gaps, (500, n)))
    assert ((found.low <= gaps.mean()) & (gaps.mean() <= found.high)).mean() >= 0.93
    null = rng.choice([*gaps, *-gaps], (2000, n))
    assert np.mean([paired_means(run)["p"] < 0.05 for run in null]) <= 0.06
    ends = np.array([bounded_mean(run, 0, 1)[:2] for run in rng.choice(real.ruler, (500, n))])
    assert ((ends[:, 0] <= real.ruler.mean()) & (real.ruler.mean() <= ends[:, 1])).mean() >= 0.93


@pytest.mark.parametrize("outcome", [np.sign, np.asarray])
def test_false_alarms_with_a_look_after_every_problem(real, outcome):
    gaps = (real.ruler - real[PAIR[1]]).to_numpy()
    runs = outcome(np.random.default_rng(0).choice([*gaps, *-gaps], (1000, 76)))
    looks = np.vectorize(p_anytime)(runs.clip(0).cumsum(1), (-runs).clip(0).cumsum(1))
    assert (looks.min(axis=1) <= 0.05).mean() <= 0.05


def test_power_against_simulation(real):
    gaps = (real.ruler - real[PAIR[1]]).to_numpy()
    n = sb.problems_needed(gaps.mean(), (gaps**2).mean(), rule="probability")
    runs = np.random.default_rng(0).choice(gaps, (1000, n))
    assert 0.72 <= np.mean([paired_means(run)["p"] < 0.05 for run in runs]) <= 0.92


def test_captions_say_what_was_measured(scores, capsys):
    table = sb.compare(scores, rule="probability")
    for thing in (table, sb.plot.flips(table)):
        caption = sb.export(thing, "t")[0].with_suffix(".txt").read_text()
        assert "probability" in caption and "ccuracy" not in caption and "McNemar" not in caption
    sb.show.table(table)
    assert "ccuracy" not in capsys.readouterr().out
    assert sb.plot.accuracy(sb.accuracy(scores, "probability")).get_xlabel().startswith("Probab")


def test_a_watched_run_agrees_with_its_table(sample):
    scores = sb.watch(sample, sb.MODELS[0], *PAIR, rule="probability")
    assert scores.ended[0] == "decided"
    assert sb.flips(scores, *PAIR, rule="probability").p_anytime[0] <= 0.05
