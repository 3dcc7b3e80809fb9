"""Constrained layout, and what it lacks: wrapping, a legend over the caption, room for rows."""

import math
import warnings
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ..aliases import moved
from ..errors import InputError
from .panels import Panel, our_caption, panels
from .wrapping import Names, fit, width_of, wrapped

MAX_HEIGHT = 40  # inches


class Fitted(ConstrainedLayoutEngine):
    """Keeps all text on the page and apart, at any width, under any title, in anyone's axes."""

    def execute(self, fig: Any) -> None:
        width = fig.get_figwidth()
        for ax, own in panels(fig).items():
            cell = width * _share(ax, 1)
            if isinstance(names := ax.yaxis.get_major_formatter(), Names):
                names.font, names.inches = _tick_font(ax.yaxis), 0.5 * cell - 0.33
            for note in own.notes:
                fit(note, 0.24 * cell)
        for text in (fig._suptitle, fig._supxlabel):
            fit(text, width - 0.15)
        share = _place_legend(fig)
        self.set(rect=(0, share, 1, 1 - share))
        super().execute(fig)
        if any([_fit_to_axes(ax, own) for ax, own in panels(fig).items()]):
            super().execute(fig)


def grow(figure: Figure, fixed: bool = False) -> float:
    """Lay the figure out, and unless its height is `fixed`, make it tall enough for its rows.

    Returns the inches that it still lacks.
    """
    figure._layout_engine = engine = Fitted()  # type: ignore[attr-defined]  # the setter refuses a colour bar
    for _ in range(6):
        for ax in figure.axes:  # the layout starts from where the axes are, which the last one set
            if spec := ax.get_subplotspec():
                ax.set_subplotspec(spec)
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            engine.execute(figure)
        short = max(
            (_height_needed(ax, own) - ax.bbox.height / figure.dpi) / _share(ax, 0)
            for ax, own in panels(figure).items()
        )
        if any("collapsed" in str(warning.message) for warning in said):  # text left no room
            short = max(short, 0.5)
        if short < 0.01 or fixed:
            break
        if figure.get_figheight() + short > MAX_HEIGHT:
            raise InputError(
                f"This figure would be over {MAX_HEIGHT} inches tall. Draw part of the table, "
                "such as one model, or compare(against=...)."
            )
        choose_height(figure, round(figure.get_figheight() + short + 0.02, 2))
    return short


def choose_height(figure: Figure, inches: float) -> None:
    """A height that we chose may grow. Any other is the user's, and is kept."""
    figure.set_figheight(inches)
    vars(figure)["_statebench_nb_height"] = inches


def has_fixed_height(figure: Figure) -> bool:
    ours = vars(figure).get("_statebench_nb_height", plt.rcParamsDefault["figure.figsize"][1])
    return not math.isclose(figure.get_figheight(), ours)


def is_whole(figure: Figure) -> bool:
    """Whether all lies on the page, and clear of the caption and the legend."""
    page, drawn = figure.bbox_inches.padded(0.02), figure.get_tightbbox()
    below = [part.get_window_extent() for part in (our_caption(figure), *figure.legends) if part]
    boxes = filter(None, (ax.get_tightbbox() for ax in figure.axes))
    return page.count_contains(drawn.corners()) == 4 and not any(
        b.count_overlaps(below) for b in boxes
    )


def _place_legend(fig: Any) -> float:
    """One legend for all panels. Returns the share of the height that it takes."""
    entries = {own.spell(k): v for own in panels(fig).values() for k, v in own.legend.items()}
    legend, made_for = vars(fig).get("_statebench_nb_legend", (None, None))
    if not entries or (legend and (legend not in fig.legends or not legend.get_visible())):
        return 0  # or the user removed it
    if any(ax.get_legend() for ax in panels(fig)):  # the user's own takes its place
        if legend:
            legend.remove()
        return 0
    room, font = fig.get_figwidth() - 0.2, vars(fig)["_statebench_nb_font"]
    wanted = list(entries), room, [str(getattr(a, "get_color", str)()) for a in entries.values()]
    if made_for != wanted:
        key = font.get_size() / 20  # the inches that a marker and its gaps take
        names = [wrapped(name, font, room - key) for name in entries]
        widths = [width_of(name, font) + key for name in names]
        columns = len(names) if sum(widths) < room else int(room / max(widths)) or 1
        if legend:
            legend.remove()
        spacing = {"handletextpad": 0.3, "columnspacing": 1.2, "borderaxespad": 0}
        legend = fig.legend(
            entries.values(),
            names,
            loc="lower center",
            ncols=columns,
            prop=font,
            frameon=False,
            **spacing,
        )
        vars(fig)["_statebench_nb_legend"] = legend, wanted
    caption = fig._supxlabel
    below = (
        caption.get_window_extent().height + 0.06 * fig.dpi if caption and caption.get_text() else 0
    )
    legend.set_bbox_to_anchor((0.5, below / fig.bbox.height))
    return min(0.9, legend.get_window_extent().height / fig.bbox.height)


def _fit_to_axes(ax: Any, own: Panel) -> bool:
    """Wrap the text that depends on the axes' size, and say whether any changed."""
    dpi, box = ax.figure.dpi, ax.bbox
    changed = fit(ax.yaxis.label, max(box.height / dpi, 1))
    if isinstance(names := ax.xaxis.get_major_formatter(), Names):
        places = sorted(ax.transData.transform([(x, 0) for x in names.names])[:, 0])
        step = np.diff([*places, box.x1 + box.width]).min() / dpi
        words = (
            w
            for name in names.names.values()
            for w in wrapped(names.spell(name), names.font, 0).split("\n")
        )
        longest = max(width_of(word, names.font) for word in words)
        upright = longest > step - 0.03 or names.whole and longest > 0.1
        before, names.inches = names.inches, 1.3 if upright else round(step - 0.03, 2)
        size = min(names.font.get_size(), 72 * step / (1.25 * names.lines()) if upright else 99)
        # While neither changes, a rotation that the user has set stays.
        if before != names.inches or (
            upright and abs(size - _tick_font(ax.xaxis).get_size()) > 0.1
        ):
            ax.tick_params("x", labelrotation=90 if upright else 0, labelsize=size)
            for label in ax.get_xticklabels() if upright else ():
                label.set_rotation(90 if len(label.get_text()) > 1 else 0)
            changed = True
    # A title or label may reach over the row names and notes, which are the panel's too.
    others = [ax.yaxis.get_tightbbox(), *(note.get_window_extent() for note in own.notes)]
    left, right = min(b.x0 for b in [box, *others] if b), max(b.x1 for b in [box, *others] if b)
    for text in (ax.title, ax.xaxis.label, *own.headings):
        changed |= fit(text, (right - left) / dpi)
    for text in (ax.title, ax.xaxis.label):
        half = text.get_window_extent().width / 2
        centre = min(max((box.x0 + box.x1) / 2, left + half), right - half)
        text.set_x((centre - box.x0) / box.width)
    return any(
        [changed, fit(ax._left_title, box.width / dpi), fit(ax._right_title, box.width / dpi)]
    )


def _tick_font(axis: Axis) -> FontProperties:
    return axis.get_major_ticks(1)[0].label1.get_fontproperties().copy()


def _height_needed(ax: Axes, own: Panel) -> float:
    if not isinstance(names := ax.yaxis.get_major_formatter(), Names):
        return 1.1
    row, heading = (
        max((t.get_text().count("\n") + 1 for t in texts), default=1)
        for texts in (own.notes, own.headings)
    )
    row, line = max(row, names.lines()), 1.21 * names.font.get_size() / 72
    bottom, top = ax.get_ylim()
    return max(0.4, abs(bottom - top) * (0.02 + line * max(row, 1.05 * (row + heading) / 2)))


def _share(ax: Any, axis: int) -> float:
    """How much of the figure's height (0) or width (1) belongs to these axes and their labels."""
    spec, part = ax.get_subplotspec(), ax.figure.bbox.size / ax.get_figure(root=True).bbox.size
    if spec is None:
        return float(ax.get_position().size[1 - axis])
    grid = (spec := spec.get_topmost_subplotspec()).get_gridspec()
    sizes, own = (
        (grid.get_height_ratios(), spec.rowspan),
        (grid.get_width_ratios(), spec.colspan),
    )[axis]
    return float(part[1 - axis] * sum(sizes[i] for i in own) / sum(sizes))


__getattr__ = moved(__name__)
