"""What differs on a GPU or a Mac, with the device simulated."""

from types import SimpleNamespace

import pytest
import tiny
import torch

import statebench_nb as sb
from statebench_nb.scoring.local import loading, passes
from statebench_nb.scoring.models.kinds import identify
from statebench_nb.scoring.tokens import Encoded


@pytest.mark.parametrize("block", [2, 4, 8])
def test_attention_that_sees_to_the_end_of_its_block(block, monkeypatch):
    attend = torch.nn.functional.scaled_dot_product_attention

    def faulty(query, key, value, **options):
        if options.get("is_causal"):
            blocks = torch.arange(query.shape[2]) // block
            options |= dict(is_causal=False, attn_mask=blocks[:, None] >= blocks)
        return attend(query, key, value, **options)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", faulty)
    with pytest.raises(ValueError, match="not causal.*torch 2.13"):
        sb.score(tiny.rows(9), tiny.model(), tokenizer=tiny.tokenizer(), dtype="float16")


def loader(model, dtype, device=None):
    return loading.Loader(identify((model, tiny.tokenizer()), None, None), dtype, device, False)


def test_no_weight_is_copied_on_its_own_device(monkeypatch):
    model = tiny.model(tie_word_embeddings=True)
    monkeypatch.setattr(loading, "pick_device", torch.device)
    monkeypatch.setattr(torch.nn.Parameter, "__deepcopy__", lambda *_: pytest.fail("copied"))
    moved = loader(model, "bfloat16", "meta").model()
    assert (moved.device.type, moved.dtype) == ("meta", torch.bfloat16)
    assert moved.lm_head.weight is moved.model.embed_tokens.weight
    assert (model.device.type, model.dtype) == ("cpu", torch.float32)


def test_pytorchs_cache_counts_as_free(monkeypatch):
    model, free = tiny.model(), [0]
    checking = loader(model, "float32")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: free)
    with pytest.raises(ValueError, match="does not fit"):
        checking._check_fit(model, torch.device("cuda"))
    monkeypatch.setattr(loading, "free_memory", lambda: free.insert(0, 10**9))
    checking._check_fit(model, torch.device("cuda"))


@pytest.mark.parametrize(("dtype", "count"), [(torch.bfloat16, 64), (torch.float32, 2048)])
def test_the_passes_over_a_long_prompt_on_cuda(dtype, count):
    config = tiny.model(hidden_size=64, num_attention_heads=32).config
    model = SimpleNamespace(config=config, device=torch.device("cuda"), dtype=dtype)
    assert 32768 / passes._prompt_step(model, Encoded([0] * 32767, [[0]], 32767)) == count
