"""Let a model answer in its own words. The text is stored apart from the scores."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from ..problems.replies import OUTCOMES
from ..rows import require_whole
from .models.kinds import Models
from .run import Options, finished_part, jobs_for, run
from .tasks import Answers


def answer(
    rows: pd.DataFrame,
    model: Models,
    joiner: str = "\n",
    store: str | Path | None = None,
    *,
    max_new_tokens: int | None = None,
    grader: Callable[[pd.Series], bool | str | None] | None = None,
    finished: bool | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The rows, once for each model, with its greedy text in `generated`, and `cut_off`.

    Args:
        rows: A table of prompts and choices.
        model: A Hub name, `name@revision`, a folder, a `Server`, a loaded model, or a list of
            those.
        joiner: The text between prompt and choice.
        store: The folder for stored results; by default your cache folder.
        max_new_tokens: The most tokens to write; by default a little more than the longest choice.
        grader: Replaces our reading: given a row, it returns True, False, or None if unreadable.
        finished: As in `Study.score`.
        options: The other arguments of `score`, apart from `pmi` and `client`.

    >>> answers = sb.answer(rows[:1], folder, max_new_tokens=3)
    >>> sb.accuracy(answers, "generated").n.tolist()
    [1]
    """
    require_whole(1, max_new_tokens=max_new_tokens)
    loading = Options.of(options)
    jobs = jobs_for(rows, model, Answers(joiner, max_new_tokens), store, loading)
    if finished:
        answers = finished_part(jobs, loading)
    else:
        answers = run(jobs, loading, stoppable=True, offer_part=finished is not None)
    if grader is None:
        return answers
    return answers.assign(generated_outcome=[_named(grader(row)) for _, row in answers.iterrows()])


def _named(verdict: object) -> str:
    names: dict[object, str] = {True: "right", False: "wrong", None: "unreadable"}
    if not pd.api.types.is_hashable(verdict) or names.get(verdict, verdict) not in OUTCOMES:
        raise InputError(
            f"The grader returned {verdict!r:.40}; it must return True, False or None. "
            "Mend it and run again: answers that were stored are not generated twice."
        )
    return names.get(verdict, str(verdict))
