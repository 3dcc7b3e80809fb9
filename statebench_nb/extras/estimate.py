"""How long a job will take: time a few of its rows, and scale by the tokens in the rest."""

from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter

import pandas as pd

from ..arguments import public
from ..columns import Row
from ..scoring.backends import Models, Tokenizer
from ..scoring.job import Job
from ..scoring.progress import Live, Progress
from ..scoring.run import Follower, follow_job, prepare
from ..scoring.scores import Dtype, jobs_for

_TRIAL_SECONDS, _TRIAL_ROWS = 8, 12  # the trial ends at whichever comes first


@public
def estimate(
    rows: pd.DataFrame,
    model: Models,
    joiner: str = "\n",
    pmi: bool = False,
    store: str | Path | None = None,
    *,
    tokenizer: Tokenizer = None,
    revision: str | None = None,
    device: str | None = None,
    dtype: Dtype = "float32",
    skip_too_long: bool = False,
    trust_remote_code: bool = False,
) -> pd.DataFrame:
    """What `score` has left to do: each model's `rows`, `tokens` and `seconds`.

    A few rows are scored, to time them on this machine, and are stored like any others.

    Args:
        rows: A table of prompts and choices.
        model: A Hub name, `name@revision`, a folder, a `Server`, a loaded model, or a list of
            those.
        joiner: The text between prompt and choice.
        pmi: Also score the choices with no prompt, for `rule="pmi"`.
        store: The folder for stored results; by default your cache folder.
        tokenizer: For a loaded model, or a folder that has none: a name, a folder or a tokenizer.
        revision: A Hub model's branch, tag or commit.
        device: Such as "cpu" or "cuda:1"; by default a GPU if there is one.
        dtype: "float32", "bfloat16" or "float16".
        skip_too_long: Leave out problems that a model cannot fit, in place of an error.
        trust_remote_code: Let a model run code of its own.

    >>> sb.estimate(rows, sb.MODELS).rows.tolist()
    [0, 0]
    """
    jobs = jobs_for(rows, model, joiner, pmi, store, tokenizer, revision, dtype)
    prepare(jobs, device, trust_remote_code, skip_too_long)
    return pd.DataFrame({"model": job.identity.label} | time_left(job) for job in jobs)


def time_left(job: Job) -> Row:
    """The rows, tokens and seconds that remain after the trial."""
    trial = _Trial(job, started=perf_counter())
    follow_job(trial, Live())
    return trial.left


@dataclass
class _Trial(Follower):
    started: float = 0
    done: int = 0
    left: Row = field(default_factory=lambda: {"rows": 0, "tokens": 0, "seconds": 0.0})

    def ending(self, progress: Progress | None) -> str | None:
        if not progress or not progress.rows or not progress.first:
            return None
        self.done += 1
        if self.done < _TRIAL_ROWS and progress.elapsed <= _TRIAL_SECONDS:
            return None
        # `score` will load the model again.
        seconds = progress.first - self.started + (progress.seconds_left or 0)
        self.left = {"rows": progress.rows, "tokens": progress.tokens, "seconds": seconds}
        return "timed"
