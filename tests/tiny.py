"""Tiny random models, a tokenizer of ASCII characters, and scores worked out the slow way."""

import random
import string

import pandas as pd
import torch
from tokenizers import Tokenizer, models, processors
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

BOS, EOS = 1, 2
# Large initial weights, so that a position or a mask that is off changes the scores a lot.
BASE = dict(vocab_size=128, hidden_size=32, num_hidden_layers=2, initializer_range=0.3)
BASE |= dict(pad_token_id=0, bos_token_id=BOS, eos_token_id=EOS)
HEADS = dict(num_attention_heads=4)
DENSE = HEADS | dict(intermediate_size=32, num_key_value_heads=2)
CHAT = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
CHAT += "{% if add_generation_prompt %}assistant: {% endif %}"


def model(kind="llama", seed=0, **settings):
    return from_settings(kind, BASE | (DENSE if kind == "llama" else {}) | settings, seed)


def from_settings(kind, settings, seed=0):
    torch.manual_seed(seed)
    return AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **settings)).eval()


def tokenizer(merges=(), template="$A", specials=True):
    """One token for each character, and one for each pair in `merges`."""
    vocabulary = {"<unk>": 0, "<s>": BOS, "</s>": EOS} | {chr(i): i for i in range(9, 128)}
    vocabulary |= {a + b: 3 + i for i, (a, b) in enumerate(merges)}
    backend = Tokenizer(models.BPE(vocabulary, list(merges), unk_token="<unk>"))
    backend.post_processor = processors.TemplateProcessing(
        single=template, special_tokens=[("<s>", BOS), ("</s>", EOS)]
    )
    named = dict(bos_token="<s>", eos_token="</s>") if specials else {}
    return PreTrainedTokenizerFast(tokenizer_object=backend, unk_token="<unk>", **named)


def save(folder, **settings):
    model(**settings).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder


def rows(*lengths, formatter="plain", seed=0):
    """One problem for each prompt length; its choices branch at different depths."""
    rng = random.Random(seed)

    def text(n):
        return "".join(rng.choices(string.ascii_letters, k=n))

    def choices():
        stem = text(6)
        return [stem + text(6), stem[:3] + text(11), text(1), stem, stem + text(3)]

    return pd.DataFrame(
        dict(
            instance_id=f"p{i}",
            formatter=formatter,
            prefix=text(n),
            choices=choices(),
            correct_choice_index=i % 5,
        )
        for i, n in enumerate(lengths)
    )


def by_hand(model, context, choice):
    """The summed log-likelihood of the tokens `choice`, from one plain pass."""
    with torch.no_grad():
        logits = model(input_ids=torch.tensor([context + choice]), use_cache=False).logits[0]
    predictions = logits[len(context) - 1 : -1].float().log_softmax(-1)
    return predictions[range(len(choice)), choice].sum().item()


def ids(text):
    return list(text.encode())


def reference(model, rows, joiner="\n"):
    return [
        [by_hand(model, ids(row.prefix), ids(joiner + choice)) for choice in row.choices]
        for row in rows.itertuples()
    ]


def count_tokens(model):
    """A list that grows by the length of each input that the model embeds."""
    seen = []
    model.get_input_embeddings().register_forward_pre_hook(lambda _, x: seen.append(x[0].numel()))
    return seen
