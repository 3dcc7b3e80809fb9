"""What a store holds; and removing a model from it, or merging a colleague's into it."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

import pandas as pd

from ...errors import InputError, NotFound
from ...rows import Row
from .shelf import Shelf, parts_in, read_table, write_whole

_COLUMNS = ["model", "revision", "rows", "answers", "tables", "bytes", "date", "folder"]
_NOTES = ("commit", "name", "stored-as")


def inventory(store: str | Path | None = None) -> pd.DataFrame:
    """One row for each model in your store, newest first.

    Gives its name or last known folder, its `revision`, its stored `rows`, `answers` and `tables`,
    and their `bytes` and `date`. The scores that come with the project are not listed.

    Args:
        store: The folder for stored results; by default your cache folder.

    >>> _ = sb.score(rows[:2], folder)
    >>> sb.inventory().rows.tolist()
    [2]
    """
    if store is not None and not Path(store).expanduser().is_dir():
        raise NotFound(f"The store {store} is missing.")
    folders = [folder for folder in Shelf("", store).folder.glob("*/") if _results(folder)]
    table = pd.DataFrame(list(map(_summary, folders)), columns=_COLUMNS)
    return table.sort_values(["date", "model"], ascending=False, ignore_index=True)


def _summary(folder: Path) -> Row:
    shelf = Shelf(folder.name, folder.parent)
    files = _results(folder)
    scores = _records(folder)
    answers = _records(folder / "generated")
    revisions = sorted({*scores.revision, *answers.revision}) or [shelf.pinned() or folder.name]
    return {
        "model": shelf.noted("name") or folder.name.replace("--", "/"),
        "revision": ", ".join(revisions),
        "rows": _count_rows(scores),
        "answers": _count_rows(answers),
        "tables": _count_tables([path for path in files if path.parent.name == "tables"]),
        "bytes": sum(path.stat().st_size for path in files),
        "date": pd.Timestamp.fromtimestamp(int(max(path.stat().st_mtime for path in files))),
        "folder": str(folder),
    }


def _count_rows(records: pd.DataFrame) -> int:
    """A row that was stored again under a later release's key counts once."""
    return len(set(records.key) - set(records.replaces.explode()))


def _count_tables(files: list[Path]) -> int:
    replaced = b" ".join(read_table(path).schema.metadata.get(b"replaces", b"") for path in files)
    return len({path.name for path in files} - set(replaced.decode().split()))


def remove(model: str, store: str | Path | None) -> pd.Series:
    """Remove one model's results, named as in `inventory` or by its revision. Other files stay."""
    table = inventory(store)
    place = str(Path(model).expanduser().resolve())
    named = table[table.model.isin([model, place]) | (table.revision == model)]
    if len(named) != 1:
        several = f"Name one of its revisions: {', '.join(named.revision)}."
        raise InputError(
            f"The store has {len(named)} models called {model}. "
            f"{several if len(named) else 'See `store list`.'}"
        )
    folder = Path(named.folder.iloc[0])
    for path in (*_results(folder), *(folder / name for name in _NOTES)):
        path.unlink(missing_ok=True)
    for path in (*folder.glob("*/"), folder):
        if not any(path.iterdir()):
            path.rmdir()
    return named.iloc[0]


def merge(other: Path, store: str | Path | None) -> int:
    """Copy in the results that this store lacks, and count their files. Names are not copied."""
    root = Shelf("", store).folder
    theirs = inventory(other)
    if theirs.empty:
        raise InputError(
            f"{other} holds no stored results. Name the folder that has one for each model."
        )
    files = [path for folder in theirs.folder for path in _results(Path(folder))]
    for path in files:  # a damaged file is refused before any is copied
        read_table(path)
    notes = list(other.expanduser().glob("*/stored-as"))  # from one fingerprint to another
    targets = {path: root / path.relative_to(other.expanduser()) for path in (*files, *notes)}
    new = [path for path, target in targets.items() if not target.exists()]
    for path in new:
        write_whole(targets[path], path.read_bytes())
        with suppress(OSError):  # some mounts keep no dates
            shutil.copystat(path, targets[path])
    return len(set(new) - set(notes))


def _results(folder: Path) -> list[Path]:
    tables = (p for p in folder.glob("tables/*") if re.fullmatch(r"[0-9a-f]{32}\.parquet", p.name))
    return [
        *(p for kind in ("", "generated", "token-ends") for p in parts_in(folder / kind)),
        *tables,
    ]


def _records(folder: Path) -> pd.DataFrame:
    columns = ["key", "revision", "replaces"]
    tables = map(read_table, parts_in(folder))
    parts = [t.select([c for c in columns if c in t.column_names]).to_pandas() for t in tables]
    return pd.concat(parts or [pd.DataFrame()]).reindex(columns=columns)
