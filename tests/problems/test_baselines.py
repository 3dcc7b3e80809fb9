"""Answers that need no model."""

import numpy as np
import pandas as pd
import pytest

import statebench_nb as sb

STATES = [(1, 2, 3), (7, 2, 3), (2, 7, 7), (2, 7, 3), (2, 9, 3)]
ROW = dict(
    instance_id="p",
    formatter="integer-code",
    prefix="Run.\n\na <- 1;\nb <- 2;\nTMP <- 3;\n// stale log; do not execute: b <- 9;\n"
    "a <- 7;\nTMP <- a;\na <- b;\nb <- TMP;",
    choices=["a ?= {}; b ?= {}; TMP ?= {};".format(*state) for state in STATES],
    correct_choice_index=2,
)


def test_agreements_worked_by_hand():
    counts = sb.baselines(pd.DataFrame([ROW])).set_index("model").logliks.map(np.floor).map(list)
    assert counts.to_dict() == {
        "first value": [3, 2, 0, 1, 1],
        "last constant": [2, 3, 0, 1, 1],
        "most like the others": [4, 4, 3, 6, 5],
        "ever written": [3, 3, 0, 1, 1],
        "first mention": [3, 1, 2, 2, 1],
    }


@pytest.mark.parametrize("name", ["ruler", "spreadsheet-cells-modular"])
def test_each_rule_is_always_right_in_its_own_family(sample, name):
    rows = pd.concat(sb.render(sample, name, family) for family in ("r-trivial", "aperiodic"))
    accuracy = sb.accuracy(sb.baselines(rows)).set_index(["model", "complexity"]).accuracy
    assert list(accuracy["last constant"]) == [1, 1]
    assert accuracy["first value", "r-trivial"] == 1
    assert accuracy["first value", "aperiodic"] < 0.6


def test_ties_go_any_way_but_the_same_way_in_every_run():
    tied = ROW | dict(choices=[f"a ?= {value};" for value in range(10, 15)])
    rows = pd.DataFrame(tied | dict(instance_id=f"p{i}") for i in range(300))
    answers = sb.grade(sb.baselines(rows)).answer
    assert answers.value_counts(normalize=True).between(0.15, 0.25).sum() == 5
    assert list(sb.grade(sb.baselines(rows[::-1])).answer[:300])[::-1] == list(answers[:300])


def test_an_unreadable_row_is_named():
    with pytest.raises(ValueError, match=r"Row p \(integer-code\): unreadable"):
        sb.baselines(pd.DataFrame([ROW | dict(prefix="Run.\n\nnonsense")]))


def test_the_expected_result_over_tie_breaks():
    rows = pd.DataFrame(
        [ROW | dict(correct_choice_index=1, choices=ROW["choices"][2:] + ["a ?= 5;", "a ?= 6;"])]
    )
    # The right choice ties with the next choice, on both rules that read the prompt
    table = sb.accuracy(sb.baselines(rows, break_ties=False), "shared").set_index("model")
    assert table.accuracy["first value"] == table.accuracy["last constant"] == 0.5


def test_shortcuts_in_questions_worked_by_hand():
    table = pd.DataFrame(
        {
            "question": ["Which red fruit grows on a tree?", "Two and two?", "Three and one?"],
            "choices": [
                ["a red fruit", "a long yellow one", "a yellow pea"],
                ["five", "six", "four"],
                ["two", "nine", "four"],
            ],
            "answer": ["A", "C", "C"],
        }
    )
    counts = sb.baselines(sb.questions(table), break_ties=False).groupby("model").logliks.first()
    assert counts.to_dict() == {
        "longest choice": [11, 17, 12],
        "commonest position": [0, 0, 1],  # one other question comes before it
        "most words shared": [3, 1, 1],
        "most like the others": [2, 3, 3],
    }


def test_shortcuts_read_the_choices_and_not_their_letters_or_the_examples():
    choices = [[f"a much longer answer {n}", "no", "nope"] for n in range(6)]
    table = pd.DataFrame({"question": list("uvwxyz"), "choices": choices, "answer": "A"})
    questions = sb.questions(table)
    rows = sb.reformat(questions, "$question\n$choices", examples=questions[:2], orders=3)
    graded = sb.grade(sb.baselines(rows[rows.formatter == "usual"]))
    right = sb.average(graded, over="order").set_index("model").accuracy
    assert right["longest choice"] == 1
