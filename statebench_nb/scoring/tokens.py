"""Where a prompt ends and its choices begin, in tokens."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..tokenizer import opening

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
    turns = json.loads(messages)
    as_parts = needs_parts(tokenizer)
    asked = _rendered(tokenizer, turns, as_parts, add_generation_prompt=True)
    if not at_answer:
        return asked
    return before_answer(asked, _rendered(tokenizer, [*turns, ANSWER_TURN], as_parts))


def needs_parts(tokenizer: "PreTrainedTokenizerBase") -> bool:
    """Whether the template shows a turn only as a list of parts, as some that take images do."""
    marker = ANSWER_TURN["content"]
    fault = InputError("The model's chat template leaves the question out of the prompt.")
    for as_parts in (False, True):
        try:
            if marker in _rendered(tokenizer, [{"role": "user", "content": marker}], as_parts):
                return as_parts
        except InputError as error:
            fault = error
    raise fault


def _rendered(
    tokenizer: "PreTrainedTokenizerBase", turns: list[dict], as_parts: bool, **options: Any
) -> str:
    from jinja2 import TemplateError

    today = r"""strftime_now\(\s*(['"])(.*?)\1\s*\)"""
    template = tokenizer.get_chat_template()
    template = re.sub(today, lambda call: repr(CHAT_DATE.strftime(call[2])), template)
    if "strftime_now(" in template:
        raise InputError("This chat template reads the clock in a way that cannot be held fixed.")
    if as_parts:
        turns = [turn | {"content": [{"type": "text", "text": turn["content"]}]} for turn in turns]
    try:
        return str(
            tokenizer.apply_chat_template(turns, chat_template=template, tokenize=False, **options)
        )
    except (TemplateError, TypeError) as error:
        raise InputError(f"The model's chat template refuses this dialogue: {error}") from None


def before_answer(asked: str, finished: str) -> str:
    before = finished.rpartition(ANSWER_TURN["content"])[0]
    return before if before and before.split() != asked.split() else asked


def shared(a: Sequence[object], b: Sequence[object]) -> int:
    """How many tokens two texts have in common at their start."""
    pairs = enumerate(zip(a, b, strict=False))
    return next((i for i, (x, y) in pairs if x != y), min(len(a), len(b)))


def _start_token(tokenizer: "PreTrainedTokenizerBase") -> int:
    for token in (tokenizer.bos_token_id, tokenizer.eos_token_id):
        if token is not None:
            return int(token)
    raise InputError(
        "Scoring without a prompt needs a BOS or EOS token; the tokenizer has neither."
    )
