"""Accuracy and flip tables, on scores small enough to check in one's head."""

import pandas as pd
import pytest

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
