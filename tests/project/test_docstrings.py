"""Every public function's docstring names its arguments, and has an example that runs."""

import doctest
import inspect
import json
import shutil

import matplotlib.pyplot as plt
import pandas as pd
import pytest

import statebench_nb as sb

PUBLIC = {name: own for name, own in vars(sb).items() if name[0] != "_"}
PLOTS = "intervals accuracy accuracy_by flips spread over_checkpoints looks"
PUBLIC |= {f"plot.{name}": getattr(sb.plot, name) for name in PLOTS.split()}
SHOWN = "table readable problem side_by_side behind flipped picker name"
PUBLIC |= {f"show.{name}": getattr(sb.show, name) for name in SHOWN.split()}
PUBLIC |= {f"Study.{name}": f for name, f in vars(sb.Study).items() if name[0] != "_"}
FUNCTIONS = [name for name, f in PUBLIC.items() if callable(f) and f is not sb.InputError]


@pytest.fixture(scope="module")
def names(pool, sample):
    """What docs/api.md says that the examples take as given."""
    scores = sb.score(sample, sb.MODELS)
    questions = pd.DataFrame(dict(question=["Two and two?"], A="four", B="five", answer="A"))
    given = dict(sb=sb, pd=pd, pool=pool, rows=sample, scores=scores)
    flips = sb.flips(scores, "ruler", "spreadsheet-cells")
    return given | dict(flips=flips, questions=sb.questions(questions))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_docstring(name, names, tiny_folder, tmp_path, monkeypatch):
    text = inspect.getdoc(PUBLIC[name])
    arguments = set(inspect.signature(PUBLIC[name]).parameters) - {"self"}
    assert not [argument for argument in arguments if f"\n    {argument}: " not in text]

    monkeypatch.chdir(tmp_path)
    folder = shutil.copytree(tiny_folder, tmp_path / "run/checkpoint-10")
    logged = dict(
        doc={}, target=1, arguments=[["Q", " a"], ["Q", " b"]], filtered_resps=[[-2], [-1]]
    )
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/samples_task.jsonl").write_text(json.dumps(logged))
    example = doctest.DocTestParser().get_doctest(text, names | {"folder": folder}, name, None, 0)
    said = []
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(
        example, out=said.append
    )
    plt.close("all")
    assert tried and not failed, "".join(said)
