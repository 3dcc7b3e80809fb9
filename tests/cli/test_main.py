"""The command line, in the checkout and from a built wheel."""

import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import tiny
from conftest import ROOT

import statebench_nb as sb
from statebench_nb.cli import init
from statebench_nb.cli.main import main


def test_the_default_run_reads_stored_scores(tmp_path, sample, capsys):
    assert main(["run", sb.MODELS[0], "--out", str(tmp_path)]) == 0
    expected = sb.accuracy(sb.score(sample, sb.MODELS[0]))
    assert list(pd.read_csv(tmp_path / "accuracy.csv").correct) == list(expected.correct)
    assert len(pd.read_csv(tmp_path / "flips.csv").p_holm) == 3
    assert "84 [74, 91]" in capsys.readouterr().out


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
        ("m --questions q.csv --joiner space", "Leave out --joiner"),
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
heavy = {"torch", "transformers", "datasets", "seaborn", "statsmodels", "distributed"}
atexit.register(lambda: print("loaded:", sorted(heavy & set(sys.modules))))
from statebench_nb.cli.main import main
main(["run", "--help"])
"""
    said = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "--formats" in said and said.endswith("loaded: []\n")


WITHOUT_A_CLONE = """
import os, pathlib
from running import execute
from statebench_nb.scoring.store.shipped import CHECKOUT
assert CHECKOUT is None
del os.environ["STATEBENCH_FIGURES"]
execute(pathlib.Path("work/8-your-benchmark.ipynb"))
"""


def test_questions_to_a_report_in_one_command_and_no_file_is_lost(tmp_path):
    questions, out = str(ROOT / "notebooks/example-questions.csv"), tmp_path / "out"
    assert main(["run", *sb.MODELS, "--questions", questions, "--out", str(out), "--report"]) == 0
    for name in ("scores.csv", "scores.parquet"):
        assert list(sb.spread(sb.load(out / name)).spread) == pytest.approx(
            list(pd.read_csv(out / "spread.csv").spread)
        )
    page = (out / "report.html").read_text()
    assert (
        page.count("data:image/png") == 3
        and "Favoured places" not in page
        and "statebench-nb 0." in page
    )
    assert not re.search(r"<script|<link|src=.(?!data:)", page)

    first = {path.name: path.read_bytes() for path in out.glob("[!.]*")}
    assert b"--questions" in first["command.txt"]
    assert main(["run", sb.MODELS[0], "--formats", "ruler", "--out", str(out)]) == 0
    [earlier] = out.glob("earlier/*")
    assert {path.name: path.read_bytes() for path in earlier.iterdir()} == first
    assert {path.name.split(".")[0] for path in out.glob("[!.]*.*")} == {
        *("command", "scores", "accuracy")
    }
    assert "--formats ruler" in (out / "command.txt").read_text()


def test_stopping_when_decided(tmp_path):
    assert main(["run", sb.MODELS[0], "--until", "decided", "--out", str(tmp_path)]) == 0
    flips = pd.read_csv(tmp_path / "flips.csv")
    assert flips.n[0] < 38 and flips.p_anytime[0] <= 0.05
    assert "anytime intervals" in (tmp_path / "flips.txt").read_text()


def test_the_wheel_works_outside_the_checkout(tmp_path, tiny_folder):
    pip, site = [sys.executable, "-m", "pip", "-q"], tmp_path / "site"
    alone = ["--no-deps", "--no-index"]
    subprocess.run(
        [*pip, "wheel", *alone, "--no-build-isolation", "-w", tmp_path, ROOT], check=True
    )
    subprocess.run([*pip, "install", *alone, "-t", site, *tmp_path.glob("*.whl")], check=True)
    outside = dict(
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [site, ROOT / "scripts"]))},
        check=True,
    )

    (tmp_path / "work").mkdir()
    (mine := tmp_path / "work/1-the-problems.ipynb").write_text("mine")
    subprocess.run([site / "bin/statebench-nb", "init", "work"], **outside)
    assert mine.read_text() == "mine"
    subprocess.run([sys.executable, "-c", WITHOUT_A_CLONE], **outside)
    assert list(tmp_path.glob("work/results/*/main-benchmark-formats.pdf"))
    assert not (tmp_path / "store").exists()
    options = ["--problems", "2", "--family", "periodic", "--formats", "ruler", "status-lights"]
    subprocess.run([site / "bin/statebench-nb", "run", tiny_folder, *options], **outside)
    written = {path.name for path in (tmp_path / "results").iterdir()}
    assert {"accuracy.pdf", "accuracy.tex", "flips.png", "flips.md"} <= written


def test_no_link_is_dead_after_init(tmp_path):
    main(["init", str(tmp_path)])
    links = [
        (path, link)
        for path in (*tmp_path.rglob("*.ipynb"), *tmp_path.glob("docs/*"))
        for link in re.findall(r"\]\((?!http)([\w./-]+\.\w+)", path.read_text("utf-8"))
    ]
    assert len(links) > 30 and not [
        link for path, link in links if not (path.parent / link).exists()
    ]


@pytest.mark.filterwarnings("always:There is no table")
def test_subjects_examples_and_orders_reach_the_report(tmp_path, tiny_folder, capsys):
    for name, count in dict(a_val=8, b_val=8, a_dev=1, b_dev=1).items():
        lines = (f"<b>{name} {n}?,w,x,y,z,{'ABCD'[n % 4]}\n" for n in range(count))
        (tmp_path / f"{name}.csv").write_text("".join(lines))
    options = f"--questions {tmp_path}/val --examples {tmp_path}/dev --templates 2 --orders 2"
    options += f" --columns question,A,B,C,D,answer --by Subject --report --out {tmp_path}/out"
    assert main(["run", str(tiny_folder), *options.split()]) == 0
    assert "2 formats cannot tell the factors apart" in capsys.readouterr().err
    page = (tmp_path / "out/report.html").read_text()
    for part in (
        "n = 16 problems",
        "Solved examples: 1",
        "The order of the choices",
        "Favoured places",
        "in parts",
    ):
        assert part in page
    assert "&lt;b&gt;" in page and len(re.findall(r'<img [^>]*alt="\w', page)) == page.count("<img")
    assert set(pd.read_csv(tmp_path / "out/accuracy-by.csv").subject) == {"a", "b"}


def test_init_copies_all_our_files_and_none_of_the_users(tmp_path, monkeypatch):
    for name in ("notebooks", "docs"):
        shutil.copytree(ROOT / name, tmp_path / "clone" / name)
    (tmp_path / "clone/data").symlink_to(ROOT / "data")
    for name in ("notebooks/mine.csv", "notebooks/Untitled.ipynb", "docs/notes.md"):
        (tmp_path / "clone" / name).write_text("mine")
    monkeypatch.setattr(init, "SHIPPED", tmp_path / "clone")
    copied, _ = init.copy_notebooks(tmp_path / "new")
    tracked = subprocess.check_output(["git", "ls-files", "notebooks", "docs"], cwd=ROOT, text=True)
    ours = {name.removeprefix("notebooks/") for name in tracked.split()}
    assert set(copied) == ours - {"docs/contributing.md"} | {"data/predictions.csv"}


def test_advice_is_given_as_flags(tmp_path, capsys):
    short = tiny.save(tmp_path / "short", max_position_embeddings=64)
    tiny.rows(9, 90).to_csv(tmp_path / "rows.csv")
    (tmp_path / "q.csv").write_text("question,A,B,Correct\nQ?,w,x,A\n")
    for flag, file in (("--rows", "rows.csv"), ("--questions", "q.csv")):
        assert main(["run", str(short), flag, str(tmp_path / file), "--out", str(tmp_path)]) == 1
    said = capsys.readouterr().err
    assert "Pass --skip-too-long to" in said and "with --answer." in said and "=" not in said
