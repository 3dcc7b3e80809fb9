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
    options = {"strict_adapter_check": "ignore", "torch_device": "cpu"}  # the check is below
    with explained(folder):
        adapted = PeftModel.from_pretrained(model, folder, **options)
        report = adapted.load_adapter(folder, "default", **options)
    # After tokens are added, peft saves each of `modules_to_save` twice, and reads one copy.
    applied = set(adapter_weights(folder)) - set(report.unexpected_keys)
    unused = [k for k in report.unexpected_keys if k.replace(".modules_to_save", "") not in applied]
    if report.missing_keys or unused:
        raise ModelError(
            f"The adapter {folder} does not match its base model. It has missing or unexpected "
            f"adapter keys: {', '.join([*report.missing_keys, *unused][:3])}."
        )
    return unwrapped(adapted)
