"""The right answer, token by token."""

import shutil

import pandas as pd
import pytest
import tiny

import statebench_nb as sb
from statebench_nb.scoring.store import token_ends

ROW = dict(instance_id="p", formatter="spreadsheet-cells", prefix="Final:", correct_choice_index=1)
RIGHT = "cell A1 contains 98. cell B1 contains 7."
ROWS = pd.DataFrame([ROW | dict(choices=["cell A1 contains 7.", RIGHT])])


def parts(tokens):
    return tokens.groupby(["assertion", "role"]).token.sum().to_dict()


def test_roles_when_tokens_span_the_join_and_the_spaces():
    tokenizer = tiny.tokenizer(merges=[(":", "\n"), (" ", "9"), (" ", "c"), ("7", ".")])
    scores = sb.score(ROWS, tiny.model(), tokenizer=tokenizer)
    tokens = sb.answer_tokens(scores, tokenizer=tokenizer)
    assert parts(tokens) == {
        (1, "name"): "cell A1",
        (1, "value"): " 98",
        (1, "other"): "\n contains.",
        (2, "name"): " cell B1",
        (2, "value"): "7.",
        (2, "other"): " contains ",
    }
    assert tokens.loglik.sum() == pytest.approx(scores.logliks[0][1], abs=1e-3)
    with pytest.raises(ValueError, match="Pass its tokenizer"):
        sb.answer_tokens(scores)


def test_a_rerun_needs_no_tokenizer(tiny_folder, monkeypatch):
    scores = sb.score(ROWS, tiny_folder)
    tokens = sb.answer_tokens(scores)
    assert tokens.token.sum() == "\n" + RIGHT
    monkeypatch.delattr(token_ends, "as_published")
    pd.testing.assert_frame_equal(sb.answer_tokens(scores), tokens)
    assert sb.score(ROWS, tiny_folder).logliks.equals(scores.logliks)


def test_a_changed_folder_does_not_lend_its_tokenizer(tiny_folder, tmp_path):
    folder = shutil.copytree(tiny_folder, tmp_path / "m")
    scores = sb.score(ROWS, folder)
    tiny.tokenizer(merges=[("c", "e")]).save_pretrained(folder)
    with pytest.raises(ValueError, match="changed since"):
        sb.answer_tokens(scores)
