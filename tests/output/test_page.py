"""The page to send on, from finished scores."""

import re
from datetime import date

import pandas as pd
import pytest
import subjects
from conftest import ROOT

import statebench_nb as sb


def text_of(path):
    return re.sub(r"<img[^>]*>", "", path.read_text("utf-8"))


def test_it_opens_with_its_subject_and_names_notebook_8s_favourites(tmp_path):
    questions = sb.questions(ROOT / "notebooks/example-questions.csv")
    scores = sb.score(sb.reformat(questions, size=16, usual=True), sb.MODELS)
    moved = sb.reformat(questions, size=1, orders=4, usual=True).query("formatter == 'usual'")
    scores = pd.concat([scores, sb.score(moved, sb.MODELS)])
    opening, *sections = text_of(sb.report(scores, tmp_path)).split("<h2>")
    for fact in (
        "48 from example-questions.csv",
        "choices as given",
        "five traits",
        str(date.today()),
    ):
        assert fact in opening
    assert all(revision in opening for revision in scores.revision)
    assert sections[0].startswith("The spread") and "<th>p</th>" in sections[0]
    assert not re.findall(r"<th>\w*_\w*</th>", "".join(sections))
    [places] = [section for section in sections if section.startswith("Favoured places")]
    in_notebook = pd.read_csv(ROOT / "figures/8-your-benchmark/benchmark-positions.csv")
    assert all(cell in places for cell in sb.show.readable(in_notebook).share)


def test_it_counts_what_was_left_out_and_shows_the_real_question(tiny_folder, tmp_path):
    table = pd.DataFrame({"question": [f"Real {n}?" for n in range(4)], "answer": "A"})
    table = table.assign(A="x", B="y", C=["z", "z", "z", "Both A and B"])
    examples = sb.questions(table[:1].assign(question="Solved?"))
    templates = ["$question\n$choices", "$question"]
    with pytest.warns(UserWarning, match="1 of 4 questions"):
        rows = sb.reformat(sb.questions(table), templates, examples=examples)
    page = text_of(sb.report(sb.score(rows, tiny_folder), tmp_path))
    assert "Left out: 1 that" in page and "Real 0?" in page and "Solved?" not in page
    assert "Favoured places" not in page


def test_a_template_is_used_as_typed_even_for_an_mmlu_subject_or_with_no_question():
    table = pd.DataFrame([dict(question="Q?", A="x", B="y", answer="A", subject="anatomy")])
    rows = sb.reformat(sb.questions(table), ["$question", "$choices\nA:"], usual=True)
    usual, bare, alone = rows.prefix
    assert usual.startswith("The following") and (bare, alone) == ("Q?", "A. x\nB. y\nA:")


@pytest.mark.filterwarnings("ignore:There is no table of factors")
def test_the_same_page_for_any_order_of_rows_with_every_model_and_its_name(tmp_path):
    questions = sb.questions(ROOT / "notebooks/example-questions.csv")[:12]
    moved = subjects.oracle(sb.reformat(questions, size=2, orders=2))
    unmoved = subjects.oracle(sb.reformat(questions, size=2)).assign(model="lab/other")
    scores = pd.concat([moved, unmoved])
    page = text_of(sb.report(scores, tmp_path, names={"lab/other": "Ours"}))
    shuffled = scores.sort_values("order", ascending=False).sample(frac=1, random_state=0)
    assert text_of(sb.report(shuffled, tmp_path, names={"lab/other": "Ours"})) == page
    assert ">Ours</td>" in page and ">oracle</td>" in page and "other</td>" not in page
    assert "moved on by 1" in text_of(sb.report(moved.query("order == 1"), tmp_path))


def test_a_sample_is_called_one(tmp_path):
    questions = sb.questions(ROOT / "notebooks/example-questions.csv")[:24]
    rows = sb.reformat(questions, ["$question", "Q: $question"])
    page = text_of(sb.report(subjects.oracle(sb.sample(rows, size=12, max_tokens=None)), tmp_path))
    assert "Questions: 12, a sample of 24" in page and "Left out" not in page


def test_models_are_scored_first(sample):
    with pytest.raises(sb.InputError, match="report takes scores"):
        sb.report(sb.MODELS, sample)
