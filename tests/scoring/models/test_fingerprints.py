"""A stored score never belongs to another model."""

import numpy as np
import pytest
import tiny
import torch

import statebench_nb as sb
from statebench_nb.scoring.job import Job
from statebench_nb.scoring.local import loading, scorer
from statebench_nb.scoring.models.kinds import identify
from statebench_nb.scoring.store.shelf import score_key

ROWS = tiny.rows(150, 120, 30)


def check(model, reference=None, rows=ROWS):
    scores = sb.score(rows, model, tokenizer=tiny.tokenizer())
    expected = tiny.reference(model if reference is None else reference, rows)
    np.testing.assert_allclose(list(scores.logliks), expected, atol=1e-3, rtol=0)
    return scores


def with_adapters(base):
    peft = pytest.importorskip("peft")
    config = peft.LoraConfig(
        task_type="CAUSAL_LM", init_lora_weights=False, target_modules=["v_proj"]
    )
    model = peft.get_peft_model(base, config)
    model.add_adapter("second", config)
    return model.eval()


def test_adapters_that_are_switched_or_disabled():
    model = with_adapters(tiny.model())
    first = check(model)
    model.set_adapter("second")
    second = check(model)
    with model.disable_adapter():
        none = check(model)
    assert len({scores.logliks[0][0] for scores in (first, second, none)}) == 3
    assert second.scoring_path.str.startswith("tree").all()


def late(_, __, output):
    """Acts only past the reach of any probe."""
    return torch.cat([output[:, :100], 0 * output[:, 100:]], 1)


@pytest.mark.parametrize("change", ["hook", "late hook", "scale", "buffer", "forward", "class"])
def test_state_that_is_not_in_the_weights(change, monkeypatch):
    model = tiny.model()
    before, layer = check(model), model.model.layers[0]
    match change:
        case "hook":
            layer.mlp.register_forward_hook(lambda _, __, output: 0 * output)
        case "late hook":
            layer.mlp.register_forward_hook(late)
        case "scale":
            layer.self_attn.scaling *= 2
        case "buffer":
            model.model.rotary_emb.inv_freq *= 2
        case "forward":
            layer.mlp.forward = lambda x: x
        case "class":
            monkeypatch.setattr(type(layer.mlp), "forward", lambda _, x: x)
    assert check(model).logliks[0] != pytest.approx(before.logliks[0], abs=0.01)


@pytest.mark.parametrize(
    "wrap", [torch.nn.DataParallel, lambda m: torch.compile(m, backend="eager")]
)
def test_wrappers_take_the_fast_path(wrap):
    model = tiny.model()
    assert check(wrap(model), model).scoring_path.str.startswith("tree").all()


def test_a_folder_with_only_an_adapter_is_keyed_by_its_base_too(tmp_path):
    base = tiny.save(tmp_path / "base")
    model = with_adapters(type(tiny.model()).from_pretrained(base))
    model.save_pretrained(tmp_path / "lora", selected_adapters=["default"])
    first = sb.score(ROWS, tmp_path / "lora")
    np.testing.assert_allclose(list(first.logliks), tiny.reference(model, ROWS), atol=1e-3, rtol=0)
    tiny.save(base, seed=1)
    assert sb.score(ROWS, tmp_path / "lora").logliks[0] != pytest.approx(first.logliks[0], abs=0.01)


def test_a_checkpoint_saved_before_the_weights_are_loaded(tmp_path, monkeypatch):
    folder, load = tiny.save(tmp_path / "m"), loading.Loader.model
    monkeypatch.setattr(
        loading.Loader, "model", lambda self: tiny.save(folder, seed=1) and load(self)
    )
    with pytest.raises(ValueError, match="changed while they were being read"):
        sb.score(ROWS, folder)
    assert not list(tmp_path.rglob("*.parquet"))


def test_a_checkpoint_overwritten_while_it_is_scored(tmp_path, monkeypatch):
    folder, keep = tiny.save(tmp_path / "m"), Job.keep
    newer = (tiny.save(tmp_path / "n", seed=1) / "model.safetensors").read_bytes()

    def overwrite(*args):
        with (folder / "model.safetensors").open("r+b") as file:
            file.write(newer)
        return keep(*args)

    monkeypatch.setattr(Job, "keep", overwrite)
    found = list(sb.score(ROWS, folder).logliks)
    np.testing.assert_allclose(found, tiny.reference(tiny.model(), ROWS), atol=1e-3, rtol=0)


@pytest.mark.parametrize("same", [True, False])
def test_scores_that_the_first_release_stored_for_a_loaded_model(same, monkeypatch, tmp_path):
    pair = tiny.model(), tiny.tokenizer()
    revision, shelf = identify(pair, None, None).earlier.popitem()
    then = sb.score(ROWS, (tiny.model(seed=0 if same else 1), pair[1]), store=tmp_path / "other")
    for row in then.itertuples():
        key = score_key(revision, "float32", row.prefix, "\n", row.choices)
        shelf.add([dict(key=key, token_logliks=row.token_logliks, prompt_tokens=1, path="old")])
    assert list(check(pair[0]).scoring_path == "old") == [False, same, same]


def test_flash_attention_is_set_aside_and_put_back():
    model = tiny.model()
    model.config._attn_implementation = "flash_attention_2"
    check(model, tiny.model())
    assert model.config._attn_implementation == "flash_attention_2"


def test_a_model_is_judged_against_its_own_rounding(monkeypatch):
    monkeypatch.setitem(
        scorer.TOLERANCE, torch.float32, 0.0
    )  # as if the model were noisier than that
    assert check(tiny.model("gpt_neox", **tiny.HEADS)).scoring_path.str.startswith("tree").all()


def test_a_users_columns_are_not_overwritten(tiny_folder):
    with pytest.warns(UserWarning, match="kept as input_"):
        scores = sb.score(ROWS.assign(model="a car", revision=3), tiny_folder)
    assert (set(scores.input_model), set(scores.input_revision)) == ({"a car"}, {3})


def test_stop_tokens_and_the_special_tokens_of_a_chat():
    model, tokenizer = tiny.model(), tiny.tokenizer()
    tokenizer.chat_template, chat = "{{ pad_token }}" + tiny.CHAT, sb.ask(ROWS[2:], chat=True)
    tokenizer.pad_token = "<s>"
    first = sb.score(chat, (model, tokenizer)).logliks[0]
    tokenizer.pad_token = "</s>"
    assert sb.score(chat, (model, tokenizer)).logliks[0] != pytest.approx(first, abs=0.01)
    assert sb.answer(ROWS[2:], (model, tokenizer), max_new_tokens=4).cut_off[0]
    model.generation_config.eos_token_id = list(range(128))
    assert not sb.answer(ROWS[2:], (model, tokenizer), max_new_tokens=4).cut_off[0]


def test_a_dispatched_model_is_converted_like_any_other():
    accelerate = pytest.importorskip("accelerate")
    model, plain = tiny.model(), tiny.model()
    for weight, other in zip(model.parameters(), plain.parameters(), strict=True):
        weight.data, other.data = weight.data.bfloat16(), weight.data.bfloat16().float()
    check(accelerate.dispatch_model(model, {"": "cpu"}, force_hooks=True), plain)
    assert model.dtype == torch.bfloat16


@pytest.mark.parametrize(
    ("opens", "stands"),
    [("<think>\n", ""), ("", "<think>\n\n</think>\n\n"), ("", "<|channel|>final<|message|>")],
)
def test_a_thinking_models_choices_are_scored_where_its_answer_stands(opens, stands):
    model, tokenizer = tiny.model(), tiny.tokenizer()
    tokenizer.chat_template = (
        (
            "{% for m in messages %}[{{ m.role }}]"
            "{% if m.role == 'assistant' %}{{ STANDS }}{% endif %}"
            "{{ m.content }}{% endfor %}"
            "{% if add_generation_prompt %}[assistant]{{ OPENS }}{% endif %}"
        )
        .replace("STANDS", repr(stands))
        .replace("OPENS", repr(opens))
    )
    chat = sb.ask(ROWS[2:], chat=True)
    expected = tiny.reference(
        model, chat.assign(prefix="[user]" + chat.prefix + "[assistant]" + stands), ""
    )
    np.testing.assert_allclose(
        list(sb.score(chat, (model, tokenizer)).logliks), expected, atol=1e-3
    )
    [reply] = sb.answer(chat, (model, tokenizer), max_new_tokens=3).generated
    assert reply.startswith("<think>") == bool(opens)


def test_flash_attention_on_a_model_that_lacks_sdpa():
    settings = tiny.DENSE | dict(head_dim=8, num_local_experts=2, num_experts_per_tok=1)
    model = tiny.model("gpt_oss", **settings)
    model.config._attn_implementation = "flash_attention_2"
    check(model, tiny.model("gpt_oss", **settings))


@pytest.mark.parametrize("kind", ["mistral3", "qwen3_vl"])
def test_a_causal_model_that_also_sees_images(kind, tmp_path):
    from transformers import AutoConfig, AutoModelForImageTextToText

    text, vision = (
        tiny.BASE | tiny.DENSE | dict(head_dim=8),
        dict(hidden_size=16, intermediate_size=16),
    )
    if kind == "qwen3_vl":
        text["rope_parameters"] = dict(rope_type="default", rope_theta=1e4, mrope_section=[2, 1, 1])
        vision |= dict(depth=1, num_heads=2, out_hidden_size=32, deepstack_visual_indexes=[])
    else:
        vision |= dict(num_hidden_layers=1, num_attention_heads=2, head_dim=8)
    config = AutoConfig.for_model(kind, text_config=text, vision_config=vision)
    (model := AutoModelForImageTextToText.from_config(config).eval()).save_pretrained(tmp_path)
    tiny.tokenizer().save_pretrained(tmp_path)
    found = list(sb.score(ROWS, tmp_path).logliks)
    np.testing.assert_allclose(found, tiny.reference(model, ROWS), atol=1e-3, rtol=0)
