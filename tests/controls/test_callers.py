"""The controls, as notebooks 7 and 8, the report and the command line call for verdicts."""

import re
from contextlib import suppress
from importlib import import_module

import nbformat
import pandas as pd
import pytest
import subjects
from conftest import ROOT
from quickly import run_here, small_image
from subjects import at_most_the_level, playing, tossing

import statebench_nb as sb
from statebench_nb.cli.main import main

YOUR_MODEL = ROOT / "notebooks/7-your-model.ipynb"
YOUR_BENCHMARK = ROOT / "notebooks/8-your-benchmark.ipynb"


@pytest.fixture
def as_models(monkeypatch):
    """Give it what a player likes. Every model's name then stands for such a player."""
    monkeypatch.setattr(import_module("statebench_nb.output.export"), "images", small_image)
    return lambda likes: monkeypatch.setattr("statebench_nb.scoring.run.identify", playing(likes))


def least_p(folder):
    """For each saved table that has any: the least of the p-values that it prints."""
    tables = {path.stem: pd.read_csv(path) for path in folder.rglob("*.csv")}
    printed = {
        name: t.filter(["p_holm", "p_anytime", "p_exact", "p"]) for name, t in tables.items()
    }
    return {name: p.iloc[:, 0].min() for name, p in printed.items() if not p.empty}


def as_file(questions, path):
    questions.rename(columns={"correct_choice_index": "answer"}).to_json(path, orient="records")
    return str(path)


def test_notebook_7_finds_nothing_in_a_coin_or_a_parrot(as_models, tmp_path):
    as_models(tossing)
    names = run_here(YOUR_MODEL, MODELS=["coin"], WATCH=True, GENERATE=True, ASKING=dict(chat=True))
    found = least_p(tmp_path / "figures")
    assert len(found) >= 4 and min(found.values()) > 0.05 / len(found)
    assert not sb.grade(names["results"]).correct.any()


@pytest.mark.parametrize("runs", [8, pytest.param(100, marks=pytest.mark.slow)])
def test_notebook_8_finds_a_planted_shortcut_and_none_in_random_keys(as_models, tmp_path, runs):
    as_models(tossing)
    file = as_file(subjects.random_questions(24, 4, seed=0), tmp_path / "random.json")
    names = run_here(YOUR_BENCHMARK, MODELS=["a", "b"], QUESTIONS=file, REPORT=tmp_path)
    found = least_p(tmp_path / "figures")
    assert len(found) >= 6 and min(found.values()) > 0.05 / 24  # the leads have 17 tests

    def shortcuts(questions):
        table = names["shortcuts_among"](names["guesses_at"](questions))
        return set(table.formatter[table.reading == "shortcut"])

    random_keys = (subjects.random_questions(60, 10, seed) for seed in range(runs))
    assert at_most_the_level([bool(shortcuts(questions)) for questions in random_keys])

    fluent = subjects.random_questions(24, 4, seed=1)
    for row in fluent.itertuples():
        row.choices[row.correct_choice_index] = row.choices[row.correct_choice_index].upper()
    as_models(
        lambda rng, prompt, choice: rng.random() - (5 if "WRD" in choice.replace("O", "") else 9)
    )
    assert shortcuts(fluent) == {"choices one by one"}


@pytest.mark.filterwarnings("ignore")
def test_notebook_8_keeps_each_set_of_questions_apart(as_models, tmp_path):
    as_models(tossing)
    for seed in (0, 1):
        (tmp_path / str(seed)).mkdir()
        file = as_file(subjects.random_questions(4, 2, seed), tmp_path / f"{seed}/test.json")
        names = run_here(YOUR_BENCHMARK, MODELS=["a"], QUESTIONS=file, SIZE=1)
    captions = list(tmp_path.glob("figures/a/*/benchmark-spread.txt"))
    assert len(captions) == 2 and "Questions: test.json." in captions[0].read_text("utf-8")

    # Run All again, with a file that cannot be read, and on past every error.
    names |= dict(QUESTIONS=str(tmp_path / "missing.csv"), REPORT=tmp_path / "report.html")
    cells = nbformat.read(YOUR_BENCHMARK, as_version=4).cells
    for cell in [cell for cell in cells if cell.cell_type == "code"][1:]:
        with suppress(Exception):
            exec(cell.source, names)
    assert names["scores"] is None and not (tmp_path / "report.html").exists()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", ["--orders 2", "--rule probability --until decided"])
def test_the_command_line_and_its_report_find_nothing_in_a_coin(as_models, tmp_path, options):
    as_models(tossing)
    file = as_file(subjects.random_questions(16, 4, seed=2), tmp_path / "random.json")
    command = f"run a b --questions {file} --templates 13 --report --out {tmp_path}/out {options}"
    assert main(command.split()) == 0
    found = least_p(tmp_path / "out")
    assert found and min(found.values()) > 0.05 / len(found)
    assert not re.search("&lt;0.001", (tmp_path / "out/report.html").read_text("utf-8"))
