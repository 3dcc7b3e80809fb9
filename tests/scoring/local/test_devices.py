"""What differs on a GPU or a Mac, with the device simulated."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import tiny
import torch
from conftest import ROOT

import statebench_nb as sb
from statebench_nb.scoring.local import generation, loading, passes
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


@pytest.mark.parametrize("kind", ["sim", "cuda"])
def test_one_device_and_two_give_the_cpus_results_by_the_same_path(kind, tmp_path):
    if kind == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    command = [sys.executable, ROOT / "tests/on_devices.py", tmp_path, kind]
    done = subprocess.run(command, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    found = json.loads(done.stdout.splitlines()[-1])
    on_cpu = found.pop("cpu")
    assert on_cpu["adapter"]["logliks"] != on_cpu["folder"]["logliks"]
    assert kind == "cuda" or list(found) == ["one", "two"]
    for count, of_each in enumerate(found.values(), 1):
        for model, own in of_each.items():
            expected = on_cpu[model]
            assert own["paths"] == expected["paths"] == ["tree"] * 3
            assert own["generated"] == expected["generated"]
            np.testing.assert_allclose(own["logliks"], expected["logliks"], atol=1e-3, rtol=0)
            if model != "loaded":
                np.testing.assert_allclose(own["logit"], expected["logit"], atol=1e-3, rtol=0)
                assert set(own["devices"]) == {count}


def test_out_of_memory_gives_fewer_replies_at_a_time_and_advice_that_is_left(
    tiny_folder, tmp_path, monkeypatch
):
    rows, step, most = tiny.rows(9, 12, 15, 18, 21), generation._shared_step, [2]
    expected = sb.answer(rows, tiny_folder, store=tmp_path / "roomy", max_new_tokens=6)

    def cramped(model, batch):
        if len(batch) > most[0]:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return step(model, batch)

    monkeypatch.setattr(generation, "_shared_step", cramped)
    assert sb.answer(rows, tiny_folder, max_new_tokens=6).generated.equals(expected.generated)
    most[0] = 0
    with pytest.raises(ValueError, match="in bfloat16. Try device='auto'"):
        sb.answer(rows, tiny_folder, dtype="bfloat16")
