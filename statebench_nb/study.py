"""A notebook's settings, held once."""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property, partial
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from IPython.display import Image, display

from . import show
from .mistakes import public
from .plot.export import contents, figure_of, write_together
from .plot.names import counted
from .problems.labels import verify
from .problems.load import load_pool
from .problems.plan import digest
from .problems.regenerate import render
from .problems.sampling import sample
from .problems.wording import as_list as format_list
from .problems.wording import find_format
from .scoring.committed import is_committed
from .scoring.job import Job
from .scoring.scores import as_list, jobs_for, prepare
from .show.live import Live, cost, in_notebook, status
from .show.sentences import page

_LOADING = ("device", "trust_remote_code", "skip_too_long")


class Study:
    """The models, the sample and the store of one notebook. It holds no results.

    `size` asks for that many problems, and `formats` has `rows` rendered in those. `tag` is any
    other setting that should give a run a folder of its own. `options` go to `score`.
    """

    @public
    def __init__(
        self,
        models: Any,
        every: int = 20,
        max_tokens: int | None = 3000,
        store: str | Path | None = None,
        *,
        size: int | None = None,
        formats: Any = None,
        tag: Any = None,
        folder: str | Path | None = None,
        **options: Any,
    ) -> None:
        if unknown := set(options) - {*_LOADING, "dtype"}:
            raise ValueError(
                f"Study has no option {unknown.pop()}; it has dtype, {', '.join(_LOADING)}."
            )
        self.models, self.every, self.max_tokens = as_list(models, None), every, max_tokens
        self.store, self.size, self.formats, self.tag = store, size, formats, tag
        self.options: dict[str, Any] = {"skip_too_long": True} | options
        self.folder = Path(folder).expanduser() if folder else self._folder()

    @cached_property
    def pool(self) -> pd.DataFrame:
        return load_pool()

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The sample."""
        rows = sample(self.pool, self.every, max_tokens=self.max_tokens, size=self.size)
        return render(rows, self.formats) if self.formats else rows

    @public
    def score(
        self,
        rows: pd.DataFrame,
        models: Any = None,
        draw: Callable[[pd.DataFrame], Any] | None = None,
        joiner: str = "\n",
        pmi: bool = False,
    ) -> pd.DataFrame:
        """`score`, saying what it costs and leaves out. `draw` plots the scores so far."""
        return self._run(rows, models, draw, joiner=joiner, pmi=pmi)

    @public
    def answer(
        self, rows: pd.DataFrame, models: Any = None, max_new_tokens: int | None = None
    ) -> pd.DataFrame:
        """`answer`, likewise."""
        from .scoring.answers import AnswerJob

        return self._run(rows, models, None, kind=partial(AnswerJob, max_new_tokens=max_new_tokens))

    @public
    def watch(self, rows: pd.DataFrame, *comparison: Any, **options: Any) -> pd.DataFrame:
        """`watch`, with this study's models and store."""
        from .watching import watch

        _check_labels(rows)
        with _said_once():
            return watch(rows, self.models, *comparison, store=self.store, **self.options | options)

    @public
    def record(self, function: Callable[..., pd.DataFrame], *arguments: Any) -> pd.DataFrame:
        """`record`, likewise."""
        from .scoring.recording import record

        options = {key: value for key, value in self.options.items() if key != "skip_too_long"}
        return record(function, self.models, *arguments, store=self.store, **options)

    @public
    def save(
        self, figure_or_table: Any, name: str, width: str | None = None, caption: bool = True
    ) -> None:
        """Export a figure or a table to `folder`, and show it as it was saved, with links."""
        files = contents(figure_or_table, name, width, caption)
        paths = write_together(self.folder, files)
        if png := files.get(f"{name}.png"):
            import matplotlib.pyplot as plt

            plt.close(figure_of(figure_or_table))  # or the notebook would show it a second time
            if in_notebook():  # a third larger than in print
                said = files.get(f"{name}.txt", name.encode()).decode().strip()
                display(Image(png, width=int.from_bytes(png[16:20]) * 130 // 300, alt=said))
        elif in_notebook():
            show.table(pd.DataFrame(figure_or_table))
        else:
            print(show.readable(pd.DataFrame(figure_or_table)).to_string(index=False))
        if not in_notebook():
            return print(f"Saved {name} in {self.folder}")
        near = {
            p.suffix[1:]: Path(os.path.relpath(p) if p.resolve().drive == Path.cwd().drive else p)
            for p in paths
        }
        links = " · ".join(
            f'<a href="{quote(path.as_posix())}">{kind}</a>' for kind, path in near.items()
        )
        place = escape(near["csv" if "csv" in near else "png"].with_suffix("").as_posix())
        output = page(
            f"<small>Saved as {place}: {links}</small>", f"Saved {name}: {', '.join(near)}"
        )
        display(output, raw=True, metadata={"statebench_nb": {"saved": list(files)}})

    def _run(self, rows: pd.DataFrame, models: Any, draw: Any, **how: Any) -> pd.DataFrame:
        live, models = Live(), self.models if models is None else models
        jobs = jobs_for(
            rows, models, store=self.store, dtype=self.options.get("dtype", "float32"), **how
        )
        if any(job.pending for job in jobs):
            live.say(cost(jobs), urgent=True)
            _check_labels(rows)
        with _said_once():
            prepare(jobs, **{key: self.options[key] for key in _LOADING if key in self.options})

        def so_far() -> Any:
            parts = [job.table(whole) for job in jobs if (whole := job.whole_problems()).any()]
            return draw(pd.concat(parts, ignore_index=True)) if parts else None

        for job in jobs:
            with closing(job.stream()) as stream, job.resumable():
                for progress in stream:
                    line = (
                        cost([job])
                        if progress.first is None
                        else f"{status(progress)}. Stopping loses nothing."
                    )
                    live.say(line, draw and so_far, urgent=progress.first is None)
        live.finish(*map(_scored, jobs))
        return pd.concat([job.table() for job in jobs], ignore_index=True)

    def _folder(self) -> Path:
        """It follows the settings. Only `make analysis` names the tracked one."""
        names = [
            show.name(str(getattr(m[0], "name_or_path", "model") if isinstance(m, tuple) else m))
            for m in self.models
        ]
        stock = (self.every, self.max_tokens) == (20, 3000) and all(map(is_committed, self.models))
        if stock and (tracked := os.environ.get("STATEBENCH_PUBLISH")):
            return Path(tracked)
        models = [
            name if isinstance(m, tuple) else m for name, m in zip(names, self.models, strict=True)
        ]
        forms = (
            [find_format(spec, None).fingerprint for spec in format_list(self.formats)]
            if self.formats
            else []
        )
        settings = digest(
            *models, self.every, self.max_tokens, self.size, forms, self.tag, self.options
        )
        readable = re.sub(r"[^\w.+-]", "_", "+".join(names))[:60]
        return Path(os.environ.get("STATEBENCH_FIGURES") or "results", f"{readable}-{settings[:6]}")


@contextmanager
def _said_once() -> Iterator[None]:
    """The sentence that a cell ends with names the problems left out, so no warning need."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Dropped")
        yield


def _check_labels(rows: pd.DataFrame) -> None:
    if "format_hash" in rows:
        verify(rows[rows.format_hash.notna()], strict=True)


def _scored(job: Job) -> str:
    problems = job.rows.get("source_instance_id", job.rows.instance_id).nunique()
    said = f"{show.name(job.identity.label)}: {counted(len(job.rows), 'row')}"
    said += f" of {counted(problems, 'problem')}."
    if job.left_out:
        said += f" Left out in every format, as longer than its {job.source.limit:,.0f} tokens:"
        said += f" {counted(job.left_out, 'problem')}."
    return said


def __getattr__(name: str) -> Any:
    """`make scores` lived at this path in release 0.1."""
    if name not in ("main", "published_table"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .project import scores

    return getattr(scores, name)


if __name__ == "__main__":
    __getattr__("main")()
