"""Every p, interval, grade and "decided", tried on subjects whose right verdict is known."""

import numpy as np
import pandas as pd
import pytest
import rates
import subjects
from conftest import ROOT
from subjects import at_most_the_level

import statebench_nb as sb
from statebench_nb.analysis.grading import ALL_RULES

RULES = ["sum", "token", "char", "byte", "pmi", "shared", "generated", "probability"]
WATCHED_RULES = [rule for rule in RULES if rule != "generated"]
TABLES = {
    "accuracy": sb.accuracy,
    "flips": lambda scores: sb.flips(scores, *rates.TWO),
    "compare": lambda scores: sb.compare(scores, pairs=[rates.TWO, ("middling", "wide")]),
    "average": lambda scores: sb.average(scores, over="formatter"),
    "contrast": lambda scores: sb.contrast(scores, "advantage", formatter=rates.TWO),
    "spread": sb.spread,
    "rankings": sb.rankings,
    "factors": lambda scores: sb.factors(scores, ["width"]),
    "positions": sb.positions,
}
# These have a test of their own here, or in test_callers.py.
OTHERS = [
    "grade",
    "baselines",
    "watch",
    "report",
    "paired_test",
    "holm",
    "power",
    "problems_needed",
]
GIVE_NO_VERDICT = [
    "FORMATS",
    "InputError",
    "MODELS",
    "Server",
    "Study",
    "answer",
    "answer_tokens",
    "ask",
    "caption",
    "checkpoints",
    "estimate",
    "export",
    "export_task",
    "figure_folder",
    "from_programs",
    "funnel",
    "generate",
    "inventory",
    "load",
    "load_pool",
    "load_samples",
    "plot",
    "questions",
    "record",
    "reformat",
    "render",
    "sample",
    "score",
    "show",
    "stored",
    "templates",
    "variant",
    "verify",
]


def few_and_many(few, many):
    return pytest.mark.parametrize("runs", [few, pytest.param(many, marks=pytest.mark.slow)])


def test_every_public_name_and_every_rule_has_a_control_or_gives_no_verdict():
    assert sorted(sb.__all__) == sorted([*TABLES, *OTHERS, *GIVE_NO_VERDICT])
    assert sorted(ALL_RULES) == sorted(RULES)


# The oracle and the parrot


@pytest.fixture(scope="module")
def kinds_of_row():
    ways = pd.read_csv(ROOT / "notebooks/word-orders.csv").to_dict("records")
    formats = [*sb.FORMATS, *(sb.variant(**way) for way in ways)]
    few = sb.generate(sb.FORMATS, n=4)
    program = [("a", 5), ("b", 17), ("c", 42), ("a", 5), ("c", 42), ("b", 17)]
    questions = sb.questions(ROOT / "notebooks/example-questions.csv")[:4]
    kinds = {
        "formats": sb.generate(formats, n=2),
        "families": pd.concat(
            sb.generate("integer-code-modular", family, n=3)
            for family in ("aperiodic", "periodic", "solvable")
        ),
        "filler": sb.render(few, filler=("hard", 0.5)),
        "programs": sb.from_programs([program], formats),
        "chat": sb.ask(few, chat=True, shots=1),
        "shots": sb.ask(few, shots=2),
        "lettered": sb.ask(few, lettered=True),
        "questions": sb.reformat(questions, size=8, usual=True, orders=2),
    }
    return pd.concat(kinds, names=["kind"]).reset_index(0)


@pytest.mark.parametrize("rule", RULES)
def test_the_oracle_is_always_right(kinds_of_row, rule):
    graded = sb.grade(subjects.oracle(kinds_of_row), rule)
    assert not graded[~graded.correct][["kind", "formatter"]].to_dict("records")


def test_a_reply_that_gives_every_variable_is_right_whichever_is_asked():
    rows = sb.from_programs([[("a", 5), ("b", 7), ("c", 9), ("a", 3)]], sb.FORMATS)
    clauses = subjects.oracle(rows).generated
    whole = clauses.groupby(rows.formatter).transform(" ".join)
    assert sb.grade(rows.assign(generated=whole)).correct.all()


def test_the_parrot_is_never_right(kinds_of_row):
    """Unless a format answers in the very words of its statements."""
    rows = kinds_of_row[~kinds_of_row.formatter.str.endswith("echo")]
    graded = sb.grade(subjects.parrot(rows, stretches=3))
    assert not graded[graded.correct][["kind", "formatter", "generated"]].to_dict("records")


def test_an_answer_after_a_copy_of_the_prompt_is_read():
    answers = subjects.oracle(sb.generate(sb.FORMATS, "aperiodic", n=3))
    replies = answers.prefix + "\n" + answers.generated
    assert sb.grade(answers.assign(generated=replies), "generated").correct.all()


# The coin


@few_and_many(40, 200)
@pytest.mark.parametrize("rule", RULES)
def test_a_coin_earns_no_verdict(rule, runs):
    for name, (alarms, missed) in rates.on_a_coin(runs, rule).items():
        assert alarms is None or at_most_the_level(alarms), name
        assert missed is None or at_most_the_level(missed), name


@few_and_many(100, 1000)
@pytest.mark.parametrize("measure", [rates.of_advantage, rates.of_positions])
def test_nor_by_advantage_or_position(measure, runs):
    assert all(map(at_most_the_level, measure(runs)))


@few_and_many(8, 60)
@pytest.mark.parametrize("rule", WATCHED_RULES)
def test_a_watched_coin_is_not_decided(rule, runs):
    assert at_most_the_level(rates.of_watch(runs, rule)[0])


@pytest.mark.parametrize("rule", ["sum", "probability"])
def test_real_scores_under_a_random_key(sample, rule):
    two = ("ruler", "spreadsheet-cells")
    real = sb.score(sample[sample.formatter.isin(two)], sb.MODELS[0])
    runs = real[["instance_id", "formatter", "logliks"]].merge(
        pd.DataFrame({"model": range(100)}), how="cross"
    )
    keys = np.random.default_rng(0).integers(5, size=len(runs))
    graded = sb.grade(runs.assign(correct_choice_index=keys), rule)
    assert at_most_the_level(rates.p_of(sb.flips(graded, *two)) < 0.05)
    assert at_most_the_level(sb.flips(graded, *two, anytime=True).p_anytime < 0.05)
    assert at_most_the_level(sb.contrast(graded, "advantage", formatter=two).p < 0.05)


@few_and_many(200, 1000)
@pytest.mark.parametrize("rate", [0.03, 0.97])
def test_intervals_cover_near_zero_and_one(rate, runs):
    assert at_most_the_level(rates.near_a_bound(runs, rate)[1])


@pytest.mark.parametrize("dtype", [bool, int, float])
def test_one_question_has_one_answer(dtype):
    table = subjects.skilled(6, 4, {"a": 0.9, "b": 0.1})
    table["own"] = table.correct.astype(dtype)
    ends = ["low", "high"]
    for value in ("correct", "own"):
        assert sb.average(table, value)[ends].equals(sb.accuracy(table)[ends])
        contrast, flips = sb.contrast(table, value, formatter=("a", "b")), sb.flips(table, "a", "b")
        assert contrast[ends].equals(flips[ends]) and list(contrast.p) == list(flips.p_exact)
    assert contrast.p.min() == 0.125  # four flips of four


def test_the_power_of_the_exact_test_is_what_a_simulation_gives():
    n = sb.problems_needed(gap=0.2, flip_rate=0.4)
    rng = np.random.default_rng(0)

    def found(shares):
        tests = pd.DataFrame(sb.paired_test(*counts) for counts in rng.multinomial(n, shares, 300))
        return tests.p_exact < 0.05

    assert found([0.3, 0.3, 0.1, 0.3]).mean() == pytest.approx(sb.power(n, 0.2, 0.4), abs=0.06)
    assert at_most_the_level(found([0.3, 0.2, 0.2, 0.3]))


def test_no_rule_without_a_model_beats_random_keys():
    sets = [sb.baselines(subjects.random_questions(100, 10, run)) for run in range(30)]
    levels = sb.accuracy(pd.concat(sets, keys=range(30), names=["run"]).reset_index(0), by="run")
    for rule, own in levels.groupby("model"):
        assert at_most_the_level(own.low > own.chance), rule


# Twins


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "second_has", ["formatter == 'easy'", "order == 0", "cue == 'a'", "instance_id < 20"]
)
def test_twins_do_not_differ(second_has):
    table = subjects.skilled(4, 40, {"easy": 0.9, "hard": 0.3})
    table = table.assign(order=table.model % 2, cue=np.where(table.model < 2, "a", "b"))
    table["correct"] &= (table.order == 0) & (table.cue == "a")
    twins = subjects.twins(table, second_has)
    [gap] = sb.contrast(twins, model=("B", "A"), over=["formatter", "order"]).itertuples()
    assert gap.difference == 0 and gap.p == pytest.approx(1)
    assert gap.unpaired == sum(twins.model == "A") - sum(twins.model == "B")
    assert not sb.flips(twins, "B", "A", on="model", by="cue").difference.any()
    if "formatter" not in second_has:
        assert not sb.rankings(twins, by="cue").difference.any()


def test_twins_with_no_format_in_common_are_refused():
    table = subjects.skilled(1, 40, {"easy": 0.9, "hard": 0.3})
    table["model"] = table.formatter.map({"easy": "B", "hard": "A"})
    with pytest.raises(sb.InputError, match="no formatter in common"):
        sb.contrast(table, model=("B", "A"), over="formatter")


def test_an_average_says_what_each_line_is_averaged_over():
    twins = subjects.twins(subjects.skilled(1, 9, {"x": 0.9, "y": 0.3}), "formatter == 'x'")
    with pytest.warns(UserWarning, match="not averaged over the same"):
        table = sb.average(twins, over="formatter")
    assert list(table.averaged_over) == ["2 formats", "1 format"]


# Planted effects


@few_and_many(20, 200)
def test_the_planted_factor_is_found_and_no_other(runs):
    table = sb.factors(subjects.planted_factor(runs))
    planted = table.factor == "scored"
    assert (table.p[planted] < 0.05).mean() > 0.9 and set(table.best_level[planted]) == {"text"}
    assert at_most_the_level(table.p[~planted] < 0.05)


def test_a_skewed_key_is_found_and_nothing_else():
    questions = subjects.random_questions(100, 4, seed=0)
    questions.loc[questions.index % 2 == 0, "correct_choice_index"] = 2
    levels = sb.accuracy(sb.baselines(questions))
    assert list(levels.model[levels.low > levels.chance + 0.1]) == ["commonest position"]


def test_a_favoured_place_is_found():
    scores = subjects.coin(1, problems=60)
    scores["logliks"] = [[*row[:3], row[3] + 2, row[4]] for row in scores.logliks]
    table = sb.positions(scores)
    assert list(table.query("p_holm < 0.05 and share > right").place) == [4]


# Shuffled tables


@pytest.mark.parametrize("change", subjects.SHUFFLED)
@pytest.mark.parametrize("name", TABLES)
def test_the_same_table_in_another_form(name, change, tmp_path):
    scores = subjects.coin(2).drop(columns="generated")
    scores["model"] = "model " + scores.model.astype(str)
    scores["width"] = np.where(scores.formatter == "wide", "wide", "other")

    def printed(scores):
        table = TABLES[name](scores)
        lines = sb.export(table, "t", folder=tmp_path)[2].read_text("utf-8").splitlines()
        return sorted(lines), sb.caption(table)

    assert printed(subjects.SHUFFLED[change](scores)) == printed(scores)


def test_baselines_do_not_depend_on_the_order_of_the_questions():
    questions = subjects.random_questions(30, 4, seed=0)
    shuffled = subjects.SHUFFLED["rows"](questions)
    assert sb.accuracy(sb.baselines(shuffled)).equals(sb.accuracy(sb.baselines(questions)))


@pytest.mark.slow
def test_the_manual_gives_the_measured_rates():
    assert rates.table() in (ROOT / "docs/method.md").read_text("utf-8")
