"""Flipped problems, side by side."""

from html.parser import HTMLParser

import pandas as pd
import pytest

import statebench_nb as sb
from statebench_nb import show

MARKUP = "<img src=x> &amp; $a$ **b**\n  </pre>"
RIGHT, WRONG, TIED = [-1.0, -2.0], [-2.5, -1.0], [-1.0, -1.0]
OUTCOMES = {"both": (RIGHT, RIGHT), "p": (RIGHT, WRONG), "q": (TIED, RIGHT), "no": (WRONG, TIED)}
SCORES = pd.DataFrame(
    dict(model="lab/m", instance_id=name, formatter=side, prefix=f"{name} {side} {MARKUP}")
    | dict(choices=["<b>yes", "no"], correct_choice_index=0, logliks=logliks)
    for name, pair in OUTCOMES.items()
    for side, logliks in zip(["<a>", "b"], pair, strict=True)
)


def read(page):
    """A page's text, and its tags."""
    parser, texts, tags = HTMLParser(), [], set()
    parser.handle_data, parser.handle_starttag = texts.append, lambda tag, _: tags.add(tag)
    parser.feed(page)
    return "".join(texts), tags


def test_only_flips_are_listed_and_in_the_order_asked():
    found = show.flipped(SCORES, "b", "<a>")
    assert list(found) == [
        "better as <a> than as b: problem p",
        "better as b than as <a>: problem q",
    ]
    assert [list(rows.formatter) for rows in found.values()] == [["b", "<a>"]] * 2


def test_models_are_kept_apart_and_copies_refused():
    two = pd.concat([SCORES, SCORES.assign(model="lab/n")])
    assert "better as b than as <a>: n, problem q" in show.flipped(two, "<a>", "b")
    with pytest.raises(ValueError, match="Duplicate"):
        show.flipped(pd.concat([SCORES, SCORES]), "<a>", "b")
    with pytest.raises(ValueError, match="No row has formatter 'c'"):
        show.flipped(SCORES, "b", "c")


def test_the_picker_follows_its_menu_and_shows_text_as_text():
    menu, page = show.picker(SCORES, "<a>", "b").children
    text, tags = read(page.value)
    assert f"p <a> {MARKUP}" in text and f"p b {MARKUP}" in text
    assert "✓    -2.50  \n<b>yes" in text and " →   -1.00  \nno" in text
    assert tags == {"div", "b", "pre", "p"}
    menu.index = 1
    assert f"<a>: tied\nq <a> {MARKUP}" in read(page.value)[0]


def test_a_picker_with_nothing_to_pick():
    page = show.picker(SCORES[SCORES.instance_id == "both"], "<a>", "b")
    assert read(page.value) == ("No problem flips between <a> and b.", set())


def test_rules_are_compared_and_obeyed():
    scores = SCORES[:1].assign(logliks=[[-3.0, -2.0]], choice_tokens=[[3, 1]])
    assert list(show.flipped(scores, "token", "sum", on="rule")) == [
        "better as token than as sum: problem both"
    ]
    other = pd.concat([scores, scores.assign(formatter="b", choice_tokens=[[1, 1]])])
    assert not show.flipped(other, "<a>", "b")
    menu, page = show.picker(other, "<a>", "b", rule="token").children
    assert menu.value == "better as <a> than as b: problem both"
    assert "✓→ -1.0000" in read(page.value)[0]


def test_any_generated_answer_can_be_opened_and_one_that_was_cut_off_says_so():
    answers = SCORES[:2].drop(columns="logliks").assign(generated="no", cut_off=[False, True])
    menu, page = show.picker(answers.assign(generated="no."), "<a>", "b", rule="generated").children
    assert "alike in both: problem both" in menu.value
    assert read(page.value)[0].count("cut off") == 1


def test_behind_one_part_of_a_table_are_only_that_parts_problems(sample, capsys):
    scores = sb.score(sample, sb.MODELS[0])
    table = sb.flips(scores, "ruler", "spreadsheet-cells", by="num_variables")
    sb.show.behind(table[table.num_variables == 16], scores)
    shown = capsys.readouterr().out
    assert set(scores.num_variables[[id in shown for id in scores.instance_id]]) == {16}


def test_generated_answers_that_are_alike_are_not_called_a_flip(capsys):
    alike = SCORES[:2].drop(columns="logliks").assign(generated="no")
    show.behind(sb.flips(alike, "<a>", "b"), alike)
    shown = capsys.readouterr().out
    assert "No problem flips" in shown and "shortest flip" not in shown
