"""A notebook's settings, held once."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from .aliases import moved
from .arguments import public
from .columns import Row
from .errors import InputError, Unreachable
from .hooks import extra
from .plot.export import Exportable, as_html_image, contents, models_in, write_together
from .plot.spelling import checked_names
from .problems.plan import digest
from .problems.regenerate import regenerate_pool, render
from .problems.sampling import sample
from .problems.wording import FormatLike, find_format
from .problems.wording import as_list as format_list
from .scoring.backends import Model, Models, identify
from .scoring.committed import is_committed
from .scoring.job import Job
from .scoring.run import Loading, run
from .scoring.scores import as_list, jobs_for
from .show.tables import as_saved
from .words import name

if TYPE_CHECKING:
    from .plot.style import Palette

_OF_THE_ROWS = ("every", "max_tokens", "size", "formats", "pool")


class Study:
    """The models, the sample and the store of one notebook. It holds no results.

    Args:
        models: As `model` in `score`.
        every: Take one problem in this many.
        max_tokens: Leave out problems that are longer in any format.
        store: The folder for stored results; by default your cache folder.
        size: Take exactly this many problems.
        formats: Render `rows` in these; by default the write-up's three.
        tag: Any other setting that should give `save` another folder.
        folder: Where `save` writes; by default under `results/`, named after the settings.
        names: What `save` prints for any model, format or condition.
        palette: The colours that `save` uses, as in seaborn.
        options: `device`, `dtype`, `trust_remote_code` or `skip_too_long` (here True), as in
            `score`.

    >>> sb.Study(sb.MODELS, size=10).rows.instance_id.nunique()
    10
    """

    @public
    def __init__(
        self,
        models: Models,
        every: int = 20,
        max_tokens: int | None = 3000,
        store: str | Path | None = None,
        *,
        size: int | None = None,
        formats: FormatLike | Iterable[FormatLike] | None = None,
        tag: object = None,
        folder: str | Path | None = None,
        names: Mapping[str, str] | None = None,
        palette: "Palette" = None,
        **options: Any,
    ) -> None:
        if unknown := set(options) - set(known := ["dtype", *Loading.__annotations__]):
            raise InputError(f"Study has no option {unknown.pop()}; it has {', '.join(known)}.")
        self.models, self.every, self.max_tokens = as_list(models, None), every, max_tokens
        self.store, self.size, self.tag, self._named_folder = store, size, tag, folder
        self.formats = format_list(formats) if formats else None
        self.names, self.palette = checked_names(names), palette
        self.options: Row = {"skip_too_long": True} | options
        for spec in self.formats or ():  # a mistyped name should fail here, where it was typed
            find_format(spec, None)

    def __setattr__(self, setting: str, value: Any) -> None:
        if setting in _OF_THE_ROWS:
            vars(self).pop("rows", None)
        super().__setattr__(setting, as_list(value, None) if setting == "models" else value)

    @cached_property
    def pool(self) -> pd.DataFrame:
        """The write-up's 1,590 problems, in its three formats."""
        return regenerate_pool(None)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The sample."""
        rows = sample(self.pool, self.every, max_tokens=self.max_tokens, size=self.size)
        return render(rows, self.formats) if self.formats else rows

    @property
    def folder(self) -> Path:
        """Where `save` writes. It follows the settings."""
        return self._folder([])

    @folder.setter
    def folder(self, folder: str | Path) -> None:
        self._named_folder = folder

    @public
    def score(
        self,
        rows: pd.DataFrame,
        models: Models | None = None,
        draw: Callable[[pd.DataFrame], object] | None = None,
        joiner: str = "\n",
        pmi: bool = False,
    ) -> pd.DataFrame:
        """`score`, saying what it costs and leaves out.

        An interrupt gives the whole problems so far.

        Args:
            rows: A table of prompts and choices.
            models: In place of the study's.
            draw: Plots the scores so far, while they arrive.
            joiner: The text between prompt and choice.
            pmi: Also score the choices with no prompt, for `rule="pmi"`.

        >>> len(sb.Study(sb.MODELS).score(rows))
        456
        """
        return self._run(rows, models, draw, joiner, pmi, Job)

    @public
    def answer(
        self, rows: pd.DataFrame, models: Models | None = None, max_new_tokens: int | None = None
    ) -> pd.DataFrame:
        """`answer`, with this study's models and store.

        Args:
            rows: A table of prompts and choices.
            models: In place of the study's.
            max_new_tokens: The most tokens to write; by default a little more than the longest
                choice.

        >>> len(sb.Study(folder).answer(rows[:1], max_new_tokens=3))
        1
        """
        return self._run(rows, models, None, "\n", False, extra("answer_jobs")(max_new_tokens))

    @public
    def watch(self, rows: pd.DataFrame, *comparison: object, **options: object) -> pd.DataFrame:
        """`watch`, with this study's models and store.

        Args:
            rows: A table of prompts and choices.
            comparison: Its `a` and `b`.
            options: Its other arguments.

        >>> sb.Study(sb.MODELS).watch(rows, "ruler", "spreadsheet-cells").attrs["ended"]
        'decided'
        """
        _check_labels(rows)
        options = self.options | options
        return extra("watch")(rows, self.models, *comparison, store=self.store, **options)

    @public
    def record(self, function: Callable[..., pd.DataFrame], *arguments: object) -> pd.DataFrame:
        """`record`, with this study's models and store.

        Args:
            function: Returns a DataFrame.
            arguments: Follow the model and its tokenizer.

        >>> def size(model, tokenizer):
        ...     return pd.DataFrame({"tokens": [len(tokenizer)]})
        >>> len(sb.Study(folder).record(size))
        1
        """
        options = {key: value for key, value in self.options.items() if key != "skip_too_long"}
        return extra("record")(function, self.models, *arguments, store=self.store, **options)

    @public
    def save(
        self,
        figure_or_table: Exportable,
        name: str,
        width: str | float | None = None,
        caption: bool = True,
        height: float | None = None,
        names: Mapping[str, str] | None = None,
    ) -> None:
        """Export a figure or a table to `folder`, and show it as it was saved, with links.

        Args:
            figure_or_table: A table, a figure or its axes.
            name: The files' name.
            width: Inches, "column" (3.3) or "page" (6.8).
            caption: Whether the figure holds its caption, which is also saved as text.
            height: Inches; by default what the figure needs.
            names: Added to the study's.

        >>> sb.Study(sb.MODELS, folder="paper").save(sb.plot.flips(flips), "gap", width=3.03)
        Saved gap in paper
        """
        names = self.names | checked_names(names)
        files = contents(figure_or_table, name, width, caption, height, names, self.palette)
        paths = write_together(self._folder(models_in(figure_or_table)), files)
        as_saved(figure_or_table, paths, names)

    def _run(
        self,
        rows: pd.DataFrame,
        models: Models | None,
        draw: Callable[[pd.DataFrame], object] | None,
        joiner: str,
        pmi: bool,
        kind: Callable[..., Job],
    ) -> pd.DataFrame:
        loading, models = dict(self.options), self.models if models is None else models
        dtype = loading.pop("dtype", "float32")
        jobs = jobs_for(rows, models, joiner, pmi, self.store, dtype=dtype, kind=kind)
        if any(job.pending for job in jobs):
            _check_labels(rows)
        return run(
            jobs, draw=(lambda so_far: as_html_image(draw(so_far))) if draw else None, **loading
        )

    def _folder(self, in_result: list[str]) -> Path:
        """A result that lacks one of the study's models is filed under those that it has."""
        if self._named_folder:
            return Path(self._named_folder).expanduser()
        stock = (self.every, self.max_tokens) == (20, 3000) and all(map(is_committed, self.models))
        if stock and (tracked := os.environ.get("STATEBENCH_PUBLISH")):  # by `make analysis`
            return Path(tracked)
        labels, weights = zip(*map(self._told_apart, self.models), strict=True)
        if in_result and not set(labels) <= set(in_result):
            labels = tuple(in_result)
        forms = (
            [find_format(spec, None).fingerprint for spec in format_list(self.formats)]
            if self.formats
            else []
        )
        settings = digest(
            *labels,
            *filter(None, weights),
            self.every,
            self.max_tokens,
            self.size,
            forms,
            self.tag,
            self.options,
        )
        readable = re.sub(r"[^\w.+-]", "_", "+".join(map(name, labels)))[:60]
        return Path(os.environ.get("STATEBENCH_FIGURES") or "results", f"{readable}-{settings[:6]}")

    def _told_apart(self, model: Model) -> tuple[str, str]:
        """What tables call a model; and its fingerprint, where a name can stand for several."""
        if isinstance(model, str | Path) and "://" not in str(model):
            return str(model), ""
        try:
            identity = identify(model, None, self.store)
        except (InputError, Unreachable):  # a server that has since stopped
            return str(model)[:60], ""
        return identity.label, identity.revision


def _check_labels(rows: pd.DataFrame) -> None:
    if "format_hash" in rows:
        from .problems.labels import verify  # only new work needs the reader

        verify(rows[rows.format_hash.notna()], strict=True)


__getattr__ = moved("statebench_nb.study")

if __name__ == "__main__":  # `make scores` lived at this path in release 0.1
    __getattr__("main")()
