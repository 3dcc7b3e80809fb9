"""A model in this process, as a back end."""

from dataclasses import replace

from ...errors import ModelError
from ...tokenizer import processors_template
from ..requests import Request, Results
from ..tokens import encode
from .adapters import embedded_tokens
from .architecture import max_length, note_on_limit, text_config
from .devices import pick_device
from .generation import greedy
from .loading import Loader
from .scorer import Scorer


class Local:
    """Holds the model's config and tokenizer. Its weights are loaded only while it computes."""

    def __init__(self, loader: Loader, stoppable: bool = False) -> None:
        config = loader.config()
        self.loader = loader
        self.stoppable = stoppable
        self.limit = max_length(config)
        self.note_on_limit = note_on_limit(config)
        self.tokenizer = loader.tokenizer()
        self.vocabulary = text_config(config).vocab_size
        if loader.identity.adapter:
            self.vocabulary = embedded_tokens(loader.identity.adapter) or self.vocabulary

    @property
    def device(self) -> object:
        """Found only when this process computes: Dask's workers may have devices that it lacks."""
        return pick_device(
            self.loader.device or getattr(self.loader.identity.source, "device", None)
        )

    def measured(self, request: Request) -> Request:
        """With its tokens, so that its length is known before any weights are loaded."""
        if request.chat and not self.tokenizer.chat_template:
            self.tokenizer.chat_template = self._other_template()
        row = encode(self.tokenizer, request.prompt, request.joiner, request.choices, request.chat)
        if max(map(max, [row.context, *row.choices])) >= self.vocabulary:
            raise ModelError(f"The tokenizer makes tokens that {self.loader.identity.label} lacks.")
        return replace(request, tokens=row, length=row.length, size=row.size)

    def score(self, requests: list[Request]) -> Results:
        rows = {request.key: request.tokens for request in requests}
        return self.loader.stream(lambda model: Scorer(model).records(rows, self.stoppable))

    def answer(self, requests: list[Request]) -> Results:
        return self.loader.stream(lambda model: greedy(model, self.tokenizer, requests))

    def _other_template(self) -> str:
        identity = self.loader.identity
        # Only the model's own files are in its fingerprint, and not those of a given tokenizer.
        given = hasattr(identity.tokenizer, "get_vocab")
        template = None if given else processors_template(self.tokenizer)
        if not template:
            raise ModelError(
                f"{identity.label} has no chat template. Use its instruction-tuned sibling, or ask "
                "without chat=True."
            )
        return template
