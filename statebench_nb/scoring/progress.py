"""How far a job has come, and how long the rest will take."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from time import perf_counter

from tqdm import tqdm


@dataclass
class Progress:
    model: str
    rows: int  # still to do
    tokens: int
    timed_tokens: int = 0
    first: float | None = None  # the first row also pays for loading, so the clock starts after it
    elapsed: float = 0

    def after(self, tokens: int) -> "Progress":
        self.rows, self.tokens = self.rows - 1, self.tokens - tokens
        if self.first is None:
            self.first = perf_counter()
        else:
            self.timed_tokens += tokens
            self.elapsed = perf_counter() - self.first
        return self

    @property
    def seconds_left(self) -> float | None:
        """Problems come in random order, so the pace so far is a fair guide."""
        return self.tokens * self.elapsed / self.timed_tokens if self.timed_tokens else None


def with_bar(stream: Generator[Progress, None, None]) -> None:
    """Run a job to its end. A bar appears if that takes a while."""
    with closing(stream):
        if progress := next(stream, None):
            options = {"desc": progress.model, "unit": " tokens", "unit_scale": True}
            with tqdm(total=progress.tokens, delay=2, smoothing=0, **options) as bar:
                for progress in stream:
                    bar.update(bar.total - progress.tokens - bar.n)
