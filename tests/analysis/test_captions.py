"""A caption says what its table's columns hold, and no more."""

import io

import pandas as pd
import pytest

import statebench_nb as sb

PAIR = "ruler", "spreadsheet-cells"


@pytest.fixture(scope="module")
def scores(sample):
    return sb.score(sample, sb.MODELS[0])


def test_it_survives_a_file_and_speaks_of_no_dropped_column(scores):
    table = sb.compare(scores, rule="probability")
    said = sb.caption(table)
    assert "probability" in said and "t-test" in said and "over 3 comparisons" in said
    assert not table.attrs and sb.caption(pd.read_csv(io.StringIO(table.to_csv()))) == said
    assert sb.caption(table[["a", "b", "n", "only_a", "only_b", "p_holm"]]) == ""
    assert sb.caption(table[["n", "difference", "interval", "test"]]) == "n = 76 problems."


def test_joined_tables_are_one_family_only_once_corrected_together(scores):
    rules = ("sum", "token", "char", "byte")
    joined = pd.concat(sb.compare(scores, pairs=[PAIR], rule=rule) for rule in rules)
    assert "Holm" not in sb.caption(joined)
    assert "over 3 comparisons at a time" in sb.caption(pd.concat([sb.compare(scores)] * 2))
    assert "over 4 comparisons." in sb.caption(sb.holm(joined))


def test_rows_from_elsewhere_are_not_spoken_for(scores):
    reported = pd.DataFrame({"model": ["theirs"], "accuracy": [0.9]})
    assert "Wilson intervals, where stated" in sb.caption(
        pd.concat([sb.accuracy(scores), reported])
    )


def test_a_stopped_run_stays_one(sample):
    watched = sb.watch(sample, sb.MODELS[0], *PAIR)
    for again in (watched, sb.render(watched)):
        after = sb.flips(sb.score(again, sb.MODELS[0], pmi=True), *PAIR)
        assert (after.low[0], after.interval[0]) == (sb.flips(watched, *PAIR).low[0], "anytime")
    with pytest.warns(UserWarning, match="stopped on their data"):
        assert sb.caption(sb.spread(watched)).endswith("problems. The run could stop on its data.")


@pytest.mark.filterwarnings("ignore:These scores stopped")
def test_no_file_of_a_stopped_run_holds_an_ordinary_p(sample):
    watched = sb.grade(sb.watch(sample, sb.MODELS, *PAIR))
    flips, contrast = sb.flips(watched, *PAIR), sb.contrast(watched, formatter=PAIR)
    same = ["difference", "low", "high", "p_anytime"]
    assert contrast[same].equals(flips[same])
    assert sb.average(watched).low.equals(sb.accuracy(watched).low)
    tables = [flips, contrast, sb.flips(watched, *PAIR, rule="probability"), sb.spread(watched)]
    tables += [sb.contrast(watched, "advantage", formatter=PAIR), sb.rankings(watched)]
    tables += [sb.contrast(watched, formatter=PAIR, model=sb.MODELS)]
    tables += [sb.factors(watched.assign(prose=watched.formatter == "ruler"), ["prose"])]
    for table in tables:
        saved = pd.read_csv(sb.export(table, "t")[2])
        assert saved.filter(["p", "p_exact", "p_mid", "p_format", "p_holm"]).isna().all(axis=None)
        assert "e-value" not in sb.caption(table)


def test_it_names_only_the_rule_that_the_number_used(scores):
    def said(rule, value):
        return sb.caption(sb.contrast(sb.grade(scores, rule), value, formatter=PAIR))

    assert said("probability", "correct") == said("sum", "correct")
    assert said("char", "advantage") == said("sum", "advantage")
    assert "per character" in said("char", "correct")


def test_replies_that_were_cut_off_are_counted_by_every_table():
    replies = sb.generate(PAIR, n=4).assign(model="m", generated="Well", max_new_tokens="2")
    replies["cut_off"] = replies.formatter == "ruler"
    tables = [sb.flips(replies, *PAIR), sb.contrast(replies, formatter=PAIR), sb.spread(replies)]
    for table in [*tables, sb.average(replies, over="formatter")]:
        assert table.cut_off.item() == 4 and "cut off at 2 tokens" in sb.caption(table)


def test_a_setting_is_named_only_away_from_its_default(sample, scores):
    assert sb.caption(sb.accuracy(scores)) == "n = 76 problems. 95% Wilson intervals."
    spaced = sb.accuracy(sb.score(sample, sb.MODELS[0], joiner=" "), "token")
    assert sb.caption(spaced).endswith("per token. Between prompt and choice: a space.")
