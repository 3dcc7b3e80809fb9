"""Figures: what is drawn, and that it can be read at a column's width."""

from itertools import combinations

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import statebench_nb as sb


@pytest.fixture(scope="module")
def scores(sample):
    return sb.score(sb.render(sample, sb.FORMATS), sb.MODELS)


def names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def colours(ax):
    return [to_hex(colour) for colour in ax.collections[1].get_facecolors()]


def test_points_and_intervals_are_the_tables(scores):
    table = sb.accuracy(scores)
    bars, points = (ax := sb.plot.accuracy(table)).collections
    assert list(points.get_offsets()[:, 0]) == list(table.accuracy)
    assert [list(bar[:, 0]) for bar in bars.get_segments()] == table[
        ["low", "high"]
    ].values.tolist()
    assert (
        list(points.get_offsets()[:, 1]) == list(ax.get_yticks()) and names(ax) == [*sb.FORMATS] * 2
    )
    assert colours(ax)[:2] == ["#0072b2", "#d55e00"]


def test_names_a_palette_keyed_by_them_and_an_order(scores):
    look = dict(names={"ruler": "Prose"}, palette={"Prose": "red"}, order=["integer-code", "ruler"])
    ax = sb.plot.accuracy(sb.accuracy(scores)[:6], **look)
    assert names(ax) == ["integer-code", "Prose"] and colours(ax) == ["#009e73", "#ff0000"]
    with pytest.raises(ValueError, match="order names 'rulr'"):
        sb.plot.accuracy(sb.accuracy(scores), order=["rulr"])


def test_rows_are_never_drawn_on_one_another(scores):
    table = sb.accuracy(scores)
    with pytest.raises(ValueError, match="drawn on one another.*model"):
        sb.plot.intervals(table, "accuracy", "formatter")
    with pytest.raises(ValueError, match="drawn on one another"):
        sb.plot.accuracy(pd.concat([table, table]))
    assert len(names(sb.plot.accuracy(pd.concat([table, sb.accuracy(scores, "token")])))) == 24


@pytest.mark.parametrize("kind", ["accuracy", "flips", "spread", "accuracy_by"])
def test_a_column_in_nine_point_serif(scores, kind):
    by = ["num_variables"] * (kind == "accuracy_by")
    tables = {"flips": lambda: sb.compare(scores, "ruler"), "spread": lambda: sb.spread(scores)}
    table = tables.get(kind, lambda: sb.accuracy(scores, by=by))()
    with plt.rc_context({"font.size": 9, "font.family": "serif"}):
        before = dict(plt.rcParams)
        getattr(sb.plot, kind)(table, *by, width=3.03)
        assert dict(plt.rcParams) == before
        (figure := plt.gcf()).draw_without_rendering()
    box = figure.get_tightbbox()
    assert box.x0 > -0.01 and box.x1 < 3.04
    for ax in figure.axes:
        assert ax.xaxis.label.get_size() == 9 and ax.bbox.width / figure.dpi > 1
        for labels in (ax.get_xticklabels(), ax.get_yticklabels(), ax.texts):
            boxes = [label.get_window_extent() for label in labels]
            assert not [two for two in combinations(boxes, 2) if two[0].overlaps(two[1])]


def test_text_from_data_is_no_maths(scores):
    table = sb.accuracy(scores)[:2].assign(formatter=[r"$\nonsense$", "_hidden"], step=1)
    [ax] = sb.plot.accuracy_by(table, "step")
    ax.figure.draw_without_rendering()
    assert [text.get_text().strip() for text in ax.figure.legends[0].texts][:2] == [
        r"\$\nonsense\$",
        "_hidden",
    ]


def test_axes_of_ones_own(scores):
    _, (left, right) = plt.subplots(1, 2)
    assert sb.plot.flips(sb.flips(scores, *sb.MODELS, on="model"), ax=right) is right
    assert not left.collections and names(right)[0] == "SmolLM2-135M − SmolLM2-360M"


def test_long_headings_cover_nothing(scores):
    table = sb.compare(scores, "ruler", rule="probability").assign(way="3 shots")
    table["model"] += "-Instruct"
    with plt.rc_context({"font.size": 9, "font.family": "serif"}):
        ax = sb.plot.flips(table, label="way", width=3.03)
        ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in (*ax.texts, *ax.get_yticklabels())]
    assert not [two for two in combinations(boxes, 2) if two[0].overlaps(two[1])]
    assert max(box.x1 for box in boxes) <= ax.figure.bbox.x1


@pytest.mark.parametrize("log", [False, True])
def test_a_numeric_axis_shows_a_point_at_its_value(scores, log):
    table = sb.accuracy(scores).replace(dict(zip(sb.MODELS, ["r@step9", "r@step90"], strict=True)))
    [ax] = sb.plot.over_checkpoints(table, log=log)
    ax.figure.draw_without_rendering()
    bars = [
        bar.get_transform().transform(bar.get_segments()[0])[0, 0] for bar in ax.collections[::2]
    ]
    assert bars == pytest.approx([ax.transData.transform((9, 0))[0]] * 6)
    assert len(bars) == 6 and list(ax.lines[0].get_xdata()) == [9, 90]


def test_flips_take_a_palette(scores):
    table = sb.compare(scores, "ruler")[:2]
    assert colours(sb.plot.flips(table, palette=["red", "blue"])) == ["#ff0000", "#0000ff"]
    assert colours(sb.plot.flips(table, palette={"integer-code": "red"}))[1] == "#ff0000"
    assert colours(sb.plot.spread(sb.spread(scores), palette=["red", "blue"]))[0] == "#ff0000"


def test_generated_answers_have_no_line_for_chance_and_say_what_was_cut_off(tiny_folder):
    rows = sb.generate("integer-code", n=3)
    written = sb.accuracy(sb.answer(rows, tiny_folder, max_new_tokens=2))
    ax = sb.plot.accuracy(pd.concat([sb.accuracy(sb.score(rows, tiny_folder)), written]))
    [stretch] = ax.collections[2].get_segments()
    assert not ax.lines and stretch[:, 1].max() < ax.get_yticks()[1]
    assert written.cut_off[0] == 3 and "cut off at 2 tokens" in sb.caption(written)
    assert ax.texts[-1].get_text().endswith("3 cut off")


def test_a_second_plot_on_the_same_axes_is_refused(scores):
    ax = sb.plot.accuracy(sb.accuracy(scores))
    with pytest.raises(sb.InputError, match="hold a plot already"):
        sb.plot.accuracy(sb.accuracy(scores, "token"), ax=ax)


def test_a_difference_of_gaps_names_both_pairs_of_sides(scores):
    ax = sb.plot.flips(sb.contrast(scores, formatter=sb.FORMATS[:2], model=sb.MODELS))
    texts = {text.get_text() for text in (*ax.texts, *ax.get_yticklabels())}
    assert texts == {"ruler − spreadsheet-cells", "SmolLM2-135M − SmolLM2-360M"}
