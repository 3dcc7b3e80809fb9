"""Where the core hands over to an extra, because the user's input asks for one.

The core imports no extra. Without one of these, only the input that is named beside it fails.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

_EXTRAS = {
    "ask": "asking.ways",  # `render` of rows that were asked another way
    "answer_jobs": "asking.answers",  # `Study.answer`
    "graded_replies": "asking.replies",  # rule="generated"
    "format_file": "hub",  # wording="hub"
    "named_tokenizer": "token_counts",  # `sample(tokenizer=name)`
    "in_folder": "folders",  # a folder as a model
    "in_folder_or_on_hub": "folders",
    "check_folder": "folders",
    "adopt": "adoption",  # a store from an earlier release
    "with_tokenizer": "loaded",  # a name or a folder, with `tokenizer=`
    "estimated_spread": "questions.budget",  # rows from `reformat(budget=…)`
    "estimated_range": "questions.budget",
    "of_loaded": "loaded",  # a model that is loaded already
    "Server": "servers.server",  # an address as a model
    "on_workers": "cluster",  # `score(client=…)`
    "record": "recording",  # `Study.record`
    "watch": "watching",  # `Study.watch`
}


def extra(name: str) -> Callable[..., Any]:
    return getattr(import_module(f".extras.{_EXTRAS[name]}", __package__), name)
