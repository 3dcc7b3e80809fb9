"""One forward pass of a model, with logits only where they are read."""

import inspect
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache

import torch
from torch import Tensor
from transformers import PreTrainedModel

Logprobs = list[list[float]]
ATTENTION_CELLS = 2**24  # most query-key pairs held at once, so memory is linear in the prompt
LOGIT_CELLS = 2**25  # most logits held at once: 128 MB
_CACHE_NAMES = ("cache", "past_key_values", "cache_params", "state")


def forward(
    model: PreTrainedModel,
    tokens: list[int],
    keep: int | list[int],
    past: object = None,
    **inputs: object,
) -> tuple[Tensor, object]:
    """Logits at the positions `keep`, or at the last so many, from the model's own pass."""
    accepted = _arguments(model.__class__)
    # A cache under the wrong name would vanish into **kwargs, and the prompt with it.
    cache_name = next((name for name in _CACHE_NAMES if name in accepted), "")
    if past is not None:
        if not cache_name:
            raise NotImplementedError("the model takes no cache")
        inputs[cache_name] = past
    inputs.setdefault("use_cache", True)
    # Not a tensor, which accelerate would move to the first device of a model that has several.
    at = slice(-keep, None) if isinstance(keep, int) else keep
    head = model.get_output_embeddings()
    with ExitStack() as hooks:
        if "logits_to_keep" in accepted:
            inputs["logits_to_keep"] = keep
        elif head is not None:
            hooks.enter_context(head.register_forward_pre_hook(lambda _, x: x[0][..., at, :]))
        output = model(input_ids=torch.tensor([tokens], device=model.device), **inputs)
    logits = output.logits[0]
    if isinstance(keep, int) or len(logits) > len(keep):  # some give more than was asked for
        logits = logits[at]
    return logits, output.get(cache_name)


def read(logits: Tensor, positions: Sequence[int], tokens: Sequence[int]) -> list[float]:
    """The log-probability of each token at its position. The logits are overwritten."""
    logits = logits.float()
    for rows in logits.split(16):  # in place, since they are large
        rows.copy_(rows.log_softmax(-1))
    return logits[list(positions), list(tokens)].tolist()


@cache
def _arguments(model_class: type[PreTrainedModel]) -> frozenset[str]:
    return frozenset(inspect.signature(model_class.forward).parameters)
