"""We remove or replace only what we wrote for the same run."""

import pytest
import tiny

import statebench_nb as sb
from statebench_nb.cli import main

pytestmark = pytest.mark.filterwarnings("ignore:Moved")


def run(out, *more):
    return main(
        ["run", sb.MODELS[0], "--every", "400", "--formats", "ruler", "--out", str(out), *more]
    )


def test_a_users_files_stay(tmp_path, capsys):
    mine = [tmp_path / name for name in ("report.html", "rankings.csv", "factors.txt")]
    for path in mine:
        path.write_text("mine")
    assert run(tmp_path) == 0 and run(tmp_path, "--report") == 1
    assert "already has report.html" in capsys.readouterr().err
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_the_same_run_replaces_its_files_and_another_keeps_them(tmp_path):
    assert run(tmp_path) == run(tmp_path) == 0 and not list(tmp_path.glob("earlier-*"))
    (tmp_path / "accuracy.tex").write_text("edited")
    run(tmp_path)
    assert [path.read_text() for path in tmp_path.glob("earlier-1/*")] == ["edited"]
    before = (tmp_path / "accuracy.csv").read_text()
    (tmp_path / ".statebench-nb.json").unlink()  # as an earlier release left its folder
    run(tmp_path, "--rule", "token")
    assert (tmp_path / "earlier-2/accuracy.csv").read_text() == before


def test_another_report_does_not_replace_the_first(sample, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "statebench_nb.extras.report.page.page", lambda scores, *_: f"{len(scores)}"
    )
    sb.report(sb.MODELS[0], sample[:6], tmp_path)
    with pytest.warns(UserWarning, match="Moved 1 file"):
        assert sb.report(sb.MODELS[0], sample[:9], tmp_path).read_text() == "9"
    assert (tmp_path / "earlier-1/report.html").read_text() == "6"


def test_a_studys_folder_and_rows_follow_its_models_and_settings():
    one, other = (sb.Study((tiny.model(seed=seed), tiny.tokenizer())) for seed in (0, 1))
    assert one.folder != other.folder
    study = sb.Study(sb.MODELS, size=3)
    before = study.folder, len(study.rows)
    study.models, study.size = ["lab/other"], 4
    assert study.folder.name.startswith("other-") and (before[1], len(study.rows)) == (9, 12)


def test_a_split_tables_name_is_checked_before_any_scoring(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sb.Study, "score", lambda *_, **__: pytest.fail("it scored"))
    (tmp_path / "accuracy-by.csv").write_text("mine")
    assert run(tmp_path, "--by", "num_variables") == 1
    assert "already has accuracy-by.csv" in capsys.readouterr().err
