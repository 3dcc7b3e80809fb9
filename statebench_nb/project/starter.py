"""`statebench-nb init`: the notebooks, for someone who has no clone."""

from pathlib import Path

from ..scoring.committed import SHIPPED


def copy_notebooks(folder: Path) -> tuple[list[str], list[str]]:
    """The names of the files that were copied, and of those that were there already."""
    folder.mkdir(parents=True, exist_ok=True)
    copied, kept = [], []
    for source in sorted((SHIPPED / "notebooks").glob("*.*")):
        if source.suffix in (".ipynb", ".csv"):
            try:
                with (folder / source.name).open("xb") as target:
                    target.write(source.read_bytes())
                copied.append(source.name)
            except FileExistsError:
                kept.append(source.name)
    return copied, kept
