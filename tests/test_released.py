"""What each release stored still opens, and the manual's flags still exist.

Add a store to `released/` at a release, and never edit one.
"""

import json
import re
import runpy
import shutil
from pathlib import Path

import pytest

from statebench_nb.cli import main

RELEASED = Path(__file__).parent / "released"
FLAGS = """--out --formats --family --source --wording --rows --problems --every --max-tokens --rule
--joiner --device --dtype --store --skip-too-long --trust-remote-code --report --questions
--templates --question --choices --answer --columns --answer-is --chat --shots --lettered --until
--margin --seconds --examples --instruction --orders --by"""


def test_flags(capsys):
    with pytest.raises(SystemExit):
        main(["run", "--help"])
    assert set(FLAGS.split()) <= set(re.findall(r"--[\w-]+", capsys.readouterr().out))


@pytest.mark.parametrize("commit", ["22772ae", "6823a29", "4de2875"])
def test_what_a_release_stored_is_found(commit, tmp_path, monkeypatch):
    from stand_in import serving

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
