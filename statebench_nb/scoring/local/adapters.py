"""A PEFT adapter that was saved alone. All its weights apply, or it is refused."""

import re
from importlib.util import find_spec

from torch import Tensor
from transformers import PreTrainedModel

from ...errors import ModelError, explained
from .surgery import unwrapped


def adapter_weights(folder: str) -> dict[str, Tensor]:
    if not find_spec("peft"):
        raise ModelError(f"{folder} is an adapter. Run `pip install peft`.")
    from peft import PeftConfig, load_peft_weights

    with explained(folder):
        task, weights = (
            PeftConfig.from_pretrained(folder).task_type,
            load_peft_weights(folder, "cpu"),
        )
    if task not in (None, "CAUSAL_LM"):
        raise ModelError(f"{folder} is an adapter for {task}, and not for predicting text.")
    return weights


def with_adapter(
    model: PreTrainedModel, folder: str, weights: dict[str, Tensor]
) -> PreTrainedModel:
    from peft import PeftModel

    # An adapter that added tokens holds whole embeddings, which are larger than its base's.
    whole = r"(embed_tokens|embed_in|wte|word_embeddings)\.(base_layer\.)?weight$"
    for size in {len(weight) for key, weight in weights.items() if re.search(whole, key)}:
        model.resize_token_embeddings(size, mean_resizing=False)
    with explained(folder):
        return unwrapped(PeftModel.from_pretrained(model, folder, strict_adapter_check="error"))
