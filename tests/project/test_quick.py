"""QUICK: what it costs a new model, and what the committed models still show."""

import re
from dataclasses import replace
from importlib import import_module

import analysis as notebooks
import nbformat
import pandas as pd
import pytest
from quickly import run_here, small_image

import statebench_nb as sb
from statebench_nb.scoring import run
from statebench_nb.scoring.store.shelf import Unstored

WITH_QUICK = {path.name[0]: path for path in notebooks.paths() if path.name[0] in "234569"}
# For each: the saved table of its main comparison, and the rows of it that count.
MAIN = {
    "2": ("gap", "a == 'ruler'"),
    "3": ("main-gap-by-rule", "a == 'ruler'"),
    "4": ("gap-without-filler", "a == 'ruler'"),
    "5": ("forwards-gain", "a == 'forwards'"),
    "6": ("asking-flips", "a == 'ruler'"),
    "9": ("no-idle-statement", "n > 0"),
}


@pytest.fixture(autouse=True)
def small_images(monkeypatch):
    monkeypatch.setattr(import_module("statebench_nb.output.export"), "images", small_image)


def opening(number):
    return nbformat.read(WITH_QUICK[number], as_version=4).cells[0].source


def verdicts(number, tmp_path, **settings):
    run_here(WITH_QUICK[number], MODELS=list(sb.MODELS), **settings)
    name, rows = MAIN[number]
    [table] = map(pd.read_csv, tmp_path.glob(f"figures/*/{name}.csv"))
    table = table.query(rows)
    shown = table.p_holm < 0.05 if "p_holm" in table else table.low > 0
    labels = table.filter(["model", "formatter", "way", "ranking"])[shown]
    return set(map(tuple, labels.to_numpy()))


@pytest.mark.slow
@pytest.mark.parametrize("number", WITH_QUICK)
def test_the_main_comparison_keeps_its_verdict_or_the_opening_says_which_does_not(number, tmp_path):
    lost = verdicts(number, tmp_path) - verdicts(number, tmp_path, QUICK=True)
    assert not (tmp_path / "store").exists()  # the committed models need no new scores
    said = re.findall(r"[^.]*needs? the full size", opening(number))
    assert bool(lost) == bool(said), lost
    assert all(model.rpartition("-")[2] in said[0] for model, *_ in lost), lost


@pytest.fixture
def tokens_for(monkeypatch):
    """The tokens that `estimate` gives a new model with SmolLM2's tokenizer. No weights run."""
    counted, identify, progress = [], run.identify, run.progress

    def scores(_, requests):
        for r in requests:
            logliks = [[-1.0 - at] * len(choice) for at, choice in enumerate(r.tokens.choices)]
            yield r.key, {"token_logliks": logliks, "prompt_tokens": r.tokens.prompt_tokens}

    def answers(_, requests):
        yield from ((r.key, {"generated": "No.", "cut_off": False}) for r in requests)

    def counting(job, *rest):
        counted.append(job.tokens_left())  # which is the column `tokens` of `estimate`
        return progress(job, *rest)

    def tokens(numbers, quick):
        new = dict(revision="new", shelf=Unstored())
        monkeypatch.setattr(run, "identify", lambda *model: replace(identify(*model), **new))
        counted.clear()
        for number in numbers:
            run_here(WITH_QUICK[number], MODELS=[sb.MODELS[0]], QUICK=quick)
        return sum(counted)

    monkeypatch.setattr("statebench_nb.scoring.local.backend.Local.score", scores)
    monkeypatch.setattr("statebench_nb.scoring.local.backend.Local.answer", answers)
    monkeypatch.setattr(run, "progress", counting)
    return tokens


@pytest.mark.slow
@pytest.mark.parametrize("number", WITH_QUICK)
def test_each_opening_states_its_tokens(number, tokens_for):
    full, quick = (round(tokens_for(number, quick), -3) for quick in (False, True))
    assert f"{full:,} tokens, or {quick:,} with `QUICK`" in opening(number)


@pytest.mark.slow
def test_notebooks_2_to_6_take_at_most_400_000_tokens_together(tokens_for):
    total = tokens_for("23456", quick=True)
    assert total <= 400_000
    assert f"{round(total, -3):,} tokens" in (notebooks.ROOT / "docs/performance.md").read_text(
        "utf-8"
    )
