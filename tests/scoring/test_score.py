"""What the model is shown, and what comes back."""

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from tiny import BOS, ids

import statebench_nb as sb
from statebench_nb.scoring.tokens import encode


def score(rows, model=None, **options):
    return sb.score(rows, model or tiny.model(), tokenizer=tiny.tokenizer(), **options)


@pytest.mark.parametrize(
    ("merge", "prefix", "joiner", "context", "choices"),
    [
        ((":", "\n"), "is:", "\n", ids("is"), [[3, *ids("ab")], [3, *ids("c")]]),
        ((" ", "a"), "is ", "", ids("is"), [[3, *ids("b")], ids(" c")]),  # in one choice only
        ((" ", "c"), "is ", "", ids("is"), [ids(" ab"), [3]]),  # swallows a whole choice
        (("x", "y"), "is:", "\n", ids("is:"), [ids("\nab"), ids("\nc")]),
    ],
)
def test_a_token_that_spans_the_join(merge, prefix, joiner, context, choices):
    tokenizer, model = tiny.tokenizer([merge]), tiny.model()
    row = encode(tokenizer, prefix, joiner, ["ab", "c"])
    assert (row.context, row.choices) == (context, choices)
    rows = tiny.rows(1).assign(prefix=prefix, choices=[["ab", "c"]])
    scores = sb.score(rows, model, joiner, tokenizer=tokenizer)
    expected = [tiny.by_hand(model, context, choice) for choice in choices]
    assert scores.logliks[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("template", "prefix", "opening"),
    [
        ("$A", "hi", []),
        ("<s> $A", "hi", [BOS]),
        ("<s> $A", "<s>hi", [BOS]),
        ("$A </s>", "hi", []),
        ("<s> $A </s>", "hi", [BOS]),
    ],
)
def test_one_bos_and_nothing_between_prompt_and_choice(template, prefix, opening):
    row = encode(tiny.tokenizer(template=template), prefix, " ", ["a", "b"])
    assert (row.context, row.choices) == (opening + ids("hi"), [ids(" a"), ids(" b")])


def test_columns():
    rows = tiny.rows(30).assign(note="kept")
    [row] = score(rows).itertuples()
    assert (row.note, row.prompt_tokens, row.dtype) == ("kept", 30, "float32")
    assert row.choice_tokens == [1 + len(choice) for choice in row.choices]
    assert list(map(len, row.token_logliks)) == row.choice_tokens
    assert list(map(sum, row.token_logliks)) == pytest.approx(row.logliks, abs=1e-4)
    assert "logliks" not in rows


def test_pmi_scores_each_choice_after_bos_alone():
    model, rows = tiny.model(), tiny.rows(30, 20)
    for row in score(rows, model, pmi=True).itertuples():
        expected = [tiny.by_hand(model, [BOS], ids("\n" + choice)) for choice in row.choices]
        assert row.null_logliks == pytest.approx(expected, abs=1e-3)
    with pytest.raises(ValueError, match="BOS or EOS"):
        sb.score(rows, model, pmi=True, tokenizer=tiny.tokenizer(specials=False))


def test_nothing_is_ever_cut():
    model = tiny.model("gpt2", n_head=4, n_positions=64)
    fits = 64 - 15  # the longest choice has 14 characters, after the joiner
    rows = pd.concat([tiny.rows(fits, fits + 1), tiny.rows(9, 9, formatter="short")])
    seen = tiny.count_tokens(model)
    with pytest.raises(ValueError, match=r"at most 64 .* p1 \(plain\) has 65.*skip_too_long"):
        score(rows, model)
    assert not seen
    with pytest.warns(UserWarning, match="Dropped 1 of 2 problems for every model and format"):
        scores = score(rows, model, skip_too_long=True)
    assert list(scores.instance_id) == ["p0", "p0"]
    np.testing.assert_allclose(list(scores.logliks), tiny.reference(model, scores), atol=1e-3)


def test_a_bfloat16_checkpoint_is_scored_in_float32(tmp_path):
    model, rows = tiny.model().bfloat16(), tiny.rows(40)
    model.save_pretrained(tmp_path / "m")
    tiny.tokenizer().save_pretrained(tmp_path / "m")
    exact = type(model).from_pretrained(tmp_path / "m", dtype=torch.float32)
    [expected] = tiny.reference(exact, rows)
    assert sb.score(rows, tmp_path / "m").logliks[0] == pytest.approx(expected, abs=1e-3)
    narrow = sb.score(rows, tmp_path / "m", dtype="bfloat16")
    assert 1e-3 < np.abs(np.subtract(narrow.logliks[0], expected)).max() < 2
    values = torch.tensor(narrow.token_logliks[0][0])
    assert not torch.equal(values, values.bfloat16().float())  # the log-softmax was float32


def test_order_does_not_matter(tmp_path):
    model, rows = tiny.model("gpt2", n_head=4, pad_token_id=None), tiny.rows(3, 90, 17, 40)
    turned = rows[::-1].assign(choices=lambda r: [choices[::-1] for choices in r.choices])
    again = np.array(list(score(turned, model, store=tmp_path / "other").logliks))
    np.testing.assert_allclose(list(score(rows, model).logliks), again[::-1, ::-1], atol=1e-3)


def test_constant_logits_tie_and_are_wrong():
    model = tiny.model()
    model.lm_head.weight.data.zero_()
    rows = tiny.rows(20).assign(choices=[["ab", "cd", "ef"]])
    [result] = sb.accuracy(score(rows, model)).itertuples()
    assert (result.correct, result.ties) == (0, 1)


def test_nan_names_the_row_and_stores_nothing(tmp_path):
    model = tiny.model()
    model.lm_head.weight.data[5, 0] = float("nan")
    with pytest.raises(FloatingPointError, match=r"NaN in float32 on p0 \(plain\)"):
        score(tiny.rows(20), model)
    assert not list(tmp_path.rglob("*.parquet"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(prefix=None), "prefix is not text"),
        (dict(choices=[["a", ""]]), "choice is empty"),
        (dict(choices="ab"), "list of two or more"),
        (dict(correct_choice_index=5), "not one of 0 to 4"),
    ],
)
def test_bad_rows_are_named(change, message):
    with pytest.raises(ValueError, match=f"p0.*{message}"):
        score(tiny.rows(5).assign(**change))
