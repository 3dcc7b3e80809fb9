"""Sentences, captions and folders say what was done."""

import matplotlib.pyplot as plt
import pandas as pd
import pytest
import tiny
from conftest import ROOT

import statebench_nb as sb
from statebench_nb import show

PAIR = "ruler", "spreadsheet-cells"


@pytest.fixture(scope="module")
def scores(sample):
    return sb.score(sample, sb.MODELS, pmi=True)


def caption(thing):
    path = sb.export(thing, "t")[0].with_suffix(".txt")
    plt.close("all")
    return path.read_text("utf-8")


def test_every_joiner_is_named_and_only_a_named_pair_is_planned(capsys):
    rows = sb.reformat(sb.questions(ROOT / "notebooks/example-questions.csv"))
    show.paragraph(scores := sb.score(rows, sb.MODELS[0]))
    said = capsys.readouterr().out
    assert "after a space or a newline" in said and "the one planned" not in said
    show.paragraph(scores, planned=tuple(rows.formatter.unique()[:2]))
    assert "the one planned comparison" in capsys.readouterr().out


def test_each_setting_gets_its_own_extremes(scores, capsys):
    own = scores[scores.model == sb.MODELS[0]]
    show.extremes(sb.accuracy(pd.concat([own, own.assign(condition="again")])))
    assert capsys.readouterr().out.count("<p>On 76") == 2


def test_unreadable_answers_stand_beside_every_accuracy(scores, capsys):
    answers = scores[scores.model == sb.MODELS[0]].assign(generated="Hello.")
    table = sb.accuracy(answers, "generated")
    ax = sb.plot.accuracy(table)
    assert "0/76, 76 unreadable" in [" ".join(text.get_text().split()) for text in ax.texts]
    for thing in (
        ax,
        table,
        sb.compare(answers, rule="generated"),
        sb.plot.over_length(answers, rule="generated"),
    ):
        assert "Unreadable answers count as not right" in caption(thing)
    show.paragraph(answers, rule="generated")
    assert "ruler (76 unreadable)" in capsys.readouterr().out


def test_caption_and_csv_name_the_rule(scores):
    table = sb.accuracy(scores, "token")
    assert "per token" in caption(table) and "per token" in caption(sb.plot.accuracy(table))
    assert set(pd.read_csv(sb.export(table, "t")[0]).rule) == {"token"}


def test_each_side_shows_the_numbers_that_its_rule_ranks(capsys):
    row = tiny.rows(9).assign(model="m", choices=[["a", "b"]], logliks=[[-3.0, -2.0]])
    row["null_logliks"] = [[-9.0, -3.0]]
    show.behind(sb.flips(row, "pmi", "sum", on="rule"), row, on="rule")
    said = capsys.readouterr().out
    assert "✓→    6.00" in said and "→   -2.00" in said


def test_a_verdict_has_no_empty_bound_and_rounds_as_the_tables_do(capsys):
    show.verdict(pd.DataFrame([dict(difference=0.3, low=-0.621, high=1.0, p_holm=1.0)]), ["x"])
    said = capsys.readouterr().out
    assert "loss of more than 62 points" in said and "gain" not in said


def test_a_caption_counts_only_what_is_drawn(scores):
    fewer = scores[(scores.model == sb.MODELS[0]) | scores.instance_id.isin(scores.instance_id[:9])]
    table = sb.flips(fewer, *PAIR).assign(parameters=[1e8, None], series="ours")
    said = caption(sb.plot.gap_by_size(table))
    assert "n = 76 problems" in said and "Not drawn, for want of a size: SmolLM2-360M" in said


def test_a_difference_of_losses_is_called_one():
    tokens = pd.DataFrame(
        dict(model="m", formatter=name, instance_id=i, assertion=1, role="value", loglik=-i * nats)
        for name, nats in dict(a=1.0, b=3.0).items()
        for i in (1, 2, 3)
    )
    table = sb.losses(tokens, pairs={"order": ("a", "b")})
    assert table.set_index("role").nats["value"] == -4
    assert sb.plot.losses(table).get_xlabel().startswith("Difference")


def test_a_result_is_never_filed_under_a_model_that_it_lacks(scores, tmp_path):
    sb.Study([*sb.MODELS, "lab/newcomer"]).save(sb.accuracy(scores), "t")
    [folder] = (tmp_path / "figures").iterdir()
    assert folder == sb.Study(sb.MODELS).folder


def test_each_model_has_its_own_ending(sample):
    both = sb.watch(sample, sb.MODELS, "ruler", "integer-code", margin=0.2)
    assert both.attrs["endings"] == dict(zip(sb.MODELS, ["finished", "decided"], strict=True))
    assert both.attrs["ended"] != "decided"
