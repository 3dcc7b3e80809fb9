"""Score until a comparison is decided, with statistics that allow for having looked."""

from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from .analysis.anytime import excludes, p_anytime
from .analysis.grading import as_graded, outcomes
from .analysis.pairs import Side, matched
from .analysis.tables import compare
from .errors import InputError
from .scoring.backends import Models
from .scoring.job import Job
from .scoring.run import finished_problems, first_problems, interrupted, places, prepare, progress
from .scoring.scores import jobs_for

ALPHA = 0.05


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
    **options: Any,
) -> pd.DataFrame:
    """Score whole problems in a random order, and return those scored when it stops.

    Every model gets the same problems. The column `ended` says why the run stopped.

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
        options: The other arguments of `score`, apart from `pmi` and `client`.

    >>> sb.watch(rows, sb.MODELS[0], "ruler", "spreadsheet-cells").ended[0]
    Decided after 11 of 76 problems.
    'decided'
    """
    if until not in ("decided", "finished"):
        raise InputError(f"until is 'decided' or 'finished'; not {until!r}.")
    if margin is not None and not 0 < margin < 1:
        raise InputError(f"margin is a fraction between 0 and 1 (ten points is 0.1); not {margin}.")
    if rule == "generated" or on in ("model", "rule"):
        raise InputError("watch compares likelihoods between two kinds of rows, for each model.")
    end = monotonic() + (np.inf if seconds is None else seconds)
    which = {key: options.pop(key) for key in ("tokenizer", "revision", "dtype") if key in options}
    jobs = jobs_for(rows, model, joiner, rule == "pmi", store, **which)
    tied = _tied(jobs[0].rows)  # so that a mistake shows before any work
    planned = compare(tied, a, on=on) if b is None else compare(tied, pairs=[(a, b)], on=on)
    pairs = list(dict.fromkeys(zip(planned.a, planned.b, strict=True)))
    alpha = ALPHA / len(planned) / len(jobs) if until == "decided" else None
    try:
        prepare(jobs, True, **options)
    except KeyboardInterrupt:
        raise interrupted(jobs) from None
    tallies = [_Tally(job, pairs, on, rule, seed, alpha, margin) for job in jobs]
    count, most, ended = 1, tallies[0].total, "finished"
    try:
        # Until all stop at one number: a model that was decided sooner goes on to the others'.
        while waiting := [tally for tally in tallies if tally.count != count]:
            deadline = monotonic() + (end - monotonic()) / len(waiting)
            if not waiting[0].advance(count, most, deadline):
                most, ended = waiting[0].count, "out of time"
            count = waiting[0].count
    except KeyboardInterrupt:
        count, ended = min(finished_problems(t.job, t.places) for t in tallies), "interrupted"
    if ended != "interrupted" and all(tally.decides(count) for tally in tallies):
        ended = "decided"
    scores = first_problems(jobs, count, seed)
    print(f"{ended.capitalize()} after {count:,} of {tallies[0].total:,} problems.")
    return scores.assign(stopped_on_data=alpha is not None or ended != "finished", ended=ended)


def _tied(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows as results that say nothing, to find which of them will be compared."""
    return rows.assign(model="", correct=False, _row=range(len(rows)))


@dataclass
class _Tally:
    """One model's flips, problem by problem. What is already stored does not move the stop."""

    job: Job
    pairs: list[tuple[Side, Side]]
    on: str
    rule: str
    seed: int
    alpha: float | None  # for each comparison; None never decides
    margin: float | None
    count: int = 0  # the problems at which it has stopped

    def __post_init__(self) -> None:
        self.places, self.right = places(self.job, self.seed), np.full(len(self.job.rows), np.nan)
        self.total = int(self.places.max()) + 1
        self.comparisons = []  # for each, the positions of the rows on its two sides
        sides = list(dict.fromkeys(chain(*self.pairs)))
        for group in matched(_tied(self.job.rows), sides, self.on):
            at = group.rows["_row"].to_numpy()
            both = (group.between(a, b) for a, b in self.pairs)
            self.comparisons += [(at[x], at[y]) for x, y, _ in both if len(x)]

    def advance(self, least: int, most: int, deadline: float) -> bool:
        """Go to the first number of problems that decides, or to `most`. False if time runs out."""
        self.count, next_look = least, 0.0
        with closing(progress(self.job, seed=self.seed, longest_first=not self.alpha)) as stream:
            for _ in chain([0], stream):
                if self.job.pending and monotonic() < min(next_look, deadline):
                    continue  # looking must not slow the scoring
                now, whole = monotonic(), finished_problems(self.job, self.places)
                self._grade(whole)
                while self.count <= whole:
                    if self.count == most or self.decides(self.count):
                        return True
                    self.count += 1
                if whole and now > deadline:
                    self.count = whole
                    return False
                next_look = now + 20 * (monotonic() - now)
        return True

    def decides(self, count: int) -> bool:
        return all(
            self.alpha and self._settles(x, y, count, self.alpha) for x, y in self.comparisons
        )

    def _grade(self, count: int) -> None:
        if self.alpha and (new := (self.places < count) & np.isnan(self.right)).any():
            self.right[new] = outcomes(as_graded(self.job.table(new), self.rule))

    def _settles(self, x: np.ndarray, y: np.ndarray, count: int, alpha: float) -> bool:
        flips = (self.right[x] - self.right[y])[np.maximum(self.places[x], self.places[y]) < count]
        flips = flips if self.rule == "probability" else np.sign(flips)
        only_a, only_b, n = flips.clip(0).sum(), (-flips).clip(0).sum(), len(flips)
        if p_anytime(only_a, only_b) <= alpha:
            return True
        if self.margin is None or abs(only_a - only_b) >= self.margin * n:
            return False
        return all(excludes(only_a, only_b, n, edge, alpha) for edge in (-self.margin, self.margin))
