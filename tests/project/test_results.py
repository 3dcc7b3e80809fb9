"""The committed scores: against the write-up, against the live model, and against the README."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from conftest import ROOT
from statebench_nb.project import scores as study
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
    [table] = map(pd.read_csv, ROOT.glob(f"figures/[0-9]*/{name}.csv"))
    return table.set_index(list(index)).sort_index() if index else table


def prose(name):
    if name == "README":
        return " ".join((ROOT / "README.md").read_text("utf-8").split())
    [path] = (ROOT / "notebooks").glob(f"{name}-*.ipynb")
    cells = nbformat.read(path, as_version=4).cells
    return " ".join(cell.source for cell in cells if cell.cell_type == "markdown")


def points(share):
    return f"{100 * share:.0f}"


def check(claims):
    for places, sentences in claims.items():
        for place in places.split():
            assert not [sentence for sentence in sentences if sentence not in prose(place)], place


def test_the_numbers_in_the_prose():
    level = exported("format-gap", "model", "formatter")
    sheet, ranking = "spreadsheet-cells", exported("rankings").iloc[0]
    order = exported("word-order-controls", "formatter").correct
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
        "3": [
            f"at least {points(exported('gap-by-rule').difference.min())} points",
            f"by {points(exported('gap-under-ai2s-convention').difference.min())} under",
        ],
        "4": [
            f"none of {(filler.p_holm >= 0.05).sum()} comparisons",
            f"in {(exported('filler-log-odds').p_holm < 0.05).sum()} of the 10 it shifts",
            f"{points((order.ruler - order['sheet value/name']) / 76)} points",
        ],
        "5": [
            f"from {order['sheet value/name']} to {order['sheet name/name']}",
            f"from {order['code name/name']} to {order['code value/name']}",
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
            f"and up to {points(spread.expected_high)}",
            f"{other.reversed} of the {other.pairings} ways",
            f"give {other.noise_fewest} to {other.noise_most}, and in "
            f"{other.same_format_reversed} of",
        ],
    }
    check(claims)
    assert (exported("against-the-rule").difference <= 0).all()
    assert (exported("rule-flips").p_holm >= 0.05).all()
    assert set(exported("benchmark-factors").query("p_holm < 0.05").factor) == {"scored"}


def span(shares, unit=""):
    return f"{points(min(shares))}{unit} to {points(max(shares))}{unit}"


def test_the_prose_on_order_and_echo():
    tests = exported("word-order-flips")
    tests["model"] = tests.model.map(sb.show.name)
    held = tests.query("p_holm < 0.05 and difference > 0").groupby("set")
    assert len(tests) == 18 and dict(held.model.agg(set)) == {
        "Order": set(tests.model) - {"pythia-160m"},
        "Order beyond echo": set(tests.model) - {"gpt2"},
        "Echo alone": {"gpt2", "pythia-410m"},
    }
    gains = held.difference.agg(span)
    cells = exported("word-order-crossed")
    crossed = cells.accuracy[cells.orders.str.match("name\nvalue|value\nname")]
    mirrored = cells[(cells.orders == "value\nvalue\necho") & (cells.formatter == "integer-code")]
    plain = cells[(cells.orders == "value\nname") & (cells.formatter == "integer-code")]
    echo = mirrored.accuracy.to_numpy() - plain.accuracy.to_numpy()
    gained = exported("order-contrasts").points
    effects = exported("word-order-effects", "term")
    match = effects.difference["statement × answer"] / 2
    assert match.min() > effects.difference[~effects.index.str.contains("×")].max()
    assert (effects.low["statement × answer × echo"] > 0).all()
    check(
        {
            "5": [
                f"gains {gained.iloc[0]:.0f} points",
                f"{gains['Order']} points",
                "gain {:.0f} on average, but they *cost* {:.0f}".format(*gained[1:].abs()),
                f"gains all five models {span(echo)} points",
                f"gains {gains['Order beyond echo']} in five",
                f"passes {crossed.max():.0%}",
                f"that is {span(match)} points",
                f"right on {span(mirrored.accuracy, '%')}",
            ],
        }
    )


def test_the_predictions_are_those_committed_before_the_scores():
    before, now = sb.stored("predictions"), exported("predictions")
    pd.testing.assert_frame_equal(now[list(before)], before, atol=1e-3, rtol=0)


def test_the_prose_on_what_predicts_accuracy():
    errors, new = exported("prediction-errors"), exported("predictions")
    missed = (new.accuracy - new.predicted).abs().groupby(new.formatter).min()
    slopes, gaps = exported("familiarity-slopes"), exported("gap-at-equal-length", "term")
    explained = slopes.groupby("knowing").percent_explained.agg(list)
    assert missed.idxmax() == "shell" and (slopes.p_holm >= 0.05).all()
    assert list(exported("length-slopes").query("p_holm < 0.05").difference > 0) == [True]
    assert not exported("second-cause").query("p_holm < 0.05").a.str.contains("value").any()
    equal, plain = (100 * gaps.difference[term] for term in ("at equal length", "as it is"))
    sentences = [
        "by {:.0f} points on average for SmolLM2-135M and by {:.0f}".format(*errors.predicted),
        "misses by {:.0f} and {:.0f}".format(*errors["mean"]),
        "p is {:.2f} and {:.3f}".format(*errors.p),
        f"missed by {points(missed.max())} points for both",
        f"under {np.ceil(max(explained['loss alone'])):.0f}% of the variance",
        "with order, {:.0f}% and {:.0f}%".format(*explained["loss and order"]),
        "{:.0f} and {:.0f} points, against {:.0f} and {:.0f}".format(*equal, *plain),
    ]
    check({"10": sentences})


def test_the_prose_on_two_circuits():
    runs = exported("ablation", "kind", "model", "formatter", "draw")
    harm, gpt2 = runs.difference.unstack(), "openai-community/gpt2"
    rank = harm.rank(axis=1, ascending=False)[0].unstack()
    tests, nats = (exported(name, "kind", "model") for name in ("ablation-test", "ablation-nats"))
    # Columns are to the right, then to the left. The table's p is the figure's rank.
    assert rank.loc["induction"].to_numpy().tolist() == [[1, 2], [1, 1]]
    np.testing.assert_allclose(tests.loc["induction", ["p_own", "p_other"]], rank[2:] / 20)
    np.testing.assert_allclose(tests.loc["anti-induction", ["p_other", "p_own"]], rank[:2] / 20)
    assert (rank.loc["anti-induction"] > 1).all(axis=None)
    assert list(tests.index[tests.holds]) == [("induction", SMALL)]
    assert list(nats.index[nats.p_own <= 0.05]) == [("induction", SMALL)]
    assert (nats.p_other > 0.05).all()

    best = exported("head-sets", "kind").highest_percent
    assert best["induction"].min() > 90
    lost = harm[0]["induction", :, "rooms name/name"].map(points)
    falls = runs.loc["induction", SMALL].xs(0, level="draw")[["mean_a", "mean_b"]].to_numpy()
    sentences = [
        f"by {lost[SMALL]} points in SmolLM2-135M and by {lost[gpt2]} in gpt2",
        f"any of {harm.shape[1] - 1} random sets",
        f"{best['anti-induction'].max()}% at most",
        "from {:.0%} to {:.0%} to the right, and from {:.0%} to {:.0%} to".format(*falls.flat),
    ]
    check({"11": sentences})


@pytest.mark.filterwarnings("ignore")
def test_the_prose_on_zeroed_heads(run_released):
    names = run_released(ROOT / "tests/released/6823a29/notebooks/11-is-it-copying.txt")
    (whole, without, *draws), found = names["gaps"].difference, names["found"]
    terms = names["test"].set_index("term")
    mean, added = terms.loc["first"], terms.loc["first:induction"]
    assert mean.difference == pytest.approx(np.mean(draws))
    assert without < mean.difference / 2 and added.p < 0.05
    sentences = [
        f"from {points(whole)} points to {points(without)}",
        f"cut it to {points(np.mean(draws))}",
        f"planned p, {added.p:.3f}",
        "Among {draws} draws, {gap_as_small} remove".format(**found),
        f"by rank p is {(found['gap_as_small'] + 1) / (found['draws'] + 1):.2f}",
        "correlation {spearman:.2f}, p = {p:.2f}".format(**found).replace("-", "−"),
    ]
    check({"11": sentences})


def test_the_prose_on_six_formats():
    leads = ["name_first_in_statement", "name_first_in_answer"]
    cells = exported("order-in-six-formats", "model", "formatter", *leads).accuracy.unstack(leads)
    large, best = cells.loc[LARGE], cells.idxmax(axis=1) == (True, True)
    fixed = "from {:.0%} to {:.0%}".format(*large.loc["spreadsheet-cells"][:, True].sort_index())
    reversed_ = exported("ruler-reversed")
    assert len(reversed_) == 6 and (reversed_.p_holm < 0.05).all() and (reversed_.kept < 50).all()
    worst = cells[True, True].unstack().idxmin(axis=1)
    assert set(worst) == {"status-lights", "cube-painting"}

    table = exported("order-explains", "measure")
    estimate = table.map(lambda cell: int(cell.split()[0]) / 100)
    assert table.loc["fall in spread, points"].str.contains(r"\[(?:0|−\d+),").all()
    # The same shares, from the figure's numbers.
    for model, own in cells.groupby("model"):
        found = estimate[sb.show.name(model)]
        share = own.mean().var(ddof=0) / own.to_numpy().var()
        assert found["variance between orders, %"] == round(share, 2)
        assert found["spread as name/name, points"] == round(np.ptp(own[True, True]), 2)
    check(
        {
            "5 README": [fixed, f"{reversed_.n[0]} "],
            "README": [f"from {large[True, True].ruler:.0%} to {large[False, True].ruler:.0%}"],
            "5": [
                f"costs {span(reversed_.difference)} points",
                f"for {span(estimate.loc['variance between orders, %'], '%')} of the variance",
                f"format for {span(estimate.loc['variance between formats, %'], '%')}",
                f"explains {span(estimate.loc['fall in spread, %'], '%')} of the spread",
                f"{cells[False, False].mean():.0%}, against {cells[True, True].mean():.0%}",
                f"in {best.sum()} of the {len(best)} pairings",
            ],
        }
    )


def test_the_prose_on_the_one_line_fix():
    gains = exported("one-line-fix-flips", "complexity", "model", "a")
    large, largest = (gains.loc["aperiodic", m] for m in (LARGE, "HuggingFaceTB/SmolLM2-1.7B"))
    fix, level = "sheet name/name", exported("one-line-fix", "complexity", "formatter")
    assert list(gains.index[gains.p_holm < 0.05]) == [("aperiodic", LARGE, "ruler")]
    assert (gains.difference["aperiodic"] > 0).all() and largest.low[fix] < 0
    swaps = exported("swaps-against-rules", "b")
    assert len(swaps) == 12 and (swaps.difference["first value"] < 0).all()
    models = level.loc["periodic"].query("model != 'No model'")
    assert ((models.low < models.chance) & (models.chance < models.high)).all()
    sentences = [
        f"by {points(large.difference.ruler)} for the 360M",
        f"1.7B's {points(largest.difference.ruler)} points",
        f"360M {points(large.difference[fix])} points",
        f"p = {large.p_holm[fix]:.4f}), and the 1.7B {points(largest.difference[fix])},",
        f"gets {level.accuracy['aperiodic', 'first value'].item():.0%} of these",
    ]
    check({"6": sentences})
