"""A model in this process, as a back end."""

from dataclasses import replace
from functools import cached_property

from transformers import PreTrainedTokenizerBase

from ...errors import ModelError
from ..requests import Request, Results
from ..tokens import encode
from .architecture import max_length, text_config
from .devices import pick_device
from .loading import Loader
from .scorer import Scorer


class Local:
    def __init__(self, loader: Loader, stoppable: bool = False) -> None:
        self.loader, self.config = loader, loader.config()
        self.limit, self.stoppable = max_length(self.config), stoppable
        self.device = pick_device(loader.device or getattr(loader.identity.source, "device", None))

    @cached_property
    def tokenizer(self) -> PreTrainedTokenizerBase:
        return self.loader.tokenizer()

    def measured(self, request: Request) -> Request:
        """With its tokens, so that its length is known before any weights are loaded."""
        label = self.loader.identity.label
        if request.chat and not self.tokenizer.chat_template:
            raise ModelError(
                f"{label} has no chat template. Use its instruction-tuned sibling, or ask without "
                "chat=True."
            )
        row = encode(self.tokenizer, request.prompt, request.joiner, request.choices, request.chat)
        if max(map(max, [row.context, *row.choices])) >= text_config(self.config).vocab_size:
            raise ModelError(f"The tokenizer makes tokens that {label} lacks.")
        return replace(request, tokens=row, length=row.length, size=row.size)

    def score(self, requests: list[Request]) -> Results:
        rows = {request.key: request.tokens for request in requests}
        return self.loader.stream(lambda model: Scorer(model).records(rows, self.stoppable))
