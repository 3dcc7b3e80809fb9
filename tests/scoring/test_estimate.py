"""The estimate of scoring time, on a clock that the test controls."""

import pytest
import tiny
from statebench_nb.scoring.loading import Loader
from statebench_nb.scoring.scorer import Scorer

import statebench_nb as sb
from statebench_nb.scoring import timing


@pytest.fixture
def clock(monkeypatch):
    """Each row takes a time in proportion to its arithmetic."""
    spent, record = [], Scorer.record

    def timed(scorer, row):
        spent.append(timing.operations(scorer.model, row) / 1e6)
        return record(scorer, row)

    monkeypatch.setattr(Scorer, "record", timed)
    monkeypatch.setattr(timing, "perf_counter", lambda: sum(spent))
    return spent


def test_the_trial_is_kept_and_foretells_the_rest(tiny_folder, clock):
    rows = tiny.rows(*range(10, 610, 20))
    [left] = sb.estimate(rows, tiny_folder).itertuples()
    tried = len(clock)
    assert 2 <= tried == len(rows) - left.rows <= 12
    sb.score(rows, tiny_folder)
    assert len(clock) == len(rows)
    assert left.seconds == pytest.approx(clock[0] + sum(clock[tried:]))


@pytest.mark.parametrize("n", [1, 2])
def test_a_tiny_job_is_finished_and_then_loads_nothing(tiny_folder, n, monkeypatch):
    rows, nothing = tiny.rows(*[20] * n), [[0, 0, 0]]
    assert sb.estimate(rows, tiny_folder).drop(columns="model").values.tolist() == nothing
    monkeypatch.delattr(Loader, "config")
    assert sb.estimate(rows, tiny_folder).drop(columns="model").values.tolist() == nothing


def test_durations():
    said = [sb.show.duration(seconds) for seconds in (0.2, 42, 700, 9000)]
    assert said == ["5 seconds", "40 seconds", "12 minutes", "2.5 hours"]
