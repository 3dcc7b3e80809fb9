"""Scoring until a comparison is decided."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import tiny

import statebench_nb as sb
from statebench_nb.analysis.anytime import p_anytime
from statebench_nb.scoring.job import Job
from statebench_nb.scoring.requests import problem_order

SMALL, PAIR = sb.MODELS[0], ["ruler", "spreadsheet-cells"]
ROWS = pd.concat([tiny.rows(*[2100] * 12, formatter=name, seed=n) for n, name in enumerate("ab")])


def tokens(scores):
    return scores.prompt_tokens.sum() + scores.choice_tokens.map(sum).sum()


def test_a_verdict_for_a_quarter_of_the_tokens(sample):
    rows = sample[sample.formatter.isin(PAIR)]
    full = sb.score(rows, SMALL)
    runs = [sb.watch(rows, SMALL, *PAIR, seed=seed) for seed in range(7)]
    assert np.median([tokens(run) for run in runs]) <= tokens(full) / 4
    for run in runs:
        [flip] = sb.flips(run, *PAIR).itertuples()
        assert flip.p_anytime <= 0.05 and flip.low > 0 and not flip.unpaired
    assert set(sb.accuracy(runs[0]).interval) == {"anytime"}
    assert "p_anytime" not in sb.flips(sb.watch(rows, SMALL, *PAIR, until="finished"), *PAIR)


def test_a_margin_and_a_shared_error_rate(sample):
    def problems(*comparison, **options):
        scores = sb.watch(sample, sb.MODELS[1], *comparison, **options)
        return scores.instance_id.nunique(), scores.ended[0]

    assert problems("ruler", "integer-code") == (76, "finished")
    assert problems("ruler", "integer-code", margin=0.3)[1] == "decided"
    alone = max(problems("spreadsheet-cells", other)[0] for other in ("ruler", "integer-code"))
    assert alone < problems("spreadsheet-cells")[0] < 76


def test_an_interrupt_returns_whole_problems_and_a_rerun_resumes(tiny_folder, monkeypatch):
    kept, keep = [], Job.keep

    def interrupt(*args):
        kept.extend(args[1])
        if len(kept) == 9:
            raise KeyboardInterrupt
        return keep(*args)

    monkeypatch.setattr(Job, "keep", interrupt)
    scores = sb.watch(ROWS, tiny_folder, "a", "b", until="finished")
    assert scores.ended[0] == "interrupted" and scores.stopped_on_data.all()
    assert len(scores) in (6, 8) and set(scores.instance_id.value_counts()) == {2}
    assert len(sb.watch(ROWS, tiny_folder, "a", "b")) == 24 == len(kept) - 1


def test_out_of_time(tiny_folder):
    scores = sb.watch(ROWS, tiny_folder, "a", "b", seconds=0)
    assert (len(scores), scores.ended[0]) == (2, "out of time")


def test_a_wrong_name_is_found_before_any_work(tiny_folder, tmp_path):
    with pytest.raises(ValueError, match="No row has formatter 'c'"):
        sb.watch(ROWS, tiny_folder, "a", "c")
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize("harder", [0, 0.6])
def test_families_are_watched_in_whole_pairs(pool, harder, tiny_folder, monkeypatch):
    """It stops where the e-value of the pairs does, whose error rate test_anytime.py simulates."""
    families, problems = ("r-trivial", "aperiodic"), sb.sample(pool, size=50, max_tokens=900)
    rows = pd.concat(sb.render(problems, "integer-code", f, filler=None) for f in families)
    rows["missed"] = (np.random.default_rng(0).random(100) < harder) & (np.arange(100) >= 50)
    picks = {
        (r.prefix, *r.choices): (r.correct_choice_index + r.missed) % 5 for r in rows.itertuples()
    }

    def answering(self, requests):
        for r in requests:
            logliks = [[-2.0 + (i == picks[r.prompt, *r.choices])] for i in range(5)]
            yield r.key, {"token_logliks": logliks, "prompt_tokens": 1}

    monkeypatch.setattr("statebench_nb.scoring.local.backend.Local.score", answering)
    monkeypatch.setattr(
        import_module("statebench_nb.watch"), "monotonic", lambda: 0
    )  # so that it looks after every row
    flips = rows.groupby("source_instance_id").missed.sum()[
        problem_order(rows.source_instance_id, 0)
    ]
    stop = next((n for n, k in enumerate(flips.cumsum(), 1) if p_anytime(k, 0) <= 0.05), 50)
    for _ in ("an empty store", "a full one"):
        assert len(sb.watch(rows, tiny_folder, *families, on="complexity")) == 2 * stop
    assert (stop < 50) == bool(harder)


def test_several_models_stop_at_one_number(sample, capsys):
    scores = sb.watch(sample, sb.MODELS, *PAIR)
    table = sb.flips(scores, *PAIR)
    assert table.n[0] == table.n[1] < 76 and (table.p_anytime <= 0.025).all()
    assert capsys.readouterr().out == f"Decided after {table.n[0]} of 76 problems.\n"
