"""How much of a language model's StateBench score belongs to the prompt's format."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import aliases
from .analysis.answer_tokens import answer_tokens, losses
from .scoring.committed import MODELS
from .plot.export import export, figure_folder
from .scoring.harness import export_task, load_samples
from .problems.labels import verify
from .problems.regenerate import generate, render
from .problems.load import load, load_pool
from .problems.wording import FORMATS, variant
from .analysis.power import power, problems_needed
from .problems.sampling import funnel, sample
from .scoring.scores import estimate, score, stored
from .analysis.baselines import baselines
from .analysis.statistics import holm, paired_test
from .analysis.tables import accuracy, flips, grade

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
    return aliases.submodule(__name__, name)
