"""The one loop behind `score`, `answer`, `watch`, `estimate`, `Study` and the command line."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict, Unpack

import numpy as np
import pandas as pd

from ..columns import OWNED, settings_in
from ..errors import Interrupted, warn
from ..rows import problem_ids
from ..words import counted, name
from .job import Job
from .progress import Live, Progress, in_notebook, status

if TYPE_CHECKING:
    from distributed import Client


class Loading(TypedDict, total=False):
    device: str | None
    trust_remote_code: bool
    skip_too_long: bool


@dataclass
class Follower:
    """Follows one job. This one lets it run to its end; another may decide to stop it."""

    job: Job
    ended: str = "interrupted"  # until it has ended otherwise

    def ending(self, progress: Progress | None) -> str | None:
        """Why to stop now, if at all. Asked after each row, and with None once there is no more."""
        return None

    def wanted(self) -> np.ndarray:
        """Which rows belong in the result."""
        return self.job.whole_problems()

    def may_stop_on_data(self) -> bool:
        return self.ended != "finished"

    def summary(self) -> str:
        rows = self.job.rows[self.wanted()]
        return f"{counted(len(rows), 'row')} of {counted(problem_ids(rows).nunique(), 'problem')}."

    def table(self) -> pd.DataFrame:
        table = self.job.table(self.wanted())
        return table.assign(stopped_on_data=True) if self.may_stop_on_data() else table


def run(
    jobs: list[Job],
    follow: Callable[[Job], Follower] = Follower,
    *,
    draw: Callable[[pd.DataFrame], str] | None = None,
    client: "Client | None" = None,
    seed: int = 0,
    sum_up: bool = True,
    **loading: Unpack[Loading],
) -> pd.DataFrame:
    """Estimate, compute, store and report. An interrupt gives the whole problems so far.

    `draw` makes HTML of the results so far. With `sum_up`, a sentence on each model is left behind;
    without, a warning names the problems that were left out.
    """
    live, followers = Live(), list[Follower]()

    def so_far() -> pd.DataFrame:
        parts = [follower.table() for follower in followers if follower.wanted().any()]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()

    def picture() -> str:
        return draw(table) if draw and len(table := so_far()) else ""

    try:
        if in_notebook() and any(job.pending for job in jobs):
            live.say("Counting the tokens to compute…")
        prepare(jobs, **loading)
        if estimate := cost(jobs):
            live.say(estimate, urgent=True)
        for job in jobs:
            followers.append(follower := follow(job))
            follower.ended = follow_job(follower, live, picture, client, seed)
    except KeyboardInterrupt:
        followers += map(follow, jobs[len(followers) :])  # what is stored of the others counts
        for follower in followers:
            if follower.ended == "interrupted":
                fallback = "interrupted" if follower.job.pending else "finished"
                follower.ended = follower.ending(None) or fallback
    live.finish(*(_summed_up(follower) for follower in followers if sum_up))
    for job in (job for job in jobs if job.left_out and not sum_up):
        problems = f"{job.left_out} of {job.left_out + problem_ids(job.rows).nunique()} problems"
        limit = f"{job.identity.label} reads at most {job.source.limit:,.0f} tokens"
        warn(f"Dropped {problems} in every format, because {limit}.")
    if (table := so_far()).empty:
        raise Interrupted(jobs[0].stored_so_far())
    endings = {follower.job.identity.label: follower.ended for follower in followers}
    table.attrs |= {OWNED: settings_in(table), "endings": endings, "ended": _in_a_word(endings)}
    return table


def prepare(
    jobs: list[Job],
    device: str | None = None,
    trust_remote_code: bool = False,
    skip_too_long: bool = False,
) -> None:
    for job in jobs:  # a fault in the last model should not wait for hours of work on the first
        job.prepare(device, trust_remote_code, skip_too_long)


def cost(jobs: list[Job]) -> str:
    """What is left to compute, before any weights are loaded."""
    return " ".join(f"{status(job.progress())}." for job in jobs if job.pending)


def follow_job(
    follower: Follower,
    live: Live,
    picture: Callable[[], str] | None = None,
    client: "Client | None" = None,
    seed: int = 0,
) -> str:
    """Compute row after row, until there is none left or the follower ends it. Returns why."""
    with closing(follower.job.stream(client, seed)) as stream:
        for progress in stream:
            if ending := follower.ending(progress):
                return ending
            if progress.first and live.is_due():
                safe = " Stopping loses nothing." if follower.job.shelf.lasts else ""
                live.say(f"{status(progress)}. So far {follower.summary()}{safe}", picture)
    return follower.ending(None) or "finished"


def _summed_up(follower: Follower) -> str:
    job, ended = follower.job, follower.ended
    said = f"{name(job.identity.label)}: "
    said += follower.summary() if ended == "finished" else f"{ended} after {follower.summary()}"
    if job.left_out:
        said += f" Left out in every format, as longer than its {job.source.limit:,.0f} tokens:"
        said += f" {counted(job.left_out, 'problem')}."
    return f"{said} {job.stored_so_far()}" if ended == "interrupted" else said


def _in_a_word(endings: dict[str, str]) -> str:
    if "interrupted" in endings.values():
        return "interrupted"
    ended, *others = set(endings.values())
    return "; ".join(map(": ".join, endings.items())) if others else ended
