"""A PEFT adapter that was saved alone. All its weights apply, or it is refused."""

import re
from importlib.metadata import version
from importlib.util import find_spec

from packaging.version import Version
from torch import Tensor
from transformers import PreTrainedModel

from ...errors import ModelError, explained
from .surgery import unwrapped

_EMBEDDINGS = r"(embed_tokens|embed_in|wte|word_embeddings)\.(base_layer\.)?weight$"


def adapter_weights(folder: str) -> dict[str, Tensor]:
    if not find_spec("peft"):
        raise ModelError(f"{folder} is an adapter. Run `pip install peft`.")
    if Version(version("peft")) < Version("0.22"):
        raise ModelError(
            f"peft {version('peft')} cannot check that all of the adapter {folder} applies. "
            "Upgrade peft to 0.22 or later."
        )
    from peft import PeftConfig, load_peft_weights

    with explained(folder):
        task = PeftConfig.from_pretrained(folder).task_type
        weights = load_peft_weights(folder, "cpu")
    if task not in (None, "CAUSAL_LM"):
        raise ModelError(f"{folder} is an adapter for {task}, and not for predicting text.")
    return weights


def embedded_tokens(folder: str) -> int | None:
    """An adapter that added tokens holds whole embeddings, which are larger than its base's."""
    weights = adapter_weights(folder)
    return next((len(weights[key]) for key in weights if re.search(_EMBEDDINGS, key)), None)


def with_adapter(model: PreTrainedModel, folder: str) -> PreTrainedModel:
    from peft import PeftModel

    tokens = embedded_tokens(folder)
    if tokens:
        model.resize_token_embeddings(tokens, mean_resizing=False)
    with explained(folder):
        return unwrapped(PeftModel.from_pretrained(model, folder, strict_adapter_check="error"))
