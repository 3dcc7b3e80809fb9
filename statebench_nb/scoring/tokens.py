"""Where a prompt ends and its choices begin, in tokens."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING

from ..errors import InputError

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

# Some chat templates write today's date, and a score must not depend on the day it was computed.
CHAT_DATE = datetime(2025, 1, 1)
ANSWER_TURN = {"role": "assistant", "content": "Placeholder7f3a"}


@dataclass(frozen=True)
class Encoded:
    context: list[int]  # shared by all choices, never empty
    choices: list[list[int]]  # the tokens that are scored, none empty
    prompt_tokens: int

    @property
    def length(self) -> int:
        return len(self.context) + max(map(len, self.choices), default=0)

    @property
    def size(self) -> int:
        return len(self.context) + sum(map(len, self.choices))


def encode(
    tokenizer: "PreTrainedTokenizerBase",
    prefix: str,
    joiner: str,
    choices: Sequence[str],
    chat: bool = False,
) -> Encoded:
    """Tokenize each whole text, and cut all at the first place where one leaves the prompt.

    A token can span the join (Qwen makes one of a colon and a newline), so tokenizing prompt and
    choice apart would show the model a sequence that it never meets in real text. Under `chat`,
    `prefix` is a dialogue in JSON, and the model's template supplies any BOS.
    """
    prefix = in_template(tokenizer, prefix, at_answer=len(choices) > 0) if chat else prefix
    texts = [prefix, *(prefix + joiner + choice for choice in choices)]
    prompt, *wholes = tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
    if not all(wholes):
        raise InputError("The tokenizer makes no tokens of this text; is it the model's own?")
    row = split(prompt, wholes, [] if chat else opening(tokenizer))
    return row if row.context else replace(row, context=[_start_token(tokenizer)])


def split(prompt: list[int], wholes: list[list[int]], start: list[int]) -> Encoded:
    cut = min([len(prompt), *(min(shared(prompt, whole), len(whole) - 1) for whole in wholes)])
    if prompt[:cut][: len(start)] == start:
        start = []  # the prompt spells out its own BOS
    return Encoded(start + prompt[:cut], [w[cut:] for w in wholes], len(start) + len(prompt))


def in_template(
    tokenizer: "PreTrainedTokenizerBase", messages: str, at_answer: bool = False
) -> str:
    """The dialogue, up to where the model starts to write; or up to where its answer stands.

    For a thinking model those differ, and a finished turn shows the second.
    """
    from jinja2 import TemplateError

    today = r"""strftime_now\(\s*(['"])(.*?)\1\s*\)"""
    template = re.sub(
        today, lambda call: repr(CHAT_DATE.strftime(call[2])), tokenizer.get_chat_template()
    )
    if "strftime_now(" in template:
        raise InputError("This chat template reads the clock in a way that cannot be held fixed.")
    try:
        options, turns = {"chat_template": template, "tokenize": False}, json.loads(messages)
        asked = str(tokenizer.apply_chat_template(turns, add_generation_prompt=True, **options))
        if not at_answer:
            return asked
        return before_answer(asked, tokenizer.apply_chat_template([*turns, ANSWER_TURN], **options))
    except TemplateError as error:
        raise InputError(f"The model's chat template refuses this dialogue: {error}") from None


def before_answer(asked: str, finished: str) -> str:
    before = finished.rpartition(ANSWER_TURN["content"])[0]
    return before if before and before.split() != asked.split() else asked


def shared(a: Sequence[object], b: Sequence[object]) -> int:
    """How many tokens two texts have in common at their start."""
    pairs = enumerate(zip(a, b, strict=False))
    return next((i for i, (x, y) in pairs if x != y), min(len(a), len(b)))


def opening(tokenizer: "PreTrainedTokenizerBase") -> list[int]:
    """The special tokens that the tokenizer puts before a text. Those after it are not wanted."""
    marked = tokenizer("a", return_special_tokens_mask=True)
    mask = marked["special_tokens_mask"]
    return list(marked["input_ids"][: mask.index(0) if 0 in mask else 0])


def _start_token(tokenizer: "PreTrainedTokenizerBase") -> int:
    for token in (tokenizer.bos_token_id, tokenizer.eos_token_id):
        if token is not None:
            return int(token)
    raise InputError(
        "Scoring without a prompt needs a BOS or EOS token; the tokenizer has neither."
    )
