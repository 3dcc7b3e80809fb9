"""`statebench-nb init`: the notebooks, for someone who has no clone."""

import re
from pathlib import Path

from ..scoring.store.shipped import SHIPPED

# By name, since a clone that has been used holds its user's files beside ours.
NOTEBOOKS = (
    "1-the-problems.ipynb",
    "2-the-format-gap.ipynb",
    "3-length-normalisation.ipynb",
    "4-filler.ipynb",
    "5-forwards-and-backwards.ipynb",
    "6-how-far-it-holds.ipynb",
    "7-your-model.ipynb",
    "8-your-benchmark.ipynb",
    "9-state-tracking.ipynb",
    "appendix/earlier-tests.ipynb",
    "appendix/is-it-copying.ipynb",
    "appendix/what-predicts-accuracy.ipynb",
    "appendix/new-formats.csv",
    "designs.py",
    "example-questions.csv",
    "word-orders.csv",
)
PAGES = (
    *("api", "asking", "data", "figures", "machines", "method", "other-tools", "performance"),
    *("plan", "training-runs", "your-data"),
)
FILES = (
    *(f"notebooks/{name}" for name in NOTEBOOKS),
    *(f"docs/{page}.md" for page in PAGES),
    "data/predictions.csv",
)


def copy_notebooks(folder: Path) -> tuple[list[str], list[str]]:
    """The names of the files that were copied, and of those that were there already."""
    copied = []
    kept = []
    for file in FILES:
        name = file.removeprefix("notebooks/")
        content = _relinked(SHIPPED / file)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            with (folder / name).open("xb") as target:
                target.write(content)
            copied.append(name)
        except FileExistsError:
            kept.append(name)
    return copied, kept


def _relinked(source: Path) -> bytes:
    """The notebooks move up beside docs/ and data/, and a link to the source becomes plain text."""
    text = source.read_bytes()
    if source.suffix == ".ipynb":
        text = re.sub(rb"<a href=[^>]*figures/[^>]*>(\w+)</a>", rb"\1", text)
        return re.sub(rb"\]\(\.\./((?:\.\./)?(?:docs|data))/", rb"](\1/", text)
    text = re.sub(rb"\[([^]]*)\]\(\.\./(?!notebooks/)[^)]*\)", rb"\1", text)
    return text.replace(b"](../notebooks/", b"](../")
