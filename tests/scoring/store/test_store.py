"""Stored scores: found when they should be, missed when they should be, and never lost."""

import errno
import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
import tiny

import statebench_nb as sb
from statebench_nb.scoring.local import scorer
from statebench_nb.scoring.store import shelf as store
from statebench_nb.scoring.store.shelf import Shelf, StoreError


@pytest.fixture
def computed(monkeypatch):
    """The rows that have gone through a model."""
    rows, record = [], scorer.Scorer._record
    monkeypatch.setattr(scorer.Scorer, "_record", lambda s, *x: rows.append(x[0]) or record(s, *x))
    return rows


def record(key):
    return dict(key=str(key), token_logliks=[[-1.0, -2.0], [-3.0]], prompt_tokens=7)


def missing(shelf, keys):
    return shelf.look_up(list(map(str, keys)))["key"].null_count


def test_an_unchanged_rerun_computes_nothing(tiny_folder, computed):
    first = sb.score(tiny.rows(9, 20), tiny_folder)
    pd.testing.assert_frame_equal(sb.score(tiny.rows(9, 20), tiny_folder), first)
    assert len(computed) == 2


@pytest.mark.parametrize("change", ["weights", "tokenizer", "dtype", "joiner", "prompt", "choices"])
@pytest.mark.parametrize("loaded", [False, True])
def test_every_change_is_a_miss(tmp_path, computed, change, loaded):
    model, tokenizer, rows, options = tiny.model(), tiny.tokenizer(), tiny.rows(9), {}

    def score():
        model.save_pretrained(tmp_path / "m")
        tokenizer.save_pretrained(tmp_path / "m")
        sb.score(rows, (model, tokenizer) if loaded else tmp_path / "m", **options)

    score()
    score()
    assert len(computed) == 1
    match change:
        case "weights":
            model.lm_head.weight.data[70, 3] += 1
        case "tokenizer":
            tokenizer = tiny.tokenizer(template="<s> $A")
        case "prompt":
            rows.prefix += " "
        case "choices":
            rows = rows.assign(choices=[rows.choices[0][::-1]])
        case _:
            options[change] = {"dtype": "bfloat16", "joiner": " "}[change]
    score()
    assert len(computed) == 2


def test_the_store_holds_no_prompt(tiny_folder, tmp_path):
    rows = tiny.rows(30)
    sb.score(rows, tiny_folder, store=tmp_path / "own")
    [file] = tmp_path.rglob("*.parquet")
    assert file.is_relative_to(tmp_path / "own")
    [saved] = pq.read_table(file).to_pylist()
    assert rows.prefix[0] not in str(saved)
    assert "torch 2." in saved["libraries"]


def test_an_interrupted_run_resumes(tiny_folder, computed, monkeypatch):
    rows, add = tiny.rows(*range(10, 16)), Shelf.add

    def interrupt(shelf, records):
        if len(computed) == 4:
            raise KeyboardInterrupt
        add(shelf, records)

    monkeypatch.setattr(Shelf, "add", interrupt)
    with pytest.raises(KeyboardInterrupt, match="3 of 6 rows .* are stored.*resumes"):
        sb.score(rows, tiny_folder)
    assert len(sb.score(rows, tiny_folder)) == 6
    assert len(computed) == 7  # only the row in flight was lost


WRITER = """
import itertools, sys
from statebench_nb.scoring.store.shelf import Shelf
shelf, name, count = Shelf("m"), sys.argv[1], int(sys.argv[2])
for i in range(count):
    shelf.add([dict(key=f"{name}{i}", token_logliks=[[-1.0]], prompt_tokens=1)])
    print(i, flush=True)
"""


def writer(name, count):
    command = [sys.executable, "-c", WRITER, name, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_kill_9_loses_nothing_that_was_stored():
    for name, moment in zip("abc", (5, 30, 62), strict=True):  # the last two as a merge begins
        with writer(name, 10**6) as process:
            for _ in range(moment + 1):
                process.stdout.readline()
            process.kill()
            done = moment + 1 + len(process.stdout.readlines())
        assert missing(Shelf("m"), [f"{name}{i}" for i in range(done)]) == 0


def test_two_writers_and_a_reader_share_a_store():
    shelf, keys = Shelf("m"), [f"{name}{i}" for name in "ab" for i in range(300)]
    with writer("a", 300) as a, writer("b", 300) as b:
        counts = []
        while a.poll() is None or b.poll() is None:
            counts.append(missing(shelf, keys))
            time.sleep(0.01)
    assert (a.returncode, b.returncode, missing(shelf, keys)) == (0, 0, 0)
    assert counts == sorted(counts, reverse=True)  # a merge never hides a score, even briefly


@pytest.mark.parametrize("writes_left", [0, 1])  # full before the 32nd row, or during its merge
def test_a_full_disk(monkeypatch, writes_left):
    shelf, room = Shelf("m"), iter(range(writes_left))
    for key in range(31):
        shelf.add([record(key)])

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(StoreError, match="No space left.*Earlier scores are safe"):
        shelf.add([record(31)])
    assert missing(shelf, range(32)) == 1 - writes_left
    assert {path.suffix for path in shelf.folder.iterdir()} == {".parquet"}


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "foreign"])
def test_a_damaged_file_is_named_and_left_alone(tiny_folder, tmp_path, damage):
    sb.score(tiny.rows(9), tiny_folder)
    [file] = tmp_path.rglob("*.parquet")
    content = bytearray(file.read_bytes())
    content[pq.read_metadata(file).row_group(0).column(1).data_page_offset - 5] ^= 1
    foreign = pd.DataFrame({"a": [1]}).to_parquet()
    content = dict(empty=b"", cut=content[:-20], flipped=content, foreign=foreign)[damage]
    file.write_bytes(content)
    with pytest.raises(StoreError, match=f"{file.name} is damaged"):
        sb.score(tiny.rows(9), tiny_folder)
    assert file.read_bytes() == content


def test_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(store, "FORMAT_VERSION", store.FORMAT_VERSION + 1)
        Shelf("m").add([record(0)])
    with pytest.raises(StoreError, match="Upgrade"):
        Shelf("m").look_up(["0"])


def test_one_more_score_leaves_50_000_untouched():
    shelf = Shelf("m")
    shelf.add([record(key) for key in range(50_000)])
    [file] = shelf.folder.iterdir()
    written = file.stat().st_mtime_ns
    for key in range(50_000, 50_040):
        shelf.add([record(key)])
    assert file.stat().st_mtime_ns == written
    assert missing(shelf, range(50_041)) == 1
    assert len(list(shelf.folder.iterdir())) == 10


def test_format_1_keys_and_files_still_open():
    key = store.score_key("a" * 40, "float32", "x <- 1;", "\n", ["1", "2"])
    assert key == "e8bd215c2a6c5cdf253c013940149e41"
    [found] = Shelf("m", Path(__file__).parent / "format_1").look_up([key]).to_pylist()
    assert found["token_logliks"] == [[-0.5, -1.0], [-0.5, -2.0]]


def test_unknown_columns_are_ignored_and_survive_a_merge():
    shelf = Shelf("m")
    shelf.add([record(0)])
    [file] = shelf.folder.iterdir()
    store.write_table(file, store.read_table(file).append_column("later", [["kept"]]))
    shelf.add([record(1)])
    assert missing(shelf, range(2)) == 0
    shelf.compact()
    [file] = shelf.folder.iterdir()
    assert set(store.read_table(file)["later"].to_pylist()) == {"kept", None}


def test_files_that_are_not_ours_are_left_alone():
    shelf = Shelf("m")
    shelf.add([record(0)])
    [file] = shelf.folder.iterdir()
    strays = [
        f"._{file.name}",
        f"{file.stem} (conflicted copy).parquet",
        "notes.parquet",
        "Thumbs.db",
    ]
    for name in strays:
        (shelf.folder / name).write_bytes(b"junk")
    for key in range(1, 40):
        shelf.add([record(key)])
    assert missing(shelf, range(40)) == 0 and all((shelf.folder / n).exists() for n in strays)


def test_a_file_that_cannot_be_removed_does_not_stop_a_merge(monkeypatch):
    def held_open(path, missing_ok=False):
        raise PermissionError(errno.EACCES, "being used by another process")

    monkeypatch.setattr(Path, "unlink", held_open)
    for key in range(33):
        Shelf("m").add([record(key)])
    assert missing(Shelf("m"), range(33)) == 0
