"""A notebook's settings."""

import pandas as pd
import pytest
import tiny

import statebench_nb as sb


def test_the_folder_follows_the_settings_and_is_never_the_tracked_one(monkeypatch):
    monkeypatch.delenv("STATEBENCH_FIGURES")
    own = sb.variant("ruler", "ruler", answer_prompt="Well?")
    settings = [
        {},
        dict(every=40),
        dict(max_tokens=900),
        dict(formats="ruler"),
        dict(formats=own),
        dict(dtype="bfloat16"),
    ]
    folders = [sb.Study(sb.MODELS, **each).folder for each in settings] + [
        sb.Study("lab/other").folder
    ]
    assert len(set(folders)) == 7 and {folder.parent.name for folder in folders} == {"results"}
    assert sb.Study(list(sb.MODELS)).folder == folders[0]
    assert sb.figure_folder().name == "local"


@pytest.mark.filterwarnings("error")
def test_models_with_different_problems_say_so_everywhere(tiny_folder, tmp_path, capsys):
    short = tiny.save(tmp_path / "short-1M", max_position_embeddings=64)
    rows = pd.concat(tiny.rows(9, 20, 90, formatter=name, seed=n) for n, name in enumerate("ab"))
    study = sb.Study([tiny_folder, short])
    scores = study.score(rows)
    said = capsys.readouterr().err
    assert (
        "short-1M: 4 rows to compute, about" in said
        and said.count("longer than its 64 tokens: 1 problem.") == 1
    )
    for name, result in dict(t=sb.compare(scores), f=sb.plot.accuracy(sb.accuracy(scores))).items():
        study.save(result, name)
        assert (
            "1 problem for short-1M, so the models have different"
            in (study.folder / f"{name}.txt").read_text()
        )
    sb.show.paragraph(scores, 3000)
    paragraph = capsys.readouterr().out
    assert "over 3,000 tokens" in paragraph and "too long: 1 problem for short-1M" in paragraph
