"""How much of a language model's StateBench score belongs to the prompt's format."""

from .analysis.answer_tokens import answer_tokens
from .analysis.captions import caption
from .analysis.contrasts import average, contrast
from .analysis.factors import factors, positions
from .analysis.grading import grade
from .analysis.power import power, problems_needed
from .analysis.spread import rankings, spread
from .analysis.statistics import holm, paired_test
from .analysis.tables import accuracy, compare, flips
from .errors import InputError
from .lm_eval import export_task, load_samples
from .output import plot, show
from .output.export import export, figure_folder
from .problems.asking import ask
from .problems.baselines import baselines
from .problems.dataset import load_pool
from .problems.formats.templates import templates
from .problems.formats.wording import FORMATS, variant
from .problems.generator.programs import from_programs
from .problems.generator.regenerate import generate
from .problems.render import render
from .problems.sampling import funnel, sample
from .problems.verify import verify
from .questions.load import load
from .questions.read import questions
from .questions.reformat import reformat
from .report import report
from .scoring.answer import answer
from .scoring.estimate import estimate
from .scoring.models.folders import checkpoints
from .scoring.record import record
from .scoring.score import score
from .scoring.servers.server import Server
from .scoring.store.inventory import inventory
from .scoring.store.shipped import MODELS, stored
from .study import Study
from .watch import watch

__version__ = "0.6.0"
__all__ = [
    "FORMATS",
    "InputError",
    "MODELS",
    "Server",
    "Study",
    "accuracy",
    "answer",
    "answer_tokens",
    "ask",
    "average",
    "baselines",
    "caption",
    "checkpoints",
    "compare",
    "contrast",
    "estimate",
    "export",
    "export_task",
    "factors",
    "figure_folder",
    "flips",
    "from_programs",
    "funnel",
    "generate",
    "grade",
    "holm",
    "inventory",
    "load",
    "load_pool",
    "load_samples",
    "paired_test",
    "plot",
    "positions",
    "power",
    "problems_needed",
    "questions",
    "rankings",
    "record",
    "reformat",
    "render",
    "report",
    "sample",
    "score",
    "show",
    "spread",
    "stored",
    "templates",
    "variant",
    "verify",
    "watch",
]
