"""Score rows on a loaded model by the fastest path that has been shown right on that model."""

import math
import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module
from transformers import PreTrainedConfig, PreTrainedModel

from ...errors import InputError, note, out_of_memory
from ...rows import Row
from ..store.shelf import libraries
from ..tokens import Encoded
from . import architecture, cpu, token_trees
from .batches import batches
from .forward import Logprobs, forward
from .passes import PATHS, plain
from .surgery import is_patched

T = TypeVar("T")
# Largest difference from plain passes in one token's log-probability. A model whose own rounding
# is larger gets a multiple of that, up to a cap that every wrong path exceeds.
TOLERANCE = {torch.float32: 5e-4, torch.float16: 0.1, torch.bfloat16: 0.5}
_NOISE_TIMES = 8
_NOISE_CAP = 0.1
# Their configs state every window, and the test suite checks them at length.
KNOWN = {"llama", "qwen2", "qwen3", "gpt2", "gpt_neox", "granite"}
# A plain pass can take memory in the square of its length, so longer rows are not audited.
MAX_AUDIT = 4096
_NEIGHBOUR = Encoded([0] * 5, [[0]], 5)  # sorts first in a tree, and shifts what follows


class Scorer:
    """Checks each path on a short probe, and for unknown architectures on their longest row."""

    def __init__(self, model: PreTrainedModel) -> None:
        self.model = model
        self.config = model.config
        self.tolerance = TOLERANCE[model.dtype]
        stock = model.__module__.startswith("transformers.") and not is_patched(model)
        self.known = self.config.model_type in KNOWN and stock
        self.tree_limit = architecture.tree_limit(self.config)
        self.rescaled_after = architecture.rescaled_after(self.config)
        on_cpu = model.device.type == "cpu"
        tuned = on_cpu and model.dtype == torch.float32 and cpu.onednn_is_faster()
        self.kernels = ["+onednn", ""] if tuned else [""]
        self.budget = token_trees.BUDGET * (1 if on_cpu else 4)
        self.trusted = {"plain": True}
        self.audited: dict[str, int] = {}
        self.noted: set[str] = set()
        # Its outlier columns depend on the whole pass, so no other pass gives the same scores.
        self.eight_bit = getattr(model, "is_loaded_in_8bit", False)
        self.probe = probe(self.config)
        with _refusing_less_precision(model):
            self.expected = self._plain(self.probe)
        if not self.eight_bit and _lookahead(model, self.probe) > self.tolerance:
            raise InputError(
                f"This {self.config.model_type} model is not causal: later tokens change its "
                "earlier predictions. Scoring needs a left-to-right language model. "
                "On a Mac, half precision can cause this before torch 2.13."
            )

    def __call__(self, row: Encoded) -> tuple[Logprobs, str]:
        """Each choice's token log-probabilities, and the name of the path that gave them."""
        for path in self._candidates(row):
            scored = self._attempt(path, row)
            if scored:
                if self._audit(path, row, scored):
                    return scored, path
                self.trusted[path] = False
        return self._plain(row), "plain"

    def record(self, row: Encoded) -> Row:
        """What the store keeps of a row's scores, and of how they were made."""
        return self._record(row, *self(row))

    def records(
        self, rows: dict[str, Encoded], stoppable: bool = False
    ) -> Iterator[tuple[str, Row]]:
        """Each row's key and record as it finishes. Rows share a pass where that is safe."""
        for batch in batches(rows, self.budget, stoppable):
            for key, row in sorted(batch.items(), key=lambda item: -item[1].length):
                path = self.path_for(row)
                if not path.startswith("tree") or self._needs_audit(path, row):
                    yield key, self.record(batch.pop(key))
            if batch:
                yield from self._together(batch)

    def path_for(self, row: Encoded) -> str:
        """The fastest path that has passed the probe and suits a row of this length."""
        return next(self._candidates(row), "plain")

    def _together(self, batch: dict[str, Encoded]) -> Iterator[tuple[str, Row]]:
        keys = list(batch)
        rows = list(batch.values())
        path = self.path_for(rows[0])
        results = token_trees.score(self.model, rows, self.budget, self.known)
        while done := self._tried(path, lambda: next(results, None)):
            number, scored = done
            if not np.isnan(np.concatenate(scored)).any():  # a NaN may be a neighbour's
                yield keys[number], self._record(batch.pop(keys[number]), scored, path)
        for key, row in batch.items():
            yield key, self.record(row)

    def _record(self, row: Encoded, logprobs: Logprobs, path: str) -> Row:
        if path != "tree" + self.kernels[0] and path not in self.noted:
            self.noted.add(path)
            note(f"Scoring takes the slower path {path!r}, because {self._why_slower(path, row)}.")
        made = {"path": path, "device": self.model.device.type, "libraries": libraries()}
        return {"token_logliks": logprobs, "prompt_tokens": row.prompt_tokens} | made

    def _why_slower(self, path: str, row: Encoded) -> str:
        if path == "tree":
            return "oneDNN's results differ from plain passes on this model"
        return self._no_tree(row) or "a token tree does not match plain passes on this model"

    def _no_tree(self, row: Encoded) -> str | None:
        if self.eight_bit:
            return "8-bit weights round by the whole pass"
        if row.length > self.rescaled_after:
            return f"this model rescales its positions past {self.rescaled_after:,} tokens"
        if not self.tree_limit:
            return "this model has recurrent or convolutional layers"
        if row.length > self.tree_limit:
            return f"a row is longer than this model's attention window of {self.tree_limit:,}"
        # No audit could show a window that the config does not mention.
        if not self.known and (row.length > MAX_AUDIT or self.model.dtype != torch.float32):
            return f"a token tree can be checked only in float32, up to {MAX_AUDIT:,} tokens"
        return None

    def _candidates(self, row: Encoded) -> Iterator[str]:
        if row.length <= self.rescaled_after and not self.eight_bit:
            names = ["fork", "step"] if self._no_tree(row) else ["tree", "fork", "step"]
            for path in (name + kernel for name in names for kernel in self.kernels):
                if path not in self.trusted:
                    scored = self._attempt(path, self.probe)
                    self.trusted[path] = self._agrees(scored, self.expected, self.probe)
                if self.trusted[path]:
                    yield path

    def _needs_audit(self, path: str, row: Encoded) -> bool:
        return not self.known and self.audited.get(path, 0) < row.length <= MAX_AUDIT

    def _audit(self, path: str, row: Encoded, scored: Logprobs) -> bool:
        if not self._needs_audit(path, row):
            return True
        self.audited[path] = row.length
        # This choice lies furthest from the prompt in a tree.
        last = max(range(len(row.choices)), key=row.choices.__getitem__)
        alone = replace(row, choices=[row.choices[last]])
        return self._agrees([scored[last]], self._plain(alone), alone)

    def _agrees(self, scored: Logprobs | None, expected: Logprobs, row: Encoded) -> bool:
        if scored is None:
            return False
        gap = _gap(scored, expected)
        if gap <= self.tolerance:
            return True
        if math.isnan(gap) or gap > _NOISE_CAP:
            return False
        with _rounded_otherwise(self.model):
            return gap <= _NOISE_TIMES * _gap(self._plain(row), expected)

    def _attempt(self, path: str, row: Encoded) -> Logprobs | None:
        name = path.partition("+")[0]
        if name != "tree":
            return self._tried(path, lambda: PATHS[name](self.model, row), last_chance=True)
        # Beside a neighbour, and the probe in pieces, so that the checks cover both.
        rows = [row] if self.known and row is not self.probe else [row, _NEIGHBOUR]
        while True:  # until memory has sufficed, and so `_tried` has left the budget as it was
            before = self.budget
            budget = min(before, 24) if row is self.probe else before
            results = token_trees.score(self.model, rows, budget, self.known)
            scored: dict | None = self._tried(
                path, partial(dict, results), last_chance=before <= 16
            )
            if self.budget == before:
                return scored[0] if scored else None

    def _tried(self, path: str, work: Callable[[], T], last_chance: bool = False) -> T | None:
        """What `work` gives on the path's kernel, or None. Lack of memory halves the budget."""
        try:
            with torch.no_grad(), cpu.OneDNN() if "+" in path else nullcontext():
                return work()
        except Exception as error:  # an architecture can refuse a shortcut in any way it likes
            if out_of_memory(error):
                if last_chance:
                    raise
                self.budget = max(16, self.budget // 2)
            return None

    def _plain(self, row: Encoded) -> Logprobs:
        with torch.no_grad():
            if row.length <= self.rescaled_after:
                return plain(self.model, row)
            scored = []
            for choice in row.choices:
                scored += plain(self.model, replace(row, choices=[choice]))
                # Dynamic scaling remembers the longest input so far, until it sees a short one.
                plain(self.model, Encoded(row.context[:1], [choice[:1]], 1))
            return scored


def probe(config: PreTrainedConfig) -> Encoded:
    """A short prompt, and choices of one length that branch after two tokens."""
    room = min(architecture.max_length(config), architecture.rescaled_after(config), 32)
    rng = random.Random(0)
    size = architecture.text_config(config).vocab_size
    tokens = [rng.randrange(size // 8, size // 2) for _ in range(64)]
    context = tokens[: max(1, math.floor(room) - 10)]
    tails = (tokens[34:42], tokens[42:50], tokens[50:58])
    return Encoded(context, [tokens[32:34] + tail for tail in tails], len(context))


def _lookahead(model: PreTrainedModel, row: Encoded) -> float:
    """How far later tokens move the likeliest predictions before them.

    The texts are of one length, since rounding depends on that. They part at an odd position,
    because a faulty kernel may see ahead only to the end of a block of two, four or eight.
    """
    opening = row.context if len(row.context) % 2 else [*row.context, row.choices[0][0]]
    tails = [choice[2:] for choice in row.choices]
    read_at = [len(opening) - 1]
    with torch.no_grad():
        logits = [forward(model, opening + tail, read_at, use_cache=False)[0][0] for tail in tails]
    logprobs = torch.stack(logits).float().log_softmax(-1)
    likeliest = logprobs[0].topk(8).indices
    return float((logprobs - logprobs[0])[:, likeliest].abs().max())


def _gap(scored: Logprobs, expected: Logprobs) -> float:
    return float(np.abs(np.concatenate(scored) - np.concatenate(expected)).max())


@contextmanager
def _refusing_less_precision(model: PreTrainedModel) -> Iterator[None]:
    """A model's own code may switch autocast on, and its scores would then have a false label."""

    def check(_: Module, __: object, output: object) -> None:
        if isinstance(output, Tensor) and output.dtype.itemsize < model.dtype.itemsize:
            lower = str(output.dtype).removeprefix("torch.")
            raise InputError(f"This model's own code computes in {lower}. Pass dtype={lower!r}.")

    with ExitStack() as hooks:
        for module in model.modules():
            if type(module) is torch.nn.Linear and not getattr(model, "is_quantized", False):
                hooks.enter_context(module.register_forward_hook(check))
        yield


@contextmanager
def _rounded_otherwise(model: PreTrainedModel) -> Iterator[None]:
    """Move each layer's output by about one rounding error, as another kernel would."""
    rng = torch.Generator().manual_seed(0)

    def nudge(_: Module, __: object, output: object) -> object:
        if isinstance(output, Tensor) and output.is_floating_point():
            noise = torch.randn(output.shape, generator=rng).to(output)
            return output + output * noise * torch.finfo(output.dtype).eps
        return output

    with ExitStack() as hooks:
        for module in model.modules():
            if next(module.parameters(recurse=False), None) is not None:
                hooks.enter_context(module.register_forward_hook(nudge))
        yield
