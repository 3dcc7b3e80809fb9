"""The committed scores: against the write-up, against the live model, and against the README."""

import re

import numpy as np
import pandas as pd
import pytest
import scores as study
import tiny
import torch
from conftest import ROOT
from transformers import AutoModelForCausalLM, AutoTokenizer

import statebench_nb as sb

SMALL, LARGE = sb.MODELS


@pytest.mark.parametrize(
    ("model", "name", "rule", "count"),
    [
        (SMALL, "spreadsheet-cells", "sum", 19),
        (LARGE, "spreadsheet-cells", "sum", 32),
        (SMALL, "integer-code", "sum", 58),
        (LARGE, "integer-code", "sum", 71),
        (SMALL, "spreadsheet-cells", "token", 17),
    ],
)
def test_the_write_ups_counts(model, name, rule, count):
    table = sb.accuracy(sb.stored("published"), rule).set_index(["model", "formatter"])
    assert tuple(table.loc[(model, name), ["correct", "n"]]) == (count, 76)


def test_the_write_ups_misses_without_filler():
    scores = sb.stored("published").query("model == @LARGE and filler_proportion == 0")
    table = sb.accuracy(scores).set_index("formatter")
    assert list((table.n - table.correct)[["spreadsheet-cells", "ruler"]]) == [15, 1]


def test_single_scores_against_an_independent_run(shared):
    expected = pd.read_csv(shared / "statebench/sample_scores.csv", dtype={"instance_id": str})
    both = expected.merge(sb.stored("published").query("model == @SMALL"))
    assert len(both) == len(expected) == 176
    np.testing.assert_allclose(list(both.logliks), both.filter(like="loglik_"), atol=2e-3, rtol=0)


def test_score_finds_the_published_table_when_given_its_prompts(shared, sample, tmp_path):
    scores = sb.score(sb.render(sample, wording=shared / "statebench/formats"), sb.MODELS)
    assert not (tmp_path / "store").exists()
    again = pd.DataFrame(study.without_text(scores).to_pydict())
    pd.testing.assert_frame_equal(again, sb.stored("published"))


def test_the_table_of_varied_choices_holds_the_stored_scores_of_its_prompts(tmp_path):
    for model, table in sb.stored("choices-varied").groupby("model"):
        scores = sb.score(table.drop(columns=["model", "revision", "dtype", "logliks"]), model)
        assert list(map(list, scores.logliks)) == list(table.logliks)
    assert not (tmp_path / "store").exists()


def test_the_live_model_against_plain_passes_and_the_stored_scores(pool, tmp_path):
    rows = sb.sample(pool, max_tokens=300, size=1)
    stored = sb.score(rows, SMALL)
    assert not (tmp_path / "store").exists()
    pinned = dict(revision=stored.revision[0])
    live = sb.score(rows, SMALL, store=tmp_path / "empty", **pinned)
    assert live.scoring_path.str.startswith("tree").all()

    model = AutoModelForCausalLM.from_pretrained(SMALL, dtype=torch.float32, **pinned)
    encode = AutoTokenizer.from_pretrained(SMALL, **pinned).encode
    plain = [
        [tiny.by_hand(model, encode(row.prefix), encode("\n" + c)) for c in row.choices]
        for row in rows.itertuples()
    ]
    for scores in (live, stored):
        np.testing.assert_allclose(list(scores.logliks), plain, atol=1e-3, rtol=0)


def test_the_readmes_figures(sample):
    readme = " ".join((ROOT / "README.md").read_text("utf-8").split())
    scores = sb.score(sample, sb.MODELS)
    accuracy = sb.accuracy(scores).set_index(["model", "formatter"]).accuracy
    for model in sb.MODELS:
        ruler, spreadsheet = accuracy[model][["ruler", "spreadsheet-cells"]]
        assert re.search(rf"{sb.show.name(model)}\D+{ruler:.0%}\D+{spreadsheet:.0%}", readme)

    published = sb.accuracy(sb.stored("published")).set_index(["model", "formatter"]).correct
    assert published[SMALL, "ruler"] == 1 + round(76 * accuracy[SMALL, "ruler"])
    assert f"one more ruler problem right: {published[SMALL, 'ruler']} of 76" in readme
