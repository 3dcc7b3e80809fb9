"""Score rows on a loaded model by the fastest path that has been shown right on that model."""

import math
import random
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from . import architecture, cpu
from .passes import PATHS, Logprobs, plain, token_tree
from ..store import libraries
from ..tokens import Encoded

# Largest difference from plain passes in one token's log-probability; rounding stays below it.
TOLERANCE = {torch.float32: 5e-4, torch.float16: 0.1, torch.bfloat16: 0.5}
# Their configs state every window, and the test suite checks them at length.
KNOWN = {"llama", "qwen2", "qwen3", "gpt2", "granite"}
# A plain pass can take memory in the square of its length, so longer rows are not audited.
MAX_AUDIT = 4096


class Scorer:
    """Checks each path on a short probe, and for unknown architectures on their longest row."""

    def __init__(self, model: Any) -> None:
        self.model, self.config = model, model.config
        self.tolerance = TOLERANCE[model.dtype]
        self.known = self.config.model_type in KNOWN and model.__module__.startswith(
            "transformers."
        )
        self.tree_limit = architecture.tree_limit(self.config)
        self.rescaled_after = architecture.rescaled_after(self.config)
        tuned = model.device.type == "cpu" and model.dtype == torch.float32
        self.kernels = ["+onednn", ""] if tuned and cpu.onednn_is_faster() else [""]
        self.trusted = {"plain": True}
        self.audited: dict[str, int] = {}
        self.probe = _probe(self.config)
        self.expected = self._run("plain", self.probe)
        # The probe's choices open alike, so a model that cannot look ahead scores that alike.
        if np.ptp([choice[:2] for choice in self.expected], axis=0).max() > self.tolerance:
            raise ValueError(
                f"This {self.config.model_type} model is not causal: later tokens change its "
                "earlier predictions. Scoring needs a left-to-right language model."
            )

    def __call__(self, row: Encoded) -> tuple[Logprobs, str]:
        """Each choice's token log-probabilities, and the name of the path that gave them."""
        for path in self._candidates(row):
            if path not in self.trusted:
                self.trusted[path] = self._agrees(self._attempt(path, self.probe), self.expected)
            if self.trusted[path] and (scored := self._attempt(path, row)):
                if self._audit(path, row, scored):
                    return scored, path
                self.trusted[path] = False
        return self._run("plain", row), "plain"

    def record(self, row: Encoded) -> dict[str, Any]:
        """What the store keeps of a row's scores, and of how they were made."""
        logprobs, path = self(row)
        made = {"path": path, "device": self.model.device.type, "libraries": libraries()}
        return {"token_logliks": logprobs, "prompt_tokens": row.prompt_tokens} | made

    def _candidates(self, row: Encoded) -> Iterator[str]:
        if row.length <= self.rescaled_after:
            span = len(row.context) + len(token_tree(row)[0])
            # Elsewhere no audit could show a window that the config does not mention.
            checkable = self.known or (
                row.length <= MAX_AUDIT and self.model.dtype == torch.float32
            )
            names = ["tree"] * (span <= self.tree_limit and checkable) + ["fork", "step"]
            yield from (name + kernel for name in names for kernel in self.kernels)

    def _audit(self, path: str, row: Encoded, scored: Logprobs) -> bool:
        if self.known or not self.audited.get(path, 0) < row.length <= MAX_AUDIT:
            return True
        self.audited[path] = row.length
        # The last choice lies furthest from the prompt in a tree, and follows the others in a fork.
        return self._agrees(scored[-1:], self._run("plain", replace(row, choices=row.choices[-1:])))

    def _agrees(self, scored: Logprobs | None, expected: Logprobs) -> bool:
        if scored is None:
            return False
        gaps = np.concatenate(scored) - np.concatenate(expected)
        return bool(np.abs(gaps).max() <= self.tolerance)

    def _attempt(self, path: str, row: Encoded) -> Logprobs | None:
        try:
            return self._run(path, row)
        except Exception as error:  # an architecture can refuse a shortcut in any way it likes
            if out_of_memory(error):
                raise
            return None

    def _run(self, path: str, row: Encoded) -> Logprobs:
        name, _, kernel = path.partition("+")
        with torch.no_grad(), cpu.OneDNN() if kernel else nullcontext():
            if row.length <= self.rescaled_after:
                return PATHS[name](self.model, row)
            scored = []
            for choice in row.choices:
                scored += plain(self.model, replace(row, choices=[choice]))
                # Dynamic scaling remembers the longest input so far, until it sees a short one.
                plain(self.model, Encoded(row.context[:1], [choice[:1]], 1))
            return scored


def out_of_memory(error: BaseException) -> bool:
    phrases = ("out of memory", "can't allocate memory", "cannot allocate memory")
    return isinstance(error, MemoryError) or any(p in str(error).lower() for p in phrases)


def _probe(config: Any) -> Encoded:
    """A short prompt, and choices that branch after two tokens and differ in length."""
    room = min(architecture.max_length(config), architecture.rescaled_after(config), 32)
    rng, size = random.Random(0), architecture.text_config(config).vocab_size
    tokens = [rng.randrange(size // 8, size // 2) for _ in range(64)]
    context = tokens[: max(1, math.floor(room) - 10)]
    tails = (tokens[34:42], tokens[42:45], tokens[45:52])
    return Encoded(context, [tokens[32:34] + tail for tail in tails], len(context))
