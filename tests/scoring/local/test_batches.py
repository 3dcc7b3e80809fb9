"""Several rows in one pass, in a fair order."""

import numpy as np
import pandas as pd
import pytest
import tiny
from transformers import GPT2LMHeadModel

import statebench_nb as sb
from statebench_nb.scoring.job import Job
from statebench_nb.scoring.local import token_trees

KINDS = {
    "llama": {},
    "gpt2": tiny.HEADS,
    "gpt_neox": tiny.HEADS,
    "qwen3": tiny.DENSE | dict(head_dim=8),
}


@pytest.fixture
def passes(monkeypatch):
    """The number of tokens in each pass over a tree."""
    seen, forward = [], token_trees.forward
    monkeypatch.setattr(
        token_trees, "forward", lambda m, t, *a, **k: seen.append(len(t)) or forward(m, t, *a, **k)
    )
    return seen


def check(model, rows):
    scores = sb.score(rows, model, tokenizer=tiny.tokenizer())
    np.testing.assert_allclose(list(scores.logliks), tiny.reference(model, rows), atol=1e-3, rtol=0)
    assert scores.scoring_path.str.startswith("tree").all()


@pytest.mark.parametrize("kind", KINDS)
def test_scores_do_not_depend_on_neighbours(kind, passes):
    rows = tiny.rows(*range(1, 60, 2), 700, 900)
    nested = rows.assign(formatter="longer", prefix=rows.prefix + "\n" + rows.choices.str[0])
    check(tiny.model(kind, **KINDS[kind]), pd.concat([rows, nested]))
    assert len(passes) < 16 and max(passes) <= token_trees.BUDGET


def test_a_shared_opening_runs_once(passes):
    rows = tiny.rows(*[10] * 30)
    check(tiny.model(), rows.assign(prefix=tiny.rows(600).prefix[0] + rows.prefix))
    assert sum(passes) < 3000  # 18,000 if each row ran its own


def test_a_prompt_asked_several_ways_runs_once(passes):
    rows = tiny.rows(*[900] * 6)
    ways = [
        rows.assign(formatter=w, choices=[[w + c for c in cs] for cs in rows.choices])
        for w in "abcd"
    ]
    sb.score(pd.concat(ways), tiny.model(), tokenizer=tiny.tokenizer())
    assert sum(passes) < 8 * 900 + 24 * 40  # the first row goes alone; 21,600 if every row did


def test_the_budget_is_halved_when_memory_runs_out(passes, monkeypatch):
    counted = token_trees.forward

    def cramped(model, tokens, *args, **options):
        if len(tokens) > 100:
            raise RuntimeError("CUDA out of memory")
        return counted(model, tokens, *args, **options)

    monkeypatch.setattr(token_trees, "forward", cramped)
    check(tiny.model(), tiny.rows(*[30] * 20, 400))
    assert 32 < max(passes) <= 100


def test_nan_is_blamed_on_its_own_row():
    model, rows = tiny.model(), tiny.rows(90, 20, 20, 20)
    model.model.embed_tokens.weight.data[ord("~")] = float("nan")
    rows.loc[2, "prefix"] = "A~"
    with pytest.raises(FloatingPointError, match=r"on p2 "):
        sb.score(rows, model, tokenizer=tiny.tokenizer())


def test_the_longest_row_comes_first_and_then_whole_problems(tiny_folder, monkeypatch):
    lengths, done, keep = range(2100, 2130), [], Job.keep
    rows = pd.concat([tiny.rows(*lengths, formatter=name, seed=n) for n, name in enumerate("ab")])
    monkeypatch.setattr(
        Job, "keep", lambda job, new: done.extend(map(job.pending.get, new)) or keep(job, new)
    )
    sb.score(rows, tiny_folder)
    ids = list(rows.instance_id.iloc[[request.position for request in done]])
    assert ids[0] == "p29" and ids[1:] != sorted(ids[1:], key=lambda name: -int(name[1:]))
    assert all(len(set(ids[:n])) <= n // 2 + 2 for n in range(60))


def test_a_slower_path_is_announced_with_its_reason(caplog):
    model = tiny.model("mistral", **tiny.DENSE, sliding_window=8)
    sb.score(tiny.rows(40, 50), model, tokenizer=tiny.tokenizer())
    [said] = [r.message for r in caplog.records if r.name == "statebench_nb"]
    assert "slower path 'fork" in said and "window of 8" in said


class LooksAhead(GPT2LMHeadModel):
    def forward(self, input_ids, **inputs):
        output = super().forward(input_ids=input_ids, **inputs)
        output.logits = output.logits * (1 + input_ids.sum() % 7)
        return output


class RoundsByLength(GPT2LMHeadModel):
    def forward(self, input_ids, **inputs):
        output = super().forward(input_ids=input_ids, **inputs)
        output.logits = output.logits * (1 + 1e-3 * (input_ids.shape[1] % 3))
        return output


def test_causality_is_judged_on_passes_of_one_length():
    config, options = tiny.model("gpt2", **tiny.HEADS).config, dict(tokenizer=tiny.tokenizer())
    assert len(sb.score(tiny.rows(9), RoundsByLength(config), **options)) == 1
    with pytest.raises(ValueError, match="not causal"):
        sb.score(tiny.rows(9), LooksAhead(config), **options)
