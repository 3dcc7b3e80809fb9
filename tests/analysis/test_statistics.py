"""Known values, from the test suites of the R packages contingencytables and ratesci."""

import itertools

import pandas as pd
import pytest

import statebench_nb as sb
from statebench_nb.analysis.statistics import wilson


@pytest.mark.parametrize(
    ("table", "interval", "tolerance"),
    [
        ((59, 6, 16, 80), (-0.1186, -0.0046), 5e-5),
        ((1, 1, 7, 12), (-0.507, -0.026), 5e-4),
        ((20, 12, 2, 16), (0.0562, 0.3292), 5e-5),
        ((1, 0, 0, 1), (-0.5734, 0.5734), 5e-5),
    ],
)
def test_newcombe(table, interval, tolerance):
    result = sb.paired_test(*table)
    assert (result["low"], result["high"]) == pytest.approx(interval, abs=tolerance)


@pytest.mark.parametrize(
    ("table", "exact", "mid"),
    [
        ((59, 6, 16, 80), 0.052479, 0.034690),
        ((1, 1, 7, 12), 18 / 256, 10 / 256),
        ((1, 0, 0, 1), 1, 1),
        ((67, 9, 0, 0), 2 / 512, 1 / 512),
        ((0, 1, 1, 0), 1, 0.75),
    ],
)
def test_mcnemar(table, exact, mid):
    result = sb.paired_test(*table)
    assert (result["p_exact"], result["p_mid"]) == pytest.approx((exact, mid), abs=5e-7)


def test_p_is_never_zero():
    assert sb.paired_test(0, 5000, 0, 0)["p_exact"] > 0


def test_every_small_table_is_symmetric_and_in_range():
    for both, a, b, neither in list(itertools.product((0, 1, 4), repeat=4))[1:]:
        one, other = sb.paired_test(both, a, b, neither), sb.paired_test(both, b, a, neither)
        assert -1 <= one["low"] <= one["difference"] <= one["high"] <= 1
        assert (one["low"], one["p_mid"]) == pytest.approx((-other["high"], other["p_mid"]))


def test_wilson():
    assert wilson(13, 16) == pytest.approx((0.5699, 0.9341), abs=5e-5)


def test_holm():
    table = sb.holm(pd.DataFrame({"p_exact": [0.04, 0.01, 0.03]}, index=[0, 0, 0]))
    assert list(table.p_holm) == pytest.approx([0.06, 0.03, 0.06])
