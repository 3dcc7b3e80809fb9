"""The one loop behind `score`, `answer`, `watch`, `estimate`, `Study` and the command line."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from ..errors import InputError, Interrupted, ModelError, warn
from ..rows import check_rows, describe, name, problem_ids
from ..tokenizer import TokenizerLike
from .job import Job
from .models.kinds import Models, connect, identify, model_list, refuse_repeats
from .requests import in_order, problem_order
from .store.older_keys import adopt, has_older, needs_tokenizer_once, use_unchecked, warn_unchecked
from .store.shelf import OLDER_RELEASES
from .tasks import Task
from .tokens import shared

if TYPE_CHECKING:
    import torch
    from distributed import Client

Dtype = Union[str, "torch.dtype"]
DTYPES = ("float32", "bfloat16", "float16")


@dataclass(frozen=True)
class Options:
    """How a model is found and loaded. `score` describes each."""

    tokenizer: TokenizerLike = None
    revision: str | None = None
    dtype: Dtype = "float32"
    device: str | None = None
    trust_remote_code: bool = False
    skip_too_long: bool = False

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Options":
        known = [field.name for field in fields(cls)]
        for option in given:
            if option not in known:
                raise InputError(f"There is no option {option}; there are {', '.join(known)}.")
        return cls(**given)

    @property
    def dtype_name(self) -> str:
        dtype = str(self.dtype).removeprefix("torch.")
        if dtype not in DTYPES:
            raise InputError(f"dtype is one of {', '.join(DTYPES)}; not {dtype}.")
        return dtype


def jobs_for(
    rows: pd.DataFrame, models: Models, task: Task, store: str | Path | None, options: Options
) -> list[Job]:
    """A job for each model, which knows what the store lacks. Nothing is loaded yet."""
    rows = check_rows(rows)
    dtype = options.dtype_name
    if not isinstance(task.joiner, str):
        raise InputError(f"joiner is text, such as ' '; not {task.joiner!r:.60}.")
    if task.joiner != "\n" and "row_joiner" in rows and rows.row_joiner.notna().any():
        raise InputError("These rows set their own joiner, in row_joiner. Change it there.")
    models = model_list(models, options.tokenizer)
    if options.revision and len(models) > 1:
        raise ModelError("revision= is for one model. In a list, write name@revision.")
    identities = [identify(model, options.revision, store) for model in models]
    refuse_repeats([(identity.label, identity.revision) for identity in identities])
    return [Job(rows, identity, task, identity.dtype or dtype) for identity in identities]


def run(
    jobs: list[Job],
    options: Options,
    stoppable: bool = False,
    client: "Client | None" = None,
    offer_part: bool = False,
) -> pd.DataFrame:
    """Compute what is missing, and give every job's table.

    `stoppable` finishes whole problems early, at a small cost in speed, for `finished_part`.
    `offer_part` says that the caller has a switch for that, which the message after a stop names.
    """
    try:
        prepare(jobs, options, stoppable)
        for job in jobs:
            list(progress(job, client))
    except KeyboardInterrupt:
        raise interrupted(jobs, offer_part) from None
    return pd.concat([job.table() for job in jobs], ignore_index=True)


def finished_part(jobs: list[Job], options: Options) -> pd.DataFrame:
    """The problems at the start of the random order that every model has finished."""
    _leave_out_not_stored(jobs)
    prepare(jobs, options)
    if not any(job.pending for job in jobs):
        table = pd.concat([job.table() for job in jobs], ignore_index=True)
        if "problems_not_stored" in table:  # which may be because the run was stopped
            return table.assign(stopped_on_data=True, ended="interrupted")
        return table
    counts = [finished_problems(job, places(job)) for job in jobs]
    if not all(counts):
        raise InputError(
            f"{jobs[counts.index(0)].identity.label} has finished no problem yet. "
            "Score it without finished=True, or leave it out."
        )
    # Whoever pressed stop may have been looking at the results.
    return first_problems(jobs, min(counts)).assign(stopped_on_data=True, ended="interrupted")


def prepare(jobs: list[Job], options: Options, stoppable: bool = False) -> None:
    """Check every model before any work, and leave out for all what is too long for one."""
    if options.skip_too_long:
        _leave_out_not_stored(jobs)
    for job in jobs:
        if job.pending:
            _connect(job, options, stoppable)
        if job.pending:
            _measure(job)
    _leave_out_too_long(jobs, options.skip_too_long)
    for job in jobs:
        if job.pending:
            adopt(job)
        if job.unchecked:
            warn_unchecked(job.identity.label)


def _leave_out_not_stored(jobs: list[Job]) -> None:
    """A deleted folder can score nothing more, and cannot say which problems it found too long."""
    ids = problem_ids(jobs[0].rows)
    dropped = np.zeros(len(ids), bool)
    for job in jobs:
        if job.pending and job.identity.is_gone:
            use_unchecked(job, OLDER_RELEASES)
            dropped |= ids.isin(ids[~job.finished()]).to_numpy()
    if dropped.any() and not dropped.all():
        warn(
            f"Dropped {ids[dropped].nunique()} of {ids.nunique()} problems for every model and "
            "format, since they were not stored before the model's folder was deleted."
        )
        for job in jobs:
            job.leave_out(dropped, "problems_not_stored")


def _connect(job: Job, options: Options, stoppable: bool) -> None:
    """Fetch the model's config and tokenizer. Without them, older results cannot be checked."""
    try:
        job.identity.check_unchanged()
        job.source = connect(
            job.identity, job.dtype, options.device, options.trust_remote_code, stoppable
        )
    except ModelError as error:
        # Before 0.4, even common models had other tokens. Those wait, if the model can be had.
        use_unchecked(job, OLDER_RELEASES if job.identity.is_gone else ["0.4"])
        if job.pending and has_older(job):
            raise needs_tokenizer_once(job.identity.label, error) from None
        if job.pending:
            raise


def _measure(job: Job) -> None:
    """Count each request's tokens. An opening that rows share runs once, and counts once."""
    measured = [job.task.measured(job.source, request) for request in job.pending.values()]
    previous: list[int] = []
    for request in sorted(measured, key=lambda request: request.tokens.context):
        size = request.size - shared(previous, request.tokens.context)
        job.pending[request.key] = replace(request, size=max(1, size))
        previous = request.tokens.context


def _leave_out_too_long(jobs: list[Job], allowed: bool) -> None:
    ids = problem_ids(jobs[0].rows)
    dropped = np.zeros(len(ids), bool)
    faults = []
    for job in jobs:
        over = {key: r for key, r in job.pending.items() if r.length > job.source.limit}
        if not over:
            continue
        positions = [at % len(ids) for at, key in enumerate(job.keys) if key in over]
        dropped |= ids.isin(ids.iloc[positions]).to_numpy()
        longest = max(over.values(), key=lambda request: request.length)
        fault = (
            f"{job.identity.label} reads at most {job.source.limit:,.0f} tokens, and "
            f"{describe(job.rows, longest.position)} has {longest.length:,} with its answer."
        )
        faults.append(f"{fault} {job.source.note_on_limit}".rstrip())
    if not faults:
        return
    problems = f"{ids[dropped].nunique()} of {ids.nunique()} problems"
    if dropped.all():
        raise ModelError(f"{faults[0]} No problem fits in every format; use shorter ones.")
    if not allowed:
        raise ModelError(
            f"{faults[0]} Nothing is ever cut. Pass skip_too_long=True to drop {problems} "
            "for every model and format, or sample with a lower max_tokens."
        )
    warn(f"Dropped {problems} for every model and format. {' '.join(faults)}")
    for job in jobs:
        job.leave_out(dropped, "problems_left_out")


def compute(
    job: Job, client: "Client | None" = None, seed: int = 0, longest_first: bool = True
) -> Generator[int, None, None]:
    """Compute and store what is missing, and yield the number of tokens in each record."""
    if not job.pending:
        return
    queue = in_order(job.pending.values(), problem_ids(job.rows), seed, longest_first)
    with closing(job.task.backend(job.source, client)(queue)) as results:
        for key, record in results:
            yield job.keep({key: record})


def progress(
    job: Job, client: "Client | None" = None, seed: int = 0, longest_first: bool = True
) -> Generator[int, None, None]:
    """`compute`, under a bar with the device and the measured time left."""
    if not job.pending:
        return
    title = f"{name(job.identity.label)} on {'Dask' if client else job.source.device}"
    look = {"unit": "token", "unit_scale": True, "smoothing": 0, "disable": None}
    with (
        tqdm(desc=title, total=job.tokens_left(), **look) as bar,
        closing(compute(job, client, seed, longest_first)) as stream,
    ):
        for tokens in stream:
            bar.update(tokens)
            yield tokens


def places(job: Job, seed: int = 0) -> np.ndarray:
    """For each row, its problem's place in the seeded order."""
    ids = problem_ids(job.rows)
    return pd.Index(problem_order(ids, seed)).get_indexer(ids)


def finished_problems(job: Job, places: np.ndarray) -> int:
    """How many problems come before the first that is not finished."""
    return int(places[~job.finished()].min(initial=places.max() + 1))


def first_problems(jobs: list[Job], count: int, seed: int = 0) -> pd.DataFrame:
    return pd.concat([job.table(places(job, seed) < count) for job in jobs], ignore_index=True)


def interrupted(jobs: list[Job], offer_part: bool = False) -> Interrupted:
    job = next((job for job in jobs if job.pending), jobs[0])
    done = f"{job.finished().sum():,} of {len(job.rows):,} rows of {job.identity.label}"
    if not job.shelf.lasts:
        return Interrupted(f"{done} were scored, and are not stored.")
    message = f"{done} are stored. Running the same again resumes from there."
    if offer_part and all(finished_problems(job, places(job)) for job in jobs):
        message += " With finished=True it gives the problems that are finished."
    return Interrupted(message)
