"""`verify` reads prompts, and fails with a reason."""

import pandas as pd
import pytest

import statebench_nb as sb
from statebench_nb.rows import REQUIRED

MODULAR = ["integer-code-modular", "spreadsheet-cells-modular"]
CODE = "Run it.\n\na <- 1;\n// stale log; do not execute: a <- 9;\nb <- 2;\nTMP <- a;\na <- b;"
CHOICES = ["a ?= 1; b ?= 2; TMP ?= 1;", "a ?= 2; b ?= 2; TMP ?= 1;", "a ?= 2; b ?= 2; TMP ?= 9;"]


def reason(**changes):
    row = dict(zip(REQUIRED, ["p", "integer-code", CODE, CHOICES, 1], strict=True))
    [check] = sb.verify(pd.DataFrame([row | changes])).itertuples()
    assert check.ok == (not check.reason)
    return check.reason


def test_the_pool(pool):
    assert sb.verify(pool).ok.sum() == 4770


@pytest.mark.parametrize("family", ["r-trivial", "aperiodic", "periodic", "solvable"])
def test_every_format_and_family_from_text_alone(sample, family):
    rows = sb.render(sample, MODULAR if family == "solvable" else [*sb.FORMATS, *MODULAR], family)
    assert sb.verify(rows[list(REQUIRED)]).ok.all()
    wrong = rows.assign(correct_choice_index=(rows.correct_choice_index + 1) % 5)
    assert not sb.verify(wrong).ok.any()


def test_the_published_wording_and_real_rows(shared, sample):
    rows = sb.render(sample, sb.FORMATS, "periodic", wording=shared / "statebench/formats")
    assert sb.verify(rows[list(REQUIRED)]).ok.all()
    early = pd.read_json(shared / "statebench/early_rows.jsonl", lines=True)
    assert sb.verify(early).ok.sum() == 22


def test_stale_lines_are_skipped():
    assert reason() == ""


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (dict(correct_choice_index=2), "the label is 2, but choice 1"),
        (dict(prefix=CODE.replace("b <- 2", "b <- 3")), "no choice states the result"),
        (dict(prefix=CODE.replace("b <- 2", "b = 2")), "unreadable prompt"),
        (dict(prefix=CODE.replace("b <- 2", "c <- 2")), "b is read before"),
        (dict(prefix=None), "unreadable prompt"),
        (dict(choices=[CHOICES[1], CHOICES[1]]), "all state the result"),
        (dict(choices=["a is 2", CHOICES[1]]), "unreadable choice"),
        (dict(complexity="r-trivial"), "a changes from 1 to 2"),
        (dict(num_assignments=5), "read 4 assignments"),
        (dict(formatter="unheard-of"), "Unknown format"),
    ],
)
def test_failures(changes, expected):
    assert expected in reason(**changes)


def test_a_damaged_ruler_statement_does_not_pass_as_prose(sample):
    rows = sample[sample.formatter == "ruler"][list(REQUIRED)]
    damaged = rows.assign(prefix=rows.prefix.str.replace(" is: ", " was: ", n=1))
    assert sb.verify(damaged).reason.str.contains("unreadable").all()
