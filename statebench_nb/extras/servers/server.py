"""A running inference server, as a model: llama.cpp, vLLM, SGLang or any OpenAI-compatible one."""

import json
import math
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ...arguments import public
from ...columns import Row
from ...errors import ModelError
from ...problems.plan import digest
from ...scoring.identity import Identity
from ...scoring.requests import Record, Request, Results
from ...scoring.store import Shelf
from ...scoring.tokens import Encoded, shared, split
from .http import Connection, Refused

_PROBE = Request("", "Enter 98 in cell B1. Cell B1", " ", ["holds 98"], False, 0, 0)


class Server:
    """Goes wherever a model goes. `model` chooses among several that it serves.

    A key is read from the environment variable `key_variable`, and is sent to `url` alone.
    """

    @public
    def __init__(
        self,
        url: str,
        model: str | None = None,
        *,
        key_variable: str = "STATEBENCH_API_KEY",
        concurrency: int = 4,
        timeout: float = 600,
    ) -> None:
        parts = urlsplit(str(url))
        if parts.username or parts.password or parts.query:
            raise ModelError(
                f"An address holds no credentials or query. Put a key in ${key_variable}."
            )
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ModelError("A server's address looks like http://localhost:8080.")
        self.url, self.model, self.concurrency = (
            str(url).rstrip("/").removesuffix("/v1"),
            model,
            concurrency,
        )
        self.key_variable, self.timeout = key_variable, timeout

    def __repr__(self) -> str:
        return f"{self.model or 'server'}@{urlsplit(self.url).netloc}"

    def identify(self, store: str | Path | None) -> Identity:
        """By what it reports and what it puts out, so another model at this address is a miss."""
        served = _Served(self)
        revision = f"server-{digest(served.reported, served.fingerprint)[:24]}"
        label = f"{served.name}@{urlsplit(self.url).netloc}"
        return Identity(label, revision, Shelf(revision, store), served, dtype="server")


class _Served:
    """The model that a server has now, and the way in which it can be scored, if any."""

    pace = None  # unknown until rows have been timed

    def __init__(self, server: Server) -> None:
        self.call = Connection(server.url, server.key_variable, server.timeout)
        self.concurrency, self.name, self.limit = server.concurrency, server.model or "", math.inf
        self.logprobs: Callable[[Request], Record] | None = None
        self.reported: object = self._listed()
        with suppress(ModelError, KeyError, TypeError):
            props = self.call("/props")  # only llama.cpp has this
            self.limit = props["default_generation_settings"]["n_ctx"] - 1
            self.reported = self.reported, props.get("build_info"), props.get("chat_template")
            # One row at a time, so that its prompt stays in the server's cache.
            self.logprobs, self.concurrency = self._forced, 1
        self.logprobs = self.logprobs or self._echoed
        try:
            self.fingerprint = self._probe()
        except Refused as error:
            self.logprobs, self.why_not = None, str(error)
            self.fingerprint = self._probe()

    def measured(self, request: Request) -> Request:
        if self.logprobs != self._forced:  # other servers refuse what is too long themselves
            return request
        prompt = request.prompt
        if request.chat:
            prompt = self.call("/apply-template", messages=json.loads(prompt))["prompt"]
        texts = [prompt, *(prompt + request.joiner + choice for choice in request.choices)]
        own, *wholes = (self.call("/tokenize", content=text)["tokens"] for text in texts)
        marked, plain = (
            self.call("/tokenize", content="a", add_special=s)["tokens"] for s in (True, False)
        )
        row = split(own, wholes, marked[: marked.index(plain[0])])
        if not row.context:
            raise ModelError(
                "This server's model has no BOS token, so it cannot score without a prompt."
            )
        return replace(request, tokens=row, length=row.length, size=row.size)

    def score(self, requests: list[Request]) -> Results:
        if self.logprobs is None:
            raise ModelError(
                f"The server at {self.call.url} cannot score given text: {self.why_not} It can "
                "generate, so use `answer`."
            )
        return self._each(self.logprobs, requests)

    def answer(self, requests: list[Request]) -> Results:
        return self._each(self._generated, requests)

    def _each(self, work: Callable[[Request], Record], requests: list[Request]) -> Results:
        pool, waiting = ThreadPoolExecutor(self.concurrency), iter(requests)
        running: dict[Future[Record], str] = {}
        try:
            while True:
                for request in islice(waiting, self.concurrency - len(running)):
                    running[pool.submit(self._understood, work, request)] = request.key
                if not running:
                    return
                done = wait(running, return_when=FIRST_COMPLETED).done
                self._check_unchanged()
                for future in sorted(done, key=lambda future: future.exception() is not None):
                    yield running.pop(future), future.result() | {"device": "server"}
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _listed(self) -> tuple[str, Row]:
        try:
            models = {entry["id"]: entry for entry in self.call("/v1/models")["data"]}
        except (Refused, KeyError, TypeError):
            models = {self.name: {}} if self.name else {}
        if not self.name and len(models) == 1:
            [self.name] = models
        if self.name not in models:
            offered = f"It serves {', '.join(models):.300}" if models else "It lists no models"
            raise ModelError(f"Name the model to use at {self.call.url}, with model=. {offered}.")
        self.limit = min(self.limit, models[self.name].get("max_model_len") or math.inf)
        return self.name, {key: models[self.name].get(key) for key in ("root", "parent", "meta")}

    def _probe(self) -> Any:
        if self.logprobs is None:
            question = json.dumps([{"role": "user", "content": "Name three rivers."}])
            asked = replace(_PROBE, prompt=question, chat=True, new_tokens=16)
            return self._understood(self._generated, asked)["generated"]
        [values] = self._understood(self.logprobs, self.measured(_PROBE))["token_logliks"]
        return [round(value, 3) for value in values]

    def _check_unchanged(self) -> None:
        """Retries can bridge a restart, after which another model may answer at this address."""
        if self.logprobs:
            now = self._probe()
            if len(now) != len(self.fingerprint) or math.dist(now, self.fingerprint) > 0.3:
                raise ModelError(
                    f"The model at {self.call.url} has changed. Run again to score the new one."
                )

    def _understood(self, work: Callable[[Request], Record], request: Request) -> Record:
        try:
            record = work(request)
            for values in record.get("token_logliks", ()):
                if not values or max(values) > 1e-4 or (len(values) > 1 and not any(values)):
                    raise Refused("its log-probabilities are missing, positive or all zero.")
            return record
        except (LookupError, TypeError, AttributeError) as error:
            raise Refused(f"its reply lacks what was asked for ({error!r}).") from None

    def _forced(self, request: Request) -> Record:
        """llama.cpp ignores `echo`, but reports a forced token's probability before the force."""
        row: Encoded = request.tokens
        found: dict[tuple[int, ...], float] = {}
        for choice in sorted(row.choices):
            for path in (tuple(choice[:n]) for n in range(1, len(choice) + 1)):
                if path not in found:
                    # The probe starts from an empty cache, so that it always rounds alike.
                    cached = bool(found) or request.key != _PROBE.key
                    found[path] = self._next_token(row.context + [*path[:-1]], path[-1], cached)
        scored = [[found[tuple(c[:n])] for n in range(1, len(c) + 1)] for c in row.choices]
        return {"token_logliks": scored, "prompt_tokens": row.prompt_tokens, "path": "forced"}

    def _next_token(self, prompt: list[int], token: int, cached: bool) -> float:
        options = {"n_predict": 1, "n_probs": 1, "temperature": 0, "cache_prompt": cached}
        reply = self.call("/completion", prompt=prompt, logit_bias=[[token, 1000]], **options)
        [made] = reply.get("completion_probabilities") or [{}]
        if (
            made.get("id") != token
            or reply["truncated"]
            or reply["tokens_evaluated"] != len(prompt)
        ):
            raise Refused(
                "llama.cpp cut a prompt, or gave no probability for a token, as it does for part "
                "of a character. Score this model locally."
            )
        return float(made["logprob"])

    def _echoed(self, request: Request) -> Record:
        if request.chat or not request.prompt:
            raise ModelError(
                "Through `echo`, a server scores neither a chat nor pmi. Use `answer`."
            )
        texts = [request.prompt, *(request.prompt + request.joiner + c for c in request.choices)]
        (own, _), *wholes = map(self._echo, texts)
        cut = min(min(shared(own, tokens), len(tokens) - 1) for tokens, _ in wholes)
        return {
            "token_logliks": [values[cut:] for _, values in wholes],
            "prompt_tokens": len(own),
            "path": "echo",
        }

    def _echo(self, text: str) -> tuple[list[str], list[float]]:
        options = {"echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}
        reply = self.call("/v1/completions", model=self.name, prompt=text, **options)
        [choice], usage = reply["choices"], reply["usage"]
        tokens, values = choice["logprobs"]["tokens"], choice["logprobs"]["token_logprobs"]
        count = usage["prompt_tokens"]
        if (
            text not in choice["text"]
            or not len(values) == len(tokens) == count + usage["completion_tokens"]
        ):
            raise Refused("it ignores `echo`, or cuts the prompt.")
        return tokens[:count], values[:count]

    def _generated(self, request: Request) -> Record:
        options = {"model": self.name, "max_tokens": request.new_tokens, "temperature": 0}
        if request.chat:
            [choice] = self.call(
                "/v1/chat/completions", messages=json.loads(request.prompt), **options
            )["choices"]
            text = choice["message"]["content"] or ""
        else:
            try:
                [choice] = self.call("/v1/completions", prompt=request.prompt, **options)["choices"]
            except Refused as error:
                raise Refused(f"{error} If it only chats, use ask(rows, chat=True).") from None
            text = choice["text"]
        text, ended = request.cut_at_its_end(text)
        return {"generated": text, "cut_off": not ended and choice.get("finish_reason") == "length"}
