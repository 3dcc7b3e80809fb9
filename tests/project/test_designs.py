"""The planned experiments' formats are what their names say."""

import designs
import pandas as pd
import pytest
from conftest import ROOT

import statebench_nb as sb

WAYS = pd.read_csv(ROOT / "notebooks/word-orders.csv").to_dict("records")
FORMATS = {way["name"]: sb.variant(**way) for way in WAYS}


def test_orders_and_echoes():
    rows = sb.generate(FORMATS.values(), n=2)
    sb.verify(rows, strict=True)
    for form in sb.templates(FORMATS.values()).itertuples():
        first, then = form.formatter.split()[1].strip(",").split("/")
        assert (form.name_first_in_statement, form.name_first_in_answer) == (
            first == "name",
            then == "name",
        )
        assert form.word_for_word == (first == then and form.formatter.endswith("echo"))


def test_one_order_of_each_format_is_the_shipped_one():
    shipped = [n for n in FORMATS if n.endswith("value/name" if "sheet" in n else "name/name")]
    ours, theirs = [FORMATS[name] for name in shipped], [FORMATS[name].base for name in shipped]
    assert theirs == list(sb.FORMATS)
    pd.testing.assert_frame_equal(
        *(sb.generate(f, n=2)[["prefix", "choices"]] for f in (ours, theirs))
    )


def test_templates_reads_any_format():
    braces = sb.variant(
        "ruler", "b", assign_constant="Of $num_variables: ${target}s cost $$$value."
    )
    ruler, other = sb.templates(["ruler", braces]).to_dict("records")
    assert ruler["between"] == " is: " and {len(value) for value in ruler["values"]} == {7}
    assert other["name_first_in_statement"] and not other["word_for_word"]
    several = {"choices": [{"text": "$target = $value"}, {"text": "$value = $target"}]}
    with pytest.raises(ValueError, match="several texts"):
        sb.templates(sb.variant("ruler", "mixed", assign_constant=several))


@pytest.mark.parametrize("idle", ["none", "before", "after", "both"])
@pytest.mark.parametrize("names", [2, 3])
def test_idle_statements_are_never_asked_or_offered_and_leave_no_shortcut(names, idle):
    rows = designs.square_rows(range(6), names, idle, [designs.PYTHON, designs.NAME_FIRST])
    sb.verify(rows, strict=True)
    assert set(rows.num_assignments) == {names**2 + {"none": 0, "both": 2}.get(idle, 1)}
    for _, own in rows.groupby(["instance_id", "formatter"]):
        assert (
            sorted(own.correct_choice_index)
            == list(range(names))
            == list(range(len(own.choices.iloc[0])))
        )
    graded = sb.grade(sb.baselines(rows, break_ties=False), "shared")
    credit = graded.groupby("model").credit.mean()
    assert (credit.pop("last constant"), credit.pop("first value")) == (1, 0)
    assert list(credit) == pytest.approx([1 / names] * 3)


def test_a_list_only_marks_models_and_may_be_empty():
    assert designs.apart_from(["a", "b"], ["b", "c"]) == designs.apart_from(["a"], []) == ["a"]
    assert designs.apart_from(["b"], ["b"]) == ["b"]
