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
PYTHIA, SHEET = "EleutherAI/pythia-410m", "spreadsheet-cells"
APPENDIX = {"A": "appendix/what-*.ipynb", "B": "appendix/is-*.ipynb", "C": "appendix/earl*.ipynb"}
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
def the_gap():
    level = exported("main-format-gap", "model", "formatter")
    small, large = (level.accuracy[model][["ruler", SHEET]] for model in sb.MODELS)
    floor, by_variables = level.floor.mean(), exported("main-floor", "num_variables").floor
    assert by_variables[2] == 0.5 and set(by_variables.drop(2)) == {0.2}
    assert exported("spread").spread.min() > 0.5
    return {
        "1": [f"the prompt gets {floor:.0%}", f"A score near {floor:.0%}"],
        "2": [
            "{:.0%} as ruler and {:.0%} as spreadsheet".format(*small),
            "by over 50 points",
        ],
        "2 README": [
            "360M gets {:.0%} and {:.0%}".format(*large),
            f"earns {floor:.0%} without reading",
        ],
        "README": [
            "gets {:.0%} as ruler and {:.0%} as the spreadsheet".format(*small),
            "by over 50 points",
            f"{level.accuracy[SMALL].max():.0%} in the best of six formats",
            f"{level.accuracy[SMALL].min():.0%} in the worst, where a guesser gets {floor:.0%}",
        ],
    }


@claims
def the_gap_and_size():
    level = exported("accuracy-by-size", "model", "formatter").accuracy[LARGEST]
    gap, steps = exported("gap-and-size", "model").loc[LARGEST], exported("gap-by-step")
    assert list(steps.p_holm < 0.05) == [False, True]
    size = points(gap.difference)
    return {
        "2": [
            f"{level.ruler:.0%} as ruler and {level[SHEET]:.0%} as the spreadsheet",
            f"gap of {size} points [{points(gap.low)}, {points(gap.high)}]",
            f"{points(-steps.difference[1])} points less than the 360M's",
            f"It moves the 1.7B by {size}",
        ],
        "README": [f"still has a gap, of {size} points"],
    }


def test_only_rulers_numbers_differ_from_the_write_ups():
    table = exported("claim-by-claim").query("ours != 'not rerun' and reported != ours")
    numbers = table[table.ours.str.contains(r"\d")]
    assert numbers.claim.str.contains("uler").all()
    assert list(numbers.ours) == ["212 / 1,044 / 2,821", "73 / 32 / 71", "42 / 1"]


@claims
def ways_to_rank():
    gaps, counts = exported("main-gap-by-rule", "ranking").difference, exported("right-by-rule")
    moves = counts.iloc[:, 4:].sub(counts["sum"], axis=0).abs().max()
    ai2s = gaps["Ai2's"].min()
    sentences = [
        f"at least {points(gaps.min())} points",
        f"by {points(ai2s)} under",
        f"in {span(counts['equally long'] / counts.problems, '%')} of problems",
        f"by {moves.filter(like='per ').max()} at most",
        f"moves one by {moves['less the prior']}",
    ]
    return {"3": sentences}


@claims
def filler():
    effects, bare = exported("filler-effect"), exported("gap-without-filler").difference
    sentences = [
        f"none of {(effects.p_holm >= 0.05).sum()} comparisons",
        f"up to {points(effects[['low', 'high']].abs().max(axis=None))} points",
        "by {} points for SmolLM2-135M, and by {} for".format(*map(points, bare)),
    ]
    return {"4": sentences}


@claims
def ways_of_asking():
    asking = exported("asking-flips").query("a == 'ruler'")
    gaps, floors = asking[asking.reading == "gap"], asking[asking.reading == "floor"]
    assert (asking.reading == "gap").equals(asking.p_holm < 0.05)
    replies = exported("written-answers", "model", "formatter").loc[f"{LARGE}-Instruct", SHEET]
    assert (exported("main-accuracy-by-asking", "way").low["lettered"] < 0.2).all()
    sentences = [
        f"{len(gaps)} of the {len(asking)} pairings",
        f"by {span(gaps.difference)} points",
        f"In the other {len(floors)}, the model is not shown to beat chance",
        f"{replies.cut_off} of the Instruct model's {replies.n} replies were cut off",
        "within 20 points",
    ]
    return {"6": sentences}


@claims
def your_model():
    quick, lead = exported("main-quick-look", "formatter").accuracy, exported("quick-look-flips")
    assert list(exported("main-balanced-look", "task").accuracy) == [0.25, 0.25, 0.5, 0.5]
    sentences = [
        f"{quick.ruler:.0%} as ruler and {quick[SHEET]:.0%} as the spreadsheet",
        f"gap of {points(lead.difference[0])} points",
        f"from {points(lead.low[0])} to {points(lead.high[0])}",
        f"wins back {points(lead.difference[1])}",
    ]
    return {"7": sentences}


@claims
def your_benchmark():
    spread, lead = exported("benchmark-spread").iloc[1], exported("benchmark-rankings", "rule")
    places = exported("benchmark-positions", "model", "place").share
    by_format = exported("main-benchmark-formats", "model", "formatter").accuracy
    [shortcut] = exported("benchmark-shortcuts").query("reading == 'shortcut'").itertuples()
    assert (shortcut.model, shortcut.formatter) == (LARGE, "choices one by one")
    factors = exported("benchmark-factors", "model", "factor")
    assert list(factors.index[factors.p_holm < 0.05]) == [(SMALL, "scored")]
    assert set(factors.effect.unstack().idxmax(axis=1)) == {"scored"}
    assert lead.p["sum"] > 0.05 and lead.difference["char"] == pytest.approx(0)
    sentences = [
        f"spans {points(spread.spread)} points",
        f"where noise alone gives {points(spread.expected)}",
        f"reverses in {lead.same_format_reversed['sum']} of the {spread.formats} formats",
        f"lead of {points(lead.difference['sum'])} points is gone",
        f"gets {by_format[LARGE, 'usual']:.0%}",
        f"choice's text {shortcut.accuracy:.0%} of the time",
        f"the third, with {places[SMALL, 3]:.0%}",
        f"the second, with {places[LARGE, 2]:.0%}",
    ]
    return {"8": sentences}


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
    match = effects.difference["statement × answer"] / 2
    assert match.min() > effects.difference[~effects.index.str.contains("×")].max()
    assert (effects.low["statement × answer × echo"] > 0).all()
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
    slopes, gaps = exported("familiarity-slopes"), exported("gap-at-equal-length", "gap")
    explained = slopes.groupby("knowing")["% explained"].agg(list)
    assert missed.idxmax() == "shell" and (slopes["corrected p"] >= 0.05).all()
    assert slopes.slope.between(-23, -17).sum() == 3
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
        "near −20 points a nat",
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
    own, other = "p by rank, own", "p by rank, other"
    np.testing.assert_allclose(tests.loc["induction", [own, other]], rank[2:] / 20)
    np.testing.assert_allclose(tests.loc["anti-induction", [other, own]], rank[:2] / 20)
    assert (rank.loc["anti-induction"] > 1).all(axis=None)
    assert list(tests.index[tests.holds == "yes"]) == [("induction", SMALL)]
    assert list(nats.index[nats[own] <= 0.05]) == [("induction", SMALL)]
    assert (nats[other] > 0.05).all()

    best = exported("head-sets", "kind")["highest, %"]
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
    numbers = re.findall(r"-?[\d.]+", " ".join(exported("zeroed-heads").value))
    whole, without, random, p, as_small, _, spearman, its_p = map(float, numbers)
    assert without < random / 2 and p < 0.05
    sentences = [
        f"from {whole:.0f} points to {without:.0f}",
        f"cuts it to {random:.0f}",
        f"planned p, {p:.3f}",
        f"Among 20 draws, {as_small:.0f} remove",
        f"by rank p is {(as_small + 1) / 21:.2f}",
        f"correlation {spearman:.2f}, p = {its_p:.2f}".replace("-", "−"),
    ]
    return {"B": sentences}


@claims
def six_formats():
    cells = exported("order-in-six-formats", "model", "formatter", "way").accuracy.unstack()
    forwards, backwards = cells["name/name"], cells["value/name"]
    two = cells.query("formatter in ['ruler', @SHEET]")
    assert (two["name/name"] > two["value/name"]).all()
    turned = exported("ruler-reversed")
    assert len(turned) == 6 and (turned.p_holm < 0.05).all()
    assert (turned["% of lead kept"] < 50).all()
    assert set(forwards.unstack().idxmin(axis=1)) == {"status-lights", "cube-painting"}

    table = exported("order-explains", "measure")
    estimate = table.map(lambda cell: int(cell.split()[0]) / 100)
    assert table.loc["fall in spread, points"].str.contains(r"\[(?:0|−\d+),").all()
    # The same shares, from the figure's numbers.
    for model, own in cells.groupby("model"):
        found = estimate[sb.show.name(model)]
        share = own.mean().var(ddof=0) / own.to_numpy().var()
        assert found["variance between orders, %"] == round(share, 2)
        assert found["spread as name/name, points"] == round(np.ptp(own["name/name"]), 2)
    slots = exported("second-slot").groupby(["ranked on", "way"]).accuracy.mean()
    whole, second = (
        slots[on][["name/name", "value/value"]] for on in ("whole answer", "second slot")
    )
    return {
        "5": [f"from {forwards[m, 'ruler']:.0%} to {backwards[m, 'ruler']:.0%}" for m in sb.MODELS],
        "5 README": [
            *(f"from {backwards[m, SHEET]:.0%} to {forwards[m, SHEET]:.0%}" for m in sb.MODELS),
            f"{turned.n[0]} new problems",
        ],
        "C": [
            f"by {span(turned.difference)} points",
            f"for {span(estimate.loc['variance between orders, %'], '%')} of the variance",
            f"format for {span(estimate.loc['variance between formats, %'], '%')}",
            "{:.0%} against {:.0%}".format(*whole),
            "they get {:.0%} and {:.0%}".format(*second),
        ],
    }


@claims
def balanced_retrieval():
    leads, growth = exported("direction", "from", "model"), exported("repetition-tests", "model")
    assert len(leads.query("difference > 0 and p_holm < 0.05")) == len(leads) == 12
    assert len(growth.query("difference > 0 and p_holm < 0.05")) == len(growth) == 6
    name, value = leads.difference["name"], leads.difference["value"]
    forwards, backwards = leads["% forwards"], leads["% backwards"]
    assert leads.query("model in [@SMALL, @GPT2]").filter(like="% ").max(axis=None) < 35
    assert forwards["value", LARGE] < backwards["value", LARGE]
    assert growth.difference[[LARGE, f"{LARGE}-Instruct", LARGEST]].between(0.9, 1.2).all()
    turned = exported("direction-by-format", "from", "model", "base").query("high < 0")
    assert list(turned.index) == [
        ("value", SMALL, "cube-painting"),
        ("value", LARGE, "people-in-rooms"),
    ]
    levels = exported("repetition", "direction", "model", "times").advantage.unstack()
    change = levels[3] - levels[1]
    assert (change["backwards"] < 0).all() and (change["forwards"].drop(SMALL) > -0.02).all()
    wider = exported("repetition-and-the-gap", "model")
    assert set(wider.index[wider.p_holm < 0.05]) == {LARGE, GPT2}
    sentences = [
        f"{name.min():.2f} to {name.max():.2f} nats from a name",
        f"{value.min():.2f} to {value.max():.2f} from a value",
        f"gets {forwards['name', LARGE]:.0f}% forwards",
        f"Instruct model {forwards['name', f'{LARGE}-Instruct']:.0f}%",
        f"by only {growth.difference[SMALL]:.2f}",
        "{difference:+.2f} [{low:.2f}, {high:.2f}]".format(**wider.loc[SMALL]).replace("-", "−"),
    ]
    return {"5": sentences}


@claims
def balanced_retrieval_as_planned():
    leads, growth = exported("direction-as-planned"), exported("repetition-as-planned", "model")
    assert len(leads.query("difference > 0 and p_holm < 0.05")) == len(leads) == 12
    assert len(growth.query("difference > 0 and p_holm < 0.05")) == len(growth) == 6
    assert set(growth.query("`points thrice` < `points once`").index) == {GPT2, LARGEST}
    screen = exported("screen", "from", "model")
    first = screen["set 1"]
    assert first["name"].min() > 0.7 > first["value"].max()
    sentences = [
        f"by only {growth.difference[SMALL]:.2f} nats",
        f"of {first['name'].min():.2f} to {first['name'].max():.2f}",
        "gives {:.2f}, {:.2f} and {:.2f}".format(*screen["direction alone"]["name"]),
    ]
    return {"C": sentences}


@claims
def rules_with_no_model():
    rules = exported("main-rules-by-length").query("num_variables > 2")

    def pooled(rule, family, where):
        own = rules.query(f"model == @rule and complexity == @family and {where}")
        return f"{own.correct.sum() / own.n.sum():.0%}"

    short, many = (
        "num_extra_assignments == 8",
        "num_variables == 16 and num_extra_assignments == 512",
    )
    long = "num_variables >= 8 and num_extra_assignments >= 64"
    sentences = [
        f"gets {pooled('first value', 'aperiodic', short)} of aperiodic problems",
        f"{pooled('first value', 'solvable', short)} of solvable",
        f"still gets {pooled('ever written', 'aperiodic', many)}",
        f"others* gets {pooled('most like the others', 'periodic', long)}",
    ]
    return {"9": sentences}


@claims
def the_curve():
    curve = exported("main-accuracy-by-length", "model", "complexity", "num_extra_assignments")
    rule, large = curve.loc["the rule"], curve.loc[LARGE]
    for model in sb.MODELS:
        assert (curve.low[model, "periodic"] < 0.2).all()
        ahead = (curve.accuracy[model] > rule.accuracy) & (curve.low[model] > 0.2)
        assert list(ahead.index[ahead]) == [("aperiodic", 64)] * (model == LARGE)
    assert large.low["aperiodic", 64] < rule.high["aperiodic", 64]
    at = "aperiodic", 64
    sentences = [
        f"gets {large.accuracy[at]:.0%} and the rule {rule.accuracy[at]:.0%}",
        f"down to {large.accuracy['aperiodic', 128]:.0%}",
    ]
    return {"9": sentences}


@claims
def format_and_tracking():
    plain, idle, three = (
        exported(name).query("model.str.contains('SmolLM2')")
        for name in ("no-idle-statement", "idle-statements", "three-names")
    )
    assert list(plain.verdict) == ["holds"] * 8 and list(idle.verdict) == ["holds"] * 4
    undecided = three[three.verdict != "holds"][["model", "formatter", "verdict"]]
    assert undecided.to_numpy().tolist() == [
        [SMALL, "name-first", "undecided"],
        [f"{LARGE}-Instruct", "integer-code", "undecided"],
    ]
    above = exported("main-last-value-by-format").query("difference > 0 and p_holm < 0.05")
    assert set(above.names) == {2} and list(above.query("idle == 'both'").model) == [SMALL]
    elsewhere = above.query("formatter != 'python'")[["model", "formatter", "idle"]]
    assert elsewhere.to_numpy().tolist() == [
        [f"{LARGE}-Instruct", "name-first", "before"],
        [PYTHIA, "integer-code", "none"],
    ]
    right = (plain["% right"] / 100).groupby(plain.formatter).agg(lambda own: span(own, "%"))
    sentences = [
        f"they get {right['python']} right, and in the spreadsheet {right['name-first']}",
        "from {}% right to {}%".format(*idle.set_index("model")["% right"][LARGEST].split(" to ")),
        f"together, {len(above)} are above zero",
    ]
    return {"9": sentences}


@claims
def balanced_tracking():
    tests, last = (
        exported("first-and-last", "written", "model"),
        exported("last-value-in-each-format"),
    )
    assert len(tests) == 12 and (tests.p_holm < 0.05).all()
    assert tests.difference["first − any"].min() > 0 > tests.difference["last − any"].max()
    picked = tests["% picked"].unstack(0).loc[[LARGE, f"{LARGE}-Instruct", LARGEST]] / 100
    negative, positive = last.query("difference < 0"), last.query("difference > 0")
    assert set(positive.formatter + positive.names) == {"integer-code2 names"}
    assert (positive.p_holm >= 0.05).all()
    with_it, without = (
        exported("first-statement", "model", "first statement").advantage.unstack().T.values
    )
    gone = pd.Series(1 - without / with_it, sorted(set(last.model)))
    assert gone[LARGEST] < 0.5
    sentences = [
        f"first value in {span(picked['first − any'], '%')}",
        f"right one in {span(picked['last − any'], '%')}",
        f"in {len(negative)} of the {len(last)} cases, and in {sum(negative.p_holm < 0.05)} it",
        f"In five of the six models, {gone.drop(LARGEST).min():.0%} or more",
    ]
    return {"C": sentences}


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
    sentences = [
        f"by {span(held.difference[values])} points in three",
        f"the lead is {span(gain[shuffled])} points",
        f"by {points(gain[planned, GPT2])} points for gpt2",
        f"gains {points(gain[name, LARGEST])} points from a name",
        f"and {points(gain[value, LARGEST])} from a value",
        f"gains {points(gain[name, LARGE])} from a name",
    ]
    return {"C": sentences}


@claims
def a_choice_that_is_never_right():
    picks = sb.grade(sb.stored("choices-varied")).query("model == @PYTHIA and arm == 'one cue'")
    picks = picks[picks.formatter.str.endswith("value/value")]
    scratch = [re.search("TMP|scratch", r.choices[r.answer]) for r in picks.itertuples()]
    assert 0.45 < np.mean(list(map(bool, scratch))) < 0.55
    leads = exported("without-the-scratch-variable", "model", "scratch variable").loc[PYTHIA]
    shuffled = exported("shuffled-from-a-value")
    assert len(shuffled.query("difference > 0 and p_holm < 0.05")) == 4
    after = map(points, leads.loc["taken away", ["difference", "low", "high"]])
    model, replaying = exported("shuffled-and-replayed").accuracy
    return {
        "C": [
            "from {} points to {} [{}, {}]".format(points(leads.difference["offered"]), *after),
            f"gets {model:.0%}, where replaying gets {replaying:.0%}",
        ],
    }


@claims
def the_benchmarks_own_changes():
    gains = exported("one-line-fix-flips", "complexity", "model", "a")
    large, level = (
        gains.loc["aperiodic", LARGE],
        exported("one-line-fix", "complexity", "formatter"),
    )
    assert list(gains.index[gains.p_holm < 0.05]) == [("aperiodic", LARGE, "ruler")]
    assert (gains.difference["aperiodic"] > 0).all()
    swaps = exported("swaps-against-rules", "b")
    assert len(swaps) == 12 and (swaps.difference["first value"] < 0).all()
    models, rules = level.query("model != 'No model'"), level.query("model == 'No model'").accuracy
    assert models.loc["periodic"].eval("low < chance < high").all()
    blind = rules["periodic", "most like the others"].item()
    assert (
        blind > models.accuracy["periodic"].max()
        and rules["aperiodic", "last constant"].item() == 1
    )
    exact = exported("near-miss-in-float32").iloc[0]
    in_sample = exported("accuracy-by-family", "model", "complexity").accuracy
    return {
        "C": [
            f"by {points(large.difference.ruler)} points for the 360M",
            f"written* gets {rules['aperiodic', 'ever written'].item():.0%}",
            f"best model gets {models.accuracy['aperiodic'].max():.0%}",
            f"others* gets {blind:.0%} there",
            f"360M {points(large.difference['name-first'])} points",
            f"p of {large.p_holm['name-first']:.4f}",
            f"gain is {points(exact.difference)} points, with a corrected p of {exact.p_holm:.3f}",
            f"gets {in_sample['most like the others', 'periodic'].item():.0%} of these swaps",
        ],
    }


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.__name__)
def test_a_claim(claim):
    for places, sentences in claim().items():
        for place in places.split():
            assert not [sentence for sentence in sentences if sentence not in prose(place)], place


# Numbers that are no result: names, links, levels, sizes of a design, and a plan's criteria.
NO_RESULT = [
    r"`[^`]*`|\]\([^)]*\)|<img[^>]*>|\d+(\.\d+)?[MBm]\b|95%|5% level|arXiv \S+",
    r"Chance is (20|25|33|50)%|[cC]hance is 25%|chance, 20%|chance is 36%|which gives p = 0\.05",
    r"factor of 2\.7|(is|p) under 0\.05|is at least 0\.7",
]


@pytest.mark.parametrize("place", [*"123456789ABC", "README"])
def test_every_result_in_the_prose_is_claimed(place):
    text, claimed = prose(place), set()
    sentences = [s for c in CLAIMS for at, own in c().items() if place in at.split() for s in own]
    for pattern in [*NO_RESULT, *map(re.escape, sentences)]:
        claimed.update(at for found in re.finditer(pattern, text) for at in range(*found.span()))
    results = re.finditer(r"\d[\d.]*(?=%| points| nats)|\d+\.\d+(?! billion|\d| or later)", text)
    assert not [
        text[max(0, r.start() - 40) : r.end() + 20] for r in results if r.start() not in claimed
    ]
