"""Problems of one's own, and choices that vary the names or ask for one variable."""

import pandas as pd
import pytest

import statebench_nb as sb
from statebench_nb.problems.generator import regenerate

MODULAR = ["spreadsheet-cells-modular", "integer-code-modular"]
WAYS = [dict(vary=vary, query=query) for vary in ("values", "names") for query in ("all", "one")]


@pytest.mark.parametrize("variables", [2, 3, 16])
@pytest.mark.parametrize("family", ["r-trivial", "aperiodic", "periodic", "solvable"])
def test_every_label_is_read_back(family, variables):
    formats = MODULAR if family == "solvable" else sb.FORMATS
    rows = sb.generate(formats, family, n=6, num_variables=variables, num_assignments=variables + 9)
    assert set(rows.source) == {"our own"} and set(rows.num_assignments) == {variables + 9}
    for way in WAYS:
        asked = sb.render(rows, **way)
        assert sb.verify(asked).ok.all() and asked.prefix.equals(rows.prefix)
        moved = (asked.correct_choice_index + 1) % asked.choices.map(len)
        assert not sb.verify(asked.assign(correct_choice_index=moved)).ok.any()


def test_a_seed_fixes_them_and_more_hold_fewer():
    few, more, other = (
        sb.generate("ruler", n=n, seed=seed) for n, seed in [(3, 0), (9, 0), (9, 1)]
    )
    assert few.equals(more[:3]) and not set(more.instance_id) & set(other.instance_id)
    small = sb.generate("integer-code", n=3000, num_variables=2, num_assignments=7)
    assert small.instance_id.nunique() == 3000


@pytest.mark.parametrize("query", ["all", "one"])
def test_choices_differ_only_in_the_slot_that_varies(query):
    rows = sb.generate("integer-code", n=20)
    for vary, kept in {"values": slice(0, None, 3), "names": slice(2, None, 3)}.items():
        for choices in sb.render(rows, vary=vary, query=query).choices:
            assert len({tuple(choice.split()[kept]) for choice in choices}) == 1
            assert len(set(choices)) == len(choices) >= 4
            assert choices[0].count(";") == (5 if query == "all" else 1)


def test_both_settings_split_tables_and_outlast_another_rendering(sample):
    rows = pd.concat(sb.render(sample[:9], **way) for way in WAYS)
    assert list(sb.render(rows).choices) == list(rows.choices)
    graded = rows.assign(model="m", correct=True)
    assert list(sb.accuracy(graded).n) == [3] * 12
    assert len(sb.flips(graded, "names", "values", on="vary")) == 6
    example = sb.ask(sb.render(sample[2:3], query="one"), shots=1).prefix.item()
    assert example.count("?=") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(n=5, num_assignments=8), "num_assignments is a whole number, at least 9"),
        (dict(n=5, num_variables=17, num_assignments=40), "has 16 variables"),
        (dict(n=10**6), "The limits are"),
        (dict(seed=3), "with n="),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        sb.generate("integer-code", **options)


def test_the_order_of_its_names_does_not_give_the_right_choice_away():
    rows = sb.render(sb.generate("integer-code", n=400), vary="names")
    picks = [min(choices, key=lambda choice: choice.split()[::3]) for choices in rows.choices]
    assert 0.15 < (rows.completion == picks).mean() < 0.25


def test_too_many_variables_are_refused_at_the_first_problem(monkeypatch):
    made, trace = [], regenerate.in_family
    monkeypatch.setattr(regenerate, "in_family", lambda *given: made.append(1) or trace(*given))
    with pytest.raises(ValueError, match="has 16 variables"):
        sb.generate("integer-code", n=20000, num_variables=30, num_assignments=40)
    assert len(made) == 1
