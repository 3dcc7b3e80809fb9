"""`statebench-nb init`: the notebooks, for someone who has no clone."""

import re
from pathlib import Path

from .scoring.committed import SHIPPED


def copy_notebooks(folder: Path) -> tuple[list[str], list[str]]:
    """The names of the files that were copied, and of those that were there already."""
    patterns = ("notebooks/**/*.ipynb", "notebooks/**/*.csv", "docs/*.md", "data/predictions.csv")
    copied, kept = [], []
    for source in sorted(path for pattern in patterns for path in SHIPPED.glob(pattern)):
        name = source.relative_to(SHIPPED).as_posix().removeprefix("notebooks/")
        if "/." in f"/{name}" or name.startswith("results/"):  # in a clone that has been used
            continue
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            with (folder / name).open("xb") as target:
                target.write(_relinked(source))
            copied.append(name)
        except FileExistsError:
            kept.append(name)
    return copied, kept


def _relinked(source: Path) -> bytes:
    """The notebooks move up beside docs/ and data/, and a link to the source becomes plain text."""
    text = source.read_bytes()
    if source.suffix == ".ipynb":
        return re.sub(rb"\]\(\.\./((?:\.\./)?(?:docs|data))/", rb"](\1/", text)
    text = re.sub(rb"\[([^]]*)\]\(\.\./(?!notebooks/)[^)]*\)", rb"\1", text)
    return text.replace(b"](../notebooks/", b"](../")
