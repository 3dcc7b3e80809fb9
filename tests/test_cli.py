"""The command line, in the checkout and from a built wheel."""

import os
import subprocess
import sys

import pandas as pd
import pytest
import tiny
from conftest import ROOT

import statebench_nb as sb
from statebench_nb.cli import main


def test_the_default_run_reads_stored_scores(tmp_path, sample, capsys):
    assert main(["run", sb.MODELS[0], "--out", str(tmp_path)]) == 0
    expected = sb.accuracy(sb.score(sample, sb.MODELS[0]))
    assert list(pd.read_csv(tmp_path / "accuracy.csv").correct) == list(expected.correct)
    assert len(pd.read_csv(tmp_path / "flips.csv").p_holm) == 3
    assert f"{expected.accuracy[0]:.1%}" in capsys.readouterr().out


def test_own_rows_with_one_format_and_a_name_like_a_formula(tmp_path, tiny_folder):
    tiny.rows(9, 9, 400, formatter="=1+1").to_csv(tmp_path / "rows.csv")
    options = ["--rows", tmp_path / "rows.csv", "--out", tmp_path, "--rule", "pmi"]
    assert main(["run", *map(str, [tiny_folder, *options, "--max-tokens", 100])]) == 0
    [row] = pd.read_csv(tmp_path / "accuracy.csv").itertuples()
    assert (row.formatter, row.n, row.rule) == ("'=1+1", 2, "pmi")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("./nowhere --problems 1", "neither a folder nor a Hub name"),
        ("m --rows nowhere.csv", "no file or folder nowhere.csv"),
        ("m --rows a.csv --family periodic", "does not go with --rows"),
        ("m --source nowhere", "not a copy"),
        ("m --problems 5000", "5,000 problems were asked for"),
        ("m --problems 0", "not a whole number above 0"),
        ("m --rule best", "invalid choice"),
    ],
)
def test_errors_take_one_line(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as stopped:
        sys.exit(main(["run", *arguments.split()]))
    [line] = capsys.readouterr().err.splitlines()
    assert stopped.value.code and message in line


def test_import_and_help_load_nothing_heavy():
    code = """
import atexit, sys
heavy = {"torch", "transformers", "datasets", "matplotlib", "statsmodels", "distributed"}
atexit.register(lambda: print("loaded:", sorted(heavy & set(sys.modules))))
from statebench_nb.cli import main
main(["run", "--help"])
"""
    said = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "--formats" in said and said.endswith("loaded: []\n")


def test_the_wheel_works_outside_the_checkout(tmp_path, tiny_folder):
    pip, site = [sys.executable, "-m", "pip", "-q"], tmp_path / "site"
    alone = ["--no-deps", "--no-index"]
    subprocess.run(
        [*pip, "wheel", *alone, "--no-build-isolation", "-w", tmp_path, ROOT], check=True
    )
    subprocess.run([*pip, "install", *alone, "-t", site, *tmp_path.glob("*.whl")], check=True)
    outside = dict(cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}, check=True)

    code = "from statebench_nb.checkout import CHECKOUT; assert CHECKOUT is None"
    subprocess.run([sys.executable, "-c", code], **outside)
    options = ["--problems", "2", "--family", "periodic", "--formats", "ruler", "status-lights"]
    subprocess.run([site / "bin/statebench-nb", "run", tiny_folder, *options], **outside)
    written = {path.name for path in (tmp_path / "results").iterdir()}
    assert {"accuracy.pdf", "accuracy.tex", "flips.png", "flips.md"} <= written
