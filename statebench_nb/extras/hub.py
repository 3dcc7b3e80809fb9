"""The published dataset, on the Hugging Face Hub or in a copy on disk."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError, NotFound, Unreachable, refusal
from ..rows import require

REPOSITORY = "allenai/state-bench"
V1 = "683d249128a0d387eda27c8cfc8c1f9df0389495"
V2 = "ceb0bbf5e992d2012432a82ef28a76c44ce908ef"
_ONLY_IN_V1 = {"ruler", "integer-code", "spreadsheet-cells"}
SHORT = ("tokens_under_2k", "tokens_4k")
_CANONICAL = "data/canonical/test-*.parquet"
_SHARD = re.compile(r"test(?:__(?P<stratum>.+))?-\d+-of-(?P<total>\d+)\.parquet")
Splits = dict[str, dict[str, list[str]]]  # config, then stratum, then the globs of its shards


def release_for(formats: Sequence[str], revision: str | None) -> str:
    """The pinned revision that has these formats, unless one is named."""
    old = sorted(_ONLY_IN_V1.intersection(formats))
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
    root = _fetch([path], release_for([name], None), lambda root: (root / path).is_file())
    if not (root / path).is_file():
        raise NotFound(f"{REPOSITORY} has no {path}.")
    return root / path


def read_rows(
    source: str | Path,
    strata: Mapping[str, Sequence[str] | None],
    family: str,
    revision: str | None = None,
) -> pd.DataFrame:
    """The rows of each format in `strata`, from the strata listed for it (None for all)."""
    root, revision = _open(
        source, release_for(list(strata), revision) if source == "hub" else revision
    )
    splits = _splits(root)
    wanted = [_globs(splits, f"{name}--{family}", asked) for name, asked in strata.items()]
    globs = [glob for config in wanted for glob in config]
    root = _with_shards(source, root, globs)
    shards = [[path for glob in config for path in sorted(root.glob(glob))] for config in wanted]
    rows = pd.concat(map(_read_shards, shards), ignore_index=True)
    return rows.rename(columns={"source": "dataset_source"}).assign(
        condition="original",
        source="hub" if source == "hub" else "copy",
        wording="published",
        dataset_revision=revision or _release_of(splits),
    )


def read_canonical(source: str | Path, family: str, revision: str | None) -> pd.DataFrame:
    """One row for each problem of a family. The traces stay on disk: `render` makes them again."""
    root, _ = _open(source, revision or (V2 if source == "hub" else None))
    paths = sorted(_with_shards(source, root, [_CANONICAL]).glob(_CANONICAL))
    rows = _read_shards(paths, keep=lambda field: not pa.types.is_nested(field.type))
    require(rows, ["instance_id", "source_example_id", "complexity"])
    if family not in set(rows.complexity):
        raise InputError(
            f"There is no family {family}; there are {', '.join(rows.complexity.unique())}."
        )
    rows = rows[rows.complexity == family].rename(columns={"source": "dataset_source"})
    return rows.assign(formatter="canonical").reset_index(drop=True)


def _open(source: str | Path, revision: str | None) -> tuple[Path, str | None]:
    """The folder with the dataset's card, and its commit, should a branch move meanwhile."""
    if source == "hub":
        root = _fetch(["README.md"], str(revision), lambda root: (root / "README.md").is_file())
        return root, root.name
    if not ((root := Path(source).expanduser()) / "data").is_dir():
        raise NotFound(
            f"{root} is not a copy of {REPOSITORY}: it has no data/ folder. "
            "The source is 'hub', or the folder of such a copy."
        )
    if revision:
        raise InputError("A copy on disk holds one revision; revision= is for source='hub'.")
    return root, None


def _with_shards(source: str | Path, root: Path, globs: list[str]) -> Path:
    if source == "hub":
        root = _fetch(globs, root.name, lambda root: not _incomplete(root, globs))
    if glob := _incomplete(root, globs):
        raise NotFound(f"Shards of {glob} are missing from {root}.")
    return root


def _release_of(splits: Splits) -> str | None:
    """A copy names no commit, but each release has formats that the other lacks."""
    formats = {config.partition("--")[0] for config in splits}
    return "v1" if formats & _ONLY_IN_V1 else "v2" if "-modular" in str(formats) else None


def _fetch(globs: list[str], revision: str, complete: Callable[[Path], bool]) -> Path:
    """A snapshot folder with these files. A commit that is cached needs no network."""
    from huggingface_hub import HfApi, errors, snapshot_download

    def snapshot(revision: str, offline: bool) -> Path:
        return Path(
            snapshot_download(
                REPOSITORY,
                repo_type="dataset",
                revision=revision,
                allow_patterns=globs,
                local_files_only=offline,
            )
        )

    try:
        cached = root if complete(root := snapshot(revision, offline=True)) else None
    except errors.LocalEntryNotFoundError:
        cached = None
    if cached and cached.name == revision:
        return cached
    try:
        HfApi().dataset_info(REPOSITORY, revision=revision, timeout=10)  # downloads retry for long
        return snapshot(revision, offline=False)
    except errors.RevisionNotFoundError:
        raise InputError(f"{REPOSITORY} has no revision {revision}.") from None
    except Exception as error:  # the HTTP client's own errors differ between releases
        if cached:
            return cached
        if why := refusal(error):
            raise Unreachable(f"Cannot fetch {REPOSITORY} from the Hub: {why}") from None
        reason = str(error).strip().partition("\n")[0]
        raise Unreachable(
            f"Cannot fetch {REPOSITORY} from the Hub ({type(error).__name__}: {reason}). Check the "
            "network and HF_ENDPOINT, give the path of a copy, or use the regenerated problems "
            "in the built-in wording, which need no download."
        ) from None


def _splits(root: Path) -> Splits:
    """What the dataset's card lists; in a copy that has no card, what the files show."""
    from huggingface_hub import metadata_load

    card, splits = root / "README.md", Splits()
    for config in ((card.is_file() and metadata_load(card)) or {}).get("configs", ()):
        for files in config["data_files"]:
            globs = [files["path"]] if isinstance(files["path"], str) else files["path"]
            stratum = files["split"].removeprefix("test__")
            splits.setdefault(config["config_name"], {})[stratum] = globs
    for path in () if splits else sorted(root.glob("data/*/*.parquet")):
        if (shard := _SHARD.fullmatch(path.name)) and shard["stratum"]:
            glob = f"data/{path.parent.name}/test__{shard['stratum']}-*"
            splits.setdefault(path.parent.name, {})[shard["stratum"]] = [glob]
    return splits


def _globs(splits: Splits, config: str, strata: Sequence[str] | None) -> list[str]:
    if config not in splits:
        in_v1 = config.partition("--")[0] in _ONLY_IN_V1 and config.endswith(
            ("trivial", "periodic")
        )
        hint = f" It is in release v1, {V1}." if in_v1 else ""
        raise InputError(
            f"This revision of the dataset has no config {config}. Its configs are: "
            f"{', '.join(splits) or 'none'}.{hint}"
        )
    found = splits[config]
    # Empty strata are left out of a config, so only a name that no config has is a mistake.
    known = {stratum for other in splits.values() for stratum in other} | set(SHORT)
    asked = list(found) if strata is None else list(dict.fromkeys(strata))
    if set(asked) - known or not set(asked) & set(found):
        raise InputError(
            f"{config} has the strata {', '.join(found)}; asked for {', '.join(asked)}."
        )
    return [glob for stratum in asked for glob in found.get(stratum, ())]


def _incomplete(root: Path, globs: list[str]) -> str | None:
    """The first glob with fewer shards than their names promise."""
    for glob in globs:
        names = [path.name for path in root.glob(glob)]
        totals = [int(shard["total"]) for name in names if (shard := _SHARD.fullmatch(name))]
        if len(names) < max(totals, default=1):
            return glob
    return None


def _read_shards(
    paths: list[Path],
    keep: Callable[[pa.Field], bool] = lambda field: (
        field.name != "text"
    ),  # prefix and answer again
) -> pd.DataFrame:
    tables = []
    for path in paths:
        try:
            with pq.ParquetFile(path) as file:
                tables.append(file.read([field.name for field in filter(keep, file.schema_arrow)]))
        except pa.ArrowInvalid as error:
            raise InputError(f"{path} is not a Parquet file: {error}") from None
    # Types were inferred shard by shard, so a column can be of the null type in some.
    return pd.DataFrame(pa.concat_tables(tables, promote_options="permissive").to_pydict())
