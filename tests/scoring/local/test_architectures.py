"""Reusing the prompt must give the scores of plain forward passes, whatever the architecture."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch
from tiny import DENSE, HEADS
from transformers import LlamaForCausalLM

import statebench_nb as sb
from statebench_nb.scoring.local import cpu, passes, token_trees

DELTA = DENSE | dict(
    layer_types=["linear_attention", "full_attention"],
    linear_num_key_heads=2,
    linear_num_value_heads=2,
    linear_key_head_dim=8,
    linear_value_head_dim=8,
)
EXPERTS = dict(num_experts=2, num_experts_per_tok=1, moe_intermediate_size=16)
WINDOW = DENSE | dict(sliding_window=8)
CAPS = dict(attn_logit_softcapping=2.0, final_logit_softcapping=3.0, query_pre_attn_scalar=8)
LOCAL = dict(num_layers=2, num_heads=4, attention_types=[[["global", "local"], 1]])
ARCHITECTURES = {
    "llama": DENSE,
    "qwen2": DENSE,
    "qwen3": DENSE | dict(head_dim=8),
    "gpt2": HEADS,
    "granite": DENSE | dict(logits_scaling=4.0),
    "bloom": HEADS,
    "mistral": WINDOW,
    "olmo3": WINDOW | dict(layer_types=["sliding_attention", "full_attention"]),
    "gemma2": WINDOW | CAPS | dict(head_dim=8),
    "gemma3_text": WINDOW | dict(head_dim=8),
    "olmo_hybrid": DELTA,
    "qwen3_next": DELTA | EXPERTS | dict(head_dim=8, shared_expert_intermediate_size=16),
    "mamba": dict(state_size=8),
    "falcon_mamba": dict(state_size=8),
    "mamba2": dict(state_size=8, num_heads=4, head_dim=16, n_groups=1, chunk_size=16),
    "lfm2": DENSE | dict(layer_types=["conv", "full_attention"]),
    "gpt_neo": LOCAL | dict(window_size=8),
    "mpt": HEADS,
    "opt": HEADS | dict(ffn_dim=32, word_embed_proj_dim=32, init_std=0.3),
    "gpt_neox": HEADS | dict(intermediate_size=32),
    "gptj": HEADS | dict(rotary_dim=4),
    "falcon": HEADS | dict(alibi=True),
    "phi3": DENSE,
    "cohere": DENSE,
    "mixtral": DENSE | dict(num_local_experts=2, num_experts_per_tok=1),
}


def check(model, rows):
    """Score, compare with plain passes, and return the name of the path that ran for each row."""
    scores = sb.score(rows, model, tokenizer=tiny.tokenizer())
    if model.config.model_type == "gemma2":  # only eager attention keeps the soft cap everywhere
        model.set_attn_implementation("eager")
    if "gemma" in model.config.model_type:
        rows = rows.assign(prefix=chr(tiny.BOS) + rows.prefix)
    np.testing.assert_allclose(list(scores.logliks), tiny.reference(model, rows), atol=1e-3, rtol=0)
    return [path.partition("+")[0] for path in scores.scoring_path]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_agrees_with_plain_passes_and_reuses_the_prompt(kind):
    # The prompts are longer than the window, shorter with a choice that crosses it, and one token.
    used = check(tiny.model(kind, **ARCHITECTURES[kind]), tiny.rows(70, 40, 5, 1))
    assert "plain" not in used


def test_reference_configs(shared):
    for kind, settings in json.loads((shared / "tiny_configs.json").read_text()).items():
        assert "plain" not in check(tiny.from_settings(kind, settings), tiny.rows(40, 5)), kind


@pytest.mark.parametrize("kind", ["llama", "mistral", "olmo_hybrid", "qwen3_next", "mamba"])
def test_the_prompt_runs_once(kind):
    model = tiny.model(kind, **ARCHITECTURES[kind])
    seen, rows = tiny.count_tokens(model), tiny.rows(*[200] * 10)
    sb.score(rows, model, tokenizer=tiny.tokenizer())
    assert 2000 < sum(seen) < 2 * 2000  # five passes each would be over 10,000


@pytest.mark.parametrize("kind", ["llama", "gpt2", "mistral", "bloom", "olmo_hybrid", "mamba"])
def test_prompts_and_choices_fed_in_pieces(kind, monkeypatch):
    for module in (passes, token_trees):
        monkeypatch.setattr(module, "ATTENTION_CELLS", 1)
        monkeypatch.setattr(module, "LOGIT_CELLS", 128 * 5)
    assert check(tiny.model(kind, **ARCHITECTURES[kind]), tiny.rows(70)) != ["plain"]


@pytest.mark.parametrize(
    ("kind", "settings"), [("mistral", DENSE | dict(sliding_window=70)), ("gpt_neo", LOCAL)]
)
def test_a_window_that_the_probe_cannot_reach(kind, settings):
    model = tiny.model(kind, **settings, **({"window_size": 70} if kind == "gpt_neo" else {}))
    short = "tree" if kind == "mistral" else "fork"  # GPT-Neo's attention cannot be replaced
    assert check(model, tiny.rows(20, 65, 120)) == [short, "fork", "fork"]


@pytest.mark.parametrize(
    ("limit", "rope"),
    [
        (64, dict(rope_type="dynamic", factor=4.0)),
        (256, dict(rope_type="longrope", factor=4.0, original_max_position_embeddings=64)),
    ],
)
def test_rotary_scaling_that_changes_with_length(limit, rope):
    if rope["rope_type"] == "longrope":
        rope |= dict(short_factor=[1.0] * 4, long_factor=[4.0] * 4)

    def fresh():  # dynamic scaling remembers earlier inputs
        parameters = rope | dict(rope_theta=10000.0)
        return tiny.model(max_position_embeddings=limit, rope_parameters=parameters)

    rows = tiny.rows(20, 58, 100)
    scores = sb.score(rows, fresh(), tokenizer=tiny.tokenizer())
    expected = [
        [tiny.by_hand(fresh(), tiny.ids(row.prefix), tiny.ids("\n" + c)) for c in row.choices]
        for row in rows.itertuples()
    ]
    np.testing.assert_allclose(list(scores.logliks), expected, atol=1e-3, rtol=0)
    assert list(scores.scoring_path == "plain") == [False, True, True]


class Forgetful(LlamaForCausalLM):
    """Swallows its cache without a word."""

    def forward(self, input_ids, past_key_values=None, cache=None, **ignored):
        return super().forward(input_ids=input_ids, use_cache=True)


class WrongWhenLong(LlamaForCausalLM):
    """Right on any short probe."""

    def forward(self, input_ids, position_ids=None, past_key_values=None, **inputs):
        if position_ids is not None:
            position_ids = position_ids.clamp(max=60)
        inputs |= dict(position_ids=position_ids, past_key_values=past_key_values)
        return super().forward(input_ids=input_ids, **inputs)


@pytest.mark.filterwarnings("ignore:`past_key_values` is deprecated")
@pytest.mark.parametrize(("kind", "path"), [(Forgetful, "plain"), (WrongWhenLong, "fork")])
def test_an_unlisted_model_drops_to_a_safe_path(kind, path):
    assert check(kind(tiny.model().config).eval(), tiny.rows(100)) == [path]


def test_a_wrong_kernel_is_not_used(monkeypatch):
    monkeypatch.setattr(cpu, "onednn_is_faster", lambda: True)
    monkeypatch.setattr(cpu, "onednn_linear", lambda *x: torch.nn.functional.linear(*x) * 1.01)
    assert check(tiny.model(), tiny.rows(40)) == ["tree"]


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="PyTorch lacks oneDNN")
@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_onednn_agrees(monkeypatch, kind):
    monkeypatch.setattr(cpu, "onednn_is_faster", lambda: True)
    model, rows = tiny.model(kind, **HEADS, attention_bias=True), tiny.rows(40)
    calls, kernel = [], cpu.onednn_linear
    monkeypatch.setattr(cpu, "onednn_linear", lambda *x: calls.append(1) or kernel(*x))
    check(model, rows)
    assert len(calls) >= 8  # the layers too, and not the output alone
    assert sb.score(rows, model, tokenizer=tiny.tokenizer()).scoring_path[0] == "tree+onednn"


MEMORY = """
import resource, sys, tiny, statebench_nb as sb
model = tiny.model(sys.argv[1], **eval(sys.argv[2]))
sb.score(tiny.rows(10), model, tokenizer=tiny.tokenizer())
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
sb.score(tiny.rows(30_000), model, tokenizer=tiny.tokenizer())
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory in Linux's units")
@pytest.mark.parametrize("kind", ["llama", "mistral"])
@pytest.mark.slow
def test_a_long_prompt_and_a_large_vocabulary_take_under_a_gigabyte(kind):
    # One square mask would take 3.6 GB, and logits for every position 18 GB.
    settings = ARCHITECTURES[kind] | dict(vocab_size=152_000, max_position_embeddings=32768)
    command = [sys.executable, "-c", MEMORY, kind, repr(settings)]
    assert int(subprocess.check_output(command, cwd=Path(tiny.__file__).parent)) < 1e9
