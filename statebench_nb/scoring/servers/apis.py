"""What each kind of server is asked, and what it is checked for."""

import json
import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from urllib.parse import urlencode

from ...errors import ModelError, warn
from ...rows import Row
from ..requests import Record, Request
from ..tokens import ANSWER_TURN, CHAT_DATE, before_answer, shared, split
from .http import Connection, Denied, Refused

_PADDING = "one two three four five six seven eight "


class OpenAI:
    """Any server with OpenAI's routes. vLLM and SGLang score given text through `echo`."""

    def __init__(self, call: Connection, name: str | None) -> None:
        self.call = call
        self.name = name or ""
        try:
            models = {entry["id"]: entry for entry in call("/v1/models")["data"]}
        except (Refused, Denied, KeyError, TypeError) as error:  # a key may lack the right to list
            if isinstance(error, Denied) and not name:
                raise Denied(f"{error} If it may not list models, name one with model=.") from None
            models = {self.name: {}} if name else {}
        if not name and len(models) == 1:
            [self.name] = models
        if self.name not in models:
            offered = f"It serves {', '.join(models):.300}" if models else "It lists no models"
            raise ModelError(f"Name the model to use at {call.url}, with model=. {offered}.")
        listed = models[self.name]
        self.limit: float = listed.get("max_model_len") or math.inf
        self.reported: object = self.name, {k: listed.get(k) for k in ("root", "parent", "meta")}
        self.greedy: Row = {"temperature": 0}
        if listed.get("max_model_len"):  # vLLM and SGLang take the model's own penalty by default
            self.greedy["repetition_penalty"] = 1
        self.length_option = "max_tokens"
        self.uncut = 0  # bytes in the longest prompt that it is known to have read whole
        self.is_ollama = False
        with suppress(ModelError, TypeError):
            self.is_ollama = not listed.get("max_model_len") and "models" in call("/api/tags")

    def measured(self, request: Request) -> Request:
        if self.is_ollama and not request.chat:
            raise ModelError(
                "Ollama puts every prompt in a chat. Use ask(rows, chat=True) and `answer`."
            )
        if self.limit == math.inf:
            return request
        texts = [request.prompt + request.joiner + choice for choice in request.choices or [""]]
        bodies = (
            [{"messages": json.loads(request.prompt)}]
            if request.chat
            else [{"prompt": t} for t in texts]
        )
        try:
            counts = [self.call("/tokenize", model=self.name, **body)["count"] for body in bodies]
        except (Refused, KeyError, TypeError):  # it will refuse what is too long itself
            return request
        return replace(request, length=max(counts) + bool(request.choices))  # `echo` writes a token

    def scored(self, request: Request) -> Record:
        if request.chat or not request.prompt:
            raise ModelError(
                "Through `echo`, a server scores neither a chat nor pmi. Use `answer`."
            )
        texts = [request.prompt, *(request.prompt + request.joiner + c for c in request.choices)]
        (prompt, _), *wholes = map(self._echo, texts)
        cut = min(min(shared(prompt, tokens), len(tokens) - 1) for tokens, _ in wholes)
        logliks = [values[cut:] for _, values in wholes]
        return {"token_logliks": logliks, "prompt_tokens": len(prompt), "path": "echo"}

    def generated(self, request: Request) -> Record:
        reply = self._completion(request)
        [choice] = reply["choices"]
        read = (reply.get("usage") or {}).get("prompt_tokens")
        if request.key and not request.tokens.context:  # no probe, and not counted by us
            self._check_uncut(request, read)
        message = choice["message"] if request.chat else {"content": choice["text"]}
        text, ended = request.cut_at_its_end(message["content"] or "")
        thought = message.get("reasoning_content") or message.get("reasoning")
        if thought:
            text = f"<think>{thought}" + (f"</think>{text}" if text else "")
        cut_off = not ended and choice.get("finish_reason") == "length"
        return {"generated": text, "cut_off": cut_off, "prompt_tokens": read}

    def rendering(self) -> object:
        """What its chat template makes of a dialogue, if it says."""
        return None

    def _check_uncut(self, request: Request, read: int | None) -> None:
        """A server that cuts a prompt, or drops early messages, reads no more of a longer one."""
        size = len(request.prompt.encode())
        if read is None:
            if not self.uncut:
                warn(f"{self.call.url} does not count a prompt's tokens, so a cut would go unseen.")
        elif size > self.uncut or size > 5 * read:  # shorter and no sparser than one that was whole
            longer = _PADDING + request.prompt
            if request.chat:
                first, *rest = json.loads(request.prompt)
                longer = json.dumps([first | {"content": _PADDING + first["content"]}, *rest])
            try:
                usage = self._completion(replace(request, prompt=longer, new_tokens=16))["usage"]
            except Refused:  # one that refuses what is too long cuts nothing
                usage = {"prompt_tokens": math.inf}
            if usage["prompt_tokens"] <= read:
                raise ModelError(
                    f"{self.call.url} reads only {read:,} tokens of a longer prompt. Raise its "
                    "window (for Ollama, OLLAMA_CONTEXT_LENGTH), or use shorter problems."
                )
        self.uncut = max(self.uncut, size)

    def _completion(self, request: Request) -> Row:
        options = {"model": self.name, self.length_option: request.new_tokens, **self.greedy}
        try:
            if request.chat:
                return self.call(
                    "/v1/chat/completions", messages=json.loads(request.prompt), **options
                )
            return self.call("/v1/completions", prompt=request.prompt, **options)
        except Refused as error:
            if "max_completion_tokens" in error.body and "max_tokens" in options:
                self.length_option = "max_completion_tokens"
            elif "temperature" in error.body and "temperature" in options:
                warn(f"{self.name} refuses temperature 0, so its answers are sampled, not greedy.")
                self.greedy = {}
            elif request.chat:
                raise
            else:
                raise Refused(f"{error} If it only chats, use ask(rows, chat=True).") from None
        return self._completion(request)

    def _echo(self, text: str) -> tuple[list[str], list[float]]:
        options = {"echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}
        reply = self.call("/v1/completions", model=self.name, prompt=text, **options)
        [choice] = reply["choices"]
        usage = reply["usage"]
        tokens = choice["logprobs"]["tokens"]
        values = choice["logprobs"]["token_logprobs"]
        count = usage["prompt_tokens"]
        complete = len(values) == len(tokens) == count + usage["completion_tokens"]
        if text not in choice["text"] or not complete:
            raise Refused("it ignores `echo`, or cuts the prompt.")
        return tokens[:count], values[:count]


class LlamaCpp(OpenAI):
    """It ignores `echo`, but reports a forced token's probability before the force."""

    # Llama 3's templates take this in place of today's date.
    _UNDATED: Row = {"date_string": f"{CHAT_DATE:%d %b %Y}"}

    def __init__(self, listed: OpenAI) -> None:
        vars(self).update(vars(listed))
        props = self.call(f"/props?{urlencode({'model': self.name})}")  # a router needs the name
        self.limit = (props["default_generation_settings"]["n_ctx"] or math.inf) - 1
        self.reported = self.reported, props.get("build_info"), props.get("chat_template")
        # With this one sampler, the penalties that it was started with play no part.
        self.greedy = {"temperature": 0, "samplers": ["top_k"], "top_k": 1}
        self.greedy["chat_template_kwargs"] = self._UNDATED
        self.is_ollama = False

    def measured(self, request: Request) -> Request:
        prompt = request.prompt
        if request.chat:
            prompt = self._in_template(json.loads(prompt), at_answer=len(request.choices) > 0)
        texts = [prompt, *(prompt + request.joiner + choice for choice in request.choices)]
        of_prompt, *wholes = map(self._tokens, texts)
        marked = self._tokens("a", special=True)
        start = marked[: marked.index(self._tokens("a")[0])]
        row = split(of_prompt, wholes, start)
        if not row.context:
            raise ModelError(
                "This server's model has no BOS token, so it cannot score without a prompt."
            )
        return replace(request, tokens=row, length=row.length, size=row.size)

    def scored(self, request: Request) -> Record:
        row = request.tokens
        logprobs: dict[tuple[int, ...], float] = {}  # of each opening of a choice
        for choice in sorted(row.choices):
            for path in (tuple(choice[:n]) for n in range(1, len(choice) + 1)):
                if path not in logprobs:
                    # The probe starts from an empty cache, so that it always rounds alike.
                    cached = bool(logprobs or request.key)
                    logprobs[path] = self._next_token(row.context + [*path[:-1]], path[-1], cached)
        scored = [[logprobs[tuple(c[:n])] for n in range(1, len(c) + 1)] for c in row.choices]
        return {"token_logliks": scored, "prompt_tokens": row.prompt_tokens, "path": "forced"}

    def rendering(self) -> object:
        turns = [{"role": "user", "content": "A"}, ANSWER_TURN, {"role": "user", "content": "B"}]
        with suppress(ModelError):
            return [self._in_template(turns, at_answer) for at_answer in (False, True)]
        return None

    def _in_template(self, turns: list[dict[str, str]], at_answer: bool) -> str:
        switches = self._UNDATED | ({"enable_thinking": False} if at_answer else {})
        render = partial(
            self.call, "/apply-template", model=self.name, chat_template_kwargs=switches
        )
        opening = str(render(messages=turns)["prompt"])
        if not at_answer:
            return opening
        with suppress(Refused):  # it continues a last turn of the assistant's
            opening = before_answer(opening, render(messages=[*turns, ANSWER_TURN])["prompt"])
        if opening.rstrip().endswith("<think>"):
            raise ModelError(
                "This server would score each choice inside the model's reasoning. "
                "Score the model locally, or use `answer`."
            )
        return opening

    def _tokens(self, text: str, special: bool = False) -> list[int]:
        return self.call("/tokenize", model=self.name, content=text, add_special=special)["tokens"]

    def _next_token(self, prompt: list[int], token: int, cached: bool) -> float:
        options = {"n_predict": 1, "n_probs": 1, "temperature": 0, "cache_prompt": cached}
        reply = self.call(
            "/completion", model=self.name, prompt=prompt, logit_bias=[[token, 1000]], **options
        )
        [made] = reply.get("completion_probabilities") or [{}]
        cut = reply["truncated"] or reply["tokens_evaluated"] != len(prompt)
        if made.get("id") != token or cut:
            raise Refused(
                "llama.cpp cut a prompt, or gave no probability for a token, as it does for part "
                "of a character. Score this model locally."
            )
        return float(made["logprob"])


def api_of(call: Connection, name: str | None) -> OpenAI:
    listed = OpenAI(call, name)
    with suppress(ModelError, KeyError, TypeError):
        return LlamaCpp(listed)
    return listed
