"""The model that was asked for is the one that is scored, with its own tokens."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest
import tiny
import torch
import transformers
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, pre_tokenizers

import statebench_nb as sb
from statebench_nb.scoring.local.loading import Loader
from statebench_nb.tokenizer import as_published, load_tokenizer

ROWS = tiny.rows(20, 20).assign(prefix=["Which?\n\n1", "Which?\n\nOne"])


def agrees(scores, model, rows):
    np.testing.assert_allclose(list(scores.logliks), tiny.reference(model, rows), atol=1e-3, rtol=0)


def test_smollm2s_rule_for_digits():
    stock = load_tokenizer(sb.MODELS[0])
    own, text = as_published(stock), "Which?\n\n1. tin<|endoftext|>"
    published = Tokenizer.from_file(hf_hub_download(sb.MODELS[0], "tokenizer.json"))
    assert own.encode(text) == published.encode(text).ids != stock.encode(text)
    assert 1116 in own.encode(text) and own.special_tokens_map == stock.special_tokens_map


@pytest.fixture
def with_a_rule(tmp_path):
    """A folder whose tokenizer.json makes one token of a blank line before a digit."""
    folder = tmp_path / "m"
    tiny.model(vocab_size=300).save_pretrained(folder)
    vocabulary = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "ĊĊ"]
    transformers.GPT2Tokenizer(
        {t: i for i, t in enumerate(vocabulary)}, [("Ċ", "Ċ")]
    ).save_pretrained(folder)
    own = Tokenizer.from_file(str(folder / "tokenizer.json"))
    own.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Digits(True), own.pre_tokenizer])
    own.save(str(folder / "tokenizer.json"))
    return folder


def test_for_a_folder_and_for_a_tokenizer_that_is_given(with_a_rule):
    model, own = (
        tiny.model(vocab_size=300),
        Tokenizer.from_file(str(with_a_rule / "tokenizer.json")),
    )
    stock = transformers.AutoTokenizer.from_pretrained(with_a_rule)
    before, [row] = stock.encode(ROWS.prefix[0]), ROWS[:1].itertuples()
    plain = [
        tiny.by_hand(model, own.encode(row.prefix).ids, own.encode(f"\n{c}").ids)
        for c in row.choices
    ]
    for given, tokenizer in [(with_a_rule, None), (with_a_rule, with_a_rule), (model, stock)]:
        assert sb.score(ROWS, given, tokenizer=tokenizer).logliks[0] == pytest.approx(
            plain, abs=1e-3
        )
    assert stock.encode(row.prefix) == before != own.encode(row.prefix).ids


def as_release(release, monkeypatch):
    tokenizer = Loader.tokenizer
    monkeypatch.setattr("statebench_nb.scoring.job.RELEASE", release)
    monkeypatch.setattr(Loader, "tokenizer", lambda loader, *_: tokenizer(loader, release))


def test_an_earlier_score_is_reused_only_where_its_tokens_are_the_same(
    with_a_rule, tmp_path, monkeypatch
):
    with monkeypatch.context() as earlier:
        as_release("0.3", earlier)
        then = sb.score(ROWS, with_a_rule)
    files = set(tmp_path.rglob("*.parquet"))
    with monkeypatch.context() as unloaded:
        unloaded.delattr(Loader, "model")
        assert sb.score(ROWS[1:], with_a_rule).logliks[0] == then.logliks[1]
    assert sb.score(ROWS, with_a_rule).prompt_tokens[0] == then.prompt_tokens[0] - 1
    assert files < set(tmp_path.rglob("*.parquet"))


def adapted(base, tmp_path, **options):
    peft = pytest.importorskip("peft")
    config = peft.LoraConfig(
        target_modules=["q_proj", "v_proj"], init_lora_weights=False, **options
    )
    config.base_model_name_or_path = base.name_or_path = str(tmp_path / "base")
    model = peft.get_peft_model(base, config).eval()
    model.save_pretrained(tmp_path / "adapter")
    return model


def test_an_adapter_that_added_a_token(tmp_path):
    tiny.save(tmp_path / "base")
    (base := tiny.model()).resize_token_embeddings(129)
    with pytest.warns(UserWarning, match="save_embedding_layers"):
        model = adapted(base, tmp_path)
    agrees(sb.score(ROWS, tmp_path / "adapter"), model, ROWS)

    (tokenizer := tiny.tokenizer()).add_tokens([f"<{n}>" for n in range(129 - len(tokenizer))])
    tokenizer.save_pretrained(tmp_path / "adapter")
    row = ROWS[:1].assign(prefix=tokenizer.convert_ids_to_tokens(128), choices=[["a", "b"]])
    plain = [tiny.by_hand(model, [128], tiny.ids(f"\n{choice}")) for choice in "ab"]
    assert sb.score(row, tmp_path / "adapter").logliks[0] == pytest.approx(plain, abs=1e-3)


def test_an_adapter_that_was_trained_on_the_class_that_also_sees(tmp_path):
    text = tiny.BASE | tiny.DENSE | dict(head_dim=16, layer_types=["full_attention"] * 2)
    vision = dict(depth=1, hidden_size=16, intermediate_size=16, num_heads=2, out_hidden_size=32)
    config = transformers.AutoConfig.for_model("qwen3_5", text_config=text, vision_config=vision)
    (base := transformers.AutoModelForImageTextToText.from_config(config)).save_pretrained(
        tmp_path / "base"
    )
    tiny.tokenizer().save_pretrained(tmp_path / "base")
    model = adapted(base, tmp_path)
    agrees(scores := sb.score(ROWS, tmp_path / "adapter"), model, ROWS)
    assert scores.logliks[0] != pytest.approx(
        sb.score(ROWS, tmp_path / "base").logliks[0], abs=0.01
    )


def test_an_adapter_that_does_not_all_apply_is_refused(tmp_path):
    tiny.save(tmp_path / "base")
    adapted(tiny.model(num_hidden_layers=3), tmp_path)
    with pytest.raises(ValueError, match="unexpected adapter keys"):
        sb.score(ROWS, tmp_path / "adapter")


def test_another_head_is_refused(tmp_path):
    config = tiny.model(tie_word_embeddings=True).config
    transformers.LlamaForSequenceClassification(config).save_pretrained(tmp_path / "m")
    tiny.tokenizer().save_pretrained(tmp_path / "m")
    with pytest.raises(ValueError, match="LlamaForSequenceClassification, with another head"):
        sb.score(ROWS, tmp_path / "m")


def test_gemma_3_gets_its_start_token_and_the_fast_path():
    model = tiny.model("gemma3_text", **tiny.DENSE, head_dim=8, sliding_window=512)
    scores = sb.score(ROWS, model, tokenizer=tiny.tokenizer())
    agrees(scores, model, ROWS.assign(prefix=chr(tiny.BOS) + ROWS.prefix))
    assert scores.scoring_path.str.startswith("tree").all()


def test_linear_scaling_with_a_stated_longer_length():
    rope = dict(rope_type="linear", factor=4.0, rope_theta=1e4)
    model = tiny.model(max_position_embeddings=32, max_sequence_length=128, rope_parameters=rope)
    agrees(sb.score(rows := tiny.rows(100), model, tokenizer=tiny.tokenizer()), model, rows)
    with pytest.raises(ValueError, match="at most 128 tokens.*linear rotary scaling by 4"):
        sb.score(tiny.rows(130), model, tokenizer=tiny.tokenizer())


@pytest.mark.filterwarnings("ignore")
def test_eight_bit_weights(tmp_path):
    pytest.importorskip("bitsandbytes")
    eight = transformers.BitsAndBytesConfig(load_in_8bit=True, llm_int8_threshold=2.0)
    load = transformers.AutoModelForCausalLM.from_pretrained
    model = load(
        tiny.save(tmp_path / "m"), quantization_config=eight, dtype=torch.float32, device_map="cpu"
    )
    model.save_pretrained(tmp_path / "eight")
    tiny.tokenizer().save_pretrained(tmp_path / "eight")
    for given in (model, tiny.tokenizer()), tmp_path / "eight":
        agrees(scores := sb.score(ROWS, [given]), model, ROWS)
        assert set(scores.scoring_path) == {"plain"}


def test_a_checkpoint_with_no_tokenizer_files(tmp_path):
    tiny.model().save_pretrained(tmp_path / "m")
    with pytest.raises(ValueError, match="has no tokenizer files.*Pass tokenizer="):
        sb.score(ROWS, tmp_path / "m")
    agrees(sb.Study(tmp_path / "m", tokenizer=tiny.tokenizer()).score(ROWS), tiny.model(), ROWS)


def test_a_stop_during_the_first_import_of_torch(tiny_folder):
    code = f"""
import signal, sys, pandas as pd, statebench_nb as sb
class Stop:
    def find_spec(self, name, *_):
        if name == "torch.nn":
            signal.raise_signal({signal.SIGINT.value})
sys.meta_path.insert(0, Stop())
rows = pd.DataFrame({json.dumps(ROWS.to_dict("list"))})
for _ in range(2):
    try:
        print(len(sb.score(rows, {str(tiny_folder)!r})))
    except KeyboardInterrupt as stop:
        print(type(stop).__name__)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "Interrupted\n2\n"


def edit(path, change):
    content = json.loads(path.read_text("utf-8"))
    change(content)
    path.write_text(json.dumps(content), "utf-8")


def by_the_file(folder, row, start=()):
    """Plain passes over the tokens that tokenizer.json gives."""
    model, own = tiny.model(vocab_size=300), Tokenizer.from_file(str(folder / "tokenizer.json"))
    own.model.dropout = None
    context = [*start, *own.encode(row.prefix).ids]
    plain = [tiny.by_hand(model, context, own.encode(f"\n{c}").ids) for c in row.choices]
    return pytest.approx(plain, abs=1e-3)


def test_ignore_merges_and_what_the_last_release_stored(with_a_rule, monkeypatch):
    def whole_word(rules):
        rules["model"]["ignore_merges"] = True
        rules["model"]["vocab"]["One"] = 290

    edit(with_a_rule / "tokenizer.json", whole_word)
    with monkeypatch.context() as earlier:
        as_release("0.4", earlier)
        then = sb.score(ROWS, with_a_rule)
    with monkeypatch.context() as unloaded:
        unloaded.delattr(Loader, "model")
        assert sb.score(ROWS[:1], with_a_rule).logliks[0] == then.logliks[0]
    now = sb.score(ROWS, with_a_rule)
    assert now.logliks[1] == by_the_file(with_a_rule, ROWS.iloc[1]) != then.logliks[1]


def test_dropout_is_off(with_a_rule):
    edit(with_a_rule / "tokenizer.json", lambda rules: rules["model"].update(dropout=0.99))
    own = transformers.PreTrainedTokenizerFast(tokenizer_file=str(with_a_rule / "tokenizer.json"))
    for tokenizer in (None, own):
        scores = sb.score(ROWS, with_a_rule, tokenizer=tokenizer)
        assert scores.logliks[0] == by_the_file(with_a_rule, ROWS.iloc[0])


def test_a_start_token_that_only_the_config_asks_for(with_a_rule):
    edit(with_a_rule / "tokenizer_config.json", lambda config: config.update(add_bos_token=True))
    load = transformers.AutoTokenizer.from_pretrained
    start = [load(with_a_rule).bos_token_id]
    assert sb.score(ROWS, with_a_rule).logliks[0] == by_the_file(with_a_rule, ROWS.iloc[0], start)
    without = sb.score(ROWS, with_a_rule, tokenizer=load(with_a_rule, add_bos_token=False))
    assert without.logliks[0] == by_the_file(with_a_rule, ROWS.iloc[0])


def test_what_the_user_set_on_a_tokenizer_is_kept(with_a_rule):
    load = transformers.AutoTokenizer.from_pretrained
    spaced, repaired = load(with_a_rule, add_prefix_space=True), load(with_a_rule)
    # As fix_mistral_regex=True does, for the models that it knows.
    steps = [pre_tokenizers.Split("\n", "isolated"), repaired.backend_tokenizer.pre_tokenizer]
    repaired.backend_tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    for own in (spaced, repaired):
        text = ROWS.prefix[0]
        assert as_published(own).encode(text) == own.encode(text)
        assert own.encode(text) != as_published(load(with_a_rule)).encode(text)


PARTS = (
    "{% for m in messages %}{{ m.role }}: {% for part in m.content %}"
    "{% if part.type == 'text' %}{{ part.text }}{% endif %}{% endfor %}{{ '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}assistant: {% endif %}"
)


def test_a_template_of_parts_that_is_only_in_chat_template_json(tmp_path):
    folder, chat = tiny.save(tmp_path / "m"), sb.ask(ROWS, chat=True)
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": PARTS}))
    asked = ROWS.assign(prefix="user: " + ROWS.prefix + "\nassistant: ")
    plain = tiny.reference(tiny.model(), asked, joiner="")
    np.testing.assert_allclose(list(sb.score(chat, folder).logliks), plain, atol=1e-3, rtol=0)
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": "assistant: "}))
    with pytest.raises(ValueError, match="leaves the question out"):
        sb.score(chat, folder)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("Lora", dict(use_dora=True, init_lora_weights=False)),
        ("Lora", dict(use_rslora=True, init_lora_weights="gaussian")),
        ("IA3", dict(feedforward_modules=[])),
        ("LoHa", {}),
        ("LoKr", {}),
    ],
)
def test_each_kind_of_adapter_that_is_taken(kind, options, tmp_path):
    peft = pytest.importorskip("peft")
    base = transformers.AutoModelForCausalLM.from_pretrained(tiny.save(tmp_path / "base"))
    config = getattr(peft, f"{kind}Config")(target_modules=["v_proj"], **options)
    model = peft.get_peft_model(base, config).eval()
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight) * weight.requires_grad
    model.save_pretrained(tmp_path / "adapter")
    agrees(scores := sb.score(ROWS, tmp_path / "adapter"), model, ROWS)
    assert scores.logliks[0] != pytest.approx(tiny.reference(tiny.model(), ROWS)[0], abs=0.01)


@pytest.mark.parametrize(
    "setting",
    [
        dict(init_lora_weights="pissa_niter_2"),
        dict(alora_invocation_tokens=[10]),
        dict(peft_type="VERA"),
    ],
)
def test_other_kinds_of_adapter_are_refused(setting, tmp_path):
    adapted(tiny.model(), tmp_path)
    edit(tmp_path / "adapter/adapter_config.json", lambda config: config.update(setting))
    with pytest.raises(ValueError, match="pissa_niter_2|alora_invocation_tokens|VERA"):
        sb.answer(ROWS, tmp_path / "adapter")


def test_a_loaded_adapter_that_waits_for_its_tokens_is_refused(tmp_path):
    model = adapted(tiny.model(), tmp_path, alora_invocation_tokens=[10], task_type="CAUSAL_LM")
    with pytest.raises(ValueError, match="alora_invocation_tokens"):
        sb.answer(ROWS, model, tokenizer=tiny.tokenizer())


def test_merged_weights_beside_their_adapter_are_refused(tmp_path):
    adapted(tiny.model(), tmp_path).merge_and_unload().save_pretrained(tmp_path / "adapter")
    tiny.tokenizer().save_pretrained(tmp_path / "adapter")
    with pytest.raises(ValueError, match="both whole weights and an adapter"):
        sb.score(ROWS, tmp_path / "adapter")


def test_an_old_peft_is_refused(tmp_path, monkeypatch):
    tiny.save(tmp_path / "base")
    adapted(tiny.model(), tmp_path)
    monkeypatch.setattr("statebench_nb.scoring.local.adapters.version", lambda _: "0.21.3")
    with pytest.raises(ValueError, match="Upgrade peft"):
        sb.score(ROWS, tmp_path / "adapter")
