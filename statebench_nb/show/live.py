"""One output that is redrawn while a model is scored. On a terminal it is one line."""

import io
import shutil
import sys
from base64 import b64encode
from collections.abc import Callable
from html import escape
from time import monotonic, perf_counter
from typing import Any

import numpy as np
from IPython import get_ipython
from IPython.display import display

from ..plot.export import figure_of
from ..plot.names import counted
from ..scoring.job import Job
from ..scoring.progress import Progress
from .sentences import duration, name, page, size


def in_notebook() -> bool:
    return hasattr(get_ipython(), "kernel")


class Live:
    def __init__(self) -> None:
        self.handle: Any = None
        self.image, self.next_line, self.next_image, self.open_line = "", 0.0, 0.0, False

    def say(self, line: str, draw: Callable[[], Any] | None = None, urgent: bool = False) -> None:
        """Show `line`, and what `draw` returns, but not so often that it slows the scoring."""
        if not urgent and monotonic() < self.next_line:
            return
        if in_notebook():
            if draw and (start := monotonic()) >= self.next_image:
                self.image = _picture(draw())
                self.next_image = start + max(2, 15 * (monotonic() - start))
            self._show(page(f"<p>{escape(line)}</p>{self.image}", line))
        elif sys.stderr.isatty():
            width, self.open_line = shutil.get_terminal_size().columns - 1, True
            print(f"\r{line[:width]:{width}}", end="", file=sys.stderr, flush=True)
        else:
            print(line, file=sys.stderr, flush=True)
        self.next_line = monotonic() + (0.5 if in_notebook() or self.open_line else 30)

    def finish(self, *lines: str) -> None:
        """Leave only this. It does not depend on what was stored, so a rerun shows the same."""
        if in_notebook():
            self._show(page("".join(f"<p>{escape(line)}</p>" for line in lines), "\n".join(lines)))
        else:
            print(
                "\n" * self.open_line + "".join(f"{line}\n" for line in lines),
                end="",
                file=sys.stderr,
            )

    def _show(self, output: dict[str, str]) -> None:
        if self.handle:
            self.handle.update(output, raw=True)
        else:
            self.handle = display(output, raw=True, display_id=True)


def cost(jobs: list[Job]) -> str:
    """What is left to compute, at once: from the size in a model's name, with nothing loaded."""
    said = []
    for job in (job for job in jobs if job.pending):
        tokens, parameters = sum(r.size for r in job.pending.values()), size(job.identity.label)
        rough = (
            f", or roughly {duration(3 * parameters * tokens / _speed())} on this CPU"
            if parameters > 0
            else ""
        )
        rows = counted(len(job.pending), "row")
        said.append(
            f"{name(job.identity.label)}: {rows} to compute, "
            f"about {round(tokens, -2):,} tokens{rough}."
        )
    return " ".join([*said, "Loading…"])


def status(progress: Progress) -> str:
    left = progress.seconds_left
    wait = "timing the first rows" if left is None else f"about {duration(left)} left"
    return f"{name(progress.model)}: {counted(progress.rows, 'row')} to go, {wait}"


def _speed() -> float:
    """Operations a second, in a small matrix product."""
    x, times = np.ones((768, 768), np.float32), []
    for _ in range(4):
        start = perf_counter()
        x @ x
        times.append(perf_counter() - start)
    return 2 * 768**3 / min(times)


def _picture(drawn: Any) -> str:
    import matplotlib.pyplot as plt

    if drawn is None:
        return ""
    (figure := figure_of(drawn)).savefig(buffer := io.BytesIO(), format="png", dpi=130)
    plt.close(figure)
    data = b64encode(buffer.getvalue()).decode()
    return f'<img src="data:image/png;base64,{data}" alt="The results so far">'
