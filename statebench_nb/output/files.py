"""The one writer of users' files. It never destroys a file, and never mixes two results."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from ..errors import NotWritten, note, uninterrupted


def write(folder: Path, files: dict[str, bytes], replaces: Iterable[str] = ()) -> list[Path]:
    """Write one result. `replaces` names any other files that an earlier one could have had.

    Unless nothing changes, all the earlier result's files are kept in one folder of `earlier/`.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"), uninterrupted(f"Stopped after writing to {folder}."):
            paths = [folder / name for name in {*files, *replaces}]
            old = {path.name: path.read_bytes() for path in paths if path.is_file()}
            if old != files:
                _replace(folder, list(old), files)
    except OSError as error:
        raise NotWritten(f"Cannot write to {folder}: {error}. No earlier file is lost.") from None
    return [folder / name for name in files]


def _replace(folder: Path, old: list[str], files: dict[str, bytes]) -> None:
    with tempfile.TemporaryDirectory(".partial", ".", folder) as staging:
        for name, content in files.items():  # first, so that a full disk changes nothing
            Path(staging, name).write_bytes(content)
        if old:
            earlier = folder / "earlier" / f"{datetime.now():%Y-%m-%d_%H-%M-%S.%f}"
            earlier.mkdir(parents=True)
            for name in old:
                shutil.copy2(folder / name, earlier)  # a move would leave its name empty for a time
            note(f"The files that these replace are in {Path(folder.name, 'earlier')}.")
        for name in set(old) - set(files):
            (folder / name).unlink()
        for name in files:
            os.replace(Path(staging, name), folder / name)
