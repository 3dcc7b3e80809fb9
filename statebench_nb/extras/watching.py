"""Score until a comparison is decided, with statistics that allow for having looked."""

import json
import warnings
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from time import monotonic

import numpy as np
import pandas as pd

from .. import plot
from ..analysis.account import measure
from ..analysis.anytime import excludes, p_anytime
from ..analysis.grading import marked
from ..analysis.pairs import Side, matched
from ..analysis.tables import Pairs, compare
from ..arguments import public
from ..errors import InputError
from ..plot.export import as_html_image
from ..rows import optional, problem_ids
from ..scoring.backends import Models, Tokenizer
from ..scoring.job import Job
from ..scoring.progress import Progress
from ..scoring.requests import problem_order
from ..scoring.run import Follower, run
from ..scoring.scores import Dtype, jobs_for
from ..show.sentences import gap
from ..words import counted

ALPHA = 0.05


@public
def watch(
    rows: pd.DataFrame,
    model: Models,
    a: Side = None,
    b: Side = None,
    until: str = "decided",
    seconds: float | None = None,
    *,
    margin: float | None = None,
    seed: int = 0,
    on: str = "formatter",
    rule: str = "sum",
    joiner: str = "\n",
    store: str | Path | None = None,
    tokenizer: Tokenizer = None,
    revision: str | None = None,
    device: str | None = None,
    dtype: Dtype = "float32",
    skip_too_long: bool = False,
    trust_remote_code: bool = False,
) -> pd.DataFrame:
    """Score whole problems in a random order, and return those scored when it stops.

    `attrs["endings"]` says why each model's run ended, and `attrs["ended"]` sums that up.

    Args:
        rows: A table of prompts and choices.
        model: A Hub name, `name@revision`, a folder, a `Server`, a loaded model, or a list of
            those.
        a: One side. Without it, every pair is compared.
        b: The other. Without it, `a` is compared with every other.
        until: "decided" stops once each comparison is; "finished" goes on regardless.
        seconds: A limit for the whole call.
        margin: A gap that is shown to be smaller than this also decides.
        seed: Fixes the order.
        on: The column whose values are compared.
        rule: As in `flips`. "margin" usually decides soonest.
        joiner: The text between prompt and choice.
        store: The folder for stored results; by default your cache folder.
        tokenizer: For a loaded model, or a folder that has none: a name, a folder or a tokenizer.
        revision: A Hub model's branch, tag or commit.
        device: Such as "cpu" or "cuda:1"; by default a GPU if there is one.
        dtype: "float32", "bfloat16" or "float16".
        skip_too_long: Leave out problems that a model cannot fit, in place of an error.
        trust_remote_code: Let a model run code of its own.

    >>> sb.watch(rows, sb.MODELS[0], "ruler", "spreadsheet-cells").attrs["ended"]
    'decided'
    """
    if until not in ("decided", "finished"):
        raise InputError(f"until is 'decided' or 'finished'; not {until!r}.")
    if margin is not None and not 0 < margin < 1:
        raise InputError(f"margin is a fraction between 0 and 1 (ten points is 0.1); not {margin}.")
    if rule == "generated" or on in ("model", "rule"):
        raise InputError("watch compares likelihoods between two kinds of rows, for each model.")
    started = monotonic()
    jobs = jobs_for(rows, model, joiner, rule == "pmi", store, tokenizer, revision, dtype)
    # A mistake shows before any work.
    tied = _tied(jobs[0].rows)
    planned = compare(tied, a, on=on) if b is None else compare(tied, pairs=[(a, b)], on=on)
    pairs = list(dict.fromkeys(zip(planned.a, planned.b, strict=True)))
    alpha = ALPHA / len(planned) / len(jobs) if until == "decided" else None

    def follow(job: Job) -> Follower:
        job.longest_first = alpha is None
        now, waiting = monotonic(), len(jobs) - jobs.index(job)
        deadline = np.inf if seconds is None else now + (started + seconds - now) / waiting
        return _Tally(
            job,
            pairs=pairs,
            on=on,
            rule=rule,
            seed=seed,
            alpha=alpha,
            margin=margin,
            deadline=deadline,
        )

    def draw(scores: pd.DataFrame) -> str:
        table = _compared(scores, pairs[:30], on, rule)
        return "" if table is None else as_html_image(plot.flips(table))

    scores = run(
        jobs,
        follow,
        draw=draw,
        seed=seed,
        device=device,
        trust_remote_code=trust_remote_code,
        skip_too_long=skip_too_long,
    )
    scores["stopped_on_data"] = optional(scores, "stopped_on_data", False)
    if b is not None and on == "formatter":
        scores["planned_pair"] = json.dumps([str(a), str(b)])
    return scores


def _tied(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows as scores that say nothing, to find which of them will be compared."""
    logliks = [[-1.0] * len(choices) for choices in rows.choices]
    return rows.assign(model="", logliks=logliks, _row=range(len(rows)))


def _compared(scores: pd.DataFrame, pairs: Pairs, on: str, rule: str) -> pd.DataFrame | None:
    with warnings.catch_warnings(action="ignore"), suppress(InputError):  # no pair is whole yet
        return compare(scores, pairs=pairs, on=on, rule=rule)
    return None


@dataclass(kw_only=True)
class _Tally(Follower):
    """One model's flips, problem by problem. What is already stored does not move the stop."""

    pairs: list[tuple[Side, Side]]
    on: str
    rule: str
    seed: int
    alpha: float | None  # for each comparison; None never stops
    margin: float | None
    deadline: float
    problems: int = 0  # how many have been counted
    next_look: float = 0

    def __post_init__(self) -> None:
        rows, sides = self.job.rows, list(dict.fromkeys(chain(*self.pairs)))
        self.order = problem_order(problem_ids(rows), self.seed)
        self.place = pd.Index(self.order).get_indexer(problem_ids(rows))
        self.right = np.zeros(len(rows))
        self.comparisons = []  # for each, the positions of the rows on its two sides
        for group in matched(_tied(rows), sides, self.on):
            at = group.rows["_row"].to_numpy()
            both = (group.between(a, b) for a, b in self.pairs)
            self.comparisons += [(at[x], at[y]) for x, y, _ in both if len(x)]

    def ending(self, progress: Progress | None) -> str | None:
        if progress and (start := monotonic()) < min(self.next_look, self.deadline):
            return None  # looking must not slow the scoring
        if self._decides():
            return "decided"
        if progress:
            self.next_look = start + 20 * (monotonic() - start)
            if self.problems and start > self.deadline and progress.rows:
                return "out of time"
        return None

    def wanted(self) -> np.ndarray:
        return self.place < self.problems

    def may_stop_on_data(self) -> bool:
        return self.alpha is not None or self.ended != "finished"

    def summary(self) -> str:
        said = f"{self.problems} of {counted(len(self.order), 'problem')}"
        table = (
            _compared(self.table(), self.pairs[:1], self.on, self.rule) if self.problems else None
        )
        if table is not None and len(table) == 1:
            said += f"; in {measure(table).lower()}, {table.a[0]} minus {table.b[0]} is "
            said += gap(table.iloc[0])
        return f"{said}."

    def _decides(self) -> bool:
        """Count the problems that have become whole, and stop at the first that decides."""
        whole = int(self.place[~self.job.finished()].min(initial=len(self.order)))
        if self.alpha is None or whole == self.problems:
            self.problems = whole
            return False
        new = (self.place >= self.problems) & (self.place < whole)
        self.right[new] = marked(self.job.table(new), self.rule)["_correct"]
        while self.problems < whole:
            self.problems += 1
            if all(self._settles(x, y, self.alpha) for x, y in self.comparisons):
                return True
        return False

    def _settles(self, x: np.ndarray, y: np.ndarray, alpha: float) -> bool:
        counted_both = np.maximum(self.place[x], self.place[y]) < self.problems
        flips = (self.right[x] - self.right[y])[counted_both]
        flips = flips if self.rule == "probability" else np.sign(flips)
        only_a, only_b, n = flips.clip(0).sum(), (-flips).clip(0).sum(), len(flips)
        if p_anytime(only_a, only_b) <= alpha:
            return True
        if self.margin is None or abs(only_a - only_b) >= self.margin * n:
            return False
        return all(excludes(only_a, only_b, n, edge, alpha) for edge in (-self.margin, self.margin))
