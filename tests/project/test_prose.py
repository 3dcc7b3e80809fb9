"""Each result in the prose is the one in the saved tables."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import statebench_nb as sb

SMALL, LARGE = sb.MODELS
LARGEST, GPT2 = "HuggingFaceTB/SmolLM2-1.7B", "openai-community/gpt2"
APPENDIX = {"A": "appendix/what-*.ipynb", "B": "appendix/is-it-*.ipynb"}
CLAIMS = []


def claims(function):
    """It asserts what the prose says in words, and gives its sentences with numbers."""
    CLAIMS.append(function)
    return function


def exported(name, *index):
    """test_notebooks.py ties these tables to the stored scores."""
    [table] = map(pd.read_csv, ROOT.glob(f"figures/*/{name}.csv"))
    return table.set_index(list(index)).sort_index() if index else table


def prose(name):
    if name == "README":
        return " ".join((ROOT / "README.md").read_text("utf-8").split())
    [path] = (ROOT / "notebooks").glob(APPENDIX.get(name, f"{name}-*.ipynb"))
    cells = nbformat.read(path, as_version=4).cells
    return " ".join(cell.source for cell in cells if cell.cell_type == "markdown")


def points(share):
    return f"{100 * share:.0f}"


def test_the_readmes_example_runs_from_stored_scores(capsys, tmp_path):
    [example] = re.findall(r"```python\n(.+?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
    exec(example, {})
    assert f"+{points(exported('quick-look-flips').difference[0])} [" in capsys.readouterr().out
    assert not (tmp_path / "store").exists()


@claims
def openings():
    level, sheet = exported("main-format-gap", "model", "formatter"), "spreadsheet-cells"
    filler, stale = exported("filler-effect"), exported("stale-notes").iloc[0]
    bare = exported("gap-without-filler").query("a == 'ruler'").difference
    family = exported("family-flips", "complexity", "a").difference
    asking = exported("asking-flips").query("a == 'ruler'")
    gaps, floors = asking[asking.reading == "gap"], asking[asking.reading == "floor"]
    quick, lead = exported("main-quick-look", "formatter").accuracy, exported("quick-look-flips")
    spread, other = exported("benchmark-spread").iloc[1], exported("benchmark-rankings").iloc[0]
    small, large = (level.accuracy[model] for model in sb.MODELS)
    sentences = {
        "2": [
            f"{small.ruler:.0%} as ruler and {small[sheet]:.0%} as spreadsheet",
            f"gets {large.ruler:.0%} and {large[sheet]:.0%}",
        ],
        "2 README": [f"never reads the prompt gets {level.floor.mean():.0%}"],
        "3": [
            f"at least {points(exported('main-gap-by-rule').difference.min())} points",
            f"by {points(exported('gap-under-ai2s-convention').difference.min())} under",
            f"in {span(exported('equally-long').iloc[:, -1] / 100, '%')} of problems",
        ],
        "4": [
            f"none of {(filler.p_holm >= 0.05).sum()} comparisons",
            "by {} points for SmolLM2-135M, and by {} for".format(*map(points, bare)),
            f"up to {exported('filler-log-odds').nats.abs().max():.1f} nats",
            "{1} of {0:,}".format(*stale),
        ],
        "6": [
            f"by {points(family['aperiodic', 'ruler'])} points",
            f"{len(gaps)} of the {len(asking)} pairings",
            f"by {points(gaps.difference.min())} to {points(gaps.difference.max())} points",
            f"In the other {len(floors)} the gap did not close",
        ],
        "7": [
            f"{quick.ruler:.0%} as ruler and {quick[sheet]:.0%} as the spreadsheet",
            f"gap of {points(lead.difference[0])} points",
            f"from {points(lead.low[0])} to {points(lead.high[0])}",
            f"wins back {points(lead.difference[1])}",
            f"after {exported('your-flips').n[0]} of the 76",
        ],
        "8": [
            f"spans {points(spread.spread)} points",
            f"where noise alone gives {points(spread.expected)}",
            f"{other.reversed} of the {other.pairings} ways",
            f"give {other.noise_fewest} to {other.noise_most}, and in "
            f"{other.same_format_reversed} of",
        ],
    }
    assert (exported("rule-flips").p_holm >= 0.05).all()
    assert set(exported("benchmark-factors").query("p_holm < 0.05").factor) == {"scored"}
    return sentences


def span(shares, unit=""):
    return f"{points(min(shares))}{unit} to {points(max(shares))}{unit}"


@claims
def order_and_echo():
    tests = exported("word-order-flips")
    tests["model"] = tests.model.map(sb.show.name)
    held = tests.query("p_holm < 0.05 and difference > 0").groupby("set")
    assert len(tests) == 18 and dict(held.model.agg(set)) == {
        "Order": set(tests.model) - {"pythia-160m"},
        "Order beyond echo": set(tests.model) - {"gpt2"},
        "Echo alone": {"gpt2", "pythia-410m"},
    }
    gains = held.difference.agg(span)
    effects = exported("word-order-effects", "term")
    match = effects.difference["statement:answer"] / 2
    assert match.min() > effects.difference[~effects.index.str.contains(":")].max()
    assert (effects.low["statement:answer:echo"] > 0).all()
    assert exported("echo-on-the-second-slot").query("p_holm < 0.05 and difference > 0").empty
    sentences = [
        f"{gains['Order']} points",
        f"gains {gains['Order beyond echo']} in five",
        f"that is {span(match)} points",
    ]
    return {"A": sentences}


def test_the_predictions_are_those_committed_before_the_scores():
    before, now = sb.stored("predictions"), exported("main-predictions")
    # They were fitted before 168 rows of code were scored again, on the model's own tokens.
    pd.testing.assert_frame_equal(now[list(before)], before, atol=0.01, rtol=0)


@claims
def what_predicts_accuracy():
    errors, new = exported("prediction-errors"), exported("main-predictions")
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
    return {"A": sentences}


@claims
def two_circuits():
    runs = exported("main-ablation", "kind", "model", "formatter", "draw")
    harm = runs.difference.unstack()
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
        f"by {lost[SMALL]} points in SmolLM2-135M and by {lost[GPT2]} in gpt2",
        f"any of {harm.shape[1] - 1} random sets of heads costs (by rank, p = {1 / harm.shape[1]})",
        "the best give over 90%",
        f"{best['anti-induction'].max()}% at most",
        "from {:.0%} to {:.0%} to the right, and from {:.0%} to {:.0%} to".format(*falls.flat),
    ]
    return {"B": sentences}


@claims
def zeroed_heads():
    whole, without, random, p, as_small, spearman, its_p = exported("zeroed-heads").value
    assert without < random / 2 and p < 0.05
    sentences = [
        f"from {whole:.0f} points to {without:.0f}",
        f"cut it to {random:.0f}",
        f"planned p, {p:.3f}",
        f"Among 20 draws, {as_small:.0f} remove",
        f"by rank p is {(as_small + 1) / 21:.2f}",
        f"correlation {spearman:.2f}, p = {its_p:.2f}".replace("-", "−"),
    ]
    return {"B": sentences}


@claims
def six_formats():
    cells = exported("order-in-six-formats", "model", "formatter", "way").accuracy.unstack()
    forwards, backwards = cells["name/name"][LARGE], cells["value/name"][LARGE]
    sheet = "spreadsheet-cells"
    two = cells.query("formatter in ['ruler', @sheet]")
    assert (two["name/name"] > two["value/name"]).all()
    reversed_ = exported("ruler-reversed")
    assert len(reversed_) == 6 and (reversed_.p_holm < 0.05).all() and (reversed_.kept < 50).all()
    worst = cells["name/name"].unstack().idxmin(axis=1)
    assert set(worst) == {"status-lights", "cube-painting"}

    table = exported("order-explains", "measure")
    estimate = table.map(lambda cell: int(cell.split()[0]) / 100)
    assert table.loc["fall in spread, points"].str.contains(r"\[(?:0|−\d+),").all()
    # The same shares, from the figure's numbers.
    for model, own in cells.groupby("model"):
        found = estimate[sb.show.name(model)]
        share = own.mean().var(ddof=0) / own.to_numpy().var()
        assert found["variance between orders, %"] == round(share, 2)
        assert found["spread as name/name, points"] == round(np.ptp(own["name/name"]), 2)
    return {
        "5 README": [
            f"from {backwards[sheet]:.0%} to {forwards[sheet]:.0%}",
            f"from {forwards.ruler:.0%} to {backwards.ruler:.0%}",
            f"{reversed_.n[0]} new problems",
        ],
        "5": [
            f"by {span(reversed_.difference)} points",
            f"for {span(estimate.loc['variance between orders, %'], '%')} of the variance",
            f"format for {span(estimate.loc['variance between formats, %'], '%')}",
            f"{cells['name/name'].mean():.0%} against {cells['value/value'].mean():.0%}",
        ],
    }


@claims
def the_second_look():
    slots, replay = exported("second-slot"), exported("first-mention")
    _, second, *sheet = (row for _, row in slots.iterrows())
    sentences = [
        f"they get {second['name/name']:.0f}% and {second['value/value']:.0f}%",
        "from {:.0f}% to {:.0f}%".format(*(row["value/value"] for row in sheet)),
        f"stays at {second['value/name']:.0f}%",
        f"in {span(replay.nearest / 100, '%')} of rows, against {replay.by_chance.mean():.0f}%",
    ]
    return {"5": sentences}


@claims
def what_the_choices_vary():
    tests = exported("planned-contrasts", "contrast", "model")
    gain, held = tests.difference, tests.query("p_holm < 0.05")
    values, planned, shuffled = (
        f"Names' lead, {arm}" for arm in ("values rearranged", "names rearranged", "names shuffled")
    )
    name, value = "Forwards' lead, from a name", "Forwards' lead, from a value"
    assert held.reset_index().groupby("contrast").model.agg(set).to_dict() == {
        values: {SMALL, LARGE, "EleutherAI/pythia-410m"},
        planned: {GPT2},
        name: {LARGE, LARGEST},
        value: {LARGEST},
    }
    assert (gain[[values, planned, shuffled]] > 0).all()
    one_cue = tests.loc[[name, value]]
    assert (one_cue.high[~one_cue["at the floor"]] >= 0.1).all()
    sentences = [
        f"by {span(held.difference[values])} points in three",
        f"by {points(gain[values, GPT2])} in gpt2",
        f"the lead is {span(gain[shuffled])} points",
        f"by {points(gain[planned, GPT2])} points for gpt2",
        f"gains {points(gain[name, LARGEST])} points by being asked forwards",
        f"and {points(gain[value, LARGEST])} from a value",
        f"gains {points(gain[name, LARGE])} from a name, and {points(gain[value, LARGE])} from",
    ]
    return {"5": sentences}


@claims
def the_one_line_fix():
    gains = exported("one-line-fix-flips", "complexity", "model", "a")
    large, largest = (gains.loc["aperiodic", m] for m in (LARGE, LARGEST))
    fix, level = "name-first", exported("one-line-fix", "complexity", "formatter")
    assert list(gains.index[gains.p_holm < 0.05]) == [("aperiodic", LARGE, "ruler")]
    assert (gains.difference["aperiodic"] > 0).all() and largest.low[fix] < 0
    swaps = exported("swaps-against-rules", "b")
    assert len(swaps) == 12 and (swaps.difference["first value"] < 0).all()
    models = level.loc["periodic"].query("model != 'No model'")
    assert ((models.low < models.chance) & (models.chance < models.high)).all()
    best = level.loc["aperiodic"].query("model != 'No model'").accuracy.max()
    exact = exported("near-miss-in-float32").iloc[0]
    sentences = [
        f"by {points(large.difference.ruler)} for the 360M",
        f"1.7B's {points(largest.difference.ruler)} points",
        f"360M {points(large.difference[fix])} points",
        f"p = {large.p_holm[fix]:.4f}), and the 1.7B {points(largest.difference[fix])},",
        f"gets {level.accuracy['aperiodic', 'ever written'].item():.0%} of those",
        f"best model {best:.0%}",
        f"gain is {points(exact.difference)} points, with a corrected p of {exact.p_holm:.3f}",
    ]
    return {"6": sentences}


@claims
def asides():
    level = exported("main-format-gap", "model", "formatter").accuracy
    small, large = (level[model][["ruler", "spreadsheet-cells"]] for model in sb.MODELS)
    floor = exported("main-format-gap").floor.mean()
    rule = exported("rule-flips").sort_values("difference").iloc[-1]
    filler = exported("main-accuracy-by-filler", "model", "formatter", "condition").accuracy
    stale = filler[LARGE, "spreadsheet-cells"]
    nats = exported("filler-log-odds", "model", "formatter", "filler").nats
    likelier = exported("probability-by-asking", "model", "a", "way").difference[
        SMALL, "name-first"
    ]
    places = exported("benchmark-positions", "model", "place").share
    by_format = exported("main-benchmark-formats", "model", "formatter").accuracy
    lengths = exported("further-checks", "figure").loc["median tokens, ruler"]
    ours, theirs = lengths.str.replace(",", "").astype(float)
    assert exported("spread").spread.min() > 0.5 and sb.power(48, 0.2, 0.3, 0.05 / 8) < 0.4
    assert exported("familiarity-slopes").slope.between(-23, -17).sum() == 3
    assert 0.1 <= exported("rule-flips").high.max().round(1) <= 0.2
    assert 0.1 <= exported("filler-effect")[["low", "high"]].abs().max(axis=None) <= 0.27
    return {
        "1": [f"the prompt gets {floor:.0%}", f"A score near {floor:.0%}"],
        "README": [
            "gets {:.0%} in one format, *ruler*, and {:.0%}".format(*small),
            "360M, {:.0%} and {:.0%}".format(*large),
        ],
        "2": [f"than that {small.iloc[1]:.0%}", f"by {ours / theirs - 1:.0%}", "by over 50 points"],
        "3": [
            f"up to {points(exported('rules-on-questions').difference.abs().max())} points",
            f"+{points(rule.difference)} points [{points(rule.low)}, {points(rule.high)}]",
            "a change of 10 to 20 points",
        ],
        "4": [
            f"from {stale['medium']:.0%} to {stale['hard']:.0%}",
            f"ruler {-nats[SMALL, 'ruler', 'prose − none']:.1f} nats",
            f"spreadsheet {-nats[LARGE, 'spreadsheet-cells', 'hard − medium']:.1f} nats",
            f"code {nats[SMALL, 'integer-code', 'hard − medium']:.1f}",
            "of 10 to 25 points",
        ],
        "5": [f"360M's {exported('second-slot')['value/value'].iloc[-1]:.0f}% on the second slot"],
        "6": [
            f"by {points(likelier['plain'])} points plainly and by {points(likelier['3 shots'])}",
            "a gap of 20 points two times in three",
        ],
        "8": [
            f"gets {by_format[LARGE, 'usual']:.0%}",
            f"the third, with {places[SMALL, 3]:.0%}",
            f"the second, with {places[LARGE, 2]:.0%}",
        ],
        "A": ["near −20 points a nat"],
    }


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.__name__)
def test_a_claim(claim):
    for places, sentences in claim().items():
        for place in places.split():
            assert not [sentence for sentence in sentences if sentence not in prose(place)], place


# Numbers that are no result: names, links, levels, sizes of a design, and a plan's criteria.
NO_RESULT = [
    r"`[^`]*`|\]\([^)]*\)|<img[^>]*>|\d+(\.\d+)?[MBm]\b|95%|5% level|arXiv \S+",
    r"Chance is 20%|chance, 20%|within 20 points|factor of 2\.7|by 15 points, for both",
    r"from \+15 points or more to −15 or less|ends under 10 points|which gives p = 0\.05",
]


@pytest.mark.parametrize("place", [*"12345678AB", "README"])
def test_every_result_in_the_prose_is_claimed(place):
    text, claimed = prose(place), set()
    sentences = [s for c in CLAIMS for at, own in c().items() if place in at.split() for s in own]
    for pattern in [*NO_RESULT, *map(re.escape, sentences)]:
        claimed.update(at for found in re.finditer(pattern, text) for at in range(*found.span()))
    results = re.finditer(r"\d[\d.]*(?=%| points| nats)|\d+\.\d+(?! billion|\d| or later)", text)
    assert not [
        text[max(0, r.start() - 40) : r.end() + 20] for r in results if r.start() not in claimed
    ]
