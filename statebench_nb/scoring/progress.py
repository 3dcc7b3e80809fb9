"""How far a job has come, how long the rest will take, and the one line that says so."""

import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from time import monotonic, perf_counter

from ..aliases import moved
from ..errors import notebook_shell
from ..words import counted, duration, name, page


@dataclass
class Progress:
    model: str
    rows: int  # still to do
    tokens: int
    timed_tokens: int = 0
    first: float | None = None  # the first row also pays for loading, so the clock starts after it
    elapsed: float = 0
    pace: float | None = None  # seconds a token: the back end's guess, until rows have been timed

    def after(self, tokens: int) -> "Progress":
        self.rows, self.tokens = self.rows - 1, self.tokens - tokens
        if self.first is None:
            self.first = perf_counter()
        else:
            self.timed_tokens += tokens
            self.elapsed = perf_counter() - self.first
            if self.elapsed > 1 or self.pace is None:  # rows that share a pass arrive at once
                self.pace = self.elapsed / self.timed_tokens
        return self

    @property
    def seconds_left(self) -> float | None:
        """Problems come in random order, so the pace so far is a fair guide."""
        return None if self.pace is None else self.tokens * self.pace


def status(progress: Progress) -> str:
    left = progress.seconds_left
    wait = "timing the first rows" if left is None else f"about {duration(left)} left"
    return f"{name(progress.model)}: {counted(progress.rows, 'row')} to compute, {wait}"


def in_notebook() -> bool:
    return notebook_shell() is not None


class Live:
    """One output that is redrawn. On a terminal it is one line."""

    def __init__(self) -> None:
        self.update: Callable[..., None] | None = None
        self.image, self.next_line, self.next_image, self.open_line = "", 0.0, 0.0, False

    def is_due(self) -> bool:
        return monotonic() >= self.next_line

    def say(self, line: str, draw: Callable[[], str] | None = None, urgent: bool = False) -> None:
        """Show `line`, and the HTML from `draw`, but not so often that it slows the scoring."""
        if not urgent and not self.is_due():
            return
        if in_notebook():
            if draw and (start := monotonic()) >= self.next_image:
                self.image = draw()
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
        if not in_notebook():
            for line in ["", *lines] if self.open_line else lines:
                print(line, file=sys.stderr)
        elif lines or self.update:
            self._show(page("".join(f"<p>{escape(line)}</p>" for line in lines), "\n".join(lines)))

    def _show(self, output: dict[str, str]) -> None:
        if self.update:
            self.update(output, raw=True)
        else:
            from IPython.display import display

            self.update = display(output, raw=True, display_id=True).update


__getattr__ = moved(__name__)
