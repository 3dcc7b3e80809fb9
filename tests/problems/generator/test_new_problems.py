"""Newly generated problems."""

import pytest

import statebench_nb as sb
from statebench_nb.problems.generator import regenerate

MODULAR = ["spreadsheet-cells-modular", "integer-code-modular"]


@pytest.mark.parametrize("variables", [2, 3, 16])
@pytest.mark.parametrize("family", ["r-trivial", "aperiodic", "periodic", "solvable"])
def test_every_label_is_read_back(family, variables):
    formats = MODULAR if family == "solvable" else sb.FORMATS
    rows = sb.generate(formats, family, n=6, num_variables=variables, num_assignments=variables + 9)
    assert set(rows.source) == {"our own"} and set(rows.num_assignments) == {variables + 9}
    assert sb.verify(rows).ok.all()
    moved = (rows.correct_choice_index + 1) % rows.choices.map(len)
    assert not sb.verify(rows.assign(correct_choice_index=moved)).ok.any()


def test_a_seed_fixes_them_and_more_hold_fewer():
    few, more, other = (
        sb.generate("ruler", n=n, seed=seed) for n, seed in [(3, 0), (9, 0), (9, 1)]
    )
    assert few.equals(more[:3]) and not set(more.instance_id) & set(other.instance_id)
    small = sb.generate("integer-code", n=3000, num_variables=2, num_assignments=7)
    assert small.instance_id.nunique() == 3000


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


def test_too_many_variables_are_refused_at_the_first_problem(monkeypatch):
    made, trace = [], regenerate.in_family
    monkeypatch.setattr(regenerate, "in_family", lambda *given: made.append(1) or trace(*given))
    with pytest.raises(ValueError, match="has 16 variables"):
        sb.generate("integer-code", n=20000, num_variables=30, num_assignments=40)
    assert len(made) == 1
