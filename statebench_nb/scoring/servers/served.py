"""The model that a server has now: how it is told from another, and checked while it works."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...errors import ModelError
from ..requests import Record, Request, Results
from .apis import LlamaCpp, api_of
from .http import Connection, Refused

_PROBE = Request("", "Enter 98 in cell B1. Cell B1", " ", ["holds 98"], False, 0, 0)
_RIVERS = "Name three rivers."
_STORY = "Invent a strange name for a town, and go on at once to describe its market."
_LEAST_TEXT = 40  # characters; many models agree on fewer


class Served:
    device = "the server"
    note_on_limit = ""

    def __init__(self, call: Connection, name: str | None, concurrency: int) -> None:
        self.api = api_of(call, name)
        self.why_not = ""  # why it cannot score given text, if it cannot
        self.limit = self.api.limit
        self.measured = self.api.measured
        # llama.cpp gets one row at a time, so that its prompt stays in the server's cache.
        self.concurrency = 1 if isinstance(self.api, LlamaCpp) else concurrency
        try:
            self._logliks()  # a first reply can differ from the later ones, which are cached
            self.fingerprint: object = self._logliks()
        except Refused as error:
            self.why_not = str(error)
            self._chat(_RIVERS, 16)
            self.fingerprint = self._chat(_RIVERS, 16)["generated"].rpartition("</think>")[2]

    @cached_property
    def chat_probe(self) -> object:
        """Its template's text; or else a reply to a chat, and the tokens that it made of that."""
        self._probe_chat()  # as for the fingerprint
        return self._probe_chat()

    @cached_property
    def cannot_be_told_apart(self) -> str:
        """Why not, if so. Asked once, so that whatever is stored is also checked."""
        if not self.why_not:
            return "" if self._scores_alike() else "gives one text different scores"
        if "temperature" not in self.api.greedy or self._probe_chat() != self.chat_probe:
            return "gives one question different answers"
        reply = self.chat_probe["generated"] if isinstance(self.chat_probe, dict) else ""
        return "" if len(reply) >= _LEAST_TEXT else "says too little of itself"

    def score(self, requests: list[Request]) -> Results:
        if self.why_not:
            raise ModelError(
                f"The server at {self.api.call.url} cannot score given text: {self.why_not} It can "
                "generate, so use `answer`."
            )
        return self._each(self.api.scored, requests)

    def answer(self, requests: list[Request]) -> Results:
        return self._each(self.api.generated, requests)

    def _each(self, work: Callable[[Request], Record], requests: list[Request]) -> Results:
        """In rounds. Between two, nothing is in flight, and the server is checked."""
        pool = ThreadPoolExecutor(self.concurrency)
        steady = not self.cannot_be_told_apart
        chats = any(request.chat for request in requests)
        try:
            for start in range(0, len(requests), self.concurrency):
                batch = requests[start : start + self.concurrency]
                futures = {r.key: pool.submit(_understood, work, r) for r in batch}
                done = sorted(futures, key=lambda key: futures[key].exception() is not None)
                if steady and futures[done[0]].exception() is None:
                    self._check_unchanged(chats)
                for key in done:
                    yield key, futures[key].result() | {"device": "server"}
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _check_unchanged(self, chats: bool) -> None:
        """Retries can bridge a restart, after which another model may answer at this address."""
        same = self.why_not or self._scores_alike()
        if same and (chats or self.why_not):
            same = any(self._probe_chat() == self.chat_probe for _ in range(3))
        if not same:
            raise ModelError(
                f"The model at {self.api.call.url} has changed. Run again to score the new one."
            )

    def _scores_alike(self) -> bool:
        """Within 0.001 nats a token. Other clients' requests can disturb one try."""
        tries = (np.array(self._logliks()) for _ in range(3))
        first = np.array(self.fingerprint)
        return any(now.shape == first.shape and abs(now - first).max() < 0.0015 for now in tries)

    def _logliks(self) -> list[float]:
        if self.api.is_ollama:
            raise Refused("Ollama gives log-probabilities only of what it writes.")
        [values] = _understood(self.api.scored, self.measured(_PROBE))["token_logliks"]
        return [round(value, 3) for value in values]

    def _probe_chat(self) -> object:
        if not self.why_not and isinstance(self.api, LlamaCpp):
            return self.api.rendering()
        try:
            return self._chat(_STORY, 64)
        except Refused:  # a base model has no chat
            return None

    def _chat(self, question: str, tokens: int) -> Record:
        turns = json.dumps([{"role": "user", "content": question}])
        asked = replace(_PROBE, prompt=turns, chat=True, new_tokens=tokens)
        return _understood(self.api.generated, asked)


def _understood(work: Callable[[Request], Record], request: Request) -> Record:
    try:
        record = work(request)
        for values in record.get("token_logliks", ()):
            if not values or max(values) > 1e-4 or (len(values) > 1 and not any(values)):
                raise Refused("its log-probabilities are missing, positive or all zero.")
        return record
    except (LookupError, TypeError, AttributeError) as error:
        raise Refused(f"its reply lacks what was asked for ({error!r}).") from None
