"""How much of a language model's StateBench score belongs to the prompt's format."""

from . import plot, show
from .analysis.answer_tokens import answer_tokens
from .analysis.captions import caption
from .analysis.factors import factors, positions
from .analysis.grading import grade
from .analysis.power import power, problems_needed
from .analysis.spread import rankings, spread
from .analysis.statistics import holm, paired_test
from .analysis.tables import accuracy, compare, flips
from .errors import InputError
from .export import export, figure_folder
from .harness import export_task, load_samples
from .problems.asking import ask
from .problems.baselines import baselines
from .problems.dataset import load_pool
from .problems.labels import verify
from .problems.regenerate import generate, render
from .problems.sampling import funnel, sample
from .problems.templates import templates
from .problems.wording import FORMATS, variant
from .questions.own_rows import load
from .questions.reformat import reformat
from .questions.shapes import questions
from .report import report
from .scoring.answers import answer
from .scoring.committed import MODELS, stored
from .scoring.estimate import estimate
from .scoring.folders import checkpoints
from .scoring.inventory import inventory
from .scoring.recording import record
from .scoring.scores import score
from .scoring.servers.server import Server
from .study import Study
from .watch import watch

__version__ = "0.5.0"
