"""Greedy text from a loaded model. Its own settings for sampling and penalties are not used."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import count

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ...errors import NotANumber, out_of_memory
from ...rows import Row, listed
from ..requests import Record, Request
from ..store.shelf import libraries
from . import cpu
from .forward import forward
from .scorer import Scorer
from .token_trees import attending

_HELD_TOKENS = 16_000  # a step reads every weight whatever it serves, so rows share their steps


@dataclass
class _Reply:
    request: Request
    tokens: list[int]  # the prompt's, and those written so far
    fed: int = 0
    past: object = None  # the model's own cache
    memory: dict[int, list[Tensor]] = field(default_factory=dict)  # or our keys and values


def greedy(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, requests: list[Request]
) -> Iterator[tuple[str, Record]]:
    scorer = Scorer(model)
    longest = max(requests, key=lambda request: request.length)
    path = scorer.path_for(replace(longest.tokens, choices=[[0] * (longest.new_tokens or 1)]))
    together = scorer.known and path.startswith("tree")
    settings = getattr(model, "generation_config", model.config)  # a custom model may have none
    stops = {*listed(getattr(settings, "eos_token_id", None)), tokenizer.eos_token_id}
    room = _HELD_TOKENS
    waiting = requests[::-1]
    active: list[_Reply] = []
    while waiting or active:
        # A step reads one new prompt, if there is room for it; or else advances every reply.
        batch = active
        held = sum(reply.request.length for reply in active)
        if waiting and (not active or (together and held + waiting[-1].length <= room)):
            request = waiting.pop()
            batch = [_Reply(request, list(request.tokens.context))]
            active = active + batch
        try:
            with torch.no_grad(), cpu.OneDNN() if "+" in path else nullcontext():
                logits = (
                    _shared_step(model, batch) if together else _own_step(model, batch[0], path)
                )
        except Exception as error:
            if len(active) == 1 or not out_of_memory(error):
                raise
            # The oldest reply goes on. The others start again later, half as many at a time.
            room = sum(reply.request.length for reply in active) // 2
            waiting += [reply.request for reply in reversed(active[1:])]
            active = active[:1]
            continue
        if logits.isnan().any():
            raise NotANumber(f"The model gave NaN in {model.dtype}. Try a wider dtype.")
        for reply, token in zip(batch, logits.argmax(-1).tolist(), strict=True):
            reply.fed = len(reply.tokens)
            reply.tokens.append(token)
            text, began_another = reply.request.cut_at_its_end(_text(tokenizer, reply))
            ended = began_another or token in stops
            if ended or len(reply.tokens) == reply.request.length:
                active = [other for other in active if other is not reply]
                record = {"generated": text, "cut_off": not ended, "libraries": libraries()}
                yield reply.request.key, record


def _text(tokenizer: PreTrainedTokenizerBase, reply: _Reply) -> str:
    """Decoded with the prompt's last token, or a tokenizer may drop the opening space."""
    tokens = reply.tokens[len(reply.request.tokens.context) - 1 :]
    before = tokenizer.decode(tokens[:1], skip_special_tokens=True)
    text = tokenizer.decode(tokens, skip_special_tokens=True).removeprefix(before)
    # A template may have opened the reasoning, and the reader must know that it has not ended.
    prompts_end = "".join(map(tokenizer.decode, reply.request.tokens.context[-12:]))
    return f"<think>{text}" if prompts_end.rstrip().endswith("<think>") else text


def _own_step(model: PreTrainedModel, reply: _Reply, path: str) -> Tensor:
    if path == "plain":
        return forward(model, reply.tokens, 1, use_cache=False)[0]
    logits, reply.past = forward(model, reply.tokens[reply.fed :], 1, reply.past)
    return logits


def _shared_step(model: PreTrainedModel, batch: list[_Reply]) -> Tensor:
    """One pass over one prompt, or over the latest token of many replies."""
    layers = count()

    def attend(query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        layer = next(layers)
        size = query.shape[2] // len(batch)
        outputs = []
        for reply, q, *new in zip(
            batch, *(x.split(size, 2) for x in (query, key, value)), strict=True
        ):
            if not reply.fed:
                reply.memory[layer] = [
                    x.new_empty(*x.shape[:2], reply.request.length, x.shape[3]) for x in new
                ]
            k, v = (held[:, :, : reply.fed + size] for held in reply.memory[layer])
            k[:, :, reply.fed :], v[:, :, reply.fed :] = new
            if q.is_cuda:  # in float32, only its quadratic kernel takes shared keys
                k, v = (x.repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
            options: Row = {"is_causal": not reply.fed, "scale": scale, "enable_gqa": not q.is_cuda}
            outputs.append(scaled_dot_product_attention(q, k, v, **options))
        return torch.cat(outputs, 2).transpose(1, 2).contiguous()

    tokens = [token for reply in batch for token in reply.tokens[reply.fed :]]
    places = [place for reply in batch for place in range(reply.fed, len(reply.tokens))]
    with attending(model, attend):
        positions = torch.tensor([places], device=model.device)
        return forward(model, tokens, len(batch), position_ids=positions, use_cache=False)[0]
