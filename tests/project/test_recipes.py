"""The manual's recipes run as typed."""

import ast
import json
import re
import shutil

import pandas as pd
import pytest
from conftest import ROOT

import statebench_nb as sb


def last_value(code, names):
    """As a notebook's cell would show it."""
    *steps, last = ast.parse(code).body
    exec(ast.unparse(steps), names)
    return eval(ast.unparse(last), names)


def log_of_lm_eval(folder, task, right):
    sample = dict(arguments=[["Q", " a"], ["Q", " b"]], filtered_resps=[[-2], [-1]], target=right)
    subject = task.rpartition("_")[0]
    lines = [json.dumps(sample | dict(doc={"text": f"{subject} {n}"})) for n in range(3)]
    (folder / f"samples_{task}_2026-01-01T00-00-00.jsonl").write_text("\n".join(lines))
    (folder / "results_2026-01-01T00-00-00.json").write_text('{"model_name": "m"}')


def test_recipes(tmp_path, monkeypatch, sample):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "notebooks/example-questions.csv", "questions.csv")
    (tmp_path / "graded.csv").write_text(
        "model,instance_id,formatter,correct\n"
        "m,1,letters,True\nm,1,cloze,False\nm,01,letters,TRUE\nm,01,cloze,true\n"
    )
    (tmp_path / "logs").mkdir()
    for subject in ("anatomy", "high_school_biology"):
        log_of_lm_eval(tmp_path / "logs", f"{subject}_letters", 1)
        log_of_lm_eval(tmp_path / "logs", f"{subject}_cloze", 0)

    names = {}
    recipes = re.findall(r"```python\n(.+?)```", (ROOT / "docs/api.md").read_text("utf-8"), re.S)
    of_gaps, over_orders, from_csv, from_logs = (last_value(code, names) for code in recipes)
    small, large = sb.flips(sb.score(sample, sb.MODELS), "ruler", "spreadsheet-cells").difference
    assert of_gaps.difference.item() == pytest.approx(large - small)
    assert list(over_orders.n) == [48, 48] and not (tmp_path / "store").exists()
    assert list(from_csv.loc[0, ["n", "only_a", "both"]]) == [2, 1, 1]
    pd.testing.assert_frame_equal(
        from_logs[["subject", "only_a"]],
        pd.DataFrame({"subject": ["anatomy", "high_school_biology"], "only_a": 3}),
    )
