"""Files for a paper, and the one writer."""

import io
import os
import re
import shutil
import subprocess
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import matplotlib.pyplot as plt
import pandas as pd
import pytest
import seaborn as sns

import statebench_nb as sb
from statebench_nb.output.files import write

ODD = r"DPO (β = 0.1) 5% a_b #1 & $x$ ≤ {y} \z | <w>"


@pytest.fixture(scope="module")
def scores(sample):
    return sb.score(sb.render(sample, sb.FORMATS), sb.MODELS)


def written(thing, **options):
    return {path.name[2:]: path.read_bytes() for path in sb.export(thing, "t", **options)}


def test_a_figure_reruns_to_identical_files_with_truetype_fonts(scores, tmp_path):
    table = sb.accuracy(scores, by="num_variables")
    one, other = (
        written(sb.plot.accuracy_by(table, "num_variables"), width=3.03) for _ in range(2)
    )
    assert one == other and not list(tmp_path.rglob("earlier"))
    assert b"/FontFile2" in one["pdf"] and b"/Type3" not in one["pdf"]
    assert int.from_bytes(one["png"][16:20]) in (908, 909) and b"Wilson" not in one["svg"]
    assert one["csv"] == written(table)["csv"] and b"Wilson" in one["txt"]


def test_any_seaborn_grid_exports(scores):
    grid = sns.relplot(table := sb.accuracy(scores), x="n", y="accuracy", col="model", height=2)
    assert set(written(grid)) == {"pdf", "svg", "png", "txt", "caption.tex"}
    assert written(grid, table=table, caption="Mine.")["txt"] == b"Mine. n = 76 problems.\n"


@pytest.mark.parametrize("make", [sb.accuracy, sb.compare])
def test_an_added_column_is_printed(scores, make):
    files = written(make(scores).assign(reading="odd"))
    assert b"odd" in files["tex"] and b"odd" in files["md"]


def test_a_users_table_is_shown_as_typed():
    shown = sb.show.readable(pd.DataFrame({"rate": [0.04], "low": [3.5], "accuracy": [84.2]}))
    assert shown.values.tolist() == [["0.04", "3.5", "84.2"]]


def test_a_p_too_small_for_a_float_is_a_bound():
    right = [True] * 2600 + [False] * 400
    sides = pd.DataFrame({"a": right, "b": [not r for r in right]}).rename_axis("instance_id")
    graded = sides.melt(
        var_name="formatter", value_name="correct", ignore_index=False
    ).reset_index()
    files = written(sb.compare(graded.assign(model="m")))
    assert b"<0.001" in files["md"] and b",<1e-300," in files["csv"]


def test_text_stays_text():
    files = written(pd.DataFrame({"=head": ["=1+1", "a|b *c*"], "x": [-1, 2]}))
    assert files["csv"].splitlines()[:2] == [b"'=head,x", b"'=1+1,-1"]
    assert rb"a\|b \*c\*" in files["md"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_tables_fit_a_column_and_compile_with_their_captions(scores, tmp_path):
    odd = sb.accuracy(scores).replace({sb.MODELS[0]: ODD, "ruler": "[x]"})
    tables = {"acc": sb.accuracy(scores), "flips": sb.compare(scores, "ruler"), "odd": odd}
    body = ""
    for name, table in tables.items():
        sb.export(
            table,
            name,
            folder=tmp_path,
            names={"integer-code": r"$\Delta$ & co"} if name == "odd" else None,
        )
        body += rf"\begin{{table}}\small\sbox0{{\input{{{name}.tex}}}}\typeout{{WIDE \the\wd0}}"
        body += rf"\usebox0\caption{{\protect\input{{{name}.caption.tex}}}}\end{{table}}"
    paper = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    paper += rf"\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper)
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper"]
    log = subprocess.check_output(command, cwd=tmp_path, text=True, stdin=subprocess.DEVNULL)
    assert max(map(float, re.findall(r"WIDE ([\d.]+)pt", log)[:2])) < 219
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", "paper.pdf", "-"], cwd=tmp_path, text=True)
        assert "DPO (β = 0.1) 5%" in text and text.count("n = 76") == 3


def test_a_file_that_would_be_replaced_is_kept(tmp_path):
    (tmp_path / "questions.csv").write_text("mine")
    for value in (1, 2, 2):
        sb.export(pd.DataFrame({"x": [value]}), "questions", folder=tmp_path)
    kept = [path.read_text() for path in sorted(tmp_path.glob("earlier/*/questions.csv"))]
    assert kept == ["mine", "x\n1\n"] and (tmp_path / "questions.csv").read_text() == "x\n2\n"


@pytest.mark.parametrize("moment", range(6))
def test_a_stop_at_any_moment_loses_nothing(tmp_path, monkeypatch, moment):
    old = {
        path.name: path.read_bytes()
        for path in sb.export(pd.DataFrame({"x": [1]}), "t", folder=tmp_path)
    }
    steps = iter(range(9))

    def stopping(step):
        def call(*paths):
            if next(steps) == moment:
                raise KeyboardInterrupt
            return step(*paths)

        return call

    monkeypatch.setattr(os, "replace", stopping(os.replace))
    monkeypatch.setattr(shutil, "copyfile", stopping(shutil.copyfile))
    with pytest.raises(KeyboardInterrupt):
        sb.export(pd.DataFrame({"x": [2]}), "t", folder=tmp_path)
    for name, content in old.items():
        assert (tmp_path / name).exists() and content in [
            p.read_bytes() for p in tmp_path.rglob(name)
        ]


def own_bars(table):
    return sns.barplot(table, x="accuracy", y="formatter", hue="model", errorbar=None)


def legend_moved_out(table):
    grid = sns.catplot(table, x="accuracy", y="formatter", hue="model", height=2, aspect=2)
    sns.move_legend(grid, "upper left", bbox_to_anchor=(1, 1))
    return grid


def long_title(table):
    return sb.plot.accuracy(table).set_title("A title that is far too long for a column " * 3).axes


def page_wide(table):
    return sb.plot.accuracy_by(table.assign(step=1), "step", width="page")[0]


@pytest.mark.parametrize("draw", [own_bars, legend_moved_out, long_title, page_wide])
def test_a_figure_is_saved_whole(scores, draw):
    figure = draw(sb.accuracy(scores)).figure
    image = plt.imread(io.BytesIO(written(figure)["png"]))
    assert all((edge == 1).all() for edge in (image[0], image[-1], image[:, 0], image[:, -1]))


def panels_a_page_wide(table):
    return sb.plot.intervals(table, "accuracy", "formatter", panel="model", width="page")[0]


@pytest.mark.parametrize("draw", [own_bars, long_title, page_wide, panels_a_page_wide])
def test_a_figure_that_does_not_fit_its_width_is_refused(scores, draw, tmp_path):
    figure = draw(sb.accuracy(scores)).figure
    size = list(figure.get_size_inches())
    with pytest.raises(sb.InputError, match="Give the plot its width"):
        written(figure, width="column")
    assert list(figure.get_size_inches()) == size and not list(tmp_path.rglob("t.*"))


def test_a_users_table_keeps_an_index_that_is_not_0_1_2():
    files = written(pd.DataFrame({"loss": {1000: 2.5, 2000: 2.1}}))
    assert all(b"2000" in files[kind] for kind in ("csv", "md", "tex"))
    assert files["caption.tex"] == b"\n"  # the manual's line of LaTeX reads it
    assert written(pd.DataFrame({"loss": [2.5]}))["csv"] == b"loss\n2.5\n"


def test_files_that_are_only_missing_are_added_and_nothing_moves(tmp_path, caplog):
    table = pd.DataFrame({"x": [1]})
    paths = sb.export(table, "t", folder=tmp_path)
    paths[0].unlink()
    assert all(path.exists() for path in sb.export(table, "t", folder=tmp_path))
    assert not (tmp_path / "earlier").exists() and not caplog.records


@pytest.mark.parametrize("name", ["SmolLM2-1.7B (chat)", "ruler+sheet", "język, 5%"])
def test_ordinary_file_names(name, tmp_path):
    sb.export(pd.DataFrame({"x": [1]}), name, folder=tmp_path)
    assert (tmp_path / f"{name}.csv").read_text() == "x\n1\n"


def test_a_folder_never_shows_two_exports_as_one(scores, tmp_path):
    table = sb.accuracy(scores)
    first = {
        p.name: p.read_bytes() for p in sb.export(sb.plot.accuracy(table), "fig", folder=tmp_path)
    }
    plt.figure()
    second = sb.export(own_bars(table), "fig", folder=tmp_path)
    assert sorted(tmp_path.glob("fig.*")) == sorted(second) and len(second) == 5
    [earlier] = tmp_path.glob("earlier/*")
    assert {path.name: path.read_bytes() for path in earlier.iterdir()} == first


def write_versions(folder, writer):
    for number in range(150):
        write(folder, dict.fromkeys(["t.a", "t.b"], f"{writer} {number}".encode()))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_three_processes_that_write_one_name(tmp_path):
    with ProcessPoolExecutor(3, get_context("fork")) as pool:
        list(pool.map(write_versions, [tmp_path] * 3, range(3)))
    versions = [(p.read_text(), p.with_suffix(".b").read_text()) for p in tmp_path.rglob("t.a")]
    assert len(set(versions)) == 450 and all(a == b for a, b in versions)
