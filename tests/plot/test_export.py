"""Figures and tables that a publisher will take."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from PIL import Image
from statebench_nb.checkout import MODELS

import statebench_nb as sb


def made_up(models, formats=sb.FORMATS):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        dict(model=model, formatter=name, instance_id=i, num_variables=2 ** (1 + i % 4))
        | dict(logliks=list(rng.normal([1, 0, 0, 0, 0])), correct_choice_index=0)
        | dict(prompt_tokens=rng.integers(100, 3000), wording="built-in", source="regenerated")
        for model in models
        for name in formats
        for i in range(40)
    )


def eight():
    return made_up([f"lab/Some-Long-Model-Name-{n}B-Instruct-v0.{n}" for n in range(1, 9)])


def by_size(scores):
    table = sb.flips(scores, *sb.FORMATS[:2])
    return sb.plot.gap_by_size(table.assign(parameters=1e8 * 2**table.index, series="this study"))


def made_up_tokens(scores):
    words = ["\n", "cell", " A", "1", " contains", " ", "9", "8", "."] * 5
    roles = ["other", *["name"] * 3, "other", "other", "value", "value", "other"] * 5
    answer = pd.DataFrame(dict(token=words, role=roles, assertion=np.arange(45) // 9))
    kept = scores[(scores.formatter == "ruler") & (scores.instance_id < 3)]
    tokens = kept[["model", "formatter", "instance_id"]].merge(answer, how="cross")
    return tokens.assign(loglik=-np.random.default_rng(0).exponential(size=len(tokens)))


PLOTS = {
    "accuracy": lambda s: sb.plot.accuracy(sb.accuracy(s)),
    "flips": lambda s: sb.plot.flips(sb.flips(s, *sb.FORMATS[:2])),
    "by": lambda s: sb.plot.accuracy_by(sb.accuracy(s, by="num_variables"), "num_variables"),
    "lengths": lambda s: sb.plot.lengths(s),
    "size": by_size,
    "losses": lambda s: sb.plot.losses(sb.losses(made_up_tokens(s))),
    "tokens": lambda s: sb.plot.tokens(made_up_tokens(s).query("instance_id == 0")),
}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_a_figure_is_saved_four_ways_and_identically(tmp_path):
    before, table = dict(plt.rcParams), sb.accuracy(made_up(MODELS))
    runs = [sb.export(sb.plot.accuracy(table), "f", folder=tmp_path / run) for run in "ab"]
    first, second = ({path.suffix: path.read_bytes() for path in run} for run in runs)
    assert first == second
    assert list(first) == [".pdf", ".svg", ".png", ".csv"]
    assert b"/Type3" not in first[".pdf"] and b"/FontFile2" in first[".pdf"]
    pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(first[".csv"])), table)
    assert dict(plt.rcParams) == before


@pytest.mark.parametrize(("width", "pixels"), [("column", 990), ("page", 2040)])
def test_widths(width, pixels):
    _, _, png, _ = sb.export(PLOTS["accuracy"](made_up(MODELS)), "f", width)
    assert Image.open(png).width == pixels


@pytest.mark.parametrize("plot", PLOTS)
@pytest.mark.parametrize("models", [1, 8])
def test_no_text_overlaps_or_is_cut_off(plot, models):
    axes = np.ravel(PLOTS[plot](eight() if models == 8 else made_up(["lab/one"])))
    figure, boxes = axes[0].figure, {}
    figure.draw_without_rendering()
    with pytest.MonkeyPatch.context() as patch:  # ticks outside the view exist, but are not drawn
        patch.setattr(Text, "draw", lambda t, r: boxes.update({t: t.get_window_extent(r)}))
        figure.canvas.draw()
    drawn = [(t.get_text(), box) for t, box in boxes.items() if t.get_text() and t.get_visible()]
    assert len(drawn) > 5
    for i, (text, box) in enumerate(drawn):
        assert figure.bbox.padded(1).count_contains(box.corners()) == 4, text
        assert not [other for other, place in drawn[:i] if box.padded(-1).overlaps(place)], text


def test_other_models_are_kept_out_of_the_committed_figures(tmp_path):
    ours, theirs = (sb.export(sb.accuracy(made_up(m)), "t")[0] for m in (MODELS, ["lab/one"]))
    assert (ours.parent, theirs.parent) == (tmp_path / "figures", tmp_path / "figures/local")


def test_names_stay_text(monkeypatch):
    table = pd.DataFrame({"model": ["a_b&50%|<i>", "=1+1"], "p_exact": [3.2e-12, 0.5]})
    csv, tex, markdown = (path.read_text() for path in sb.export(table, "t"))
    assert "\n'=1+1," in csv
    assert r"a\_b\&50\%\textbar{}\textless{}i\textgreater{} & $3.2 \times 10^{-12}$ \\" in tex
    assert r"\toprule" in tex
    assert r"| a\_b\&50%\|\<i\> | 3.2e-12 |" in markdown
    pages = []
    monkeypatch.setattr(sb.show, "display", lambda shown, raw: pages.append(shown["text/html"]))
    sb.show.table(table)
    sb.show.text(table.model[0])
    assert [page.count("&lt;i&gt;") for page in pages] == [1, 1]
    assert sb.export(PLOTS["accuracy"](made_up([r"$\nonsense$"])), "f")[0].exists()


def test_a_name_cannot_leave_the_folder():
    with pytest.raises(ValueError, match="plain file name"):
        sb.export(pd.DataFrame({"a": [1]}), "../t")


def test_a_comparison_of_models_is_drawn_by_format():
    ax = sb.plot.flips(sb.flips(made_up(MODELS), *MODELS, on="model"))
    assert [label.get_text() for label in ax.get_yticklabels()] == list(sb.FORMATS)
    assert ax.texts[0].get_text() == "SmolLM2-135M − SmolLM2-360M"
