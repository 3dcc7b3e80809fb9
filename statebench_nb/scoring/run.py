"""The one loop behind `score`, `answer`, `watch`, `estimate`, `Study` and the command line."""

from collections.abc import Generator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from ..errors import Interrupted, ModelError, warn
from ..rows import describe, name, problem_ids
from .job import Job
from .older_keys import adopt, as_stored
from .requests import problem_order

if TYPE_CHECKING:
    from distributed import Client


def run(
    jobs: list[Job], stoppable: bool = False, client: "Client | None" = None, **loading: Any
) -> pd.DataFrame:
    """Every job's table. If `stoppable`, an interrupt gives the finished start of the order."""
    try:
        prepare(jobs, stoppable, **loading)
        for job in jobs:
            list(progress(job, client))
    except KeyboardInterrupt:
        if not stoppable:
            raise interrupted(jobs) from None
        problems = min(finished_problems(job, places(job)) for job in jobs)
        return first_problems(jobs, problems).assign(stopped_on_data=True, ended="interrupted")
    return pd.concat([job.table() for job in jobs], ignore_index=True)


def prepare(
    jobs: list[Job],
    stoppable: bool = False,
    device: str | None = None,
    trust_remote_code: bool = False,
    skip_too_long: bool = False,
) -> None:
    """Check every model before any work, and leave out for all what is too long for one."""
    ids, dropped, faults = problem_ids(jobs[0].rows), np.zeros(len(jobs[0].rows), bool), []
    for job in jobs:
        as_stored(job)
        job.prepare(stoppable, device=device, trust_remote_code=trust_remote_code)
        if over := job.too_long():
            dropped |= ids.isin(ids.iloc[list(over)]).to_numpy()
            longest = max(over, key=over.__getitem__)
            faults.append(
                f"{job.identity.label} reads at most {job.source.limit:,.0f} tokens, and "
                f"{describe(job.rows, longest)} has {over[longest]:,} with its answer."
            )
    if faults:
        problems = f"{ids[dropped].nunique()} of {ids.nunique()} problems"
        if dropped.all():
            raise ModelError(f"{faults[0]} No problem fits in every format; use shorter ones.")
        if not skip_too_long:
            raise ModelError(
                f"{faults[0]} Nothing is ever cut. Pass skip_too_long=True to drop {problems} "
                "for every model and format, or sample with a lower max_tokens."
            )
        warn(f"Dropped {problems} for every model and format. {' '.join(faults)}")
    for job in jobs:
        if faults:
            job.leave_out(dropped)
        if job.pending:
            adopt(job)


def progress(
    job: Job, client: "Client | None" = None, seed: int = 0, longest_first: bool = True
) -> Generator[int, None, None]:
    """`job.stream`, under a bar with the device and the measured time left."""
    if not job.pending:
        return
    title = f"{name(job.identity.label)} on {'Dask' if client else job.source.device}"
    look = {"unit": "token", "unit_scale": True, "smoothing": 0, "disable": None}
    with (
        tqdm(desc=title, total=job.tokens_left(), **look) as bar,
        closing(job.stream(client, seed, longest_first)) as stream,
    ):
        for tokens in stream:
            bar.update(tokens)
            yield tokens


def places(job: Job, seed: int = 0) -> np.ndarray:
    """For each row, its problem's place in the seeded order."""
    ids = problem_ids(job.rows)
    return pd.Index(problem_order(ids, seed)).get_indexer(ids)


def finished_problems(job: Job, places: np.ndarray) -> int:
    return int(places[~job.finished()].min(initial=places.max() + 1))


def first_problems(jobs: list[Job], count: int, seed: int = 0) -> pd.DataFrame:
    if not count:
        raise interrupted(jobs)
    return pd.concat([job.table(places(job, seed) < count) for job in jobs], ignore_index=True)


def interrupted(jobs: list[Job]) -> Interrupted:
    return Interrupted(next((job for job in jobs if job.pending), jobs[0]).stored_so_far())
