"""Greedy text from a loaded model."""

from collections.abc import Iterator
from typing import Any

import torch
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from ..requests import Record, Request
from ..store import libraries
from .scorer import Scorer, out_of_memory

_BATCH_TOKENS = 6000  # a step reads every weight whatever the batch, so batches are nearly free


def greedy(model: Any, tokenizer: Any, requests: list[Request]) -> Iterator[tuple[str, Record]]:
    scorer, budget = Scorer(model), _BATCH_TOKENS
    # Padding is safe only on architectures where the tests have shown it.
    budget *= scorer.known and max(r.length for r in requests) <= scorer.rescaled_after
    for start in range(0, len(requests), 64):
        left = sorted(requests[start : start + 64], key=lambda request: -request.length)
        while left:
            batch = left[: max(1, budget // left[0].length)]
            try:
                yield from _generate(model, tokenizer, batch)
                del left[: len(batch)]
            except Exception as error:
                if not out_of_memory(error) or len(batch) == 1:
                    raise
                budget //= 2


def _generate(model: Any, tokenizer: Any, batch: list[Request]) -> list[tuple[str, Record]]:
    prompts, own = [request.tokens.context for request in batch], model.generation_config
    width = max(map(len, prompts))
    ends = own.eos_token_id if isinstance(own.eos_token_id, list) else [own.eos_token_id]
    ends = [token for token in {*ends, tokenizer.eos_token_id} if token is not None]
    records: dict[str, Record] = {}

    def finished(ids: torch.Tensor, scores: Any, **_: Any) -> torch.Tensor:
        for request, new in zip(batch, ids[:, width:].tolist(), strict=True):
            if request.key in records:
                continue
            # With the prompt's last token, or a tokenizer may drop the reply's opening space.
            before, text = (
                tokenizer.decode(request.tokens.context[-1:] + t, skip_special_tokens=True)
                for t in ([], new)
            )
            text, ended = request.up_to_its_end(text.removeprefix(before))
            if (ended := ended or new[-1] in ends) or len(new) == request.new_tokens:
                records[request.key] = {
                    "generated": text,
                    "cut_off": not ended,
                    "libraries": libraries(),
                }
        return torch.tensor([request.key in records for request in batch], device=ids.device)

    def refuse_nan(_: Any, logits: torch.Tensor) -> torch.Tensor:
        if logits.isnan().any():
            raise FloatingPointError(f"The model gave NaN in {model.dtype}. Try a wider dtype.")
        return logits

    # A blank config: a model's own may ask for sampling, or penalise the repeats that we need.
    most = max(request.new_tokens or 1 for request in batch)
    model.generation_config = GenerationConfig(
        max_new_tokens=most, eos_token_id=ends or None, pad_token_id=0
    )
    try:
        model.generate(
            input_ids=torch.tensor(
                [[0] * (width - len(p)) + p for p in prompts], device=model.device
            ),
            attention_mask=torch.tensor(
                [[0] * (width - len(p)) + [1] * len(p) for p in prompts], device=model.device
            ),
            logits_processor=LogitsProcessorList([refuse_nan]),
            stopping_criteria=StoppingCriteriaList([finished]),
        )
    finally:
        model.generation_config = own
    return list(records.items())
