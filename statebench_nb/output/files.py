"""The one writer of users' files. It never destroys a file, and never mixes two results."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from ..errors import NotWritten, note, uninterrupted


def write(folder: Path, files: dict[str, bytes], replaces: Iterable[str] = ()) -> list[Path]:
    """Write one result. `replaces` names any other files that an earlier one could have had.

    If any of the earlier result's files would change, all are kept in one folder of `earlier/`.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            with suppress(OSError, NotImplementedError):  # some mounts have no locks
                held.enter_context(FileLock(folder / ".lock"))
            held.enter_context(uninterrupted(f"Stopped after writing to {folder}."))
            paths = [folder / name for name in {*files, *replaces}]
            old = {path.name: path.read_bytes() for path in paths if path.is_file()}
            if not old.items() <= files.items():
                _replace(folder, list(old), files)
            elif old != files:  # some are missing, as in a fresh clone
                _replace(folder, [], {name: files[name] for name in files if name not in old})
    except OSError as error:
        raise NotWritten(
            f"Cannot write to {folder}: {error}. If another program has one of its files open, "
            "close it. No earlier file is lost."
        ) from None
    return [folder / name for name in files]


def _replace(folder: Path, old: list[str], files: dict[str, bytes]) -> None:
    with tempfile.TemporaryDirectory(".partial", ".", folder) as staging:
        for name, content in files.items():  # first, so that a full disk changes nothing
            Path(staging, name).write_bytes(content)
        earlier = folder / "earlier" / f"{datetime.now():%Y-%m-%d_%H-%M-%S.%f}"
        for name in old:  # a move would leave its name empty for a time
            earlier.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, earlier / name)
        changed = []
        try:
            for name in dict.fromkeys([*files, *old]):
                if name in files:
                    os.replace(Path(staging, name), folder / name)
                else:
                    (folder / name).unlink()
                changed.append(name)
        except OSError:  # on Windows, a file that is open cannot be replaced
            _put_back(folder, changed, earlier)
            raise
    if old:
        note(f"The files that these replace are in {Path(folder.name, 'earlier')}.")


def _put_back(folder: Path, changed: list[str], earlier: Path) -> None:
    for name in changed:
        if (earlier / name).exists():
            os.replace(earlier / name, folder / name)
        else:
            (folder / name).unlink()
    shutil.rmtree(earlier, ignore_errors=True)  # what is left there never left the folder
