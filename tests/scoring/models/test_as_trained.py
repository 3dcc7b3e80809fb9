"""Models as training and quantizing leave them, and models with code of their own."""

import ast
import json
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import numpy as np
import pytest
import tiny
import torch
import transformers
from conftest import ROOT
from transformers.modeling_outputs import CausalLMOutput

import statebench_nb as sb
from statebench_nb.scoring.models import folders
from statebench_nb.scoring.models.kinds import identify
from statebench_nb.scoring.run import Options, jobs_for
from statebench_nb.scoring.store.shelf import RELEASE, TOKEN_RULES, Shelf, score_key
from statebench_nb.scoring.tasks import Likelihoods

ROWS = tiny.rows(9, 30)
pytestmark = pytest.mark.filterwarnings("ignore")


def agrees(scores, expected):
    np.testing.assert_allclose(list(scores.logliks), expected, atol=1e-3, rtol=0)


def test_a_model_that_was_trained_in_mixed_precision_is_scored_in_float32(monkeypatch):
    from accelerate import Accelerator
    from accelerate.state import AcceleratorState

    model = tiny.model()
    exact = tiny.reference(model, ROWS)
    try:
        Accelerator(mixed_precision="bf16", cpu=True).prepare(model)  # as Trainer(bf16=True) does
    finally:
        AcceleratorState._reset_state(reset_partial_state=True)
    rounded = tiny.reference(model, ROWS)
    assert not np.allclose(rounded, exact, atol=0.01, rtol=0)

    # Release 0.5 left that `forward` in place, so its fingerprint's probe was in bfloat16 too.
    with monkeypatch.context() as as_released:
        as_released.delattr(model, "_original_forward")
        then = sb.Study((model, tiny.tokenizer()))
        with pytest.raises(ValueError, match="own code computes in bfloat16"):
            then.score(ROWS)
        former = identify((model, tiny.tokenizer()), None, None).revision
    scores = sb.score(ROWS, model, tokenizer=tiny.tokenizer())
    agrees(scores, exact)
    assert set(scores.dtype) == {"float32"} and scores.revision[0] != former
    assert tiny.reference(model, ROWS) == rounded  # it is left as it was


def stored_as_float32(name, revision):
    method = "float32" + TOKEN_RULES[RELEASE]
    keys = [score_key(revision, method, r.prefix, "\n", r.choices) for r in ROWS.itertuples()]
    Shelf(name).add([dict(key=k, token_logliks=[[-1]] * 5, prompt_tokens=1) for k in keys])
    return keys


def test_a_4_bit_checkpoint_is_labelled_as_it_computes_and_older_scores_stay_unused(tmp_path):
    pytest.importorskip("bitsandbytes")
    four = transformers.BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_compute_dtype="bfloat16")
    load = transformers.AutoModelForCausalLM.from_pretrained
    folder = tiny.save(tmp_path / "m", hidden_size=64, intermediate_size=64)  # whole blocks
    model = load(folder, quantization_config=four, device_map="cpu")
    model.save_pretrained(tmp_path / "four")
    tiny.tokenizer().save_pretrained(tmp_path / "four")
    revision = folders.by_name(tmp_path / "four", None, None).revision
    keys = stored_as_float32(revision, revision)
    for given in (model, tiny.tokenizer()), tmp_path / "four":
        scores = sb.score(ROWS, [given], dtype="float32")
        assert set(scores.dtype) == {"bfloat16"} and scores.logliks[0] != [-1] * 5
    assert not Shelf(revision).look_up(keys)["key"].null_count


def test_nor_are_those_of_a_4_bit_model_from_the_hub(tmp_path, monkeypatch):
    config, commit = tmp_path / "config.json", "1" * 40
    four = dict(load_in_4bit=True, bnb_4bit_compute_dtype="bfloat16")
    config.write_text(json.dumps({"quantization_config": four}))
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: str(config))
    stored_as_float32("lab/four", commit)
    [job] = jobs_for(ROWS, f"lab/four@{commit}", Likelihoods(), None, Options())
    assert job.dtype == "bfloat16" and len(job.pending) == len(ROWS)


@pytest.mark.parametrize("tied", [False, True])
def test_a_lora_that_saved_its_embeddings_after_tokens_were_added_and_padded(tmp_path, tied):
    peft = pytest.importorskip("peft")
    folder = tiny.save(tmp_path / "base", tie_word_embeddings=tied)
    base = transformers.AutoModelForCausalLM.from_pretrained(folder)
    base.resize_token_embeddings(129, pad_to_multiple_of=64)
    saved = dict(modules_to_save=["embed_tokens", "lm_head"], target_modules=["q_proj"])
    model = peft.get_peft_model(base, peft.LoraConfig(init_lora_weights=False, **saved)).eval()
    for name, weight in model.named_parameters():
        if "modules_to_save" in name:
            weight.data += 0.1 * torch.randn_like(weight)
    model.save_pretrained(tmp_path / "adapter")
    agrees(sb.score(ROWS, tmp_path / "adapter"), tiny.reference(model, ROWS))


class BareConfig(transformers.PreTrainedConfig):
    model_type = "bare"
    vocab_size = 128


class Bare(transformers.PreTrainedModel):
    """All that docs/machines.md asks of a custom architecture."""

    config_class = BareConfig

    def __init__(self, config):
        super().__init__(config)
        self.table = torch.nn.Embedding(128, 8)
        self.out = torch.nn.Linear(8, 128)

    def forward(self, input_ids, **_):
        return CausalLMOutput(logits=self.out(self.table(input_ids).cumsum(1).sin()))


def test_a_custom_model_that_is_given_loaded():
    model = Bare(BareConfig())
    agrees(sb.score(ROWS, model, tokenizer=tiny.tokenizer()), tiny.reference(model, ROWS))
    assert len(sb.answer(ROWS, model, tokenizer=tiny.tokenizer(), max_new_tokens=3)) == 2


def test_a_folder_with_only_tokenizer_model(tmp_path):
    import sentencepiece

    tiny.model().save_pretrained(tmp_path)
    with (tmp_path / "tokenizer.model").open("wb") as file:
        options = dict(vocab_size=70, model_type="bpe", minloglevel=2, model_writer=file)
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(ROWS.prefix), **options)
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    own = sentencepiece.SentencePieceProcessor(str(tmp_path / "tokenizer.model"))
    assert list(sb.score(ROWS, tmp_path).prompt_tokens) == [len(own.encode(p)) for p in ROWS.prefix]


def test_all_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    declared = [*project["dependencies"], *extras["dask"], *extras["peft"]]
    declared = {re.match(r"[\w-]+", line)[0] for line in declared}
    imported = set()
    for path in (ROOT / "statebench_nb").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    homes = packages_distributions()
    outside = imported - sys.stdlib_module_names - {"statebench_nb"}
    assert {homes[name][0].lower().replace("_", "-") for name in outside} <= declared
