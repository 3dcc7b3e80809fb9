"""Generated answers: greedy, stored, and graded by what they say."""

import json
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
import tiny
import torch
from conftest import ROOT

import statebench_nb as sb
from statebench_nb.problems.replies import reply_reader
from statebench_nb.scoring.local import loading
from statebench_nb.scoring.requests import Request


def greedy(model, text, count):
    tokens = tiny.ids(text)
    for _ in range(count):
        with torch.no_grad():
            tokens.append(int(model(torch.tensor([tokens])).logits[0, -1].argmax()))
        if tokens[-1] == tiny.EOS:
            break
    return tiny.tokenizer().decode(tokens[len(text) - 1 :], skip_special_tokens=True)[1:]


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("llama", {}),
        ("gpt2", tiny.HEADS),
        ("mistral", tiny.DENSE | dict(sliding_window=8)),
        ("mamba", {}),
    ],
)
def test_the_text_is_greedy_whatever_the_model_prefers(kind, settings):
    model, rows = tiny.model(kind, **settings), tiny.rows(5, 60, 23)
    model.generation_config.update(do_sample=True, repetition_penalty=5.0)
    answers = sb.answer(rows, model, tokenizer=tiny.tokenizer(), max_new_tokens=12)
    assert list(answers.generated) == [greedy(model, prefix + "\n", 12) for prefix in rows.prefix]


def test_stored_apart_and_paired_with_scores(tiny_folder, tmp_path, monkeypatch):
    rows = tiny.rows(9, 20)
    scores, first = sb.score(rows, tiny_folder), sb.answer(rows, tiny_folder, max_new_tokens=5)
    assert list(tmp_path.glob("store/*/generated/*.parquet"))
    assert sb.answer(rows, tiny_folder, max_new_tokens=9).generated[0] != first.generated[0]
    monkeypatch.delattr(loading.Loader, "config")
    graded = sb.answer(
        rows, tiny_folder, max_new_tokens=5, grader=lambda r: r.instance_id == "p0" or None
    )
    assert graded.generated.equals(first.generated)
    assert sb.accuracy(graded, "generated")[["correct", "unreadable"]].values.tolist() == [[1, 1]]
    for both in (pd.concat([scores, first]), sb.answer(scores, tiny_folder, max_new_tokens=5)):
        assert sb.flips(both, "generated", "sum", on="rule").n[0] == 2


ROW = dict(
    model="m", instance_id="p", formatter="spreadsheet-cells", source_example_id="s", prefix=""
)
ROW |= dict(choices=["cell A1 contains 9. cell B1 contains 75.", "cell A1 contains 75."])


def outcome(text, **changes):
    row = ROW | dict(correct_choice_index=0, generated=text) | changes
    [graded] = sb.grade(pd.DataFrame([row]), "generated").itertuples()
    return "right" if graded.correct else "unreadable" if graded.unreadable else "wrong"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cell B1 contains 75. cell A1 contains 9.", "right"),
        ("So **Cell A1** contains the number 9, while cell B1 contains 75", "right"),
        ("A1: 9\nB1: 75", "right"),
        ("cell A1 and cell B1 are 9 and 75, respectively.", "right"),
        ("cell A1 contains 9. cell B1 contains 75. cell A1 contains 3.", "right"),
        ("cell A1 contains 75. cell B1 contains 9.", "wrong"),
        ("cell A1 contains 98.", "wrong"),
        ("cell A1 contains 9.", "unreadable"),
        ("cell A1 contains 9.5. cell B1 contains 75.", "unreadable"),
        ("cell A1 contains 9. cell A1 contains 4. cell B1 contains 75.", "unreadable"),
        ("cell A1 contains 3. cell A1 contains 4. cell B1 contains 75.", "wrong"),
        ("cell A1 contains 9. cell A1 contains 4. cell B1 contains 2.", "wrong"),
        ("", "unreadable"),
    ],
)
def test_values_are_graded_and_not_spelling(text, expected):
    assert outcome(text) == expected


def test_a_number_that_was_cut_off_is_not_read():
    assert outcome("cell A1 contains 9. cell B1 contains 7", cut_off=True) == "unreadable"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("B. Paris", "right"),
        ("The answer is (B).", "right"),
        ("It is paris.", "unreadable"),
        ("A", "wrong"),
    ]
    + [("A city such as Paris", "unreadable"), ("Paris or Rome", "unreadable")],
)
def test_letters_and_texts(text, expected):
    own = dict(source_example_id=None, choices=["A", "B"], correct_choice_index=1)
    assert outcome(text, **own, bare_prefix="", bare_choices=["Rome", "Paris"]) == expected


def test_a_table_graded_elsewhere_and_text_that_stays_text():
    table = pd.DataFrame(dict(model="m", formatter="f", instance_id=[1, 2, 3]))
    table["generated_outcome"] = [True, "wrong", "unreadable"]
    assert sb.accuracy(table, "generated")[["n", "correct", "unreadable"]].values.tolist() == [
        [3, 1, 1]
    ]
    rows = pd.DataFrame(
        [ROW | dict(correct_choice_index=0, generated="=1+<b>", generated_outcome=True)]
    )
    both = pd.concat([rows, rows.assign(formatter="other", generated_outcome=False)])
    page = sb.show.picker(both, "spreadsheet-cells", "other", rule="generated").children[1].value
    assert "=1+&lt;b&gt;" in page and "'=1+<b>" in sb.export(rows, "t")[2].read_text()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("| Cell | Value |\n|---|---|\n| A1 | 9 |\n| B1 | 75 |", "right"),
        ("| A1 | B1 |\n|---|---|\n| 9 | 75 |", "right"),
        ("cell A1 holds 9, and B1 ends up holding 75", "right"),
        ("- A1 has the value 9\n- B1 -> 75", "right"),
        ("First A1 = 3 and B1 = 4.\n\nThen both change.\n\nFinal values: A1 = 9, B1 = 75", "right"),
        ("Enter 3 in cell A1. Enter 4 in cell B1. Enter 9 in cell A1.", "unreadable"),
        ("<think>A1 = 3, B1 = 4</think>A1 = 9, B1 = 75", "right"),
        ("A1 is not 9, and B1 is 75", "unreadable"),
        ("A1 = 4 + 5, B1 = 75", "unreadable"),
    ],
)
def test_values_as_chat_models_give_them(text, expected):
    assert outcome(text) == expected


def pick(reply, choices, lettered):
    labels = list("ABCDEFGHIJ"[: len(choices)]) if lettered else choices
    own = dict(source_example_id=None, choices=labels, bare_prefix="", bare_choices=choices)
    found = [outcome(reply, **own, correct_choice_index=at) for at in range(len(choices))]
    return found.index("right") if "right" in found else None


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("<think>The answer is A, surely.</think>\n**C**", 2),
        ("<think>The answer is A", None),
        ("Option A is too light. So the answer is **C**.", 2),
        ("A. Tin\nB. Iron\nC. Gold", None),
        ("A. Tin\nB. Iron\nC. Gold\n\nThe correct option is (c).", 2),
        ("Answer: B\nNo, wait.\nFinal answer: C", 2),
        ("The answer is not B.", None),
        ("The answer is A. Wait, that's wrong. It's B.", None),
        ("The answer is A. No. B.", None),
        ("The answer is A. Hmm, B is heavier.", None),
        ("A\nActually, gold is heavier.", None),
        ("Tin? No, wait. The answer is C.", 2),
        ("If the answer is B, I am wrong.", None),
        ("The answer is A or C.", None),
        ("A. Gold", None),
        ("Tin is light.\n\nThe heaviest is gold.", None),
        ("Gold\n\nQuestion: And the lightest?\nAnswer: A", 2),
        ("So $\\boxed{\\text{C}}$", 2),
    ],
)
def test_the_choice_that_a_reply_commits_to(reply, expected):
    assert pick(reply, ["Tin", "Iron", "Gold"], lettered=True) == expected


def test_the_kinds_of_reply_that_other_tools_misread(shared):
    for line in (shared / "questions/replies.jsonl").read_text("utf-8").splitlines():
        case = json.loads(line)
        allowed = case["picks"] if isinstance(case["picks"], list) else [case["picks"]]
        assert pick(case["reply"], case["choices"], case["lettered"]) in allowed, case


def test_a_reply_goes_past_a_blank_line_and_ends_at_a_new_problem():
    asked = Request("", "Question: Which is heaviest?\nAnswer:", "", [], False, 0, 0)
    reasoned = " Tin is light.\n\nSo it is gold."
    assert asked.cut_at_its_end(reasoned) == (reasoned, False)
    assert asked.cut_at_its_end(reasoned + "\n\nQuestion: And") == (reasoned, True)


@pytest.mark.parametrize("grader", [lambda row: "yes", lambda row: [True]])
def test_a_grader_of_the_wrong_shape(grader, tiny_folder):
    with pytest.raises(ValueError, match="grader") as error:
        sb.answer(tiny.rows(9), tiny_folder, max_new_tokens=2, grader=grader)
    assert len(error.value._render_traceback_()) == 1


def test_agreement_with_the_model_labelled_replies():
    """The counts that docs/asking.md gives."""
    read, counts = reply_reader(), Counter()
    for line in Path(__file__).with_name("replies.jsonl").read_text("utf-8").splitlines():
        row = json.loads(line)
        found = [read(row | {"correct_choice_index": at}) for at in range(len(row["choices"]))]
        picked = found.index("right") if "right" in found else None
        reading = found[0] if "source_example_id" in row else picked
        counts[
            "agrees"
            if reading == row["label"]
            else "unread"
            if reading in (None, "unreadable")
            else "misread"
        ] += 1
    sentence = "agrees on {agrees}, calls {unread} others unreadable, and calls {misread} "
    assert sentence.format_map(counts) in (ROOT / "docs/asking.md").read_text("utf-8")
