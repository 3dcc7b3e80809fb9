"""The right answer, token by token."""

import shutil

import numpy as np
import pandas as pd
import pytest
import tiny

import statebench_nb as sb
from statebench_nb.scoring.local import loading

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
    monkeypatch.delattr(loading, "load_tokenizer")
    pd.testing.assert_frame_equal(sb.answer_tokens(scores), tokens)
    assert sb.score(ROWS, tiny_folder).logliks.equals(scores.logliks)


def test_a_changed_folder_does_not_lend_its_tokenizer(tiny_folder, tmp_path):
    folder = shutil.copytree(tiny_folder, tmp_path / "m")
    scores = sb.score(ROWS, folder)
    tiny.tokenizer(merges=[("c", "e")]).save_pretrained(folder)
    with pytest.raises(ValueError, match="changed since"):
        sb.answer_tokens(scores)


def test_losses_are_for_each_assertion_and_problems_weigh_alike():
    tokens = pd.DataFrame(
        [("p", 1, "value", -1), ("p", 1, "value", -2), ("p", 2, "value", -1), ("p", 2, "name", -6)]
        + [("q", 1, "value", -4)],
        columns=["instance_id", "assertion", "role", "loglik"],
    )
    table = sb.losses(tokens.assign(model="m", formatter="f")).set_index("role")
    assert table.nats.to_dict() == {"name": 1.5, "value": 3, "other": 0}
    interval = table.loc["value", ["low", "high"]].astype(float)
    np.testing.assert_allclose(interval, [3 - 12.7062, 3 + 12.7062], atol=1e-3)  # t, one degree
