"""The estimate of scoring time, on a clock that the test controls."""

import pytest
import tiny

import statebench_nb as sb
from statebench_nb.scoring import estimate as trial
from statebench_nb.scoring.local.loading import Loader
from statebench_nb.scoring.local.scorer import Scorer


def test_the_trial_is_kept_and_foretells_the_rest(tiny_folder, monkeypatch):
    spent, record = [], Scorer._record
    monkeypatch.setattr(
        Scorer, "_record", lambda s, *x: spent.append(x[0].size / 1e3) or record(s, *x)
    )
    monkeypatch.setattr(trial, "perf_counter", lambda: sum(spent))
    rows = tiny.rows(*range(10, 610, 20))
    [left] = sb.estimate(rows, tiny_folder).itertuples()
    tried = len(spent)
    assert 2 <= tried == len(rows) - left.rows <= 12
    sb.score(rows, tiny_folder)
    assert len(spent) == len(rows)
    assert left.seconds == pytest.approx(spent[0] + sum(spent[tried:]), rel=0.01)


@pytest.mark.parametrize("n", [1, 2])
def test_a_tiny_job_is_finished_and_then_loads_nothing(tiny_folder, n, monkeypatch):
    rows, nothing = tiny.rows(*[20] * n), [[0, 0, 0]]
    assert sb.estimate(rows, tiny_folder).drop(columns="model").values.tolist() == nothing
    monkeypatch.delattr(Loader, "config")
    assert sb.estimate(rows, tiny_folder).drop(columns="model").values.tolist() == nothing
