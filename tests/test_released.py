"""What each release stored still opens, and the manual's flags still exist.

Add a store to `released/` at a release, and never edit one.
"""

import errno
import json
import re
import runpy
import shutil
from pathlib import Path

import pytest
import tiny
from stand_in import serving

import statebench_nb as sb
from statebench_nb.cli.main import main
from statebench_nb.errors import ModelError
from statebench_nb.scoring.store import older_keys
from statebench_nb.scoring.store.shelf import RELEASE, TOKEN_RULES, Shelf, score_key
from statebench_nb.scoring.tokens import encode

RELEASED = Path(__file__).parent / "released"
FLAGS = """--out --formats --family --source --wording --rows --problems --every --max-tokens --rule
--joiner --device --dtype --store --skip-too-long --trust-remote-code --report --questions
--templates --question --choices --answer --columns --answer-is --chat --shots --lettered --until
--margin --seconds --examples --instruction --orders --by"""


def test_flags(capsys):
    with pytest.raises(SystemExit):
        main(["run", "--help"])
    assert set(FLAGS.split()) <= set(re.findall(r"--[\w-]+", capsys.readouterr().out))


@pytest.mark.parametrize("commit", ["22772ae", "6823a29", "4de2875", "588494e", "2e91c63"])
def test_what_a_release_stored_is_found(commit, tmp_path, monkeypatch):
    calls = runpy.run_path(RELEASED / "stored.py")["calls"]
    model, store = (
        shutil.copytree(RELEASED / p, tmp_path / p) for p in ("model", f"{commit}/store")
    )
    then = json.loads((RELEASED / commit / "results.json").read_text())
    monkeypatch.delattr("statebench_nb.scoring.local.loading.Loader.model")  # nothing is computed
    with serving() as server:
        for _ in range(2):
            assert calls(commit, model, store, server.url) == then
            (model / "train.log").write_text("it has grown")
    # Of the server's, only the longest chat is asked again, to see that it still answers alike.
    assert not [body for body in server.calls if "Say yes. Say yes. " in body.get("prompt", "")]
    assert not [b for b in server.calls if b.get("messages", [{}])[0].get("content") == "Say yes. "]


@pytest.mark.parametrize("commit", ["4de2875", "588494e"])
def test_a_row_that_is_stored_again_counts_once(commit, tmp_path):
    calls = runpy.run_path(RELEASED / "stored.py")["calls"]
    store = shutil.copytree(RELEASED / commit / "store", tmp_path / "old")

    def counts():
        return sb.inventory(store).sort_values("revision")[["rows", "answers", "tables"]].values

    before, files = counts(), len(list(store.rglob("*.parquet")))
    with serving() as server:
        calls(commit, RELEASED / "model", store, server.url)
    assert counts().tolist() == before.tolist() and len(list(store.rglob("*.parquet"))) > files


@pytest.mark.parametrize("commit", ["4de2875", "588494e"])
def test_a_deleted_folders_results_open_by_revision_and_are_marked(commit, tmp_path):
    stored = runpy.run_path(RELEASED / "stored.py")
    store = shutil.copytree(RELEASED / commit / "store", tmp_path / "old")
    then = json.loads((RELEASED / commit / "results.json").read_text())
    [revision] = [path.name for path in store.glob("files-*")]
    with pytest.warns(UserWarning, match="not checked"):
        scores = sb.score(stored["ROWS"], revision, store=store)
    with pytest.warns(UserWarning, match="not checked"):
        table = sb.record(stored["weights"], revision, [(0, 1), (2, 3)], store=store)
    assert scores[["logliks"]].to_json(orient="values") == then["scores"]
    assert table[["weight"]].to_json(orient="values") == then["recorded"]
    assert scores.unchecked.all() and table.unchecked.all()
    assert "were not checked" in sb.caption(sb.accuracy(scores))


def test_offline_with_no_model_files(tmp_path, monkeypatch):
    def unreachable(*_):
        raise ModelError("Cannot load lab/m (couldn't connect).")

    monkeypatch.setattr("statebench_nb.scoring.local.loading.Loader.config", unreachable)
    rows, commit = runpy.run_path(RELEASED / "stored.py")["ROWS"], "1" * 40
    for release in ("0.3", "0.4"):
        method = "float32" + TOKEN_RULES[release]
        keys = [score_key(commit, method, r.prefix, "\n", r.choices) for r in rows.itertuples()]
        scored = dict(token_logliks=[[-1], [-2]], prompt_tokens=1)
        Shelf("lab/m", tmp_path / release).add([scored | dict(key=key) for key in keys])
    with pytest.raises(ModelError, match="stored results for lab/m.* tokenizer are needed once"):
        sb.score(rows, f"lab/m@{commit}", store=tmp_path / "0.3")
    with pytest.warns(UserWarning, match="not checked"):
        scores = sb.score(rows, f"lab/m@{commit}", store=tmp_path / "0.4")
    assert list(scores.logliks) == [[-1, -2]] * 3


@pytest.mark.parametrize("commit", ["4de2875", "588494e", "2e91c63"])
def test_a_store_that_can_only_be_read_opens(commit, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(errno.EROFS, "Read-only file system")

    calls = runpy.run_path(RELEASED / "stored.py")["calls"]
    then = json.loads((RELEASED / commit / "results.json").read_text())
    monkeypatch.setattr(Path, "mkdir", refuse)  # with which every write to a store begins
    with serving() as server:
        assert calls(commit, RELEASED / "model", RELEASED / commit / "store", server.url) == then


@pytest.mark.parametrize("finished", [False, True])
def test_a_deleted_folder_that_found_a_problem_too_long_gives_what_it_stored(tmp_path, finished):
    folder, rows = tiny.save(tmp_path / "m", max_position_embeddings=64), tiny.rows(9, 99, 20)
    with pytest.warns(UserWarning, match="Dropped 1 of 3"):
        before = sb.Study(folder).score(rows)
    shutil.rmtree(folder)
    with pytest.warns(UserWarning, match="Dropped 1 of 3 .* not stored"):
        after = sb.Study(before.revision[0]).score(rows, finished=finished)
    assert list(after.logliks) == list(before.logliks)
    assert "left out as not stored: 1" in sb.caption(sb.accuracy(after))


def test_the_recipe_for_a_change_to_the_tokens_misses_exactly_the_rows_that_change(
    tiny_folder, monkeypatch
):
    """As docs/contributing.md gives it."""
    rows = tiny.rows(9, 20)
    before = sb.score(rows, tiny_folder)

    def changed(tokenizer, prefix, *rest):
        return encode(tokenizer, prefix[:15], *rest)

    monkeypatch.setitem(older_keys._ENCODE, RELEASE, encode)
    monkeypatch.setitem(TOKEN_RULES, "next", ", the first 15 characters")
    monkeypatch.setattr(older_keys, "OLDER_RELEASES", [RELEASE, *older_keys.OLDER_RELEASES])
    monkeypatch.setattr("statebench_nb.scoring.job.RELEASE", "next")
    monkeypatch.setattr("statebench_nb.scoring.local.backend.encode", changed)
    assert sb.estimate(rows[:1], tiny_folder).rows.item() == 0
    after = sb.score(rows, tiny_folder)
    assert after.logliks[0] == before.logliks[0] and list(after.prompt_tokens) == [9, 15]
