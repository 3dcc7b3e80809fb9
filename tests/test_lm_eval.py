"""The round trip through the real lm-evaluation-harness."""

import json
import os
import subprocess
import sys
import warnings
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import tiny
from conftest import ROOT

import statebench_nb as sb


@pytest.mark.skipif(not find_spec("lm_eval"), reason="needs the lm-eval extra")
@pytest.mark.slow
def test_round_trip(tmp_path, pool, tiny_folder):
    awkward = tiny.rows(9, 9, 9).assign(
        instance_id=["007", "1e5", "2024-01-01"],
        prefix=["{{ 7 * 7 }} is", "12", "['a']"],
        choices=[["1", "2"], ["2024-01-01", "2024-01-02"], ["a", "b", "{{c}}"]],
    )
    rows = pd.concat([sb.sample(pool, size=4, max_tokens=400), awkward], ignore_index=True)
    sb.export_task(rows, "formats", tmp_path / "my [tasks]", tokenizer=tiny.tokenizer())
    ordinary_tasks(tmp_path / "my [tasks]")
    command = [sys.executable, "-m", "lm_eval", "--model", "hf", "--device", "cpu"]
    command += ["--model_args", f"pretrained={tiny_folder},dtype=float32", "--log_samples"]
    command += [
        "--include_path",
        "my [tasks]",
        "--tasks",
        "formats,cloze,letters",
        "--output_path",
        "logs",
    ]
    offline = dict(HF_HOME=str(tmp_path / "hf"), HF_HUB_OFFLINE="1")
    subprocess.run(command, cwd=tmp_path, env=os.environ | offline, check=True)

    with warnings.catch_warnings(action="ignore"):
        logs, ours = sb.load_samples(tmp_path / "logs"), sb.score(rows, tiny_folder)
    assert set(logs.model) == {str(tiny_folder)}
    theirs = logs[~logs.formatter.isin(["cloze", "letters"])].reset_index(drop=True)
    for column in ("instance_id", "prefix", "choices", "joiner"):
        assert list(theirs[column]) == list(ours[column])
    np.testing.assert_allclose(*(np.concatenate(s.logliks) for s in (theirs, ours)), atol=2e-3)
    for rule in ("sum", "char"):
        assert list(sb.accuracy(theirs, rule).correct) == list(sb.accuracy(ours, rule).correct)
    [results] = tmp_path.rglob("results_*.json")
    reported = json.loads(results.read_text())["results"]["formats"]["acc,none"]
    assert sb.grade(theirs).correct.mean() == pytest.approx(reported)

    others = logs[logs.formatter.isin(["cloze", "letters"])]
    assert sb.flips(others, "cloze", "letters").n[0] == 48
    for metric, rule in (("acc", "sum"), ("acc_norm", "char")):
        for row in sb.accuracy(others, rule).itertuples():
            reported = json.loads(results.read_text())["results"][row.formatter]
            assert row.accuracy == pytest.approx(reported[f"{metric},none"])


def ordinary_tasks(folder):
    """The example questions in two of lm-eval's own formats."""
    files = {"data_files": {"test": str(ROOT / "notebooks/example-questions.csv")}}
    common = dict(dataset_path="csv", dataset_kwargs=files, test_split="test")
    common |= dict(
        output_type="multiple_choice", metric_list=[{"metric": "acc"}, {"metric": "acc_norm"}]
    )
    cloze = dict(doc_to_text="{{question}}", doc_to_choice="{{[A, B, C, D]}}")
    cloze["doc_to_target"] = "{{['A', 'B', 'C', 'D'].index(answer)}}"
    letters = dict(
        doc_to_text="{{question}} {{A}}, {{B}}", doc_to_choice=list("ABCD"), doc_to_target="answer"
    )
    for name, task in dict(cloze=cloze, letters=letters).items():
        (folder / f"{name}.yaml").write_text(json.dumps(common | task | {"task": name}))


def test_a_joiner_that_lm_eval_would_lose(tmp_path):
    rows = tiny.rows(9).assign(prefix="Final:")
    with pytest.warns(UserWarning, match="1 of 1 prompts end in a token that merges"):
        sb.export_task(rows, "t", tmp_path, tokenizer=tiny.tokenizer([(":", "\n")]))
    with pytest.warns(UserWarning, match="end in punctuation"):
        sb.export_task(rows, "t", tmp_path)


DOC = dict(instance_id="p", formatter="f", prefix="Q", choices=["a", "b"], correct_choice_index=1)
OLD = dict(doc=DOC, arguments=[["Q", " a"], ["Q", " b"]], filtered_resps=[[-10, 0], [-9, 1]])


def load(tmp_path, **changes):
    (tmp_path / "samples_a.jsonl").write_text(json.dumps(OLD | changes) + "\n\n")
    return sb.load_samples(tmp_path, "m")


def test_older_logs_and_mutual_information(tmp_path):
    [row] = load(tmp_path).itertuples()
    assert (row.logliks, row.joiner) == ([-10, -9], " ")
    scores = load(tmp_path, filtered_resps=[[v, "False"] for v in ("-10", "-9", "-20", "-1")])
    assert [sb.grade(scores, rule).answer[0] for rule in ("sum", "pmi")] == [1, 0]


def test_logs_that_do_not_fit_are_named(tmp_path):
    with pytest.warns(UserWarning, match="changed 1 prompts"):
        assert (
            load(tmp_path, arguments=[["User: Q", " a"], ["User: Q", " b"]]).prefix[0] == "User: Q"
        )
    with pytest.raises(ValueError, match="line 1.*1 scores for 2 choices"):
        load(tmp_path, filtered_resps=[[-1, 0]])
    with pytest.raises(ValueError, match="line 1.*target"):
        load(tmp_path, doc={"question": "Q"})
    load(tmp_path)
    (tmp_path / "samples_a_2026-01-01T00.jsonl").touch()
    with pytest.raises(ValueError, match="Name one.*samples_a.*samples_a_2026"):
        load(tmp_path)


def test_two_filters_copas_spaces_and_tasks_of_other_kinds(tmp_path):
    copa = dict(doc={"premise": "Q"}, doc_id=0, target=" b", acc=1.0)
    copa |= dict(arguments=[["Q", "  a"], ["Q", "  b"]])
    lines = [json.dumps(OLD | copa | {"filter": name}) for name in ("none", "strict")]
    (tmp_path / "samples_copa.jsonl").write_text("\n".join(lines))
    (tmp_path / "samples_gsm.jsonl").write_text(json.dumps(OLD | {"filtered_resps": ["It is 4."]}))
    for task, sent in dict(
        lambada=[["Q", " a"]], winogrande=[["Al", " won"], ["Bo", " won"]]
    ).items():
        logged = OLD | dict(arguments=sent, filtered_resps=[[-1, 0]] * len(sent))
        (tmp_path / f"samples_{task}.jsonl").write_text(json.dumps(logged))
    with pytest.warns(UserWarning, match="(gsm|lambada|winogrande) does not score several choices"):
        [row] = sb.load_samples(tmp_path, "m").itertuples()
    assert (row.correct_choice_index, row.choice_chars) == (1, [2, 2])
