"""Four ways to get each choice's token log-probabilities. `plain` defines the right answer."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import torch
from transformers import PreTrainedModel

from ..tokens import Encoded
from . import token_trees
from .architecture import text_config
from .forward import ATTENTION_CELLS, LOGIT_CELLS, Logprobs, forward, read


def plain(model: PreTrainedModel, row: Encoded) -> Logprobs:
    """One uncached pass over prompt and choice, for each choice."""
    scored = []
    for choice in row.choices:
        logits, _ = forward(model, row.context + choice, len(choice) + 1, use_cache=False)
        scored.append(read(logits, range(len(choice)), choice))
    return scored


def tree(model: PreTrainedModel, row: Encoded) -> Logprobs:
    """The prompt once, and all choices as a tree, so tokens that they share also run once."""
    return dict(token_trees.score(model, [row]))[0]


def fork(model: PreTrainedModel, row: Encoded) -> Logprobs:
    """The prompt once; then each choice on its own copy of the cache."""
    return _from_copies(model, row, _prompt_step(model, row), _choice_step(model, row))


def step(model: PreTrainedModel, row: Encoded) -> Logprobs:
    """As `fork`, for recurrent layers that can resume only one token at a time."""
    return _from_copies(model, row, len(row.context), 1)


PATHS: dict[str, Callable[[Any, Encoded], Logprobs]] = {
    path.__name__: path for path in (tree, fork, step, plain)
}


def _from_copies(
    model: PreTrainedModel, row: Encoded, prompt_step: int, choice_step: int
) -> Logprobs:
    prompt = None
    for _, piece in _pieces(row.context, prompt_step):
        last, prompt = forward(model, piece, 1, prompt)
    if prompt is None:
        raise NotImplementedError("the model returns no cache")
    scored = []
    for choice in row.choices:
        values = read(last.clone(), [0], choice[:1])
        past = copy.deepcopy(prompt)
        for start, piece in _pieces(choice[:-1], choice_step):
            logits, past = forward(model, piece, len(piece), past)
            values += read(logits, range(len(piece)), choice[start + 1 :][: len(piece)])
        scored.append(values)
    return scored


def _pieces(tokens: list[int], size: int) -> Iterator[tuple[int, list[int]]]:
    return ((start, tokens[start : start + size]) for start in range(0, len(tokens), size))


def _prompt_step(model: PreTrainedModel, row: Encoded) -> int:
    config = text_config(model.config)
    # Fused attention holds one mask. Eager attention holds a matrix for each head, and so may
    # CUDA's kernel for float32.
    slow_kernel = model.device.type == "cuda" and model.dtype == torch.float32
    by_head = config._attn_implementation == "eager" or slow_kernel
    heads = getattr(config, "num_attention_heads", 1) if by_head else 1
    return max(16, ATTENTION_CELLS // (row.length * heads))


def _choice_step(model: PreTrainedModel, row: Encoded) -> int:
    return min(_prompt_step(model, row), LOGIT_CELLS // text_config(model.config).vocab_size)
