"""The ways to name a model, and what is said when one cannot be used."""

import copy
import gc
import json
import weakref

import pytest
import tiny
import torch
from loopback import Hub, run_python
from transformers import BertConfig, BertForMaskedLM, DistilBertConfig, T5Config

import statebench_nb as sb
from statebench_nb.errors import out_of_memory
from statebench_nb.scoring import job
from statebench_nb.scoring.local import scorer

FIRST, SECOND = "a" * 40, "b" * 40


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_folder_and_a_loaded_model_agree(tiny_folder):
    rows = tiny.rows(30)
    scores = sb.score(rows, [tiny_folder, (tiny.model(), tiny.tokenizer())])
    assert list(scores.model) == [str(tiny_folder), "LlamaForCausalLM"]
    assert scores.logliks[0] == pytest.approx(scores.logliks[1], abs=1e-3)


def test_two_loaded_models_of_one_name_are_not_pooled():
    pairs = [(tiny.model(seed=seed), tiny.tokenizer()) for seed in (0, 1)]
    assert list(sb.accuracy(sb.score(tiny.rows(9, 9), pairs)).n) == [2, 2]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_loaded_model_is_left_as_it_was(dtype):
    model = tiny.model(attention_dropout=0.5).to(dtype).train()
    before, tokenizer, rows = copy.deepcopy(model), tiny.tokenizer(), tiny.rows(40)
    tokenizer.backend_tokenizer.enable_truncation(4)
    scores = sb.score(rows, model, tokenizer=tokenizer)
    assert all(module.training for module in model.modules())
    assert not any(module._forward_pre_hooks for module in model.modules())
    assert model.config.to_dict() == before.config.to_dict()
    torch.testing.assert_close(model.state_dict(), before.state_dict(), atol=0, rtol=0)
    assert tokenizer.backend_tokenizer.truncation["max_length"] == 4
    [expected] = tiny.reference(before.float().eval(), rows)
    assert scores.logliks[0] == pytest.approx(expected, abs=1e-3)


def test_no_model_stays_alive_even_after_a_failure(tmp_path, monkeypatch):
    folders = [tiny.save(tmp_path / f"m{seed}", seed=seed) for seed in range(3)]
    alive, start = [], scorer.Scorer.__init__

    def watched(self, model):
        alive.append(weakref.ref(model))
        if len(alive) == 2:
            model.lm_head.weight.data.fill_(float("nan"))
        start(self, model)

    monkeypatch.setattr(scorer.Scorer, "__init__", watched)
    gc.disable()
    try:
        first = sb.score(tiny.rows(9), folders[0])
        with pytest.raises(FloatingPointError) as kept:  # as a notebook keeps its last error
            sb.score(tiny.rows(9), folders[1])
        sb.score(tiny.rows(9), folders[2])
        assert kept.tb and [model() for model in alive] == [None] * 3
    finally:
        gc.enable()
    assert sb.accuracy(first).n[0] == 1


def test_a_fault_in_the_last_model_is_found_before_the_first_is_scored(tiny_folder, monkeypatch):
    monkeypatch.setattr(job.Job, "keep", lambda *_: pytest.fail("scoring began"))
    with pytest.raises(ValueError, match="neither a folder nor a Hub name"):
        sb.score(tiny.rows(9), [tiny_folder, "./no/such/folder"])


def test_an_encoder_decoder_is_refused(tmp_path):
    T5Config().save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="encoder-decoder"):
        sb.score(tiny.rows(9), tmp_path)


def test_a_masked_language_model_is_refused(tmp_path):
    BertForMaskedLM(BertConfig(**tiny.BASE, **tiny.HEADS)).save_pretrained(tmp_path / "m")
    (tmp_path / "m/model.safetensors").unlink()  # the config is enough
    DistilBertConfig().save_pretrained(tmp_path / "d")
    for name in "md":
        with pytest.raises(ValueError, match="not a causal language model"):
            sb.score(tiny.rows(9), tmp_path / name)


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return folder


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (dict(intermediate_size=10**11), r"does not fit: its weights take [\d.]+ GB"),
        (dict(num_hidden_layers=3), "lacks weights"),
        (dict(vocab_size=16), "tokenizer makes tokens"),
    ],
)
def test_weights_that_cannot_be_used(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        sb.score(tiny.rows(9), edit_config(tiny.save(tmp_path / "m"), **changes))


def test_remote_code_runs_only_when_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "x"))
    monkeypatch.syspath_prepend(tmp_path / "x")
    folder, mark = tiny.save(tmp_path / "m"), tmp_path / "ran"
    (folder / "own.py").write_text(
        f"open({str(mark)!r}, 'w').close()\n"
        "from transformers import LlamaConfig, LlamaForCausalLM\n"
        "class Config(LlamaConfig):\n    model_type = 'own'\n"
        "class Model(LlamaForCausalLM):\n    config_class = Config\n"
    )
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit_config(folder, model_type="own", auto_map=classes)
    with pytest.raises(ValueError, match="trust_remote_code=True"):
        sb.score(tiny.rows(9), folder)
    assert not mark.exists()
    scores = sb.score(tiny.rows(9), folder, trust_remote_code=True)
    assert mark.exists()
    [expected] = tiny.reference(tiny.model(), tiny.rows(9))
    assert scores.logliks[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(device="gpu"), "Unknown device"),
        (dict(device="xpu"), "not available"),
        (dict(device="cuda:99"), "not available"),
        (dict(dtype="int8"), "dtype is one of"),
        (dict(revision="main"), "for Hub names"),
        (dict(tokenizer="gpt2"), "makes tokens that .* lacks"),
    ],
)
def test_bad_options(tiny_folder, options, message):
    with pytest.raises(ValueError, match=message):
        sb.score(tiny.rows(9), tiny_folder, **options)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_plain_passes_on_the_cpu(tiny_folder):
    [expected] = tiny.reference(tiny.model(), tiny.rows(200))
    scores = sb.score(tiny.rows(200), tiny_folder, device="cuda")
    assert scores.logliks[0] == pytest.approx(expected, abs=1e-3)


ON_THE_HUB = """
import tiny, statebench_nb as sb
def attempt(name, **options):
    try:
        print(sb.score(tiny.rows(9), name, **options).revision[0])
    except ValueError as error:
        print(error)
"""


def test_hub_names_revisions_and_refusals(tmp_path):
    old, new = (files_of(tiny.save(tmp_path / f"m{seed}", seed=seed)) for seed in (0, 1))
    repositories = {"lab/tiny": {FIRST: old, SECOND: new}, "lab/gated": {FIRST: old}}
    calls = """
attempt("lab/tiny", revision="v1")
attempt("lab/tiny")
attempt("lab/tiny@main")
attempt("lab/tiny")
attempt("lab/tniy")
attempt("lab/tiny@v9")
attempt("lab/gated", revision="v1")
"""
    with Hub(repositories, {"v1": FIRST, "main": SECOND}, gated={"lab/gated"}) as hub:
        said = run_python(ON_THE_HUB + calls, hub.url, tmp_path).splitlines()
    assert said[:4] == [FIRST, FIRST, SECOND, SECOND]  # a bare name keeps the stored commit
    assert "no model lab/tniy" in said[4]
    assert "no such revision" in said[5]
    assert "is gated" in said[6]

    offline = "attempt('lab/tiny'); attempt('lab/other'); attempt('lab/tiny@v1')"
    said = run_python(ON_THE_HUB + offline, hub.url, tmp_path).splitlines()
    assert said[0] == SECOND
    assert "Cannot get lab/other from the Hub" in said[1]
    assert said[2] == FIRST


def test_the_hubs_refusals_are_told_apart(tmp_path):
    with Hub({}, {}, refused={"lab/a": 401, "lab/b": 429, "lab/c": 403}) as hub:
        calls = "for name in 'abc': attempt(f'lab/{name}')"
        said = run_python(ON_THE_HUB + calls, hub.url, tmp_path).splitlines()
    assert "hf auth login" in said[0] and "limiting" in said[1] and "gated" in said[2]
    assert "network" not in str(said)


def test_a_models_own_code_comes_from_the_weights_commit(tmp_path):
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    files = files_of(edit_config(tiny.save(tmp_path / "m"), model_type="own", auto_map=classes))
    code = (
        b"from transformers import LlamaConfig, LlamaForCausalLM\n"
        b"class Config(LlamaConfig):\n    model_type = 'own'\n"
        b"class Model(LlamaForCausalLM):\n    config_class = Config\n"
    )
    commits = {
        FIRST: files | {"own.py": code},
        SECOND: files | {"own.py": b"print('main ran')\n" + code},
    }
    with Hub({"lab/own": commits}, {"v1": FIRST, "main": SECOND}) as hub:
        call = "attempt('lab/own@v1', trust_remote_code=True)"
        assert run_python(ON_THE_HUB + call, hub.url, tmp_path).split() == [FIRST]


def test_a_model_listed_twice_is_refused_before_any_work():
    with pytest.raises(ValueError, match="never/fetched is listed twice"):
        sb.score(tiny.rows(9), ["never/fetched", "never/fetched"])


def test_a_folder_with_no_tokenizer_files(tmp_path):
    tiny.model("gemma", **tiny.DENSE, head_dim=8).save_pretrained(tmp_path / "m")
    with pytest.raises(ValueError, match=r"no tokenizer files \(tokenizer.json"):
        sb.score(tiny.rows(9), tmp_path / "m")


@pytest.mark.parametrize(
    "message",
    [
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "Invalid buffer size: 20.00 GB",
        "DefaultCPUAllocator: not enough memory: you tried to allocate 1 bytes.",
    ],
)
def test_other_words_for_running_out_of_memory(message):
    assert out_of_memory(RuntimeError(message))
    assert not out_of_memory(RuntimeError("shapes cannot be multiplied"))


@pytest.mark.parametrize(
    ("line", "folder", "limit", "used"),
    [
        ("0::/job/step", "job", "max", "anon"),
        ("4:memory:/job/step", "memory/job", "limit_in_bytes", "total_rss"),
    ],
)
def test_a_containers_memory_limit(tmp_path, line, folder, limit, used):
    from statebench_nb.scoring.local.devices import main_memory

    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(line + "\n")
    (group := tmp_path / "sys/fs/cgroup" / folder).mkdir(parents=True)
    (group / f"memory.{limit}").write_text("5000\n")
    (group / "memory.stat").write_text(f"{used} 2000\nfile 900\n")
    assert main_memory(tmp_path) == 3000


def test_a_stock_model_that_also_ships_code_needs_no_trust(tmp_path):
    folder = edit_config(tiny.save(tmp_path / "m"), auto_map={"AutoModelForCausalLM": "own.Model"})
    assert len(sb.score(tiny.rows(9), folder)) == 1
