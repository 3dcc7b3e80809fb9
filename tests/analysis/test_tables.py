"""Accuracy and flip tables, on scores small enough to check in one's head."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import statebench_nb as sb

RIGHT, WRONG, TIE = [-1, -2], [-2, -1], [-1, -1]


def scores(**formats):
    return pd.DataFrame(
        dict(model="m", instance_id=i, formatter=name, logliks=logliks, correct_choice_index=0)
        for name, results in formats.items()
        for i, logliks in enumerate(results)
    )


@pytest.fixture
def two():
    return scores(a=[RIGHT, RIGHT, RIGHT, WRONG, TIE], b=[RIGHT, WRONG, TIE, RIGHT, WRONG])


def test_accuracy(two):
    table = sb.accuracy(two)[["formatter", "n", "correct", "ties", "accuracy", "chance"]]
    assert table.values.tolist() == [["a", 5, 3, 1, 0.6, 0.5], ["b", 5, 2, 1, 0.4, 0.5]]


def test_chance_comes_from_each_rows_own_choices():
    assert sb.accuracy(scores(a=[RIGHT, [-1, -2, -3, -4]])).chance[0] == 0.375


def test_flips_pair_by_id_not_by_position(two):
    [row] = sb.flips(two.sample(frac=1, random_state=1), "a", "b").itertuples()
    assert (row.both, row.only_a, row.only_b, row.neither, row.difference) == (1, 2, 1, 1, 0.2)


def test_duplicates_raise_and_missing_partners_are_reported(two):
    for tabulate in (sb.accuracy, lambda table: sb.flips(table, "a", "b")):
        with pytest.raises(ValueError, match=r"Duplicate instance_id: 0 \(a\)"):
            tabulate(pd.concat([two, two[:1]]))
    with pytest.warns(UserWarning, match="1 of 9 rows have no partner"):
        [row] = sb.flips(two[1:], "a", "b").itertuples()
    assert (row.n, row.unpaired) == (4, 1)


@pytest.mark.parametrize(
    "column", ["complexity", "condition", "wording", "source", "joiner", "revision", "dtype"]
)
def test_settings_are_never_pooled(two, column):
    both = pd.concat([two.assign(**{column: "x"}), two.assign(**{column: "y"})])
    assert list(sb.accuracy(both).n) == [5] * 4
    assert list(sb.flips(both, "a", "b")[column]) == ["x", "y"]


def test_models_can_be_compared(two):
    other = two.assign(model="n", revision="r2", logliks=[WRONG] * 10)
    table = sb.flips(pd.concat([two.assign(revision="r1"), other]), "m", "n", on="model")
    assert list(table.only_a) == [3, 2]


def test_families_pair_on_the_source(two):
    first = two.assign(complexity="x", source_instance_id=two.instance_id)
    second = first.assign(complexity="y", instance_id=first.instance_id + 100)
    assert list(sb.flips(pd.concat([first, second]), "x", "y", on="complexity").both) == [3, 2]


@pytest.mark.parametrize(
    ("rule", "winner"), [("sum", 0), ("token", 1), ("char", 2), ("byte", 3), ("pmi", 4)]
)
def test_each_rule_has_its_own_winner(rule, winner):
    # With the joiner: 2, 2, 6, 4 and 2 characters; 2, 2, 6, 10 and 2 bytes.
    row = scores(a=[[-4, -6, -6, -7, -9]]).assign(
        joiner="\n",
        choices=[["a", "b", "ccccc", "日本語", "e"]],
        choice_tokens=[[2, 6, 2, 2, 2]],
        null_logliks=[[-1, -1, -1, -1, -20]],
    )
    assert sb.grade(row, rule).answer[0] == winner
    if rule != "sum":
        assert sb.flips(row, "sum", rule, on="rule").only_a[0] == 1


def test_the_joiner_counts_as_length():
    row = scores(a=[[-3, -5]]).assign(choices=[["a", "bb"]])
    assert [sb.grade(row.assign(joiner=j), "char").answer[0] for j in ("", " ")] == [1, 0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: sb.accuracy(t, "mean"), "Unknown rule"),
        (lambda t: sb.accuracy(t, "pmi"), "pmi=True"),
        (lambda t: sb.accuracy(t, by="size"), "no column size"),
        (lambda t: sb.accuracy(t.assign(logliks=[[-1, None]] * 10)), "missing score"),
        (lambda t: sb.flips(t, "a", "c"), "No row has formatter 'c'"),
    ],
)
def test_mistakes_are_named(two, call, message):
    with pytest.raises(ValueError, match=message):
        call(two)


def test_equal_texts_are_one_answer():
    rows = scores(a=[[-1, -2, -1, -3], [-1.001, -2, -1, -3], [-1, -1, -1, -3]]).assign(
        choices=[["4", "6", "4", "8"]] * 3
    )
    with pytest.warns(UserWarning, match="listed twice.*: 0, 1, 2"):
        graded = sb.grade(rows)
    assert (list(graded.correct), list(graded.tie)) == ([True, True, False], [False, False, True])


@pytest.mark.parametrize("column", ["answer", "n", "subject"])
def test_a_users_column_is_not_taken_for_ours(two, column):
    own = two.assign(**{column: [f"book {i}" for i in two.instance_id]})
    for tabulate in (sb.accuracy, sb.compare):
        pd.testing.assert_frame_equal(tabulate(own), tabulate(two))


def test_a_users_column_is_not_overwritten(two):
    with pytest.warns(UserWarning, match="kept as input_answer"):
        assert set(sb.grade(two.assign(answer="mine")).input_answer) == {"mine"}
    with pytest.warns(UserWarning, match="kept as input_n"):
        table = sb.accuracy(two.assign(n=7), by="n")
    assert (list(table.input_n), list(table.n)) == ([7, 7], [5, 5])


@pytest.mark.parametrize(
    ("logliks", "message"),
    [([-1, -2, -3], "another length"), ([0.5, -1], "positive"), ([0, 0], "all zero")],
)
def test_scores_that_cannot_be_likelihoods(logliks, message):
    rows = scores(a=[RIGHT, logliks]).assign(choices=[["x", "y"]] * 2)
    with pytest.raises(ValueError, match=rf"Row 1 \(a\).*{message}"):
        sb.accuracy(rows)


def test_large_counts_in_small_integers():
    counts = (40_000, 30_000, 29_000, 50_000)
    assert sb.paired_test(*np.array(counts, np.int32)) == sb.paired_test(*counts)


def test_bins_keep_their_order(two):
    sizes = pd.cut(two.instance_id.map({0: 500, 1: 5, 2: 50, 3: 5, 4: 500}), [0, 9, 99, 999])
    assert [bin.right for bin in sb.accuracy(two.assign(size=sizes), by="size")["size"][:3]] == [
        9,
        99,
        999,
    ]


def test_compare(two):
    three = pd.concat([two, scores(c=[WRONG] * 5)])
    assert list(sb.compare(three).eval("a + b")) == ["ab", "ac", "bc"]
    assert list(sb.compare(three, against="b").eval("a + b")) == ["ba", "bc"]
    table = sb.compare(three, pairs={"main": [("c", "a")], "other": [("a", "b")]})
    assert table[["set", "only_b", "p_holm"]].values.tolist() == [
        ["main", 3, 0.5],
        ["other", 1, 1.0],
    ]


@given(
    st.lists(st.tuples(*[st.sampled_from([RIGHT, WRONG, TIE])] * 2), min_size=1, max_size=12),
    st.randoms(),
)
def test_tables_agree_with_each_other_in_any_order(pairs, rng):
    table = scores(**dict(zip("ab", zip(*pairs, strict=True), strict=True))).sample(
        frac=1, random_state=rng.randrange(99)
    )
    right = sb.accuracy(table).set_index("formatter").correct
    one, other = (sb.flips(table, *sides).iloc[0] for sides in ("ab", "ba"))
    assert (one.both + one.only_a, one.both + one.only_b) == (right["a"], right["b"])
    assert right["a"] == sum(a == RIGHT for a, _ in pairs)
    assert (one.low, one.high, one.p_exact) == pytest.approx(
        (-other.high, -other.low, other.p_exact)
    )
    assert -1 - 1e-9 <= one.low <= one.difference <= one.high <= 1 + 1e-9


def test_a_graded_table_is_used_as_graded(sample):
    sheets = sb.score(sample[sample.formatter == "spreadsheet-cells"], sb.MODELS[0])
    graded = sb.grade(sheets, "token")
    assert [sb.accuracy(graded, rule).correct[0] for rule in (None, "sum")] == [17, 19]
    assert sb.grade(sheets, "probability").correct.dtype == bool


def test_a_boolean_column_is_enough(two):
    plain = sb.grade(two)[["model", "instance_id", "formatter", "correct"]]
    for tabulate in (sb.accuracy, sb.compare, sb.spread):
        pd.testing.assert_series_equal(tabulate(plain).low, tabulate(two).low)
    with pytest.raises(ValueError, match="not True or False"):
        sb.accuracy(plain.assign(correct="False"))


def test_grades_come_back_from_a_file(two, tmp_path):
    sb.grade(two).to_csv(tmp_path / "graded.csv")
    assert sb.load(tmp_path / "graded.csv").correct.astype(bool).mean() == 0.5


def test_no_filler_is_a_level_of_its_own(sample):
    for table in (sb.score(sample, sb.MODELS[0]), sb.stored("published")[:228]):
        levels = sb.accuracy(table, by="filler_distraction").groupby("filler_distraction").n.sum()
        assert (len(levels), levels["none"], levels.sum()) == (4, 72, 228)


def test_fewer_choices_have_no_floor(sample):
    cut = sample[:9].assign(model="m", choices=[["a", "b"]] * 9, logliks=[RIGHT] * 9)
    table = sb.accuracy(cut.assign(correct_choice_index=0))
    assert table.chance[0] == 0.5 and "floor" not in table


def test_a_dataset_is_taken_wherever_rows_are(sample):
    from datasets import Dataset

    rows = Dataset.from_pandas(sample[:9])
    scores = Dataset.from_pandas(sb.score(sb.render(sb.sample(rows, 1)), sb.MODELS[0]))
    assert list(sb.score(rows, sb.MODELS[0]).logliks) == list(scores["logliks"])
    assert sb.verify(rows).ok.all() and len(sb.ask(rows, chat=True)) == 9
    assert list(sb.accuracy(scores).n) == list(sb.compare(scores).n) == [3] * 3


@pytest.mark.parametrize("family", ["r-trivial", "aperiodic", "periodic", "solvable"])
def test_no_floor_lies_under_a_blind_rule(sample, family):
    rows = sb.render(sample, "integer-code-modular", family, filler=None)
    blind = sb.baselines(rows, break_ties=False).query("model == 'most like the others'")
    [row] = sb.accuracy(blind, "shared").to_dict("records")
    assert ("floor" in row) == (family == "r-trivial") and row.get("floor", 1) > row["accuracy"]


def test_zeros_and_ones_come_back_from_a_file(two, tmp_path):
    plain = sb.grade(two)[["model", "instance_id", "formatter", "correct"]]
    plain.astype({"correct": int}).to_csv(tmp_path / "graded.csv", index=False)
    assert list(sb.accuracy(sb.load(tmp_path / "graded.csv")).correct) == [3, 2]


def test_graded_rows_joined_to_ungraded_ones(two):
    joined = pd.concat([sb.grade(two), two.assign(model="other")])
    assert list(sb.accuracy(joined).correct) == [3, 2, 3, 2]


def test_flips_on_columns_of_ones_own(two):
    own = sb.grade(two).rename(columns={"formatter": "format", "instance_id": "item"})
    table = sb.flips(own[["format", "item", "correct"]], "a", "b", on="format", pair="item")
    assert (table.only_a[0], table.only_b[0]) == (2, 1)


def test_a_model_against_a_baseline(sample):
    rows, sides = sample[sample.formatter == "ruler"], ("first value", sb.MODELS[0])
    model, rules = sb.score(rows, sb.MODELS[0]), sb.baselines(rows)
    assert sb.flips(pd.concat([model, rules]), *sides, on="model").only_a.item() == 12
    graded = pd.concat([sb.grade(model), sb.grade(rules, "shared")])
    with (
        pytest.warns(UserWarning),
        pytest.raises(ValueError, match="since they differ in rule. To"),
    ):
        sb.flips(graded, *sides, on="model")
