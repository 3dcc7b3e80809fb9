"""Wrong calls get a short message. Our own bugs keep their traceback."""

import inspect
import warnings
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import statebench_nb as sb
from statebench_nb import errors
from statebench_nb.analysis import tables

WRONG = ["nonsense", -3, None, [], [object()], pd.DataFrame({"x": [1]})]


@pytest.fixture(scope="module")
def calls(pool, sample):
    rows = sample[:6]
    scores, model = sb.score(rows, sb.MODELS), sb.MODELS[0]
    table, sides = sb.accuracy(scores)[:2], dict(a="ruler", b="integer-code")
    asked = pd.DataFrame(dict(question=["q"], A="x", B="y", answer="A"))
    return {
        sb.load: dict(source="nowhere.csv"),
        sb.render: dict(rows=rows),
        sb.variant: dict(base="ruler", name="v"),
        sb.verify: dict(rows=rows),
        sb.sample: dict(rows=rows),
        sb.ask: dict(rows=rows),
        sb.questions: dict(source=asked),
        sb.reformat: dict(questions=sb.questions(asked), size=2),
        sb.score: dict(rows=rows, model=model),
        sb.watch: dict(rows=rows, model=model, **sides),
        sb.Study: dict(models=model),
        sb.Server: dict(url="http://localhost:1"),
        sb.stored: dict(name="reported"),
        sb.grade: dict(scores=scores),
        sb.accuracy: dict(scores=scores),
        sb.flips: dict(scores=scores, **sides),
        sb.compare: dict(scores=scores),
        sb.spread: dict(scores=scores),
        sb.rankings: dict(scores=scores),
        sb.factors: dict(scores=scores),
        sb.effects: dict(scores=scores, formula="formatter"),
        sb.templates: dict(formats="ruler"),
        sb.panel.problems: dict(pool=pool),
        sb.panel.short_problems: {},
        sb.holm: dict(table=sb.compare(scores)),
        sb.paired_test: dict(both=1, only_a=2, only_b=3, neither=4),
        sb.power: dict(n=9, gap=0.1, flip_rate=0.2),
        sb.baselines: dict(rows=rows),
        sb.losses: dict(tokens=scores),
        sb.load_samples: dict(path="nowhere"),
        sb.export: dict(figure_or_table=table, name="t"),
        sb.plot.accuracy: dict(table=table),
        sb.plot.accuracy_by: dict(table=table, x="formatter"),
        sb.plot.hypotheses: dict(table=sb.compare(scores[:6], pairs={"s": [(*sides.values(),)]})),
        sb.plot.orders: dict(table=table.merge(sb.templates(sb.FORMATS).iloc[:, :-2])),
        sb.plot.among_draws: dict(table=sb.flips(scores, **sides).assign(formatter="f", draw=0)),
        sb.show.table: dict(results=table),
        sb.show.flipped: dict(scores=scores, **sides),
    }


@pytest.mark.usefixtures("not_laid_out")
def test_no_wrong_argument_ends_in_a_raw_error(calls, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    raw, refused = [], 0
    for function, good in calls.items():
        parameters = inspect.signature(function).parameters
        for name in (n for n, p in parameters.items() if p.kind is not p.VAR_KEYWORD):
            for value in WRONG:
                fetches = ("model", "models", "revision", "tokenizer", "store", "joiner")
                if (
                    isinstance(value, str) and name in fetches
                ):  # these would go to the Hub, or be scored
                    continue
                try:
                    with warnings.catch_warnings(action="ignore"):
                        function(**good | {name: value})
                except Exception as error:
                    refused += 1
                    if not hasattr(error, "_render_traceback_"):
                        raw.append(f"{function.__name__}({name}={value!r:.20}): {error!r:.80}")
        plt.close("all")
    assert not raw, "\n".join(raw)
    assert refused > 500


def test_a_mistake_is_one_line_and_a_bug_of_ours_is_not(sample, monkeypatch):
    with pytest.raises(ValueError) as mistake:
        sb.score(sample, "./no/such/folder")
    [line] = mistake.value._render_traceback_()
    assert (
        line.startswith("ModelError: './no/such/folder' is neither") and len(mistake.traceback) == 2
    )

    monkeypatch.setattr(tables, "wilson", lambda *_: int("a bug"))
    with pytest.raises(ValueError) as bug:
        sb.accuracy(sb.stored("published"))
    assert not hasattr(bug.value, "_render_traceback_") and len(bug.traceback) > 3


def test_none_may_be_given_where_it_is_the_default(calls):
    for function in (sb.score, sb.render, sb.sample, sb.compare, sb.export):
        defaults = {n: p.default for n, p in inspect.signature(function).parameters.items()}
        assert len(function(**defaults | calls[function]))


def test_a_notebook_gets_a_warning_once_for_each_cell_and_with_no_path(monkeypatch):
    shell = SimpleNamespace(execution_count=1)
    monkeypatch.setattr(errors, "notebook_shell", lambda: shell)
    with warnings.catch_warnings(record=True, action="always") as said:
        for shell.execution_count in (1, 1, 1, 2):  # noqa: B020
            errors.warn("Look out.")
    assert [warning.filename for warning in said] == ["statebench_nb"] * 2
