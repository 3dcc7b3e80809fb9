"""Four ways to get each choice's token log-probabilities. `plain` defines the right answer."""

import copy
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any

import torch
from transformers import DynamicCache

from .architecture import text_config
from ..tokens import Encoded

Logprobs = list[list[float]]
_ATTENTION_CELLS = 2**24  # most query-key pairs held at once, so memory is linear in the prompt
_LOGIT_CELLS = 2**25  # most logits held at once: 128 MB


def plain(model: Any, row: Encoded) -> Logprobs:
    """One uncached pass over prompt and choice, for each choice."""
    scored = []
    for choice in row.choices:
        logits, _ = _forward(model, row.context + choice, len(choice) + 1, use_cache=False)
        scored.append(_read(logits, range(len(choice)), choice))
    return scored


def tree(model: Any, row: Encoded) -> Logprobs:
    """The prompt once; then all choices as a tree, so tokens that they share also run once."""
    offset = len(row.context) - 1
    past = _PromptCache(text_config(model.config).num_hidden_layers - 1)
    for _, piece in _pieces(row.context[:-1], _prompt_step(model, row)):
        with suppress(_Filled):
            _forward(model, piece, 1, past)
    past.last_layer = None

    tokens, parents, routes = token_tree(row)
    sees = torch.eye(len(tokens), dtype=torch.bool)
    for node, parent in enumerate(parents[1:], 1):
        sees[node] |= sees[parent]
    positions = (offset + sees.sum(1) - 1).to(model.device)
    edges = {
        edge
        for route, choice in zip(routes, row.choices, strict=True)
        for edge in zip(route, choice, strict=True)
    }
    found: dict[tuple[int, int], float] = {}
    for start, piece in _pieces(tokens, _choice_step(model, row)):
        stop = start + len(piece)
        mask = torch.zeros(len(piece), offset + stop, dtype=model.dtype)
        mask[:, offset:].masked_fill_(~sees[start:stop, :stop], torch.finfo(model.dtype).min)
        logits, _ = _forward(
            model,
            piece,
            len(piece),
            past,
            attention_mask=mask[None, None].to(model.device),
            position_ids=positions[None, start:stop],
        )
        here = [(node, token) for node, token in edges if start <= node < stop]
        values = _read(logits, [node - start for node, _ in here], [token for _, token in here])
        found.update(zip(here, values, strict=True))
    return [
        [found[edge] for edge in zip(route, choice, strict=True)]
        for route, choice in zip(routes, row.choices, strict=True)
    ]


def fork(model: Any, row: Encoded) -> Logprobs:
    """The prompt once; then each choice on its own copy of the cache."""
    return _from_copies(model, row, _prompt_step(model, row), _choice_step(model, row))


def step(model: Any, row: Encoded) -> Logprobs:
    """As `fork`, for recurrent layers that can resume only one token at a time."""
    return _from_copies(model, row, len(row.context), 1)


PATHS: dict[str, Callable[[Any, Encoded], Logprobs]] = {
    path.__name__: path for path in (tree, fork, step, plain)
}


def token_tree(row: Encoded) -> tuple[list[int], list[int], list[list[int]]]:
    """Each node's token and parent, and for each choice the nodes that predict its tokens."""
    tokens, parents, routes = [row.context[-1]], [-1], []
    children: dict[tuple[int, int], int] = {}
    for choice in row.choices:
        route = [0]
        for token in choice[:-1]:  # nothing reads the prediction after a choice's last token
            if (route[-1], token) not in children:
                children[route[-1], token] = len(tokens)
                tokens.append(token)
                parents.append(route[-1])
            route.append(children[route[-1], token])
        routes.append(route)
    return tokens, parents, routes


class _Filled(Exception):
    pass


class _PromptCache(DynamicCache):
    """Ends a pass once the last layer's keys and values exist: nothing reads the rest of it."""

    def __init__(self, last_layer: int) -> None:
        super().__init__()
        self.last_layer: int | None = last_layer

    def update(self, keys: Any, values: Any, layer_idx: int, *args: Any, **kwargs: Any) -> Any:
        states = super().update(keys, values, layer_idx, *args, **kwargs)
        if layer_idx == self.last_layer:
            raise _Filled
        return states


def _from_copies(model: Any, row: Encoded, prompt_step: int, choice_step: int) -> Logprobs:
    prompt = None
    for _, piece in _pieces(row.context, prompt_step):
        last, prompt = _forward(model, piece, 1, prompt)
    if prompt is None:
        raise NotImplementedError("the model returns no cache")
    scored = []
    for choice in row.choices:
        values, past = _read(last, [0], choice[:1]), copy.deepcopy(prompt)
        for start, piece in _pieces(choice[:-1], choice_step):
            logits, past = _forward(model, piece, len(piece), past)
            values += _read(logits, range(len(piece)), choice[start + 1 :][: len(piece)])
        scored.append(values)
    return scored


def _forward(
    model: Any, tokens: list[int], keep: int, past: Any = None, **inputs: Any
) -> tuple[torch.Tensor, Any]:
    """The last `keep` positions' logits, from the model's own forward pass, and its cache."""
    accepted = _arguments(model.__class__)
    # A cache under the wrong name would vanish into **kwargs, and the prompt with it.
    names = [n for n in ("cache", "past_key_values", "cache_params", "state") if n in accepted]
    if past is not None:
        inputs[names[0]] = past
    inputs.setdefault("use_cache", True)
    with ExitStack() as hooks:
        if "logits_to_keep" in accepted:
            inputs["logits_to_keep"] = keep
        elif (head := model.get_output_embeddings()) is not None:
            hooks.enter_context(head.register_forward_pre_hook(lambda _, x: x[0][..., -keep:, :]))
        output = model(input_ids=torch.tensor([tokens], device=model.device), **inputs)
    return output.logits[0, -keep:], output.get(names[0]) if names else None


@cache
def _arguments(model_class: Any) -> frozenset[str]:
    return frozenset(inspect.signature(model_class.forward).parameters)


def _read(logits: torch.Tensor, positions: Sequence[int], tokens: Sequence[int]) -> list[float]:
    return logits.float().log_softmax(-1)[list(positions), list(tokens)].tolist()


def _pieces(tokens: list[int], size: int) -> Iterator[tuple[int, list[int]]]:
    return ((start, tokens[start : start + size]) for start in range(0, len(tokens), size))


def _prompt_step(model: Any, row: Encoded) -> int:
    config = text_config(model.config)
    # Fused attention holds one mask; eager attention holds a matrix for every head.
    heads = (
        getattr(config, "num_attention_heads", 1) if config._attn_implementation == "eager" else 1
    )
    return max(16, _ATTENTION_CELLS // (row.length * heads))


def _choice_step(model: Any, row: Encoded) -> int:
    return min(_prompt_step(model, row), _LOGIT_CELLS // text_config(model.config).vocab_size)
