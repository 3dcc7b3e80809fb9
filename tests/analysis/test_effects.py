import numpy as np
import pandas as pd
import pytest
from scipy import stats

import statebench_nb as sb


def scores(right, model="m"):
    """`right` has a row for each problem, and a column for each cell of x crossed with y."""
    return pd.DataFrame(
        dict(
            model=model,
            instance_id=f"p{problem}",
            formatter=f"f{cell}",
            x=cell // 2 - 0.5,
            y=cell % 2 - 0.5,
            logliks=[-1.0, -2.0],
            correct_choice_index=1 - int(value),
        )
        for (problem, cell), value in np.ndenumerate(right)
    )


@pytest.mark.parametrize("seed", range(3))
def test_each_term_is_the_t_test_of_its_contrast_within_problems(seed):
    rng = np.random.default_rng(seed)
    right = rng.random((15, 4)) + rng.random((15, 1)) < [0.7, 0.9, 1, 1.5]
    found = sb.effects(scores(right).sample(frac=1, random_state=0), "x * y").set_index("term")
    contrasts = {"x": [-0.5, -0.5, 0.5, 0.5], "y": [-0.5, 0.5, -0.5, 0.5], "x:y": [1, -1, -1, 1]}
    for term, weights in contrasts.items():
        test = stats.ttest_1samp(right @ weights, 0)
        expected = [15, (right @ weights).mean(), *test.confidence_interval(), test.pvalue]
        actual = found.loc[term, ["n", "difference", "low", "high", "p"]].astype(float)
        np.testing.assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.parametrize("right", [0, 1])
def test_a_model_that_never_varies_has_no_effects(right):
    found = sb.holm(sb.effects(scores(np.full((6, 4), right)), "x * y"))
    assert (found.difference == 0).all() and (found.p_holm == 1).all()


def test_models_are_never_pooled_and_formats_split_on_request():
    both = pd.concat([scores([[0, 0, 1, 1]] * 5, "a"), scores([[1, 1, 0, 0]] * 5, "b")])
    assert list(sb.effects(both, "x").difference) == [1, -1]
    both["length"] = both.instance_id.str[1].astype(int)
    assert len(sb.effects(both, "length", by="formatter")) == 8


@pytest.mark.parametrize(
    ("formula", "message"),
    [("z", "'z' is not defined"), ("x + I(2 * x)", "cannot tell the terms"), ("gaps", "missing")],
)
def test_a_formula_that_cannot_be_fitted(formula, message):
    table = scores(np.eye(4))
    with pytest.raises(ValueError, match=message):
        sb.effects(table.assign(gaps=table.x.where(table.index > 0)), formula)


def test_a_row_given_twice_is_refused():
    with pytest.raises(ValueError, match="Duplicate"):
        sb.effects(pd.concat([scores(np.eye(4))] * 2), "x")


def test_a_paper_gets_points_and_the_corrected_p(tmp_path):
    table = sb.holm(sb.effects(scores([[0, 0, 1, 1]] * 3 + [[0, 0, 0, 0]]), "x + y"))
    sb.export(table, "t", folder=tmp_path)
    [line] = [line for line in (tmp_path / "t.md").read_text("utf-8").splitlines() if "75" in line]
    assert r"+75 \[−5, 155\]" in line
    assert f"{table.p_holm[0]:.2g}" in line and table.p_holm[0] == 2 * table.p[0]
