"""The committed scores: against the write-up, against the live model, and against the README."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from conftest import ROOT
from transformers import AutoModelForCausalLM, AutoTokenizer

import statebench_nb as sb
from statebench_nb.project import scores as study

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
    again = pd.DataFrame(study.published_table(scores).to_pydict())
    pd.testing.assert_frame_equal(again, sb.stored("published"))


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

    published, reported = sb.accuracy(sb.stored("published")), sb.stored("reported")
    for _, theirs in reported.iterrows():
        ours = published[published.model == theirs.model].set_index("formatter").correct
        names = ["ruler", "spreadsheet-cells", "integer-code"]
        cells = [f"{ours.get(name, 'not run')} ({theirs[name]})" for name in names]
        assert f"| {sb.show.name(theirs.model)} | {' | '.join(cells)} |" in readme


def exported(name, *index):
    """test_notebooks.py ties these tables to the stored scores."""
    table = pd.read_csv(ROOT / "figures" / f"{name}.csv")
    return table.set_index(list(index)).sort_index() if index else table


def prose(name):
    if name == "README":
        return " ".join((ROOT / "README.md").read_text("utf-8").split())
    [path] = (ROOT / "notebooks").glob(f"{name}-*.ipynb")
    cells = nbformat.read(path, as_version=4).cells
    return " ".join(cell.source for cell in cells if cell.cell_type == "markdown")


def points(share):
    return f"{100 * share:.0f}"


def test_the_numbers_in_the_prose():
    level = exported("format-gap", "model", "formatter")
    sheet, ranking = "spreadsheet-cells", exported("rankings").iloc[0]
    order = exported("word-order")
    order = order.set_index(["formatter", order.example.str[-11:].str.strip(" ()")]).correct
    words = exported("word-order-flips")
    lead = words[words.set == "gap"].eval("only_a - only_b").tolist()
    nats = exported("loss-by-role", "formatter", "role").nats[sheet]
    filler = exported("filler-effect")
    family = exported("gap-by-family", "complexity", "a").difference
    asking = exported("asking-flips").query("a == 'ruler'")
    gaps, floors = asking[asking.reading == "gap"], asking[asking.reading == "floor"]
    spread, other = exported("benchmark-spread").iloc[1], exported("benchmark-rankings").iloc[0]
    small, large = (level.accuracy[model] for model in sb.MODELS)
    claims = {
        "2": [
            f"{small.ruler:.0%} as ruler and {small[sheet]:.0%} as spreadsheet",
            f"gets {large.ruler:.0%} and {large[sheet]:.0%}",
            f"leads by {points(ranking.difference)} points. Yet {ranking.reversed} of the 36",
        ],
        "2 README": [f"never reads the prompt gets {level.floor.mean():.0%}"],
        "3": [f"at least {points(exported('gap-by-rule').difference.min())} points"],
        "4": [f"none of {(filler.p_holm >= 0.05).sum()} comparisons"],
        "4 README": [f"{points(lead[0] / 76)} points"],
        "5 README": [
            f"from {order[sheet, 'value/name']} to {order[sheet, 'name/name']}",
            f"from {order['integer-code', 'name/name']} to {order['integer-code', 'value/name']}",
            f"{exported('word-order-confirmed').n[0]} other problems",
        ],
        "5": [
            f"by {lead[0]} problems of 76, and the name-first spreadsheet by {lead[1]}",
            f"{nats.sum() - nats['value']:.2f} of the extra {nats.sum():.2f} nats",
        ],
        "6": [f"by {points(family['aperiodic', 'ruler'])} points"],
        "7": [f"after {exported('your-flips').n[0]} of the 76"],
        "8": [
            f"{len(gaps)} of the {len(asking)} pairings",
            f"by {points(gaps.difference.min())} to {points(gaps.difference.max())} points",
            f"In the other {len(floors)} the gap did not close",
        ],
        "9": [
            f"spans {points(spread.spread)} points",
            f"where noise alone gives {points(spread.expected)}",
            f"{other.reversed} of the {other.pairings} ways",
        ],
    }
    for places, sentences in claims.items():
        for place in places.split():
            assert not [sentence for sentence in sentences if sentence not in prose(place)], place
    assert (exported("against-the-rule").difference <= 0).all()
    assert (exported("rule-flips").p_holm >= 0.05).all()
    assert set(exported("benchmark-factors").query("p_holm < 0.05").factor) == {"scored"}
