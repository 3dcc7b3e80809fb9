"""The published rows, through `datasets`: from the Hub, or from a copy on disk."""

import glob
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError, NotFound
from ..rows import SETTINGS, Row, in_every_format, require
from .formats.wording import Wording
from .generator.distractors import blind_chance
from .generator.regenerate import regenerate_pool
from .hub import ONLY_IN_V1, REPOSITORY, V2, fetch, release_for
from .parse import readers

SHORT = ("tokens_under_2k", "tokens_4k")
_POOL = {"ruler": SHORT, "spreadsheet-cells": SHORT, "integer-code": SHORT[:1]}


def load_pool(source: str | Path = "regenerated", wording: Wording = None) -> pd.DataFrame:
    """The write-up's 1,590 r-trivial problems, in its three formats.

    Args:
        source: "regenerated", "hub", or the folder of a copy of the dataset.
        wording: None for ours, "hub", or a folder of the dataset's format files.

    >>> sb.load_pool().instance_id.nunique()
    1590
    """
    if source == "regenerated":
        return regenerate_pool(wording)
    if wording == "built-in":
        raise InputError("The dataset's rows are in the published wording; `render` rewords them.")
    return in_every_format(read_rows(source, _POOL, "r-trivial")).reset_index(drop=True)


def is_hub(source: str | Path) -> bool:
    return source == "hub" or (source == REPOSITORY and not Path(source).is_dir())


def read_rows(
    source: str | Path,
    strata: Mapping[str, Sequence[str] | None],
    family: str,
    revision: str | None = None,
) -> pd.DataFrame:
    """The rows of each format in `strata`, from the strata listed for it (None for all)."""
    if is_hub(source):
        revision = release_for(list(strata), revision)
    root = _root(source, revision)
    card = (root / "README.md").read_text("utf-8") if (root / "README.md").is_file() else ""
    names = " ".join([card, *(p.relative_to(root).as_posix() for p in root.glob("data/*/*"))])
    splits = sorted(set(re.findall(r"data/([\w-]+)/test__(\w+)-", names)))
    parts = []
    for name, asked in strata.items():
        config = f"{name}--{family}"
        present = [stratum for its_config, stratum in splits if its_config == config]
        if not present:
            configs = ", ".join(dict(splits)) or "none"
            raise InputError(f"This release has no config {config}. Its configs are: {configs}.")
        # Empty strata are left out of a config, so only a name that no config has is a mistake.
        wanted = [stratum for stratum in dict.fromkeys(asked or present) if stratum in present]
        if not wanted or set(asked or ()) - {*SHORT, *(stratum for _, stratum in splits)}:
            raise InputError(f"{config} has the strata {', '.join(present)}; asked for {asked}.")
        parts.append(_read(source, root, [f"data/{config}/test__{each}-*" for each in wanted]))
    rows = pd.concat(parts, ignore_index=True)
    # A copy names no commit, but each release has formats that the other lacks.
    formats = {config.partition("--")[0] for config, _ in splits}
    release = "v1" if formats & ONLY_IN_V1 else "v2" if "-modular" in str(formats) else None
    return rows.fillna({"filler_distraction": "none"}).assign(
        blind_chance=_blind_chances(rows),
        condition="original",
        source="hub" if is_hub(source) else "copy",
        wording="published",
        dataset_revision=root.name if is_hub(source) else release,
    )


def _blind_chances(rows: pd.DataFrame) -> list[float]:
    """As regenerated rows have it, from the text of the choices. NaN in a format that we lack."""
    reader_for = readers()

    def of_row(row: Row) -> float:
        try:
            reader = reader_for(row)
            states = [[value for _, value in reader.answer(choice)] for choice in row["choices"]]
        except InputError:
            return math.nan
        right = states.pop(row["correct_choice_index"])
        return blind_chance(right, states)

    needed = rows[["formatter", "choices", "correct_choice_index"]]
    return list(map(of_row, needed.to_dict("records")))


def read_canonical(source: str | Path, family: str, revision: str | None) -> pd.DataFrame:
    """One row for each problem of a family. The traces stay on disk: `render` makes them again."""
    root = _root(source, revision or (V2 if is_hub(source) else None))
    rows = _read(source, root, ["data/canonical/test-*"], lists=False)
    families = list(require(rows, ["complexity"]).complexity.unique())
    if family not in families:
        raise InputError(f"There is no family {family}; there are {', '.join(families)}.")
    return rows[rows.complexity == family].assign(formatter="canonical").reset_index(drop=True)


def _root(source: str | Path, revision: str | None) -> Path:
    if is_hub(source):
        return fetch(["README.md"], str(revision))
    root = Path(str(source)).expanduser()
    if not (root / "data").is_dir():
        raise NotFound(
            f"{root} is not a copy of {REPOSITORY}: it has no data/ folder. "
            "The source is 'regenerated', 'hub', or the folder of such a copy."
        )
    if revision:
        raise InputError("A copy on disk holds one revision; revision= is for source='hub'.")
    return root


def _read(source: str | Path, root: Path, globs: list[str], lists: bool = True) -> pd.DataFrame:
    from datasets import Features, config, load_dataset

    if is_hub(source):
        root = fetch(globs, root.name)
    paths = []
    for pattern in globs:  # `datasets` would not notice a lost shard, which moves every 20th id
        shards = sorted(root.glob(f"{pattern}-of-*.parquet"))
        if not shards or len(shards) != int(shards[0].stem.rpartition("-")[2]):
            raise NotFound(f"Shards of {pattern} are missing from {root}.")
        paths += shards
    # Types were inferred shard by shard, so a column can be of the null type in some.
    schema = pa.unify_schemas(list(map(_schema, paths)), promote_options="permissive")
    # `text` repeats the prompt and its answer.
    kept = [f for f in schema if f.name != "text" and (lists or not pa.types.is_nested(f.type))]
    # Or `datasets` would report the call to its makers' counter, and wait for the reply.
    with patch.object(config, "HF_UPDATE_DOWNLOAD_COUNTS", False):
        rows = load_dataset(
            "parquet",
            data_files=[glob.escape(str(path)) for path in paths],
            split="train",
            features=Features.from_arrow_schema(pa.schema(kept)),
            columns=[field.name for field in kept],
        )
    # The dataset means other things than we do by such names as source.
    namesakes = set(SETTINGS) - {"formatter", "complexity"}
    return require(rows).rename(columns={column: f"dataset_{column}" for column in namesakes})


def _schema(shard: Path) -> pa.Schema:
    try:
        return pq.read_schema(shard)
    except pa.ArrowInvalid:
        raise InputError(f"{shard} is not a Parquet file. Download it again.") from None
