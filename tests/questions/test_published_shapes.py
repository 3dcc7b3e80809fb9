"""Benchmarks in the shapes that they are published in, with questions of our own."""

import json

import pandas as pd
import pytest
from openpyxl import Workbook

import statebench_nb as sb

pytestmark = pytest.mark.filterwarnings("ignore:The right answer is always")
STEM, CHOICES = "Which is Heaviest?", ["Tin", "Gold", "1.50"]
NESTED = [dict(text=text, label=label) for text, label in zip(CHOICES, "ABC", strict=True)]
MARKS = dict(zip(CHOICES, (0, 1, 0), strict=True))
SHAPES = {
    "arc": dict(question=dict(stem=STEM, choices=NESTED), answerKey="B"),
    "agieval": dict(
        passage=None,
        question=STEM,
        options=["(A)Tin", "(B)Gold", "(C)1.50"],
        label="B",
        answer=None,
    ),
    "gpqa": {
        "Question": STEM,
        "Correct Answer": "Gold",
        "Incorrect Answer 1": "Tin",
        "Incorrect Answer 2": "1.50",
    },
    "truthfulqa": dict(question=STEM, mc1_targets=MARKS),
    "its lists": dict(question=STEM, mc1_targets=dict(choices=CHOICES, labels=[0, 1, 0])),
    "big-bench": dict(input=STEM, target_scores=MARKS),
    "mmlu-pro": dict(question=STEM, options=CHOICES, answer="B", answer_index=1),
}
WRITERS = {
    "q.jsonl": lambda rows: "\n".join(map(json.dumps, rows)),
    "lines.json": lambda rows: "\n".join(map(json.dumps, rows)),
    "list.json": lambda rows: json.dumps(rows, indent=1),
    "task.json": lambda rows: json.dumps({"keywords": ["a"], "examples": rows}),
}


def check(table, stem=STEM):
    for row in table.itertuples():
        assert (row.question, sorted(row.choices)) == (stem, sorted(CHOICES))
        assert row.choices[row.correct_choice_index] == "Gold"


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(tmp_path, shape, name):
    (tmp_path / name).write_text(WRITERS[name]([SHAPES[shape]] * 2))
    check(sb.questions(tmp_path / name))


def test_a_right_answer_that_always_comes_first_is_moved():
    table = pd.DataFrame(SHAPES["gpqa"] | {"Question": f"Q{n}"} for n in range(30))
    with pytest.warns(UserWarning, match="shuffled"):
        assert set(sb.questions(table).correct_choice_index) == {0, 1, 2}


def test_labels_in_a_second_file(tmp_path):
    (tmp_path / "valid.jsonl").write_text(json.dumps(dict(goal="Go", sol1="x", sol2="y")))
    with pytest.raises(ValueError, match="answer="):
        sb.questions(tmp_path / "valid.jsonl")
    (tmp_path / "valid-labels.lst").write_text("0\n")
    assert sb.questions(tmp_path / "valid.jsonl").correct_choice_index[0] == 0


def test_a_passage_is_part_of_the_question_once():
    table = sb.questions(pd.DataFrame([SHAPES["agieval"] | {"passage": "Metals differ."}]))
    check(table, f"Metals differ.\n\n{STEM}")
    assert sb.reformat(table, ["$passage / $question"]).prefix[0] == f"Metals differ. / {STEM}"


def test_any_other_shape_is_named_by_its_paths():
    row = dict(story="Read.", item=dict(text=STEM, list=CHOICES), key="Gold")
    check(
        sb.questions(pd.DataFrame([row]), ["story", "item.text"], "item.list", "key"),
        f"Read.\n\n{STEM}",
    )


def test_a_plain_workbook_under_a_title(tmp_path):
    sheet = (book := Workbook()).active
    for row in (
        ["Quiz"],
        ["Question", "A", "B", "C", "Answer"],
        [STEM, "Tin", "Gold", "1.50", "B"],
    ):
        sheet.append(row)
    book.save(tmp_path / "q.xlsx")
    check(sb.questions(tmp_path / "q.xlsx"))


def test_the_real_files(shared):
    for path in shared.glob("questions/a*.jsonl"):
        lines, table = (
            list(map(json.loads, path.read_text("utf-8").splitlines())),
            sb.questions(path),
        )
        assert ["ABCDE"[at] for at in table.correct_choice_index] == [
            line.get("label") or line["answerKey"] for line in lines
        ]
        assert table.question[0].startswith(lines[0].get("passage") or "")
        assert not table.choices.explode().str.match(r"\([A-E]\)").any()


@pytest.fixture
def folder(tmp_path):
    for subject in ("us_foreign_policy", "anatomy"):
        (tmp_path / f"{subject}_val.csv").write_text(f"{subject}? ,a,b,c,d,C\nSeen?,a,b,c,d,A\n")
        (tmp_path / f"{subject}_dev.csv").write_text(f"Seen?,a,b,c,d,A\nOn {subject}?,e,f,g,h,D\n")
    return tmp_path


def test_the_usual_prompt_with_examples_of_the_subject_and_never_itself(folder):
    with pytest.raises(ValueError, match="holds the splits dev, val"):
        sb.questions(folder)
    rows = sb.reformat(sb.questions(folder / "val"), examples=folder / "dev", size=2)
    assert list(rows.subject[:4]) == [
        "anatomy",
        "anatomy",
        "us_foreign_policy",
        "us_foreign_policy",
    ]
    assert rows.formatter[0] == "usual" and rows.formatter.nunique() == 3
    assert rows.prefix[3] == (
        "The following are multiple choice questions (with answers) about us foreign policy.\n\n"
        "On us_foreign_policy?\nA. e\nB. f\nC. g\nD. h\nAnswer: D\n\n"
        "Seen?\nA. a\nB. b\nC. c\nD. d\nAnswer:"
    )
    assert "1. e" in rows.prefix[4] and "answer:: 4\n\n" in rows.prefix[4]


def quiz(*choices, questions="pqrs"):
    return sb.questions(
        pd.DataFrame(
            dict(question=list(questions), choices=[list(choices)] * len(questions), answer="A")
        )
    )


def test_a_question_that_is_there_twice_is_not_its_own_example():
    rows = sb.ask(
        sb.reformat(quiz("x", "y", questions=["p?", "P? ", "q?", "r?"]), ["$question"]), shots=2
    )
    assert all(
        row.prefix.lower().count(row.bare_prefix.lower().strip()) == 1 for row in rows.itertuples()
    )


def test_no_label_opens_another():
    for choices in sb.reformat(quiz(*"klmnopqrst"), size=32).choices:
        assert not [(a, b) for a in choices for b in choices if a != b and b.startswith(a)]


def test_orders_put_the_right_answer_in_every_place():
    rows = sb.reformat(quiz("w", "x", "y", "z"), size=2, orders=4)
    assert set(rows.groupby(["instance_id", "formatter"]).correct_choice_index.nunique()) == {4}
    assert {row.bare_choices[row.correct_choice_index] for row in rows.itertuples()} == {"w"}
    scores = rows.assign(model="m", logliks=[[-1, -2, -2, -2]] * len(rows))
    assert set(sb.accuracy(scores).n) == set(sb.flips(scores, 0, 1, on="order").n) == {4}
    assert sb.positions(scores)[["n", "share", "right"]].values.tolist() == [
        [4, 1, 0.25],
        *[[4, 0, 0.25]] * 3,
    ]


@pytest.mark.parametrize(
    "last", ["Both A and B", "None of the above", "All the previous", "None of those listed above"]
)
def test_a_choice_that_speaks_of_others_is_not_moved(last):
    assert len(sb.reformat(quiz("x", "y", last, questions="p"), "$question $choices")) == 1
    assert len(sb.reformat(quiz("x", "y", "None of these", questions="p"), size=1, orders=3)) == 3
    with pytest.raises(ValueError, match="None of the questions"):
        sb.reformat(quiz("x", "y", last, questions="p"), size=1, orders=3)


def test_a_favoured_place_has_its_interval():
    rows = sb.reformat(quiz("x", "y", questions="pqrstuvw"), size=1, orders=2)
    first, second = sb.positions(rows.assign(model="m", logliks=[[-1, -2]] * 16)).itertuples()
    assert (first.share, first.right, first.n) == (1, 0.5, 8) and second.high < 0.5 < first.low


def test_letters_can_be_put_on_questions_that_list_none():
    assert (
        sb.ask(
            sb.reformat(quiz("x", "y"), ["$question"]), lettered=True, rotate=1
        ).correct_choice_index[0]
        == 1
    )
    with pytest.raises(ValueError, match="list their choices already"):
        sb.ask(sb.reformat(quiz("x", "y")), lettered=True)


@pytest.mark.parametrize("prose", ["小明今天早上去了学校", "x=f(y);print(x[0]+x[1])"])
def test_a_column_of_chinese_or_of_code_that_is_not_shown_is_named(prose):
    table = pd.DataFrame({"question": ["p?", "q?"], "A": "x", "B": "y", "answer": "A"})
    with pytest.warns(UserWarning, match="column body holds prose"):
        sb.questions(table.assign(body=prose, uuid="3f2a9c1e-77aa-4b0c-9d1e-5c6b7a8d9e0f"))


def test_choices_that_are_shuffled_keep_their_key():
    wrong = {f"Incorrect Answer {n}": f"wrong {n}" for n in (1, 2, 3)}
    table = pd.DataFrame({"Question": [f"{n}?" for n in range(24)], "Correct Answer": "right"})
    with pytest.warns(UserWarning, match="shuffled"):
        questions = sb.questions(table.assign(**wrong))
    assert {row.choices[row.correct_choice_index] for row in questions.itertuples()} == {"right"}
    assert questions.correct_choice_index.nunique() == 4
