"""What is not certain in a user's questions is refused by name, or dropped for every format."""

from datetime import date

import openpyxl
import pandas as pd
import pytest
from openpyxl.styles import Font

import statebench_nb as sb
from statebench_nb.problems.replies import picked

HEAD = "question,A,B,C,answer\n"


def read(tmp_path, text, name="q.csv", **options):
    (tmp_path / name).write_text(text)
    return sb.questions(tmp_path / name, **options)


def table(*choices):
    return pd.DataFrame(
        dict(question=f"Q{n}?", choices=own, answer="A") for n, own in enumerate(choices)
    )


def test_a_premise_is_shown_and_any_other_missing_passage_is_named():
    copa = pd.DataFrame(dict(premise=[f"It rained {n} times." for n in range(9)], question="cause"))
    copa = copa.assign(choice1="x", choice2="y", label=0)
    assert sb.questions(copa).question[0] == "It rained 0 times.\n\ncause"
    with pytest.raises(ValueError, match="column event would not be shown"):
        sb.questions(copa.rename(columns={"premise": "event"}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,Capital of France?,Paris,Rome,Oslo,A\n", "needs columns="),
        ("question,A,B,D,E,answer\nQ?,w,x,y,z,A\n", "skip to [de]"),
        ("question,A,B,Correct\nQ?,w,x,A\n", "answer, with answer="),
        ("question,A,B,Correct,Label\nQ?,w,x,A,B\n", "which of label and correct"),
        ("question,A,B,C (optional),answer\nQ?,w,x,y,A\n", r"skip to c_\(optional\)"),
        ("Stem text,First,Second,Key\nQ?,w,x,A\n", "question=.*choices=.*answer=.*first, second"),
    ],
)
def test_columns_are_not_guessed(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


def test_only_mmlus_subjects_get_its_instruction(tmp_path):
    def prompt(questions):
        return sb.reformat(questions, size=1, usual=True).prefix[0]

    for name in ("my_test.csv", "q.csv"):
        own = read(tmp_path, HEAD + "Q?,x,y,z,A\n", name)
        assert prompt(own).startswith("Q?") and prompt(own.assign(subject="")).startswith("Q?")
    assert "about anatomy.\n\nQ?" in prompt(read(tmp_path, "Q?,w,x,y,z,A\n", "anatomy_test.csv"))


def test_a_stray_space_goes_and_indented_code_stays(tmp_path):
    assert read(tmp_path, HEAD + "Q?,iron, cork,lead ,B\n").choices[0] == ["iron", "cork", "lead"]
    assert sb.questions(table(["    x", "    y"])).choices[0] == ["    x", "    y"]


@pytest.mark.parametrize(("value", "form"), [(0.125, "0%"), ("==", "General"), (5, "d-mmm")])
def test_a_cell_that_may_show_something_else(tmp_path, value, form):
    (book := openpyxl.Workbook()).active.append(HEAD.strip().split(","))
    book.active.append(["Q?", "x", "y", value, "A"])
    book.active["D2"].number_format = form
    book.save(tmp_path / "q.xlsx")
    with pytest.raises(ValueError, match="cell D2 .* Save the sheet as .CSV UTF-8"):
        sb.questions(tmp_path / "q.xlsx")


def test_one_formatted_cell_far_away(tmp_path):
    (book := openpyxl.Workbook()).active.append(HEAD.strip().split(","))
    book.active.append(["Q?", "007", 0.125, 3, "A"])
    book.active["Z1048576"].font = Font(bold=True)
    book.save(tmp_path / "q.xlsx")
    assert list(sb.questions(tmp_path / "q.xlsx").choices) == [["007", "0.125", "3"]]


def test_a_saved_dataset(tmp_path):
    from datasets import Dataset, DatasetDict

    DatasetDict(test=Dataset.from_pandas(table(["007", "1.50"]))).save_to_disk(tmp_path / "d")
    assert sb.questions(tmp_path / "d/test").choices[0] == ["007", "1.50"]
    with pytest.raises(ValueError, match="Choose one split of this dataset: test"):
        sb.questions(tmp_path / "d")


def test_every_format_and_order_asks_the_same_questions():
    questions = sb.questions(
        table(list("wxyz"), ["x", "y", "Both A and B", "z"], list("wxyz"), list("xy"))
    )
    with pytest.warns(UserWarning, match="1 of 4 questions are left out everywhere"):
        assert set(sb.reformat(questions).groupby("formatter").instance_id.sum()) == {"134"}
    with pytest.warns(UserWarning, match="2 of 4 questions"):
        moved = sb.reformat(questions, "$question $choices", orders=4)
    assert list(moved.groupby("order").instance_id.sum()) == ["13"] * 4
    with pytest.raises(ValueError, match="A choice of 2 speaks of the others"):
        sb.ask(questions.assign(formatter="f", prefix="Q?"), lettered=True, rotate=1)


@pytest.mark.parametrize(
    ("reply", "texts", "pick"),
    [
        ("Saturn is big, but the largest is B.", ["Saturn", "Jupiter"], None),
        ("We can exclude Jupiter. D.", ["Mars", "Jupiter", "Venus", "Earth"], None),
        ("The answer is −24.", ["12", "24"], None),
        ("The answer is 24.5.", ["12", "24"], None),
        ("Some think the answer is A.", ["12", "24"], None),
        ("The answer is A. Jupiter", ["Saturn", "Jupiter"], None),
        ("The answer is 24.", ["12", "24"], 1),
    ],
)
def test_only_an_explicit_answer_is_read(reply, texts, pick):
    row = dict(bare_prefix="Q?", bare_choices=texts, choices=list("ABCD")[: len(texts)])
    assert picked(row | dict(generated=reply)) == pick


def test_a_mistyped_column_is_named_beside_all_that_there_are(tmp_path):
    many = ",".join(f"a_long_name_{n}" for n in range(30))
    with pytest.raises(ValueError, match="answer= names anwser.*a_long_name_29"):
        read(tmp_path, f"question,A,B,answer,{many}\nQ?,w,x,A{',' * 30}\n", answer="anwser")


@pytest.mark.parametrize(
    ("head", "options"),
    [("Passage,Question text", dict(question="Question text")), ("story,question", {})],
)
def test_a_passage_is_shown(tmp_path, head, options):
    text = f"{head},A,B,answer\nIt rained all day long.,Was it wet?,yes,no,A\n"
    assert read(tmp_path, text, **options).question[0] == "It rained all day long.\n\nWas it wet?"


def test_other_prose_is_named(tmp_path):
    with pytest.warns(UserWarning, match="column background holds prose that is not shown"):
        read(tmp_path, "background,question,A,B,answer\nIt rained all day long.,Wet?,yes,no,A\n")


def test_classes_are_read_by_their_names(tmp_path):
    from datasets import ClassLabel, Dataset

    wide = pd.DataFrame(dict(question=["P?", "Q?", "R?"], A="w", B="x", C="y", D="z"))
    dataset = Dataset.from_pandas(wide.assign(answer=list("BDC"), subject=list("ttu")))
    dataset = dataset.class_encode_column("answer").class_encode_column("subject")
    dataset.to_parquet(tmp_path / "q.parquet")
    for source in (dataset, dataset.with_format("numpy"), tmp_path / "q.parquet"):
        found = sb.questions(source)
        assert (list(found.correct_choice_index), list(found.subject)) == ([1, 3, 2], list("ttu"))
    copa = Dataset.from_dict(dict(question=["Q?"], choice1=["w"], choice2=["x"], label=[1]))
    copa = copa.cast_column("label", ClassLabel(names=["choice1", "choice2"]))
    assert sb.questions(copa).correct_choice_index[0] == 1


def test_a_transform_is_applied():
    from datasets import Dataset

    dataset = Dataset.from_pandas(table(list("wx")).assign(answer="B")).class_encode_column(
        "answer"
    )
    found = sb.questions(dataset.with_transform(lambda batch: batch | {"question": ["New?"]}))
    assert (found.question[0], found.correct_choice_index[0]) == ("New?", 1)


@pytest.mark.parametrize(
    ("choice", "asked"),
    [(text, False) for text in ("a and c", "Only A", "A, B, and C are all correct", "(a) or (b)")]
    + [(text, True) for text in ("I only", "a - b", "Only a few", "vitamins A and C", "C")],
)
def test_a_choice_that_names_others_by_letter(choice, asked, recwarn):
    rows = sb.reformat(sb.questions(table(list("wxyz"), [*"wxy", choice])))
    assert ("2" in set(rows.instance_id)) == asked == (not recwarn)


def test_exported_questions_come_back_as_they_were(tmp_path):
    choices = ["-2", "-x + 1", "=3", "'-ed'"]
    wide = pd.DataFrame([["Q?", *choices, "A"]], columns=["question", *"ABCD", "answer"])
    sb.export(wide, "q", folder=tmp_path)
    assert sb.questions(tmp_path / "q.csv").choices[0] == choices
    assert pd.read_csv(tmp_path / "q.csv", dtype=str).A[0] == "-2"


def test_a_workbook_as_people_keep_one(tmp_path):
    (book := openpyxl.Workbook()).active.append(["Read me: the questions are on the next sheet"])
    sheet = book.create_sheet("Questions")
    for row in (
        [],
        [*HEAD.strip().split(","), "added"],
        [],
        ["Q?", 1, 2, 3, "B", date(2026, 1, 2)],
    ):
        sheet.append(row)
    sheet["B4"].number_format = "0"
    book.save(tmp_path / "q.xlsx")
    assert list(sb.questions(tmp_path / "q.xlsx").choices) == [["1", "2", "3"]]
    sheet["E4"] = "Z"
    book.save(tmp_path / "q.xlsx")
    with pytest.raises(ValueError, match="row 4: the answer 'Z'"):
        sb.questions(tmp_path / "q.xlsx")
