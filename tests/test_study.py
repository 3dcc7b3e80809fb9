"""A notebook's settings."""

import pandas as pd
import pytest
import tiny

import statebench_nb as sb
from statebench_nb.scoring.job import Job
from statebench_nb.scoring.local.loading import Loader
from statebench_nb.scoring.requests import problem_order


def test_the_folder_is_named_for_the_models_alone(monkeypatch, tmp_path):
    monkeypatch.delenv("STATEBENCH_FIGURES")
    for settings in ({}, dict(every=40), dict(dtype="bfloat16")):
        assert str(sb.Study(sb.MODELS, **settings).folder) == "results/SmolLM2-135M+SmolLM2-360M"
    for run in "ab":
        (tmp_path / run / "checkpoint-5").mkdir(parents=True)
        assert sb.Study(tmp_path / run / "checkpoint-5").folder.name == f"{run}-checkpoint-5"


def test_its_folder_and_rows_follow_a_change():
    study = sb.Study(sb.MODELS, size=3)
    study.models, study.size = ["lab/other"], 4
    assert study.folder.name == "other" and len(study.rows) == 12


def test_a_problem_too_long_for_one_model_is_left_out_for_all(tiny_folder, tmp_path):
    short = tiny.save(tmp_path / "short", max_position_embeddings=64)
    rows = pd.concat(tiny.rows(9, 20, 90, formatter=name, seed=n) for n, name in enumerate("ab"))
    with pytest.warns(UserWarning, match="Dropped 1 of 3 problems for every model"):
        table = sb.accuracy(sb.Study([tiny_folder, short]).score(rows))
    assert list(table.n) == [2] * 4 and "left out as too long: 1." in sb.caption(table)


def stop_after(records, monkeypatch):
    kept, keep = [], Job.keep

    def stopping(job, new):
        kept.extend(new)
        if len(kept) == records + 1:
            raise KeyboardInterrupt
        return keep(job, new)

    monkeypatch.setattr(Job, "keep", stopping)


def test_a_stop_during_the_second_model_gives_both_the_same_problems(
    tiny_folder, tmp_path, monkeypatch
):
    rows, other = (
        tiny.rows(*[2100] * 6),
        tiny.save(tmp_path / "other", seed=1, max_position_embeddings=4096),
    )
    stop_after(9, monkeypatch)
    study = sb.Study([tiny_folder, other])
    with pytest.raises(
        KeyboardInterrupt, match="3 of 6 rows of .*other are stored.*finished=True"
    ) as stop:
        study.score(rows, finished=False)
    assert len(stop.value._render_traceback_()) == 1
    monkeypatch.delattr(Loader, "model")  # it does no more work
    scores = study.score(rows, finished=True)
    one, two = scores.groupby("model").instance_id.agg(set)
    assert 2 <= len(one) <= 3 and one == two == set(problem_order(rows.instance_id, 0)[: len(one)])
    assert set(sb.accuracy(scores).interval) == {"anytime"}


def test_a_stop_takes_subjects_evenly_although_their_examples_run_once(tiny_folder, monkeypatch):
    rows = tiny.rows(*[9] * 240).assign(subject=list("abcdefgh") * 30)
    stop_after(66, monkeypatch)
    rows = rows.assign(prefix=rows.subject * 200 + rows.prefix)
    with pytest.raises(KeyboardInterrupt):
        sb.Study(tiny_folder).score(rows)
    scores = sb.Study(tiny_folder).score(rows, finished=True)
    counts = scores.subject.value_counts()
    assert len(counts) == 8 and counts.sum() >= 60 and counts.max() <= 13


def test_the_progress_bar_names_the_device(tiny_folder, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    sb.score(tiny.rows(9), tiny_folder, device="cpu")
    assert "tiny-llama on cpu: 100%" in capsys.readouterr().err


def test_a_stop_raises_in_answer_too(tiny_folder, monkeypatch):
    study, rows = sb.Study(tiny_folder), tiny.rows(*[9] * 6)
    with pytest.raises(ValueError, match="has finished no problem yet"):
        study.answer(rows, max_new_tokens=2, finished=True)
    stop_after(4, monkeypatch)
    with pytest.raises(KeyboardInterrupt, match="4 of 6 rows"):
        study.answer(rows, max_new_tokens=2)
    assert 3 <= len(study.answer(rows, max_new_tokens=2, finished=True)) <= 4
    study.answer(rows, max_new_tokens=2)
    assert "stopped_on_data" not in study.answer(rows, max_new_tokens=2, finished=True)


def first_token(model, tokenizer):
    return pd.DataFrame({"first": tokenizer.encode("a")[:1]})


def test_record_gets_the_studys_tokenizer(tiny_folder):
    given = sb.Study(tiny_folder, tokenizer=tiny.tokenizer(template="<s> $A"))
    assert given.record(first_token)["first"][0] == tiny.BOS
    assert sb.Study(tiny_folder).record(first_token)["first"][0] == ord("a")


@pytest.mark.parametrize("switch", [{}, {"finished": False}])
def test_the_message_after_a_stop_names_a_switch_only_if_the_caller_has_one(
    switch, tiny_folder, monkeypatch
):
    def stopped(job, records, keep=Job.keep):
        if job.finished().sum() == 5:
            raise KeyboardInterrupt
        return keep(job, records)

    monkeypatch.setattr(Job, "keep", stopped)
    with pytest.raises(KeyboardInterrupt, match="resumes") as stop:
        sb.Study(tiny_folder).score(tiny.rows(*[2100] * 6), **switch)
    assert ("finished=True" in str(stop.value)) == bool(switch)
