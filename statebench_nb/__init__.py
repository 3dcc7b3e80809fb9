"""How much of a language model's StateBench score belongs to the prompt's format."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .answer_parts import answer_tokens, losses
from .checkout import MODELS
from .exporting import export, figure_folder
from .harness import export_task, load_samples
from .problems.labels import verify
from .problems.regenerate import generate, render
from .problems.sources import load, load_pool
from .problems.wording import FORMATS, variant
from .sample_size import power, problems_needed
from .sampling import funnel, sample
from .scoring.scores import estimate, score, stored
from .shortcuts import baselines
from .statistics import holm, paired_test
from .tables import accuracy, flips, grade

if TYPE_CHECKING:
    from . import plot, show

__all__ = [
    "FORMATS",
    "MODELS",
    "accuracy",
    "answer_tokens",
    "baselines",
    "estimate",
    "export",
    "export_task",
    "figure_folder",
    "flips",
    "funnel",
    "generate",
    "grade",
    "holm",
    "load",
    "load_pool",
    "load_samples",
    "losses",
    "paired_test",
    "plot",
    "power",
    "problems_needed",
    "render",
    "sample",
    "score",
    "show",
    "stored",
    "variant",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name in ("plot", "show"):  # Matplotlib and IPython are slow to import
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
