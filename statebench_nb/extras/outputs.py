"""A run's files in a folder that is also the user's. Only the same run's are ever replaced."""

import hashlib
import json
from collections.abc import Iterable
from itertools import count
from pathlib import Path

import pandas as pd

from ..errors import NotWritten, warn
from ..plot.export import write_together
from ..problems.plan import digest
from ..words import counted, listed

_LIST = ".statebench-nb.json"  # for each file that we wrote: its hash, and its run


def run_of(rows: pd.DataFrame, *settings: object) -> str:
    """What tells one run from another."""
    texts = rows.filter(["instance_id", "formatter", "prefix", "choices", "correct_choice_index"])
    return digest(pd.util.hash_pandas_object(texts.astype(str), index=False).sum(), *settings)[:16]


def refuse_foreign(folder: Path, names: Iterable[str]) -> None:
    """Before the work: these names must be free, or ours."""
    ours = _written(folder)
    paths = (folder / name for name in names if name not in ours)
    if foreign := [p.name for p in paths if p.exists() and not _from_before_lists(p)]:
        raise NotWritten(
            f"{folder} already has {listed(foreign)}, which statebench-nb did not write. "
            "Move what is there, or choose another place for the results."
        )


def write_run(folder: Path, files: dict[str, bytes], run: str, stale: Iterable[str] = ()) -> None:
    """Write `files`, and clear those `stale` ones that we wrote. Other runs' are kept aside."""
    refuse_foreign(folder, files)
    ours = _written(folder)
    names = {*files, *(n for n in stale if n in ours or _from_before_lists(folder / n))}
    there = {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}
    if kept := {n: old for n, old in there.items() if ours.get(n) != _entry(old, run)}:
        aside = next(p for n in count(1) if not (p := folder / f"earlier-{n}").exists())
        write_together(aside, kept)
        warn(f"Moved {counted(len(kept), 'file')}, of another run or edited since, to {aside}.")
    ours = {name: entry for name, entry in ours.items() if name not in names}
    ours |= {name: _entry(content, run) for name, content in files.items()}
    write_together(folder, files | {_LIST: json.dumps(ours, sort_keys=True).encode()}, there)


def _entry(content: bytes, run: str) -> list[str]:
    return [hashlib.sha256(content).hexdigest(), run]


def _written(folder: Path) -> dict[str, list[str]]:
    try:
        return json.loads((folder / _LIST).read_bytes())
    except (OSError, ValueError):
        return {}


def _from_before_lists(path: Path) -> bool:
    """Releases 0.1 and 0.2 kept no list. Their page has our title, and their runs these files."""
    if path.suffix == ".html":
        return path.is_file() and b"<title>Format and benchmark score<" in path.read_bytes()
    marks = (path.with_name(name) for name in ("accuracy.svg", "accuracy.tex", "accuracy.md"))
    return "accuracy.tex" not in _written(path.parent) and all(mark.is_file() for mark in marks)
