"""Chat, examples and letters."""

import pandas as pd
import pytest
import tiny

import statebench_nb as sb

TEMPLATE = (
    "<s>{{ strftime_now('%Y') }}{% for m in messages %}[{{ m.role }}]{{ m.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}[assistant]\n{% endif %}"
)


@pytest.fixture
def rows(pool):
    short = pool.query(
        "num_filler_lines == 0 and num_variables == 4 and num_extra_assignments == 8"
    )
    return sb.render(short, ["ruler", "spreadsheet-cells"])  # every problem that can be an example


def test_a_chat_has_one_bos_no_joiner_and_a_fixed_date():
    model, tokenizer, rows = tiny.model(), tiny.tokenizer(template="<s> $A"), tiny.rows(9, 12)
    with pytest.raises(ValueError, match="no chat template"):
        sb.score(sb.ask(rows, chat=True), model, tokenizer=tokenizer)
    tokenizer.chat_template = TEMPLATE
    both = pd.concat([rows, sb.ask(rows, chat=True, shots=1)])
    scores = sb.score(both, model, tokenizer=tokenizer)
    example = f"[user]{rows.prefix[1]}\n[assistant]{rows.choices[1][1]}\n"
    context = [tiny.BOS, *tiny.ids(f"2025{example}[user]{rows.prefix[0]}\n[assistant]\n")]
    expected = [tiny.by_hand(model, context, tiny.ids(choice)) for choice in rows.choices[0]]
    assert scores.logliks[2] == pytest.approx(expected, abs=1e-3)
    assert sb.flips(scores, "chat, 1 shot", "plain", on="asked").n[0] == 2


def test_examples_are_solved_alike_in_every_format_and_never_the_problem(rows):
    asked, used = sb.ask(rows, shots=3), {}
    for row, prefix in zip(rows.itertuples(), asked.prefix, strict=True):
        own = rows[rows.formatter == row.formatter]
        shown = {
            r.instance_id for r in own.itertuples() if f"{r.prefix}\n{r.completion}\n\n" in prefix
        }
        assert len(shown) == 3 and row.instance_id not in shown and prefix.endswith(row.prefix)
        assert used.setdefault(row.instance_id, shown) == shown
    assert sb.ask(rows[:1], shots=3).prefix[0] == asked.prefix[0]
    assert sb.ask(rows[:1], shots=3, seed=1).prefix[0] != asked.prefix[0]


def test_letters_and_their_rotation(rows):
    for rotate in range(5):
        [row] = sb.ask(rows[:1], lettered=True, rotate=rotate).itertuples()
        letter = "ABCDE"[(rows.correct_choice_index[0] + rotate) % 5]
        assert row.choices[row.correct_choice_index] == letter
        assert f"\n{letter}. {row.completion}\n" in row.prefix


@pytest.mark.parametrize("how", [dict(chat=True, shots=1), dict(shots=2, lettered=True, rotate=2)])
def test_the_other_tools_keep_working(rows, how, tmp_path):
    pd.concat([rows[:4], sb.ask(rows[:4], **how)]).to_csv(tmp_path / "rows.csv", index=False)
    asked = sb.load(tmp_path / "rows.csv")
    assert len(asked) == 8 and sb.verify(asked).ok.all()
    assert not sb.verify(
        asked.assign(correct_choice_index=(asked.correct_choice_index + 1) % 5)
    ).ok.any()
    assert list(sb.render(asked).prefix) == list(asked.prefix)
    assert list(sb.render(asked[4:], "status-lights").prefix) == list(
        sb.ask(sb.render(rows[:4], "status-lights"), **how).prefix
    )
    assert set(sb.accuracy(sb.baselines(asked)).query("model == 'first value'").accuracy) == {1}
