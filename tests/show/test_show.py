"""Result sentences."""

import pandas as pd
import pytest

from statebench_nb import show

COLUMNS = ["difference", "low", "high", "p_holm"]
CLEAR, NULL, NARROW = (0.4, 0.25, 0.5, 0.001), (0.0, -0.101, 0.095, 1.0), (0.2, 0.05, 0.305, 0.1)


@pytest.fixture
def shown(monkeypatch):
    pages = []
    monkeypatch.setattr(show.sentences, "display", lambda page, raw: pages.append(page))
    return pages


def verdict(shown, **rows):
    show.verdict(pd.DataFrame(rows.values(), columns=COLUMNS), rows)
    return [page["text/plain"] for page in shown]


def test_a_limit_that_rounds_to_zero_has_no_sign():
    row = pd.Series(dict(difference=-0.092, low=-0.192, high=-0.004))
    assert show.gap(row) == "−9 points (95% interval −19 to 0)"


def test_effects_are_listed_and_a_null_says_what_it_excludes(shown):
    assert verdict(shown, order=CLEAR, layout=NULL) == [
        "After correction, accuracy differs in 1 of 2 comparisons at the 5% level.",
        "- order: +40 points (95% interval +25 to +50).",
        "The 95% interval for layout excludes a loss of more than 10 points "
        "and a gain of more than 10 points.",
    ]


def test_an_interval_that_disagrees_with_the_corrected_test_is_named(shown):
    [sentence] = verdict(shown, layout=NULL, values=NARROW)
    assert "none of 2" in sentence and "a gain of more than 30 points" in sentence
    assert sentence.endswith("leave out zero (values).")


def test_an_interval_above_zero_excludes_any_loss(shown):
    assert "excludes any loss and" in verdict(shown, values=NARROW)[0]


def test_bullets_are_text(shown):
    show.bullets(["<b>a</b>"])
    assert "<li>&lt;b&gt;a&lt;/b&gt;</li>" in shown[0]["text/html"]


def test_ties_and_counts_of_one(shown):
    table = pd.DataFrame(
        dict(model="m", formatter=list("abc"), n=1, accuracy=[1, 1, 0], chance=0.2)
    )
    show.extremes(table)
    show.extremes(table[:2])
    assert [page["text/plain"] for page in shown] == [
        "On 1 problem, m scores 100% as a and b, down to 0% as c.",
        "On 1 problem, m scores 100% as a and b.",
    ]
    assert show.gap(pd.Series(dict(difference=0.01, low=0, high=0.1))).startswith("+1 point (")
