"""Figures and tables that a publisher will take."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from PIL import Image

import statebench_nb as sb
from statebench_nb import MODELS
from statebench_nb.plot.panels import panel


def made_up(models, formats=sb.FORMATS, n=40):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        dict(model=model, formatter=name, instance_id=i, num_variables=2 ** (1 + i % 4))
        | dict(logliks=list(rng.normal([-9, -10, -10, -10, -10])), correct_choice_index=0)
        | dict(prompt_tokens=rng.integers(100, 3000), wording="built-in", source="regenerated")
        for model in models
        for name in formats
        for i in range(n)
    )


def eight():
    return made_up([f"lab/Some-Long-Model-Name-{n}B-Instruct-v0.{n}" for n in range(1, 9)])


def by_size(scores, **options):
    table = sb.flips(scores, *sb.FORMATS[:2])
    return sb.plot.gap_by_size(
        table.assign(parameters=1e8 * 2**table.index, series="this study"), **options
    )


def checkpoints(scores):
    steps = (scores.assign(model=scores.model + f"@step{step}") for step in (0, 1000, 143000))
    return sb.plot.over_checkpoints(sb.accuracy(pd.concat(steps)), log=True)


def made_up_tokens(scores):
    words = ["\n", "cell", " A", "1", " contains", " ", "9", "8", "."] * 5
    roles = ["other", *["name"] * 3, "other", "other", "value", "value", "other"] * 5
    answer = pd.DataFrame(dict(token=words, role=roles, assertion=np.arange(45) // 9))
    kept = scores[(scores.formatter == "ruler") & (scores.instance_id < 3)]
    tokens = kept[["model", "formatter", "instance_id"]].merge(answer, how="cross")
    return tokens.assign(loglik=-np.random.default_rng(0).exponential(size=len(tokens)))


def hypotheses(scores, **options):
    pairs = {"Order": [sb.FORMATS[:2]], "Order beyond echo": [sb.FORMATS[2:4]]}
    return sb.plot.hypotheses(sb.compare(scores, pairs=pairs), chance=0.2, **options)


def predictions(scores):
    table = sb.accuracy(scores)
    return sb.plot.predictions(table.assign(predicted=table.low, mean=0.5))


def orders(scores):
    table = sb.accuracy(scores)
    table = table.assign(name_first_in_statement=True, shipped=table.formatter == "ruler")
    both = [table.assign(name_first_in_answer=leads) for leads in (True, False)]
    return sb.plot.orders(pd.concat(both))


def among_draws(scores):
    table = sb.flips(scores, *sb.FORMATS[:2]).assign(formatter="ruler")
    draws = [table.assign(draw=n, difference=[0.3, 0.1, 0.3, 0.5, 0.2][n]) for n in range(5)]
    return sb.plot.among_draws(pd.concat(draws))


IN_ANY_AXES = {
    "accuracy": lambda s, **o: sb.plot.accuracy(sb.accuracy(s), **o),
    "flips": lambda s, **o: sb.plot.flips(sb.flips(s, *sb.FORMATS[:2]), **o),
    "lengths": lambda s, **o: sb.plot.lengths(s, **o),
    "size": by_size,
    "losses": lambda s, **o: sb.plot.losses(sb.losses(made_up_tokens(s)), **o),
    "spread": lambda s, **o: sb.plot.spread(sb.spread(s), **o),
    "rankings": lambda s, **o: sb.plot.rankings(sb.rankings(s), **o),
}
PLOTS = IN_ANY_AXES | {
    "by": lambda s: sb.plot.accuracy_by(sb.accuracy(s, by="num_variables"), "num_variables"),
    "tokens": lambda s: sb.plot.tokens(made_up_tokens(s).query("instance_id == 0")),
    "length": lambda s: sb.plot.over_length(s),
    "checkpoints": checkpoints,
    "hypotheses": hypotheses,
    "effects": lambda s: sb.plot.effects(sb.holm(sb.effects(s, "num_variables"))),
    "predictions": predictions,
    "orders": orders,
    "draws": among_draws,
}
TITLE = "A title of about sixty characters, which must not be clipped"


def check_text(figure, width=None):
    """In the exported PNG, all text lies inside the page and none overlaps. Returns the texts."""
    boxes, draw, save = {}, Text.draw, figure.savefig

    def noted(text, renderer):  # ticks outside the view exist, but are not drawn
        if text.get_text().strip() and text.get_visible():
            boxes[text] = text.get_text(), Text.get_window_extent(text, renderer)
            boxes[None] = figure.bbox.frozen()
        draw(text, renderer)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", noted)
        patch.setattr(
            figure, "savefig", lambda to, format, **_: format == "png" and save(to, dpi=150)
        )
        sb.export(figure, "f", width)
    page, drawn = boxes.pop(None), list(boxes.values())
    assert len(drawn) > 5
    for i, (text, box) in enumerate(drawn):
        assert page.padded(1).count_contains(box.corners()) == 4, text
        assert not [other for other, place in drawn[:i] if box.padded(-1.5).overlaps(place)], text
    return [text for text, _ in drawn]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_rounding_noise_in_a_layout_does_not_change_the_svg(tmp_path):
    saved = set()
    for noise in (0, 1e-15):
        ax = plt.figure().add_axes((0.2 + noise, 0.2, 0.7, 0.7))
        ax.plot([0, 1])
        sb.export(ax, "line", folder=tmp_path)
        saved.add((tmp_path / "line.svg").read_bytes())
    assert len(saved) == 1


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
@pytest.mark.parametrize("models", [2, 8])
def test_text_fits_at_any_width_under_a_title(plot, models):
    axes = np.ravel(PLOTS[plot](eight() if models == 8 else made_up(MODELS)))
    check_text(axes[0].figure)
    axes[0].set_title(TITLE)
    for width in ("column", "page"):
        check_text(axes[0].figure, width)


@pytest.mark.parametrize("plot", IN_ANY_AXES)
@pytest.mark.parametrize(("shape", "width"), [((1, 2), "page"), ((2, 1), "column")])
def test_two_plots_in_the_users_figure(plot, shape, width):
    figure, axes = plt.subplots(*shape)
    for name, ax in zip((plot, "accuracy"), axes, strict=True):
        IN_ANY_AXES[name](made_up(MODELS), ax=ax).set_title(TITLE)
    figure.suptitle(TITLE)
    check_text(figure, width)


@pytest.mark.parametrize(
    ("plot", "models", "formats"),
    [("accuracy", 20, 100), ("spread", 20, 100), ("rankings", 20, 3), ("all pairs", 1, 60)],
)
def test_many_models_and_formats_stay_on_a_page(plot, models, formats):
    scores = made_up(
        [f"model-{n}" for n in range(models)], [f"format {n}" for n in range(formats)], 8
    )
    ax = sb.plot.flips(sb.compare(scores)) if plot == "all pairs" else PLOTS[plot](scores)
    check_text(ax.figure)
    assert ax.figure.get_figheight() < 17


def test_both_sides_of_a_hypothesis_are_drawn_at_their_accuracy():
    scores = made_up(MODELS)
    ax, accuracy = (
        hypotheses(scores),
        sb.accuracy(scores).set_index(["formatter", "model"]).accuracy,
    )
    marks = sorted((line.get_ydata()[0], line.get_xdata()[0]) for line in ax.lines[:-1])
    pairs = sb.FORMATS[:2], sb.FORMATS[2:4]
    expected = [accuracy[side, model] for pair in pairs for model in MODELS for side in pair]
    assert [x for _, x in marks] == pytest.approx(expected)


def test_names_appear_as_typed():
    names = [f"_{'A long name ' * 5}with $5 and $6, number {n}" for n in (1, 2)]
    for plot in ("accuracy", "by"):
        texts = check_text(np.ravel(PLOTS[plot](made_up(["lab/m@refs/pr/1"], names)))[0].figure)
        assert {*names, "m@refs/pr/1"} <= {" ".join(t.replace("\\$", "$").split()) for t in texts}


def test_the_users_font_is_kept():
    with plt.rc_context({"font.family": "STIXGeneral"}):
        pdf = sb.export(PLOTS["by"](made_up(MODELS)), "f")[0].read_bytes()
    assert b"STIXGeneral" in pdf and b"DejaVuSans" not in pdf


def test_the_order_of_columns_does_not_matter():
    table = sb.accuracy(made_up(MODELS), by="num_variables")
    one, other = (
        sb.export(sb.plot.accuracy(t), "f")[2].read_bytes() for t in (table, table.iloc[:, ::-1])
    )
    assert one == other


def test_the_caption_can_be_left_out_and_is_written_beside_the_figure():
    ax = PLOTS["accuracy"](made_up(MODELS).assign(problems_left_out=[0] * 240 + [36] * 240))
    _, svg, *_, caption = sb.export(ax, "f", caption=False)
    assert "Wilson" not in svg.read_text()
    for part in ("n = 40", "95% Wilson", "built-in wording", "36 problems for SmolLM2-360M"):
        assert part in caption.read_text()
    assert "Wilson" in sb.export(ax, "f")[1].read_text()


def test_an_export_holds_what_was_shown():
    figure, axes = plt.subplots(2)
    for name, ax in zip(("accuracy", "flips"), axes, strict=True):
        PLOTS[name](made_up(MODELS), ax=ax)
    assert list(pd.read_csv(sb.export(figure, "f")[3]).panel) == [1] * 12 + [2] * 2
    csv, _, markdown = sb.export(pd.DataFrame({"x": [2e-6]}, index=["tiny"]), "t")
    assert "tiny,2e-06" in csv.read_text() and "| tiny | 2e-06 |" in markdown.read_text()


def test_a_failed_export_changes_nothing(tmp_path):
    before = {
        p: p.read_bytes()
        for p in sb.export(PLOTS["accuracy"](made_up(MODELS)), "f", folder=tmp_path)
    }
    (tmp_path / "f.txt").unlink()
    (tmp_path / "f.txt").mkdir()  # the last file cannot be written
    with pytest.raises(OSError, match="is as it was"):
        sb.export(PLOTS["flips"](made_up(MODELS)), "f", folder=tmp_path)
    assert {p: p.read_bytes() for p in tmp_path.iterdir() if p.is_file()} == before


def test_the_table_that_a_paper_prints(sample):
    scores = sb.score(sample, MODELS)
    csv, tex, _ = sb.export(sb.accuracy(scores), "t")
    assert r"ruler & 84 [74, 91] & 97 [91, 99] \\" in tex.read_text()
    assert {"n", "correct", "low", "high"} <= set(pd.read_csv(csv))
    tex = sb.export(sb.compare(scores, against="ruler"), "t")[1].read_text()
    assert "& 84 [74, 91] & 25 [17, 36] & +59 [46, 69] & 46 / 1 & $2.7 \\times 10^{-12}$" in tex


def test_a_rounded_column_keeps_its_places():
    table = pd.DataFrame(dict(whole=[93.0, 8.0], tenths=[18.0, 14.3], free=[1 / 3, 1.0]))
    [markdown] = [path for path in sb.export(table, "t") if path.suffix == ".md"]
    assert "| 93 | 18.0 | 0.333 |" in markdown.read_text()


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
    for module in (sb.show.tables, sb.show.sentences):
        monkeypatch.setattr(module, "display", lambda shown, raw: pages.append(shown["text/html"]))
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


def edge_is_blank(png):
    pixels = np.asarray(Image.open(png).convert("L"))
    return min(side.min() for side in (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1])) == 255


@pytest.mark.filterwarnings("ignore:.*(layout|crowded)")
@pytest.mark.parametrize("plot", PLOTS)
def test_ordinary_edits_reach_the_file_whole(plot):
    ax = np.ravel(PLOTS[plot](made_up(MODELS, sb.FORMATS[:4], 12)))[0]
    ax.figure.suptitle("Accuracy by prompt format, two models, and more words ($n = 76$)")
    ax.set_title(r"$\Delta$ accuracy")
    ax.figure.set_size_inches(5, 6)
    ax.figure.tight_layout()
    _, svg, png, _ = sb.export(ax, "f")
    assert Image.open(png).size == (1500, 1800) and edge_is_blank(png)
    assert "DejaVuSans-Oblique" in svg.read_text()  # the n is set as maths


def test_a_size_in_inches_is_kept():
    ax = sb.plot.accuracy(sb.accuracy(made_up(MODELS[:1], sb.FORMATS[:3])))
    png = sb.export(ax, "f", 4, height=3)[2]
    assert Image.open(png).size == (1200, 900) and edge_is_blank(png)


def test_names_palette_and_order(tmp_path):
    table, ours = sb.accuracy(made_up(MODELS)), "Ours w/ RLHF (360M)"
    study = sb.Study(MODELS, folder=tmp_path, names={MODELS[1]: ours}, palette={"ruler": "#123456"})
    ax = sb.plot.accuracy(table, order=["integer-code", "ruler"], names={"ruler": "Prose"})
    downwards = sorted(ax.get_yticklabels(), key=lambda label: label.get_position()[1])
    assert [label.get_text() for label in downwards] == ["integer-code", "Prose"] * 2
    study.save(ax, "f")
    study.save(table, "t")
    assert "#123456" in (svg := (tmp_path / "f.svg").read_text()) and ours in svg
    assert ours in (tmp_path / "t.tex").read_text()
    assert ours in sb.export(sb.accuracy(made_up([ours])), "t")[1].read_text()


def test_the_users_font_size_and_colours_and_their_own_formats():
    table = sb.accuracy(made_up(MODELS[:1], [f"mine {n}" for n in range(10)], 4))
    assert len({str(line.get_color()) for line in sb.plot.accuracy(table).lines[:10]}) == 10
    with plt.rc_context({"font.size": 11, "axes.prop_cycle": plt.cycler(color=["red", "blue"])}):
        ax = sb.plot.accuracy(table[:2])
    assert ax.xaxis.label.get_size() == 11 and tuple(ax.lines[0].get_color())[:3] == (1, 0, 0)


def test_a_long_name_breaks_between_its_words():
    scores = made_up(MODELS, sb.FORMATS[:2], 8)
    scores["subject"] = [f"high_school_mathematics_{n % 4}" for n in scores.instance_id]
    [ax, _] = sb.plot.accuracy_by(sb.accuracy(scores, by="subject"), "subject")
    assert sum("mathematics" in text for text in check_text(ax.figure)) == 8


def test_a_draw_that_ties_counts_against_the_rank():
    assert {text.get_text() for text in panel(among_draws(made_up(MODELS))).notes} == {"3 of 5"}


def test_each_order_is_drawn_at_its_accuracy_and_only_the_shipped_are_ringed():
    scores = made_up(MODELS)
    table, ax = sb.accuracy(scores), orders(scores)[0]
    own = table[table.model == table.model[0]].set_index("formatter").accuracy
    marks = [line for line in ax.lines if line.get_label().startswith("Name")]
    assert [list(line.get_xdata()) for line in marks] == [list(own)] * 2
    rings = [x for line in ax.lines if line.get_markersize() == 8 for x in line.get_xdata()]
    assert rings == [own["ruler"]] * 2


@pytest.mark.parametrize("suffix", [".tex", ".md"])
def test_names_reach_the_cells_and_headings_that_join_several_values(suffix):
    scores, names = made_up(MODELS), {"ruler": "Prose", MODELS[0]: "Ours"}
    for table in (sb.compare(scores), sb.accuracy(scores, by="num_variables")):
        text = sb.export(table, "t", names=names)[0].with_suffix(suffix).read_text("utf-8")
        assert "Prose" in text and "Ours" in text and "ruler" not in text
