"""What a printed table says is what the table holds."""

import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import statebench_nb as sb
from statebench_nb.output.markup import PLAIN_LATEX

PAIR = "ruler", "spreadsheet-cells"
needs_latex = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs LaTeX and poppler")


@pytest.fixture(scope="module")
def scores(sample):
    return sb.score(sb.render(sample, sb.FORMATS), sb.MODELS)


@pytest.fixture(scope="module")
def acc(scores):
    return sb.accuracy(scores)


def exported(table, **options):
    """The Markdown table's lines as cells, and its caption."""
    files = {path.suffix: path.read_text("utf-8") for path in sb.export(table, "t", **options)}
    lines = [line[2:-2].replace("\\", "").split(" | ") for line in files[".md"].splitlines()]
    return pd.DataFrame(lines[2:], columns=lines[0]), files.get(".txt")


@pytest.mark.parametrize("column", ["test", "interval", "n", "p", "rule"])
def test_a_users_table_is_printed_as_typed(column):
    typed = {column: ["MMLU", "ARC"], "accuracy": [84.5, 80.1], "p_exact": [0.0004, 0.5]}
    cells, caption = exported(pd.DataFrame(typed))
    assert cells.iloc[0].tolist() == ["MMLU", "84.5", "0.0004"] and caption == "\n"


def test_an_interval_stays_with_its_estimate(acc):
    added = acc.assign(difference=acc.accuracy - acc.chance, mean=84.5)
    row = sb.show.readable(added).iloc[1]
    assert (row.accuracy, row.difference, row["mean"]) == ("25 [17, 36]", "0.050", "84.5")


def test_two_kinds_of_estimate_in_one_table(scores, acc):
    shown = sb.show.readable(pd.concat([acc[:1], sb.flips(scores, *PAIR)[:1]]))
    assert shown[["accuracy", "difference"]].values.tolist() == [
        ["84 [74, 91]", ""],
        ["", "+59 [46, 69]"],
    ]


def test_percentages_in_our_column_are_refused(acc):
    with pytest.raises(ValueError, match="accuracy is a fraction.* 90"):
        sb.export(pd.concat([acc, pd.DataFrame({"model": ["theirs"], "accuracy": [90.0]})]), "t")


@pytest.mark.parametrize("labels", [("dev", "test"), (2025, 2026)])
def test_a_joined_table_keeps_every_row_and_label(acc, labels):
    other = acc.assign(accuracy=0.01, low=0.0, high=0.02)
    cells, _ = exported(pd.concat(dict(zip(labels, [acc, other], strict=True))))
    assert list(cells.label) == [str(label) for label in labels for _ in range(6)]
    assert list(cells["SmolLM2-135M"][[0, 6]]) == ["84 [74, 91]", "1 [0, 2]"]
    unlabelled, _ = exported(pd.concat([acc, other]))
    assert unlabelled.accuracy.ne("").sum() == 24


def test_a_stopped_run_prints_only_its_valid_p():
    sides = pd.DataFrame({"a": [True] * 12 + [False] * 3, "b": [False] * 12 + [True] * 3})
    graded = sides.rename_axis("instance_id").melt(
        var_name="formatter", value_name="correct", ignore_index=False
    )
    table = sb.flips(graded.reset_index().assign(model="m"), "a", "b", anytime=True)
    cells, caption = exported(table)
    assert (
        cells.p[0] == "0.222"
        and "anytime-valid test" in caption
        and "0.035" not in cells.to_string()
    )
    assert "0.035" not in sb.show.readable(table).to_string()


def test_each_rows_p_is_said_for_what_it_is(scores):
    small = scores[scores.model == sb.MODELS[0]]
    plain = sb.flips(small, "ruler", "integer-code")
    corrected = sb.compare(small, against="ruler")[1:2]
    cells, _ = exported(pd.concat([plain, corrected]))
    assert list(cells.p) == [f"{plain.p_exact[0]:.3f}", f"{corrected.p_holm[1]:.3f}"]
    assert list(cells.correction) == ["none", "Holm"]


def test_no_column_of_ours_repeats_one_word(scores):
    cells, caption = exported(sb.flips(scores, *PAIR))
    assert list(cells) == ["model", "flips", "difference", "p"]
    assert "ruler minus spreadsheet-cells" in caption


def compiled(folder, names, packages=""):
    """The paper's text, and the factor by which each table is scaled to a line of 3.03 inches."""
    body = "".join(
        rf"{{\renewcommand\resizebox[3]{{#3}}\sbox0{{\input{{{name}.tex}}}}"
        rf"\typeout{{WIDE \the\wd0}}}}"
        rf"\noindent\input{{{name}.tex}}\newpage "
        for name in names
    )
    preamble = rf"\documentclass{{article}}{packages}\usepackage{{booktabs,graphicx}}"
    preamble += r"\setlength\textwidth{3.03in}"
    (folder / "paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper"]
    log = subprocess.check_output(command, cwd=folder, text=True, stdin=subprocess.DEVNULL)
    assert r"Overfull \hbox" not in log
    widths = [float(line[5:-2]) for line in log.splitlines() if line.startswith("WIDE ")]
    text = subprocess.check_output(["pdftotext", "paper.pdf", "-"], cwd=folder, text=True)
    return text, [min(1, 219 / width) for width in widths]


@needs_latex
def test_five_models_with_long_names_are_readable_in_a_column(scores, tmp_path):
    small = scores[scores.model == sb.MODELS[0]]
    five = pd.concat(small.assign(model=f"lab/Llama-3.1-8B-Instruct-run-{n}") for n in range(5))
    tables = {
        "accuracy": sb.accuracy(five),
        "flips": sb.flips(five, *PAIR),
        "against": sb.compare(five, "ruler"),
        "wide": sb.spread(scores),
    }
    for name, table in tables.items():
        sb.export(table, name, folder=tmp_path)
    text, scales = compiled(tmp_path, tables)
    assert min(scales[:3]) > 0.9 > scales[3] and text.count("Instruct-run-4") == 3


@needs_latex
def test_signs_are_printed_as_typed(tmp_path):
    sb.export(pd.DataFrame({"name": ["lab--small", "a---b", *PLAIN_LATEX]}), "t", folder=tmp_path)
    text, _ = compiled(tmp_path, ["t"])
    assert "lab--small" in text and "a---b" in text


@needs_latex
def test_export_says_what_other_signs_need(tmp_path):
    with pytest.warns(UserWarning, match="ę « » ✓.*fontenc.*amssymb"):
        sb.export(pd.DataFrame({"name": ["język", "«Q»", "✓"]}), "t", folder=tmp_path)
    text, _ = compiled(tmp_path, ["t"], r"\usepackage[T1]{fontenc}\usepackage{amssymb}")
    assert "zyk" in text


def test_a_name_is_shortened_only_while_it_stays_apart_and_a_formats_never(scores, tmp_path):
    runs = [str(tmp_path / run / "final") for run in ("runA", "runB")]
    renamed = scores.replace(dict(zip(sb.MODELS, runs, strict=True)))
    for table in (sb.rankings(renamed), sb.flips(renamed, *runs, on="model")):
        assert {*sb.show.readable(table).loc[0, ["a", "b"]]} == set(runs)
    assert sb.show.readable(sb.rankings(scores)).a[0] == "SmolLM2-360M"
    for run in runs:
        Path(run).mkdir(parents=True)
    assert sb.Study(runs).folder.name == "runA-final+runB-final"

    two = ["chat/letters", "plain/cloze"]
    flips = sb.flips(pd.DataFrame({"instance_id": 1, "formatter": two, "correct": True}), *two)
    assert sb.show.readable(flips).loc[0, ["a", "b"]].tolist() == two
