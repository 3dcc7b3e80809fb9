"""What each release offered still works: names, arguments, import paths, flags and notebooks.

`released/` lists them for each commit, as they stood. Add to it at a release; never edit it.
"""

import inspect
import json
import re
import runpy
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import statebench_nb as sb
from statebench_nb.cli import main

RELEASED = Path(__file__).parent / "released"
BLOCKS = [
    pytest.param(block, id=f"{path.parent.name}-{block.split()[0]}")
    for path in sorted(RELEASED.glob("*/names.txt"))
    for block in re.split(r"\n(?=\S)", path.read_text().strip())
]
FLAGS = """--out --formats --family --source --wording --rows --problems --every --max-tokens --rule
--joiner --device --dtype --store --skip-too-long --trust-remote-code --report --questions
--templates --question --choices --answer --columns --answer-is --chat --shots --lettered --until
--margin --seconds"""


@pytest.mark.parametrize("block", BLOCKS)
def test_names_and_arguments(block):
    path, *entries = block.split("\n  ")
    module = import_module(path)
    for entry in entries:
        name, _, arguments = entry.partition("(")
        found = getattr(module, name)
        if not arguments:
            continue
        then = inspect.signature(eval(f"lambda {arguments[:-1]}: 0")).parameters
        now = inspect.signature(found).parameters
        for position, old in enumerate(then.values()):
            new = now[old.name]
            if old.kind is not old.KEYWORD_ONLY and old.kind is not old.VAR_KEYWORD:
                assert (list(now).index(old.name), new.kind) == (position, old.kind), entry
            assert old.default in (old.empty, ...) or new.default == old.default, entry
        added = [p for p in now.values() if p.name not in then and p.kind is not p.VAR_POSITIONAL]
        assert all(p.default is not p.empty for p in added), entry


def test_modules_are_attributes_too():
    assert sb.tables.flips is sb.flips and sb.problems.sources.load is sb.load


def test_flags(capsys):
    with pytest.raises(SystemExit):
        main(["run", "--help"])
    assert set(FLAGS.split()) <= set(re.findall(r"--[\w-]+", capsys.readouterr().out))


@pytest.mark.parametrize(("module", "flag"), [("notebooks", "--jobs"), ("study", "--wording")])
def test_modules_that_ran_as_programs(module, flag):
    command = [sys.executable, "-m", f"statebench_nb.{module}", "--help"]
    assert flag in subprocess.check_output(command, text=True)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "path", sorted(RELEASED.glob("*/notebooks/*")), ids=lambda p: f"{p.parts[-3]}-{p.stem}"
)
def test_the_code_of_the_released_notebooks_runs_from_stored_scores(path, tmp_path, run_released):
    run_released(path)
    assert list((tmp_path / "figures").rglob("*.csv")) and not (tmp_path / "store").exists()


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
