"""What is not certain in a user's questions is refused by name, or dropped for every format."""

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
    with pytest.raises(ValueError, match="column story would not be shown"):
        sb.questions(copa.rename(columns={"premise": "story"}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,Capital of France?,Paris,Rome,Oslo,A\n", "needs columns="),
        ("question,A,B,D,E,answer\nQ?,w,x,y,z,A\n", "skip to [de]"),
        ("question,A,B,Correct\nQ?,w,x,A\n", "answer= or --answer"),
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
    with pytest.raises(ValueError, match="cell D2 .* Save the sheet as CSV"):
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
