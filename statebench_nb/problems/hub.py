"""The dataset's two releases on the Hugging Face Hub, and fetching files from them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, NotFound, Unreachable, refusal

REPOSITORY = "allenai/state-bench"
V1 = "683d249128a0d387eda27c8cfc8c1f9df0389495"
V2 = "ceb0bbf5e992d2012432a82ef28a76c44ce908ef"
ONLY_IN_V1 = {"ruler", "integer-code", "spreadsheet-cells"}


def release_for(formats: Sequence[str], revision: str | None) -> str:
    """The pinned revision that has these formats, unless one is named."""
    old = sorted(ONLY_IN_V1.intersection(formats))
    new = [name for name in formats if name.endswith("-modular")]
    if old and revision in ("main", V2):
        raise InputError(f"{old[0]} is not in release v2 (main). Leave out revision= to read v1.")
    if old and new and revision is None:
        raise InputError(
            f"{old[0]} is only in release v1, and {new[0]} only in v2. Load them apart."
        )
    return revision or (V2 if new else V1)


def format_file(name: str) -> Path:
    path = f"formats/{name}.yaml"
    file = fetch([path], release_for([name], None)) / path
    if not file.is_file():
        raise NotFound(f"{REPOSITORY} has no {path}.")
    return file


def fetch(globs: list[str], revision: str) -> Path:
    """A folder with these files, named after its commit. What is cached needs no network."""
    from huggingface_hub import HfApi, errors, snapshot_download

    wanted: Any = {"repo_type": "dataset", "revision": revision, "allow_patterns": globs}
    try:
        HfApi().dataset_info(REPOSITORY, revision=revision, timeout=10)  # a download fails slowly
        return Path(snapshot_download(REPOSITORY, **wanted))
    except errors.RevisionNotFoundError:
        raise InputError(f"{REPOSITORY} has no revision {revision}.") from None
    except Exception as error:  # the HTTP client's own errors differ between releases
        why = refusal(error) or "it does not answer, or does not have it."
    try:
        return Path(snapshot_download(REPOSITORY, local_files_only=True, **wanted))
    except OSError:
        raise Unreachable(
            f"Cannot fetch {REPOSITORY} from the Hub: {why} Check the network and HF_ENDPOINT, "
            "give the folder of a copy, or use the regenerated problems, which need no download."
        ) from None
