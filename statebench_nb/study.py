"""A notebook's settings, held once."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython import get_ipython

from .errors import InputError
from .output import show
from .output.export import export, figure_folder, figure_of
from .problems.dataset import load_pool
from .problems.formats.wording import FormatLike, find_format
from .problems.render import render
from .problems.sampling import sample
from .problems.verify import verify
from .questions.load import load
from .rows import digest, listed, name, repeats, require
from .scoring.answer import answer
from .scoring.models.folders import STEP
from .scoring.models.kinds import Models, model_list
from .scoring.record import record
from .scoring.run import Options, finished_part, jobs_for, run
from .scoring.store.shipped import is_committed
from .scoring.tasks import Likelihoods
from .watch import watch


class Study:
    """The models, the sample and the store of one notebook. It holds no results.

    Args:
        models: As `model` in `score`.
        every: Take one problem in this many.
        max_tokens: Leave out problems that are longer in any format.
        store: The folder for stored results; by default your cache folder.
        size: Take exactly this many problems.
        formats: Those of `rows`; by default the write-up's three.
        source: "regenerated", "hub", or the folder of a copy of the dataset.
        folder: Where `save` writes; by default `results/<models>`.
        options: `tokenizer`, `revision`, `dtype`, `device`, `trust_remote_code` or
            `skip_too_long` (here True), as in `score`. They reach every call.

    >>> sb.Study(sb.MODELS, size=10).rows.instance_id.nunique()
    10
    """

    def __init__(
        self,
        models: Models,
        every: int = 20,
        max_tokens: int | None = 3000,
        store: str | Path | None = None,
        *,
        size: int | None = None,
        formats: FormatLike | Iterable[FormatLike] | None = None,
        source: str | Path = "regenerated",
        folder: str | Path | None = None,
        **options: Any,
    ) -> None:
        Options.of(options)  # so that a mistake shows here, where it was typed
        self.options: dict[str, Any] = {"skip_too_long": True} | options
        self.models = model_list(models)
        self.every = every
        self.max_tokens = max_tokens
        self.store = store
        self.size = size
        self.formats = listed(formats)
        self.source = source
        self._folder = folder
        for spec in self.formats:
            find_format(spec, None)

    @cached_property
    def pool(self) -> pd.DataFrame:
        """The write-up's 1,590 problems, in its three formats."""
        return load_pool(self.source)

    @property
    def rows(self) -> pd.DataFrame:
        """The sample."""
        rows = sample(self.pool, self.every, max_tokens=self.max_tokens, size=self.size)
        if self.source == "regenerated" or not self.formats:
            return render(rows, self.formats) if self.formats else rows
        if not all(isinstance(form, str) for form in self.formats):
            raise InputError("The dataset has only its own formats. Use `render` for a variant.")
        published = load(self.source, self.formats)
        published = published[published.instance_id.isin(rows.instance_id)]
        if len(published) < len(self.formats) * rows.instance_id.nunique():
            raise InputError("Some of these problems have over 4,096 tokens in one of the formats.")
        return published.sort_values("instance_id", kind="stable", ignore_index=True)

    @property
    def folder(self) -> Path:
        """Where `save` writes."""
        if self._folder:
            return Path(self._folder).expanduser()
        models = model_list(self.models)
        sampled = (self.every, self.max_tokens, self.source)
        stock = sampled == (20, 3000, "regenerated") and all(map(is_committed, models))
        tracked = os.environ.get("STATEBENCH_PUBLISH")  # set by `make analysis`
        if stock and tracked:
            return Path(tracked)
        names = list(map(_short_name, models))
        if repeats(names):
            names = [_short_name(model, with_parent=True) for model in models]
        readable = re.sub(r"[^\w.+@-]", "_", "+".join(names))
        if len(readable) > 120 or repeats(names):
            readable = f"{readable[:110]}-{digest(*map(_label, models))[:8]}"
        return figure_folder() / readable

    def score(
        self,
        rows: pd.DataFrame,
        models: Models | None = None,
        *,
        joiner: str = "\n",
        pmi: bool = False,
        finished: bool | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """`score`, after checking the labels.

        Args:
            rows: A table of prompts and choices.
            models: In place of the study's.
            joiner: The text between prompt and choice.
            pmi: Also score the choices with no prompt, for `rule="pmi"`.
            finished: Do no more work, and return only the problems that every model has finished.
                If you pass False, the message after a stop says that you can pass True.
            options: In place of the study's, such as `dtype`.

        >>> len(sb.Study(sb.MODELS).score(rows))
        456
        """
        loading = Options.of(self.options | options)
        models = self.models if models is None else models
        jobs = jobs_for(rows, models, Likelihoods(joiner, pmi), self.store, loading)
        if finished:
            return finished_part(jobs, loading)
        if any(job.pending for job in jobs):
            _check_labels(jobs[0].rows)
        return run(jobs, loading, stoppable=True, offer_part=finished is not None)

    def answer(
        self, rows: pd.DataFrame, models: Models | None = None, **options: Any
    ) -> pd.DataFrame:
        """`answer`, with this study's models and store.

        Args:
            rows: A table of prompts and choices.
            models: In place of the study's.
            options: Its other arguments.

        >>> len(sb.Study(folder).answer(rows[:1], max_new_tokens=3))
        1
        """
        models = self.models if models is None else models
        return answer(_check_labels(rows), models, store=self.store, **self.options | options)

    def watch(self, rows: pd.DataFrame, *comparison: Any, **options: Any) -> pd.DataFrame:
        """`watch`, with this study's models and store.

        Args:
            rows: A table of prompts and choices.
            comparison: Its `a` and `b`.
            options: Its other arguments.

        >>> scores = sb.Study(sb.MODELS[0]).watch(rows, "ruler", "spreadsheet-cells")
        Decided after 11 of 76 problems.
        """
        options = self.options | options
        return watch(_check_labels(rows), self.models, *comparison, store=self.store, **options)

    def record(
        self,
        function: Callable[..., pd.DataFrame],
        *arguments: object,
        models: Models | None = None,
    ) -> pd.DataFrame:
        """`record`, with this study's models and store.

        Args:
            function: Returns a DataFrame.
            arguments: Follow the model and its tokenizer.
            models: In place of the study's.

        >>> def size(model, tokenizer):
        ...     return pd.DataFrame({"tokens": [len(tokenizer)]})
        >>> len(sb.Study(folder).record(size))
        1
        """
        options = {key: value for key, value in self.options.items() if key != "skip_too_long"}
        models = self.models if models is None else models
        return record(function, models, *arguments, store=self.store, **options)

    def save(
        self, figure_or_table: Any, name: str, width: str | float | None = None, **options: Any
    ) -> None:
        """`export` to `folder`. A notebook shows what was saved, with its caption and links.

        Args:
            figure_or_table: A table; or any Matplotlib figure, its axes, or a seaborn grid.
            name: The files' name.
            width: Inches, "column" (3.3) or "page" (6.8).
            options: The other arguments of `export`.

        >>> sb.Study(sb.MODELS, folder="paper").save(sb.plot.flips(flips), "gap", width=3.03)
        Saved gap in paper
        """
        paths = export(figure_or_table, name, width, self.folder, **options)
        is_figure = paths[0].suffix != ".tex"
        if is_figure:
            plt.close(figure_of(figure_or_table))  # or a notebook would show it a second time
        if not hasattr(get_ipython(), "kernel"):
            print(f"Saved {name} in {self.folder}")
            return
        if not is_figure:
            show.table(figure_or_table, (), options.get("names"), options.get("caption", ""))
        show.saved(name, paths, ", for a page's width" if width == "page" and not is_figure else "")


def _label(model: Any) -> str:
    if isinstance(model, tuple):
        model = model[0]
    return str(getattr(model, "name_or_path", model)) or type(model).__name__


def _short_name(model: Any, with_parent: bool = False) -> str:
    """Every run has a checkpoint-500, so a checkpoint goes by its run's name too."""
    path = Path(_label(model)).expanduser()
    if not path.is_dir():
        return _label(model).replace("/", "-") if with_parent else name(_label(model))
    path = path.absolute()
    with_parent = with_parent or bool(re.search(STEP, path.name))
    return f"{path.parent.name}-{path.name}" if with_parent else path.name


def _check_labels(rows: pd.DataFrame) -> pd.DataFrame:
    rows = require(rows)
    if "format_hash" in rows:
        verify(rows[rows.format_hash.notna()], strict=True)
    return rows
