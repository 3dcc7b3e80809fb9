"""What a back end is given, and in which order."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..problems.plan import digest


@dataclass(frozen=True)
class Request:
    key: str
    prompt: str  # the text; or under `chat`, a dialogue in JSON
    joiner: str
    choices: Sequence[str]
    chat: bool
    position: int  # of its row
    size: int  # tokens to compute: a guess, until a back end has measured it
    length: int = 0  # of the prompt and what follows it, once measured
    tokens: Any = None
    new_tokens: int | None = None  # the most to generate

    def up_to_its_end(self, text: str) -> tuple[str, bool]:
        """A reply, and whether it has ended. Outside a chat, a blank line ends it."""
        found = None if self.chat else re.search(r"(?<=[^\s:])[ \t]*\n\n", text)
        return (text[: found.start()], True) if found else (text, False)


Record = dict[str, Any]
# A back end is one function. Given requests, it yields each one's key and record as it finishes.
Backend = Callable[[list[Request]], Iterator[tuple[str, Record]]]


def problem_order(ids: Iterable[Any], seed: int) -> list[Any]:
    """A seeded random order, in which any two problems keep their places whatever else is there."""
    return sorted(set(ids), key=lambda name: digest(seed, name))


def in_order(requests: Iterable[Request], ids: pd.Series, seed: int) -> list[Request]:
    """Whole problems in random order, so that what is finished is always a fair, paired sample.

    The longest row goes first: a lack of memory shows at once, and one audit covers the others.
    """
    rank = {name: place for place, name in enumerate(problem_order(ids, seed))}
    places = [rank[name] for name in ids]
    queue = sorted(requests, key=lambda request: places[request.position])
    if queue:
        queue.insert(0, queue.pop(max(range(len(queue)), key=lambda i: queue[i].length)))
    return queue
