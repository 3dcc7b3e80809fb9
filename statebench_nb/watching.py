"""Score until a comparison is decided, with statistics that allow for having looked."""

import warnings
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from . import plot, show
from .analysis.anytime import excludes, p_anytime
from .analysis.grading import marked
from .analysis.pairs import matched
from .analysis.tables import compare
from .mistakes import public
from .plot.names import counted
from .scoring.job import Job
from .scoring.requests import problem_order
from .scoring.scores import jobs_for, prepare
from .show.live import Live, cost, status

ALPHA = 0.05


@public
def watch(
    rows: pd.DataFrame,
    model: Any,
    a: Any = None,
    b: Any = None,
    until: str = "decided",
    seconds: float | None = None,
    *,
    margin: float | None = None,
    seed: int = 0,
    on: str = "formatter",
    rule: str = "sum",
    joiner: str = "\n",
    store: str | Path | None = None,
    tokenizer: Any = None,
    revision: str | None = None,
    device: str | None = None,
    dtype: Any = "float32",
    skip_too_long: bool = False,
    trust_remote_code: bool = False,
) -> pd.DataFrame:
    """Score whole problems in a seeded random order, and return those scored when it stops.

    It compares `a` with `b`; with each other value of `on`, if `b` is left out; or every pair. That
    is decided once each comparison shows a gap, or one smaller than `margin`. `until="finished"`
    goes on regardless. `seconds` limits the whole call. `attrs["ended"]` says why it stopped.
    """
    if until not in ("decided", "finished"):
        raise ValueError(f"until is 'decided' or 'finished'; not {until!r}.")
    if margin is not None and not 0 < margin < 1:
        raise ValueError(f"margin is a fraction between 0 and 1 (ten points is 0.1); not {margin}.")
    if rule == "generated" or on in ("model", "rule"):
        raise ValueError("watch compares likelihoods between two kinds of rows, for each model.")
    started, live = monotonic(), Live()
    jobs = jobs_for(rows, model, joiner, rule == "pmi", store, tokenizer, revision, dtype)
    which = {"against": a} if b is None else {"pairs": [(a, b)]}
    planned = compare(_tied(jobs[0].rows), on=on, **which)  # a mistake shows before any work
    pairs = list(dict.fromkeys(zip(planned.a, planned.b, strict=True)))
    alpha = ALPHA / len(planned) / len(jobs)
    if any(job.pending for job in jobs):
        live.say(cost(jobs), urgent=True)
    prepare(jobs, device, trust_remote_code, skip_too_long)

    parts, lines, ended = [], [], ""
    for number, job in enumerate(jobs):
        now = monotonic()
        deadline = (
            np.inf if seconds is None else now + (started + seconds - now) / (len(jobs) - number)
        )
        tally = _Tally(job, pairs, on, rule, seed, alpha if until == "decided" else None, margin)
        ended = tally.follow(live, deadline)
        if tally.problems:
            scores = tally.scores().assign(
                stopped_on_data=until == "decided" or ended != "finished"
            )
            parts.append(scores)
            lines.append(f"{show.name(job.identity.label)}: {ended} after {tally.summary(scores)}")
        if ended == "interrupted":
            if not parts:
                raise KeyboardInterrupt(job.stored_so_far())
            lines.append(job.stored_so_far())
            break
    live.finish(*lines)
    result = pd.concat(parts, ignore_index=True)
    result.attrs["ended"] = ended
    return result


def _tied(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows as scores that say nothing, to find which of them will be compared."""
    logliks = [[-1.0] * len(choices) for choices in rows.choices]
    return rows.assign(model="", logliks=logliks, _row=range(len(rows)))


@dataclass
class _Tally:
    """One model's flips, problem by problem. What is already stored does not move the stop."""

    job: Job
    pairs: list[tuple[Any, Any]]
    on: str
    rule: str
    seed: int
    alpha: float | None  # for each comparison; None never stops
    margin: float | None
    problems: int = 0  # how many have been counted

    def __post_init__(self) -> None:
        rows, sides = self.job.rows, list(dict.fromkeys(chain(*self.pairs)))
        self.order = problem_order(rows.instance_id, self.seed)
        self.place = pd.Index(self.order).get_indexer(rows.instance_id)
        self.right = np.zeros(len(rows))
        self.comparisons = []  # for each, the positions of the rows on its two sides
        for group in matched(_tied(rows), sides, self.on):
            at = group.rows["_row"].to_numpy()
            both = (group.between(a, b) for a, b in self.pairs)
            self.comparisons += [(at[x], at[y]) for x, y, _ in both if len(x)]

    def follow(self, live: Live, deadline: float) -> str:
        try:
            with closing(self.job.stream(seed=self.seed)) as stream:
                next_look = 0.0
                for progress in stream:
                    if (start := monotonic()) >= next_look or start > deadline:
                        if self.look():
                            return "decided"
                        if self.problems and start > deadline and progress.rows:
                            return "out of time"
                        if self.problems:
                            scores = self.scores().assign(stopped_on_data=True)
                            live.say(
                                f"{status(progress)}. {self.summary(scores)}",
                                partial(self.draw, scores),
                            )
                        elif progress.first:
                            live.say(f"{status(progress)}.")
                        next_look = start + 20 * (monotonic() - start)
        except KeyboardInterrupt:
            self.look()
            return "interrupted"
        return "decided" if self.look() else "finished"

    def look(self) -> bool:
        """Count the problems that have become whole, and stop at the first that decides."""
        whole = int(self.place[~self.job.finished()].min(initial=len(self.order)))
        if self.alpha is None or whole == self.problems:
            self.problems = whole
            return False
        new = (self.place >= self.problems) & (self.place < whole)
        self.right[new] = marked(self.job.table(new), self.rule)["_correct"]
        while self.problems < whole:
            self.problems += 1
            if all(self.settles(x, y) for x, y in self.comparisons):
                return True
        return False

    def settles(self, x: np.ndarray, y: np.ndarray) -> bool:
        flips = (self.right[x] - self.right[y])[self.place[x] < self.problems]
        only_a, only_b, n, alpha = (flips > 0).sum(), (flips < 0).sum(), len(flips), self.alpha or 0
        if p_anytime(only_a, only_b) <= alpha:
            return True
        if self.margin is None or abs(only_a - only_b) >= self.margin * n:
            return False
        return all(excludes(only_a, only_b, n, edge, alpha) for edge in (-self.margin, self.margin))

    def scores(self) -> pd.DataFrame:
        return self.job.table(self.place < self.problems)

    def table(self, scores: pd.DataFrame, pairs: list[tuple[Any, Any]]) -> pd.DataFrame | None:
        with warnings.catch_warnings(action="ignore"), suppress(ValueError):  # no pair is whole yet
            return compare(scores, pairs=pairs, on=self.on, rule=self.rule)
        return None

    def summary(self, scores: pd.DataFrame) -> str:
        said = f"{self.problems} of {counted(len(self.order), 'problem')}"
        table = self.table(scores, self.pairs[:1])
        if table is not None:
            said += f"; {table.a[0]} minus {table.b[0]} is {show.gap(table.iloc[0])}"
        return said + f". Left out as too long: {self.job.left_out}" * bool(self.job.left_out) + "."

    def draw(self, scores: pd.DataFrame) -> Any:
        return None if (table := self.table(scores, self.pairs[:30])) is None else plot.flips(table)
