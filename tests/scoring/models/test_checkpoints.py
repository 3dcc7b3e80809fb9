"""A training run, and a store that can be managed."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import tiny

import statebench_nb as sb
from statebench_nb.cli.main import main

ROWS = pd.concat(tiny.rows(9, 12, 15, formatter=name, seed=n) for n, name in enumerate("ab"))


@pytest.fixture
def run(tmp_path):
    for step in (5, 20, 100):
        tiny.model(seed=step).save_pretrained(tmp_path / f"run/checkpoint-{step}")
    return tmp_path / "run"


def test_a_tokenizer_comes_by_argument_or_from_the_runs_folder(run):
    with pytest.raises(ValueError):
        sb.score(ROWS, sb.checkpoints(run))
    given = sb.score(ROWS, sb.checkpoints(run), tokenizer=tiny.tokenizer())
    other = sb.score(ROWS, sb.checkpoints(run, tiny.tokenizer(template="<s> $A")))
    tiny.tokenizer().save_pretrained(run)
    assert (
        list(sb.score(ROWS, sb.checkpoints(run)).logliks)
        == list(given.logliks)
        != list(other.logliks)
    )


def test_a_path_that_is_gone_names_no_model_but_its_revision_does(run, monkeypatch):
    tiny.tokenizer().save_pretrained(run)
    monkeypatch.chdir(run.parent)
    before = sb.score(ROWS, sb.checkpoints("run"))
    [ax] = sb.plot.over_checkpoints(sb.flips(before, "a", "b", rule="probability"), log=True)
    assert list(ax.lines[0].get_xdata()) == [5, 20, 100]
    shutil.rmtree(run / "checkpoint-5")
    assert [path.name for path in sb.checkpoints("run")] == ["checkpoint-20", "checkpoint-100"]
    with pytest.raises(ValueError, match="name the revision that `inventory` lists"):
        sb.score(ROWS, "run/checkpoint-5")
    revision = sb.inventory().set_index("model").revision[str(run / "checkpoint-5")]
    assert list(sb.score(ROWS, revision).logliks) == list(before.logliks[:6])
    with pytest.raises(ValueError, match="is gone, and not all of this was stored"):
        sb.score(tiny.rows(30), revision)


def test_list_merge_and_remove(run, tmp_path, capsys):
    tiny.tokenizer().save_pretrained(run)
    first, second, _ = sb.checkpoints(run)
    sb.score(ROWS, first)
    sb.score(ROWS[:4], second, store=tmp_path / "theirs")
    for _ in range(2):
        assert main(["store", "merge", str(tmp_path / "theirs")]) == 0
    assert str(second) not in set(sb.inventory().model)  # results are merged, and never names
    sb.score(ROWS[:4], second)
    assert dict(sb.inventory()[["model", "rows"]].values) == {str(first): 6, str(second): 4}
    [own] = sb.inventory().query("rows == 6").folder
    (mine := Path(own, "notes.txt")).write_text("mine")
    assert main(["store", "remove", str(first)]) == 0 and main(["store", "remove", "nobody"]) == 1
    assert list(mine.parent.iterdir()) == [mine]
    capsys.readouterr()
    assert main(["store"]) == 0 and capsys.readouterr().out.count("checkpoint-") == 1


def test_a_step_that_is_not_a_plain_number_is_refused_by_name(run):
    (run / "checkpoint-100").rename(run / "step1k")
    with pytest.raises(ValueError, match="step1k is not a plain number"):
        sb.checkpoints(run)
    table = pd.DataFrame(dict(model=["r@step500", "r@step1.5k"], accuracy=0.5, low=0, high=1))
    with pytest.raises(ValueError, match="step1.5k is not a plain number"):
        sb.plot.over_checkpoints(table)


@pytest.mark.parametrize("lacks", ["tokenizer*", "model.safetensors", "half its weights"])
def test_a_half_written_checkpoint_is_left_out_and_named(run, lacks):
    for folder in run.iterdir():
        tiny.tokenizer().save_pretrained(folder)
    weights = run / "checkpoint-100/model.safetensors"
    if lacks == "half its weights":
        weights.write_bytes(weights.read_bytes()[:50_000])
    for path in weights.parent.glob(lacks):
        path.unlink()
    with pytest.warns(UserWarning, match="not a whole checkpoint.*checkpoint-100"):
        assert [path.name for path in sb.checkpoints(run)] == ["checkpoint-5", "checkpoint-20"]
