"""What a back end is given, and in which order."""

import re
from collections.abc import Callable, Generator, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import pandas as pd

from ..rows import Row, digest
from .tokens import Encoded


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
    tokens: Encoded = Encoded([], [], 0)  # once measured, where the back end has a tokenizer
    new_tokens: int | None = None  # the most to generate
    older_keys: tuple[str, ...] = ()  # under which earlier releases stored this row

    def cut_at_its_end(self, text: str) -> tuple[str, bool]:
        """A reply, and whether it has ended. Outside a chat, the start of a new problem ends it."""
        opening = re.match(r"\s*(.{2,20}?:|.{20})", self.prompt)  # such as "Question:"
        again = (
            opening and not self.chat and re.search(rf"(?<=\S)\s*\n{re.escape(opening[1])}", text)
        )
        return (text[: again.start()], True) if again else (text, False)


Record = Row
# A back end is one function. Given requests, it yields each one's key and record as it finishes.
Results = Generator[tuple[str, Record], None, None]
Backend = Callable[[list[Request]], Results]


class Source(Protocol):
    """What computes for a model: this process, or a server."""

    limit: float  # the most tokens that it reads
    note_on_limit: str  # what a user should know who meets it

    @property
    def device(self) -> object: ...

    def measured(self, request: Request) -> Request: ...

    def score(self, requests: list[Request]) -> Results: ...

    def answer(self, requests: list[Request]) -> Results: ...


def problem_order(ids: Iterable[Hashable], seed: int) -> list[Hashable]:
    """A seeded random order, in which any two problems keep their places whatever else is there."""
    return sorted(set(ids), key=lambda name: digest(seed, name))


def in_order(
    requests: Iterable[Request], ids: pd.Series, seed: int, longest_first: bool = True
) -> list[Request]:
    """Whole problems in random order, so that what is finished is always a fair, paired sample.

    The longest row goes first: a lack of memory shows at once, and one audit covers the others.
    """
    rank = {name: place for place, name in enumerate(problem_order(ids, seed))}
    places = [rank[name] for name in ids]
    queue = sorted(requests, key=lambda request: places[request.position])
    if queue and longest_first:
        queue.insert(0, queue.pop(max(range(len(queue)), key=lambda i: queue[i].length)))
    return queue
