"""How much of a language model's StateBench score belongs to the prompt's format."""

from importlib import import_module
from typing import Any

from . import aliases

# Each name is imported when it is first used, so a leaf that is deleted takes only its own along.
_HOMES = {
    "problems.load": "load load_pool",
    "problems.regenerate": "generate render",
    "problems.wording": "FORMATS variant",
    "problems.labels": "verify",
    "problems.sampling": "funnel sample",
    "problems.templates": "templates",
    "problems.asking": "ask",
    "problems.questions": "questions",
    "problems.reformat": "reformat",
    "scoring.committed": "MODELS",
    "scoring.scores": "estimate score stored",
    "scoring.answers": "answer",
    "scoring.recording": "record",
    "scoring.server": "Server",
    "scoring.harness": "export_task load_samples",
    "analysis.grading": "grade",
    "analysis.tables": "accuracy compare flips",
    "analysis.statistics": "holm paired_test",
    "analysis.effects": "effects",
    "analysis.power": "power problems_needed",
    "analysis.baselines": "baselines",
    "analysis.answer_tokens": "answer_tokens losses",
    "analysis.spread": "factors rankings spread",
    "plot.export": "export figure_folder",
    "study": "Study",
    "watching": "watch",
    "project.reporting": "report",
}
_NAMES = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = [*sorted(_NAMES), "panel", "plot", "show"]  # noqa: F822


def __getattr__(name: str) -> Any:
    if name in _NAMES:
        return getattr(import_module(f".{_NAMES[name]}", __name__), name)
    return aliases.submodule(__name__, name)


def __dir__() -> list[str]:
    return __all__
