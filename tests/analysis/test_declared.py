"""A table is what it says it is, whatever its columns are called and whatever they hold."""

import io

import matplotlib.pyplot as plt
import pandas as pd
import pytest
import tiny

import statebench_nb as sb

PAIR = "ruler", "spreadsheet-cells"


@pytest.fixture(scope="module")
def scores(sample):
    return sb.score(sample, sb.MODELS[0])


@pytest.fixture(scope="module")
def watched(sample):
    return sb.watch(sample, sb.MODELS[0], *PAIR)


def written(thing, suffix):
    path = sb.export(thing, "t")[0].with_suffix(suffix)
    plt.close("all")
    return path.read_text("utf-8")


@pytest.mark.parametrize("column", ["complexity", "condition", "wording", "source"])
def test_a_setting_splits_whatever_its_value(scores, column):
    ruler = scores[scores.formatter == "ruler"]
    other = ruler.assign(**{column: "mine"}, instance_id=ruler.instance_id + "x")
    assert list(sb.accuracy(pd.concat([ruler, other])).n) == [76, 76]


def test_a_users_table_is_shown_as_typed():
    shown = sb.show.readable(pd.DataFrame({"rate": [0.04], "low": [3.0], "accuracy": [84.2]}))
    assert shown.values.tolist() == [["0.04", "3.0", "84.2"]]


@pytest.mark.parametrize("choice", ["\treturn x", "a\rbcd", "if x:\n\tpass", r"\theta", r"C:\temp"])
def test_rows_come_back_from_csv(tmp_path, choice):
    rows = tiny.rows(9).assign(choices=[[choice, "b"]])
    rows.to_csv(tmp_path / "rows.csv", index=False)
    assert sb.load(tmp_path / "rows.csv").choices[0] == [choice, "b"]


def test_a_models_name_is_tidied_like_a_formats(tmp_path):
    table = tiny.rows(9, 9, 9).assign(
        model=["café", " café ", "cafe\u0301"], logliks=[[-1] * 5] * 3
    )
    table.to_csv(tmp_path / "scores.csv", index=False)
    assert list(sb.accuracy(sb.load(tmp_path / "scores.csv")).n) == [3]


def test_a_stopped_run_stays_one(watched):
    before = sb.flips(watched, *PAIR)
    for again in (watched, sb.render(watched)):
        after = sb.flips(sb.score(again, sb.MODELS[0], pmi=True), *PAIR)
        assert (after.low[0], after.interval[0]) == (before.low[0], "anytime")


@pytest.mark.filterwarnings("ignore:These scores stopped")
def test_whatever_is_made_of_a_stopped_run_says_so(watched):
    effects = sb.effects(watched, "formatter")
    hypotheses = sb.plot.hypotheses(sb.compare(watched, pairs={"Gap": [PAIR]}))
    for thing in (hypotheses, effects, sb.plot.effects(effects), sb.spread(watched)):
        assert "could stop on its data" in written(thing, ".txt")


def test_a_table_is_grouped_by_its_keys_and_not_by_a_result(scores):
    table = sb.compare(scores)
    markdown = written(table.assign(reading=["gap", "floor", "gap"]), ".md")
    assert markdown.count("(n = 76)") == 1 and "| floor |" in markdown


def test_results_are_known_after_parquet_concat_and_a_rename(scores):
    table = sb.flips(scores, *PAIR)
    joined = pd.concat([pd.read_parquet(io.BytesIO(table.to_parquet())), table])
    assert "+59 [46, 69]" in written(joined, ".tex")
    chosen = table[["a", "b", "difference", "low", "high"]]
    tex = written(chosen.rename(columns={"difference": r"$\Delta$"}), ".tex")
    assert "+59 [46, 69]" in tex and r"& $\Delta$" in tex


def test_a_baselines_shared_ties_are_not_said_to_be_the_models_rule(scores, sample):
    rules = sb.accuracy(sb.baselines(sample[:3], break_ties=False), "shared")
    said = written(pd.concat([sb.accuracy(scores, "token"), rules]), ".txt")
    assert "ranked by log-likelihood per token," in said and "summed" not in said
    assert "summed" in written(pd.concat([sb.accuracy(scores, "shared"), rules]), ".txt")
