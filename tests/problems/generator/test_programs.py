"""Assignments of one's own, with each variable asked on one prompt."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import statebench_nb as sb

CODE = "integer-code-modular"  # whose values are shown as they are
BY_VALUE = sb.variant(CODE, "by value", state_assertion="$value is in $variable;")
SWAP = [("y", 7), ("x", 5), ("t", "x"), ("x", "y"), ("y", "t"), ("t", 0)]


def right(rows, column):
    return [getattr(row, column)[row.correct_choice_index] for row in rows.itertuples()]


def test_a_swap_worked_by_hand():
    rows = sb.from_programs([SWAP], [CODE, BY_VALUE])
    assert rows.prefix.nunique() == rows.instance_id.nunique() == 1
    assert rows.prefix[0].endswith("c <- 7; b <- 5; a <- b; b <- c; c <- a; a <- 0;")
    assert list(rows.cue) == ["t", "x", "y"] * 2
    assert right(rows, "claims") == [0, 7, 5, "t", "x", "y"]
    assert sorted(rows.choices[1]) == ["b ?= 0;", "b ?= 5;", "b ?= 7;"]
    assert sorted(rows.choices[4]) == ["7 is in a;", "7 is in b;", "7 is in c;"]
    assert sorted(rows.correct_choice_index[:3]) == [0, 1, 2]


steps = st.tuples(st.sampled_from("abc"), st.integers(0, 99) | st.sampled_from("ab"))


@settings(max_examples=20)
@given(st.lists(steps, max_size=8))
def test_every_label_is_read_back_in_every_format(more):
    rows = sb.from_programs([[("a", 1), ("b", 2), *more]], sb.FORMATS)
    assert sb.verify(rows).ok.all() and len(sb.baselines(rows)) == 5 * len(rows)
    moved = (rows.correct_choice_index + 1) % rows.choices.map(len)
    assert not sb.verify(rows.assign(correct_choice_index=moved)).ok.any()


def test_a_table_keeps_its_columns_and_pairs_by_its_ids(tmp_path):
    once = [("a", 1), ("b", 2)]
    table = pd.DataFrame({"instance_id": "p", "program": [once, once * 2], "condition": ["1", "2"]})
    rows = sb.from_programs(table, "ruler")
    assert list(rows.condition) == ["1", "1", "2", "2"] and set(rows.instance_id) == {"p"}
    assert list(rows.choices[:2]) == list(rows.choices[2:])
    rows.to_csv(tmp_path / "rows.csv")
    assert sb.verify(sb.load(tmp_path / "rows.csv")).ok.sum() == 4


@pytest.mark.parametrize(
    ("program", "form", "message"),
    [
        (("a", 5), CODE, "Program 1: a step is like"),
        ([], CODE, "must be a list of steps"),
        ([("a", 100)], CODE, "from 0 to 99; not 100"),
        ([("a", 1.5)], CODE, "from 0 to 99; not 1.5"),
        ([("a", "b")], CODE, "copies 'b', which has no value yet"),
        ([("a", 1), ("b", 1)], CODE, "needs two or more"),
        ([("a", 1), ("b", "a")], BY_VALUE, "two end with the same"),
        (SWAP, sb.variant(CODE, "no copies", assign_reference=None), "has no assign_reference"),
        ([(str(n), n) for n in range(17)], CODE, "has 16 variables"),
    ],
)
def test_refusals(program, form, message):
    with pytest.raises(sb.InputError, match=message):
        sb.from_programs([program], form)
