"""The planned study's problems and formats are what its plan says."""

import pandas as pd
import pytest

import statebench_nb as sb
from statebench_nb import panel

FORMATS = panel.CROSSED | panel.ORDERS | panel.SUSPECTS | panel.NEW


def test_the_problems_are_balanced_fresh_and_enough(pool, sample):
    problems = panel.problems(pool).drop_duplicates("instance_id")
    assert list(problems.groupby(["num_variables", "num_extra_assignments"]).size()) == [7] * 6
    assert (problems.num_filler_lines == 0).all() and problems.num_variables.min() == 4
    short = pool.query("num_filler_lines == 0 and num_variables == 4 and num_assignments <= 21")
    earlier = pd.concat([sample, sb.sample(pool, start=10), sb.sample(short, size=32)])
    assert not set(problems.instance_id) & set(earlier.instance_id)
    assert len(problems) >= sb.problems_needed(0.38, 0.43, alpha=0.05 / 18)
    with pytest.raises(ValueError, match="8 problems with 4 variables and 8 further.*there are 7"):
        panel.problems(pool, 8)


def test_labels_are_right_and_only_word_for_word_answers_are_in_the_prompt(pool):
    rows = sb.render(panel.problems(pool, 1), FORMATS.values())
    sb.verify(rows, strict=True)
    texts = sb.templates(FORMATS.values()).set_index("formatter")
    for row in rows[rows.formatter.isin(panel.CROSSED)].itertuples():
        first = row.completion[: row.completion.index(row.completion[-1]) + 1]
        assert (first in row.prefix) == texts.word_for_word[row.formatter]


def test_the_crossed_formats_are_what_their_names_say(pool):
    for row in sb.templates((panel.CROSSED | panel.ORDERS).values()).itertuples():
        first, then = row.formatter.split()[1].strip(",").split("/")
        assert (row.name_first_in_statement, row.name_first_in_answer) == (
            first == "name",
            then == "name",
        )
        assert row.word_for_word == (first == then and row.formatter.endswith("echo"))
    ours = [panel.CROSSED[name] for name in ("sheet value/name", "code name/name")]
    a, b = (
        sb.render(panel.problems(pool, 1), formats)[["prefix", "choices"]]
        for formats in (ours, ["spreadsheet-cells", "integer-code"])
    )
    pd.testing.assert_frame_equal(a, b)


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


def test_the_short_problems_lie_outside_the_pool_and_fewer_are_the_first_of_more(pool):
    problems = panel.short_problems()
    assert problems.instance_id.nunique() == 48 and set(problems.num_variables) == {4}
    assert not set(problems.source_example_id) & set(pool.source_example_id)
    assert (problems.num_filler_lines == 0).all() and (problems.blind_chance == 0.2).all()
    assert set(panel.short_problems(21).instance_id) < set(problems.instance_id)
    with pytest.raises(ValueError, match="26 problems of each size.*there are 25"):
        panel.short_problems(26)


def test_one_order_of_each_format_is_the_shipped_one():
    problems = panel.short_problems(2)
    for base, name in panel.BASES.items():
        ours = panel.ORDERS[f"{base} {'value' if base == 'sheet' else 'name'}/name"]
        a, b = (sb.render(problems, form)[["prefix", "choices"]] for form in (ours, name))
        pd.testing.assert_frame_equal(a, b)
