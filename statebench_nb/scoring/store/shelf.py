"""Scores on disk: for each model, a folder of Parquet files that are only ever added or merged.

A file appears whole or not at all, and a merge writes its result before removing its inputs. So
writers need no lock, and a crash leaves at worst a duplicate.
"""

import copy
import hashlib
import os
import re
import uuid
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...errors import Brief
from ...rows import Row
from .shipped import SHIPPED

FORMAT_VERSION = 1
METHOD = "1; whole-text tokens; the tokenizer's opening special tokens, none after"
# How each release cut text into tokens, which is in its keys. `older_keys` has the differences.
TOKEN_RULES = {"0.5": ", all its tokenizer files", "0.4": ", tokenizer.json", "0.3": "", "0.2": ""}
RELEASE, *OLDER_RELEASES = TOKEN_RULES
SCHEMA = pa.schema(
    {
        "key": pa.string(),
        "token_logliks": pa.list_(pa.list_(pa.float32())),
        "prompt_tokens": pa.int32(),
        "path": pa.string(),
        "device": pa.string(),
        "revision": pa.string(),
        "dtype": pa.string(),
        "libraries": pa.string(),
    }
)
ANSWERS = pa.schema(
    dict.fromkeys(("key", "generated", "revision", "dtype", "libraries"), pa.string())
    | {"cut_off": pa.bool_()}
)
TOKEN_ENDS = pa.schema({"key": pa.string(), "ends": pa.list_(pa.int32())})
_REPLACES = pa.field("replaces", pa.list_(pa.string()))  # a record's keys in earlier releases
# Sync tools and other systems add files such as `._0-….parquet` and `0-… (conflicted copy)`.
_OUR_FILE = re.compile(r"\d+-[0-9a-f]{32}\.parquet")
_MERGE_EVERY = 32  # single rows merge into files of 32, and those into files of 1,024


class StoreError(Brief, OSError):
    """A store that cannot be read or written."""


def score_key(revision: str, dtype: str, prefix: str, joiner: str, choices: Sequence[str]) -> str:
    """A hash of everything that can change a score."""
    parts = [METHOD, revision, dtype, prefix, joiner, *choices]
    text = f"{list(map(len, parts))}{''.join(parts)}"  # the lengths say where each part ends
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@cache
def libraries() -> str:
    return ", ".join(f"{name} {version(name)}" for name in ("torch", "transformers", "tokenizers"))


class Shelf:
    """One model's scores: written to one store, and read from it and from the project's."""

    schema = SCHEMA
    lasts = True

    def __init__(self, model: str, store: str | Path | None = None) -> None:
        default = os.environ.get("STATEBENCH_STORE") or platformdirs.user_cache_dir("statebench_nb")
        roots = [Path(store or default).expanduser()]
        if store is None:
            roots.append(SHIPPED / "data" / "scores")
        name = re.sub(r"[^\w.-]", "_", model.replace("/", "--"))
        self.folders = [root / name for root in roots]
        self.folder = self.folders[0]
        self.held: list[Row] = []  # what a store that is only read could not take
        if roots[0].is_file():
            raise StoreError(f"The store is a folder, and {roots[0]} is a file.")

    def beside(self, subfolder: str, schema: pa.Schema) -> "Shelf":
        """A shelf for another kind of record of the same model."""
        other = copy.copy(self)
        other.schema = schema
        other.held = []
        other.folders = [folder / subfolder for folder in self.folders]
        other.folder = other.folders[0]
        return other

    def pinned(self) -> str | None:
        """The commit that this model's bare name stands for."""
        for path in (folder / "commit" for folder in self.folders):
            if path.is_file():
                commit = path.read_bytes().strip()
                if not re.fullmatch(rb"[0-9a-f]{40}", commit):
                    raise StoreError(f"{path} is damaged: it should hold a commit. Move it away.")
                return commit.decode()
        return None

    def pin(self, commit: str) -> None:
        if commit != self.pinned():
            write_whole(self.folder / "commit", f"{commit}\n".encode())

    def noted(self, subject: str) -> str | None:
        path = self.folder / subject
        return path.read_text("utf-8").rstrip("\n") if path.is_file() else None

    def note(self, subject: str, text: str) -> None:
        with suppress(StoreError):  # a store that is only read needs no notes
            write_whole(self.folder / subject, f"{text}\n".encode())

    def look_up(self, keys: Sequence[str]) -> pa.Table:
        """One record for each key, in order; a record that is not stored is all null."""
        while True:
            paths = [path for folder in self.folders for path in parts_in(folder)]
            try:
                tables = [read_table(path, self.schema) for path in paths]
            except FileNotFoundError:  # merged by another process since it was listed
                continue
            table = pa.concat_tables([pa.Table.from_pylist(self.held, self.schema), *tables])
            return table.take(pc.index_in(pa.array(keys, pa.string()), table["key"]))

    def add(self, records: list[Row]) -> None:
        schema = self.schema
        if any(record.get("replaces") for record in records):
            schema = schema.append(_REPLACES)
        level = sum(len(records) >= _MERGE_EVERY**k for k in (1, 2))
        self._write(pa.Table.from_pylist(records, schema), level)
        for level in (0, 1):
            paths = parts_in(self.folder, level)
            if len(paths) >= _MERGE_EVERY:
                self.merge(paths, level + 1)

    def add_or_hold(self, records: list[Row]) -> None:
        """For what can be had again at little cost, so that a store that is only read opens."""
        try:
            self.add(records)
        except StoreError:
            self.held += records

    def merge(self, paths: list[Path], level: int) -> None:
        with suppress(FileNotFoundError):  # another process is merging the same files
            tables = map(read_table, paths)  # whole, with any columns that a later release added
            self._write(pa.concat_tables(tables, promote_options="permissive"), level)
            for path in paths:
                with suppress(PermissionError):  # on Windows, while a reader has it open
                    path.unlink(missing_ok=True)

    def compact(self) -> None:
        """Merge all small files into one."""
        loose = parts_in(self.folder, "[01]")
        if loose:
            self.merge(loose, level=2)

    def _write(self, table: pa.Table, level: int) -> None:
        write_table(self.folder / f"{level}-{uuid.uuid4().hex}.parquet", table)


class Unstored(Shelf):
    """For a model that cannot be fingerprinted: its scores last as long as the call."""

    lasts = False

    def __init__(self, schema: pa.Schema = SCHEMA) -> None:
        self.schema = schema
        self.records: dict[str, Row] = {}

    def look_up(self, keys: Sequence[str]) -> pa.Table:
        return pa.Table.from_pylist([self.records.get(key, {}) for key in keys], self.schema)

    def add(self, records: list[Row]) -> None:
        self.records |= {record["key"]: record for record in records}

    def beside(self, subfolder: str, schema: pa.Schema) -> Shelf:
        return Unstored(schema)


def parts_in(folder: Path, level: int | str = "*") -> list[Path]:
    return sorted(p for p in folder.glob(f"{level}-*.parquet") if _OUR_FILE.fullmatch(p.name))


def read_table(path: Path, schema: pa.Schema | None = None) -> pa.Table:
    try:
        with pq.ParquetFile(
            pa.BufferReader(path.read_bytes()), page_checksum_verification=True
        ) as f:
            table = f.read(use_threads=False)
        written = int((table.schema.metadata or {})[b"statebench_nb.format"])
        if schema and written <= FORMAT_VERSION:
            table = table.select(schema.names).cast(schema)
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        if isinstance(error, FileNotFoundError) and not path.is_symlink():
            raise
        raise StoreError(
            f"{path} is damaged, or is not a score file ({error}). It has been left as it is. "
            "Restore it, or move it away to compute its scores again."
        ) from None
    if written > FORMAT_VERSION:
        raise StoreError(f"{path} is in score format {written}. Upgrade statebench_nb to read it.")
    return table


def write_table(path: Path, table: pa.Table, replaces: Sequence[str] = ()) -> None:
    """`replaces` names the files in which earlier releases stored the same table."""
    metadata = {"statebench_nb.format": str(FORMAT_VERSION)}
    if replaces:
        metadata["replaces"] = " ".join(replaces)
    buffer = pa.BufferOutputStream()
    table = table.replace_schema_metadata(metadata)
    pq.write_table(table, buffer, compression="zstd", write_page_checksum=True)
    write_whole(path, buffer.getvalue().to_pybytes())


def write_whole(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise StoreError(
            f"Cannot write to {path.parent}: {error.strerror}. Earlier scores are safe; "
            "fix that, or choose another store=, and run again to resume."
        ) from None
    finally:
        with suppress(OSError):
            partial.unlink()
