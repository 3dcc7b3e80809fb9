"""Score until a comparison is decided, with statistics that allow for having looked."""

from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from .analysis.anytime import as_flips, excludes, p_anytime
from .analysis.grading import ALL_RULES, as_graded, outcomes
from .analysis.pairs import Side, matched
from .analysis.tables import compare
from .errors import InputError
from .scoring.job import Job
from .scoring.models.kinds import Models
from .scoring.run import (
    Options,
    finished_problems,
    first_problems,
    interrupted,
    jobs_for,
    places,
    prepare,
    progress,
)
from .scoring.tasks import Likelihoods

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
        rule: As in `accuracy`, apart from "generated".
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
    if rule not in ALL_RULES:
        raise InputError(f"Unknown rule {rule!r}. The rules are {', '.join(ALL_RULES)}.")
    if rule == "generated" or on in ("model", "rule"):
        raise InputError("watch compares likelihoods between two kinds of rows, for each model.")
    deadline = monotonic() + (np.inf if seconds is None else seconds)
    loading = Options.of(options)
    jobs = jobs_for(rows, model, Likelihoods(joiner, pmi=rule == "pmi"), store, loading)

    # The comparisons are tried on blank results, so that a mistake shows before any work.
    blank = _as_blank_results(jobs[0].rows)
    planned = compare(blank, a, on=on) if b is None else compare(blank, pairs=[(a, b)], on=on)
    pairs = list(dict.fromkeys(zip(planned.a, planned.b, strict=True)))
    test = _Test(ALPHA / len(planned) / len(jobs), rule, margin) if until == "decided" else None
    try:
        prepare(jobs, loading, stoppable=True)
    except KeyboardInterrupt:
        raise interrupted(jobs) from None

    tallies = [_Tally(job, pairs, on, seed, test) for job in jobs]
    try:
        count, ended = _advance_together(tallies, deadline)
    except KeyboardInterrupt:
        count = min(finished_problems(tally.job, tally.places) for tally in tallies)
        ended = "interrupted"
    if not count:
        raise interrupted(jobs)
    print(f"{ended.capitalize()} after {count:,} of {tallies[0].total:,} problems.")
    could_stop = test is not None or ended != "finished"
    return first_problems(jobs, count, seed).assign(stopped_on_data=could_stop, ended=ended)


def _as_blank_results(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(model="", correct=False, _row=range(len(rows)))


@dataclass(frozen=True)
class _Test:
    alpha: float  # for each comparison
    rule: str
    margin: float | None

    def decides(self, gaps: np.ndarray) -> bool:
        """Whether these problems show a gap, or one that is smaller than the margin."""
        only_a, only_b = as_flips(gaps)
        if p_anytime(only_a, only_b) <= self.alpha:
            return True
        if self.margin is None or abs(only_a - only_b) >= self.margin * len(gaps):
            return False
        edges = (-self.margin, self.margin)
        return all(excludes(only_a, only_b, len(gaps), edge, self.alpha) for edge in edges)


class _Tally:
    """One model's results, problem by problem. What is already stored does not move the stop."""

    def __init__(
        self, job: Job, pairs: list[tuple[Side, Side]], on: str, seed: int, test: _Test | None
    ) -> None:
        self.job = job
        self.seed = seed
        self.test = test
        self.places = places(job, seed)
        self.total = int(self.places.max()) + 1
        self.outcomes = np.full(len(job.rows), np.nan)
        self.comparisons = []  # for each, the positions of the rows on its two sides
        sides = list(dict.fromkeys(chain(*pairs)))
        for match in matched(_as_blank_results(job.rows), sides, on):
            positions = match.rows["_row"].to_numpy()
            for a, b in pairs:
                rows_a, rows_b, _ = match.between(a, b)
                if len(rows_a):
                    self.comparisons.append((positions[rows_a], positions[rows_b]))

    def advance(self, least: int, most: int, deadline: float) -> tuple[int, bool]:
        """Score up to the first number of problems that decides, or up to `most`.

        Gives that number and True; or the number reached and False, if time runs out.
        """
        count = least
        next_look = 0.0
        with closing(progress(self.job, seed=self.seed, longest_first=not self.test)) as stream:
            for _ in chain(["once before any work"], stream):
                now = monotonic()
                if self.job.pending and now < min(next_look, deadline):
                    continue
                finished = finished_problems(self.job, self.places)
                self._grade(finished)
                while count <= finished:
                    if count == most or self.decides(count):
                        return count, True
                    count += 1
                if finished and now > deadline:
                    return finished, False
                next_look = now + 20 * (monotonic() - now)  # looking gets a twentieth of the time
        return most, True

    def decides(self, count: int) -> bool:
        if self.test is None:
            return False
        for rows_a, rows_b in self.comparisons:
            included = np.maximum(self.places[rows_a], self.places[rows_b]) < count
            gaps = self.outcomes[rows_a] - self.outcomes[rows_b]
            if not self.test.decides(gaps[included]):
                return False
        return True

    def _grade(self, count: int) -> None:
        new = (self.places < count) & np.isnan(self.outcomes)
        if self.test and new.any():
            self.outcomes[new] = outcomes(as_graded(self.job.table(new), self.test.rule))


def _advance_together(tallies: list[_Tally], deadline: float) -> tuple[int, str]:
    """The number of problems at which all models stop, and why.

    A model that was decided sooner goes on to the others' number, and must be decided there too.
    """
    reached = dict.fromkeys(tallies, 0)
    count = 1
    most = tallies[0].total
    ended = "finished"
    while set(reached.values()) != {count}:
        waiting = [tally for tally in tallies if reached[tally] != count]
        share_of_time = (deadline - monotonic()) / len(waiting)
        count, in_time = waiting[0].advance(count, most, monotonic() + share_of_time)
        reached[waiting[0]] = count
        if not in_time:
            most = count
            ended = "out of time"
    return count, "decided" if all(tally.decides(count) for tally in tallies) else ended
