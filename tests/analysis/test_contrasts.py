"""Means and differences of any column: by hand, against SciPy, and by their coverage."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

import statebench_nb as sb
from statebench_nb.analysis.statistics import bounded_mean

TWO = dict(formatter=("a", "b"))


def table_of(**cells):
    """From `model_format=values`, with one value for each problem."""
    return pd.DataFrame(
        {"model": name.split("_")[0], "formatter": name.split("_")[1], "instance_id": at, "f1": v}
        for name, values in cells.items()
        for at, v in enumerate(values)
    )


F1 = table_of(
    large_a=[9.0, 8, 7, 9], large_b=[8.0, 8, 5, 6], small_a=[7.0, 9, 8, 6], small_b=[1.0, 2, 4, 1]
)


def test_a_gap_and_a_difference_of_gaps_are_scipys():
    gaps = sb.contrast(F1, "f1", **TWO)
    both = sb.contrast(F1, "f1", **TWO, model=("large", "small"))
    expected = [[1, 0, 2, 3], [6, 7, 4, 5], [-5, -7, -2, -2]]
    for row, values in zip(pd.concat([gaps, both]).itertuples(), expected, strict=True):
        test = ttest_1samp(values, 0)
        np.testing.assert_allclose(
            [row.n, row.difference, row.low, row.high, row.p],
            [4, np.mean(values), *test.confidence_interval(), test.pvalue],
        )


def test_a_problem_counts_once_however_many_rows_it_has():
    rows = pd.DataFrame({"instance_id": [1, 1, 1, 2], "correct": [True, True, True, False]})
    assert sb.average(rows)[["n", "accuracy"]].to_numpy().tolist() == [[2, 0.5]]
    copied = sb.contrast(pd.concat([F1] * 5), "f1", **TWO)
    pd.testing.assert_frame_equal(copied, sb.contrast(F1, "f1", **TWO))


def test_settings_split_unless_they_are_averaged_over():
    assert sb.average(F1, "f1").f1.tolist() == [8.25, 6.75, 7.5, 2]
    assert sb.average(F1, "f1", over="formatter").f1.tolist() == [7.5, 4.75]


def test_the_order_of_the_rows_does_not_matter():
    shuffled = sb.contrast(F1.sample(frac=1, random_state=0), "f1", **TWO)
    assert dict(zip(shuffled.model, shuffled.difference, strict=True)) == {
        "large": 1.5,
        "small": 5.5,
    }


def test_on_scores_they_agree_with_accuracy_and_flips(sample):
    scores, two = sb.score(sample, sb.MODELS), ("ruler", "spreadsheet-cells")
    np.testing.assert_allclose(sb.average(scores).accuracy, sb.accuracy(scores).accuracy)
    gaps = sb.contrast(scores, formatter=two)
    np.testing.assert_allclose(gaps.difference, sb.flips(scores, *two).difference)


def test_advantage_is_the_right_choice_less_the_mean_of_the_others():
    row = dict(instance_id=1, formatter="a", prefix="p", choices=list("xyz"), model="m")
    scores = pd.DataFrame([row | dict(correct_choice_index=1, logliks=[-2.0, -1.0, -7.0])])
    assert sb.grade(scores).advantage.item() == 3.5


def test_agreement_in_every_problem_gives_no_interval_of_zero_width():
    rows = table_of(m_a=[True] * 12, m_b=[False] * 12)
    for table in (sb.average(rows, "f1"), sb.contrast(rows, "f1", **TWO)):
        assert (table.high - table.low > 0.05).all()
    constant = sb.contrast(rows.assign(f1=2.5 * rows.f1), "f1", **TWO).iloc[0]
    assert np.isnan(constant.low) and constant.p == 2**-11


def test_a_problem_that_lacks_a_side_is_left_out_with_a_warning():
    with pytest.warns(UserWarning, match="1 of 15 rows have no partner"):
        assert sb.contrast(F1[1:], "f1", **TWO).n.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("table", "sides", "message"),
    [
        (F1, {}, "Name the sides"),
        (F1, dict(formatter=("a", "a")), "two different values"),
        (F1, dict(formatter=("a", "c")), "No row has formatter 'c'"),
        (F1.assign(instance_id=range(16)), TWO, "no problem in common"),
        (F1.assign(condition=F1.formatter), TWO, r"over=\['condition'\]"),
        (F1.astype({"f1": str}), TWO, "must hold numbers"),
        (F1.assign(f1=F1.f1.shift()), TWO, "no finite f1"),
    ],
)
def test_refusals(table, sides, message):
    with pytest.raises(sb.InputError, match=message):
        sb.contrast(table, "f1", **sides)


def test_repeated_rows_are_sent_here_by_accuracy_and_flips():
    rows = pd.concat([F1.assign(correct=F1.f1 > 5)] * 2)
    for tabulate in (sb.accuracy, lambda rows: sb.flips(rows, "a", "b")):
        with pytest.raises(sb.InputError, match="`average` or `contrast`"):
            tabulate(rows)


def test_only_shares_are_printed_as_points():
    small = F1.assign(f1=F1.f1 / 10, correct=F1.f1 > 7)
    as_given, share = (sb.contrast(small, value, **TWO) for value in ("f1", "correct"))
    assert sb.show.readable(as_given).difference[0] == "+0.15 [−0.06, 0.36]"
    assert sb.show.readable(share).difference[0].startswith("+25 [")


def test_they_go_through_holm_a_plot_and_an_export():
    gaps = sb.holm(sb.contrast(F1, "f1", **TWO))
    assert gaps.p_holm.min() == 2 * gaps.p.min()
    ax = sb.plot.flips(gaps)
    assert ax.get_xlabel() == "Difference in f1"
    assert ax.collections[1].get_offsets()[:, 0].tolist() == [1.5, 5.5]
    assert sb.plot.accuracy(sb.average(F1, "f1")).get_xlabel() == "F1"
    markdown = sb.export(gaps, "gaps")[1].read_text("utf-8")
    assert r"+5.5 \[3.4, 7.6\]" in markdown and "%" not in markdown


@pytest.mark.parametrize("n", [12, 48])
@pytest.mark.parametrize(
    ("rates", "signs"),
    [
        ([0.97], [1]),
        ([0.5], [1]),
        ([0.97, 0.9], [1, -1]),
        ([0.97, 0.45], [1, -1]),
        ([0.99, 0.95, 0.97, 0.85], [1, -1, -1, 1]),
        ([0.97, 0.45, 0.85, 0.25], [1, -1, -1, 1]),
    ],
)
def test_intervals_for_shares_cover(rates, signs, n):
    """A mean, a gap and a difference of gaps. Half of a problem's luck is shared by its sides."""
    rng = np.random.default_rng(0)
    shape = (1000, n, len(rates))
    luck = np.where(rng.random(shape) < 0.5, rng.random(shape), rng.random((*shape[:2], 1)))
    bounds = (-signs.count(-1), signs.count(1))
    ends = np.array([bounded_mean(values, *bounds)[:2] for values in 1.0 * (luck < rates) @ signs])
    truth = np.dot(rates, signs)
    assert ((ends[:, 0] <= truth) & (truth <= ends[:, 1])).mean() >= 0.93


def test_contrast_gives_a_difference_of_gaps_the_bounds_that_were_simulated():
    rows = F1.assign(correct=F1.f1 > 5)
    row = sb.contrast(rows, **TWO, model=("large", "small")).iloc[0]
    assert (row.low, row.high, row.p) == bounded_mean(np.array([-1.0, -1, 0, -1]), -2, 2)


def test_a_difference_with_no_unit_is_printed_as_typed():
    gaps = sb.contrast(F1.assign(f1=F1.f1 / 10), "f1", **TWO)
    for dropped in (["unit"], ["unit", "measured"]):
        table = gaps.drop(columns=dropped)
        assert sb.show.readable(table).difference[0] == "+0.15 [−0.06, 0.36]"
        assert "points" not in sb.export(table, "t")[3].read_text("utf-8")


@pytest.mark.parametrize("blank", [None, "", " "])
def test_a_blank_id_is_refused(blank):
    rows = F1.assign(correct=True, instance_id=F1.instance_id.astype(str).replace("3", blank))
    for tabulate in (sb.accuracy, sb.average, sb.spread, lambda rows: sb.flips(rows, "a", "b")):
        with pytest.raises(sb.InputError, match="has no instance_id"):
            tabulate(rows)


def test_two_sets_that_are_each_numbered_from_one_are_not_taken_for_one():
    def scored(word):
        table = pd.DataFrame({"question": [f"{word} {n}?" for n in range(5)], "A": "x", "B": "y"})
        rows = sb.reformat(sb.questions(table.assign(answer="A")), "$question")
        return rows.assign(model="m", correct=True, set=word)

    both = pd.concat([scored("Who"), scored("What")])
    with pytest.raises(sb.InputError, match="two different questions"):
        sb.average(both)
    with pytest.raises(sb.InputError, match="two different questions"):
        sb.flips(both.assign(model=both.set), "Who", "What", on="model")
    assert sb.average(both, by="set").n.tolist() == [5, 5]
    assert sb.contrast(both, set=("Who", "What")).n.item() == 5  # as for two translations


@pytest.mark.filterwarnings("ignore:A choice is listed twice")
def test_a_text_that_is_scored_twice_counts_once():
    row = dict(choices=["yes", "yes", "no"], logliks=[-1.0] * 3, correct_choice_index=0)
    [graded] = sb.grade(pd.DataFrame([row])).itertuples()
    assert (graded.probability, graded.advantage, graded.chance) == (0.5, 0, 0.5)


def test_a_problem_whose_matched_rows_leave_a_corner_empty_is_left_out():
    """Backwards, problem 0 has one format said once, and another said thrice."""
    cells = product(range(3), ["f", "b1", "b2"], [1, 3])
    rows = pd.DataFrame(cells, columns=["instance_id", "formatter", "times"])
    rows = rows.assign(direction=rows.formatter.str[0], f1=rows.times * (rows.formatter == "f"))
    rows = rows.drop(index=[2, 5])
    with pytest.warns(UserWarning, match="4 of 16 rows"):
        table = sb.contrast(rows, "f1", over="formatter", direction=("f", "b"), times=(3, 1))
    assert table[["n", "difference"]].to_numpy().tolist() == [[2, 2]]
