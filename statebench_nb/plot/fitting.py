"""Keep all text on the page and apart, at any width, under any title, in anyone's axes."""

import textwrap
import warnings
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import Formatter

MAX_HEIGHT = 40  # inches
_LINE = 0.118  # inches, at the size of a row's name


@dataclass
class Panel:
    """What one of our plots has left on its axes, for the layout and for `export`."""

    table: pd.DataFrame | None = None
    caption: str = ""
    legend: dict[str, Any] = field(default_factory=dict)
    headings: list[Text] = field(default_factory=list)
    notes: list[Text] = field(default_factory=list)


def panel(ax: Any) -> Panel:
    return vars(ax).setdefault("_statebench_nb", Panel())


def panels(figure: Any) -> dict[Axes, Panel]:
    return {ax: panel(ax) for ax in figure.axes if "_statebench_nb" in vars(ax)}


def caption_of(figure: Any) -> str:
    """Each panel's caption, with what they have in common said once."""
    sentences = (
        s for own in panels(figure).values() for s in own.caption.replace(". ", ".\0").split("\0")
    )
    return " ".join(dict.fromkeys(filter(None, sentences)))


class Names(Formatter):
    """Tick labels that break into lines to fit `inches`, and are never cut."""

    def __init__(self, at: Any, names: Any, font: FontProperties, whole: bool = False) -> None:
        self.names, self.font, self.whole = dict(zip(at, map(str, names), strict=True)), font, whole
        self.inches = 99.0

    def __call__(self, x: float, pos: int | None = None) -> str:
        return wrapped(self.names.get(x, ""), self.font, self.inches)

    def lines(self) -> int:
        return max(self(x).count("\n") + 1 for x in self.names)


class Fitted(ConstrainedLayoutEngine):
    """Constrained layout, which also wraps what is too wide and sets a legend above the caption."""

    legend: Any = None
    entries: Any = None

    def execute(self, fig: Any) -> Any:
        width = fig.get_figwidth()
        for ax, own in panels(fig).items():
            cell = width * _share(ax, 1)
            if isinstance(names := ax.yaxis.get_major_formatter(), Names):
                names.inches = 0.5 * cell - 0.33
            for note in own.notes:
                _wrap(note, 0.24 * cell)
        for text in (fig._suptitle, fig._supxlabel):
            _wrap(text, width - 0.15)
        self._place_legend(fig)
        super().execute(fig)
        if any([_fit_to_axes(ax, own) for ax, own in panels(fig).items()]):
            super().execute(fig)

    def _place_legend(self, fig: Any) -> None:
        entries = {k: v for own in panels(fig).values() for k, v in own.legend.items()}
        if not entries or (self.legend and self.legend not in fig.legends):  # the user removed it
            return self.set(rect=(0, 0, 1, 1))
        room = fig.get_figwidth() - 0.2
        if self.entries != (list(entries), room):
            self.entries = list(entries), room
            font = next(iter(panels(fig))).xaxis.label.get_fontproperties().copy()
            font.set_size(7)
            names = [wrapped(name, font, room - 0.4) for name in entries]
            widths = [_inches(name, font) + 0.36 for name in names]
            columns = len(names) if sum(widths) < room else int(room / max(widths)) or 1
            if self.legend:
                self.legend.remove()
            style = {
                "frameon": False,
                "handletextpad": 0.3,
                "columnspacing": 1.2,
                "borderaxespad": 0,
            }
            self.legend = fig.legend(
                entries.values(), names, loc="lower center", ncols=columns, prop=font, **style
            )
            for text in self.legend.get_texts():
                text.set_parse_math(False)
        caption = fig._supxlabel
        below = (
            caption.get_window_extent().height + 0.06 * fig.dpi
            if caption and caption.get_text()
            else 0
        )
        self.legend.set_bbox_to_anchor((0.5, below / fig.bbox.height))
        share = min(0.9, self.legend.get_window_extent().height / fig.bbox.height)
        self.set(rect=(0, share, 1, 1 - share))


def grow(figure: Any) -> None:
    """Lay the figure out, and make it tall enough that no two rows touch."""
    for _ in range(6):
        for ax in figure.axes:  # the layout starts from where the axes are, which the last one set
            if ax.get_subplotspec():
                ax.set_subplotspec(ax.get_subplotspec())
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            figure.get_layout_engine().execute(figure)
        short = max(
            (_height_needed(ax, own) - ax.bbox.height / figure.dpi) / _share(ax, 0)
            for ax, own in panels(figure).items()
        )
        if any("collapsed" in str(warning.message) for warning in said):  # text left no room
            short = max(short, 0.5)
        if short < 0.01:
            return
        if figure.get_figheight() + short > MAX_HEIGHT:
            raise ValueError(
                f"This figure would be over {MAX_HEIGHT} inches tall. Draw part of the table, "
                "such as one model, or compare(against=...)."
            )
        figure.set_figheight(round(figure.get_figheight() + short + 0.02, 2))


@lru_cache(4096)
def wrapped(text: str, font: FontProperties, inches: float) -> str:
    lines, columns = text, len(text)
    while _inches(lines, font) > inches and columns > 2:
        columns = min(
            columns - 1, int(1.2 * len(text) * inches / _inches(text.replace("\n", " "), font)) + 1
        )
        lines = "\n".join(textwrap.fill(line, columns) for line in text.split("\n"))
    return lines


def _inches(text: str, font: FontProperties) -> float:
    measure = text_to_path.get_text_width_height_descent
    # Hinting makes drawn text a little wider than its outlines.
    return (
        1.04 * max(measure(line, font, False)[0] if line else 0 for line in text.split("\n")) / 72
    )


def _wrap(text: Text | None, inches: float) -> bool:
    """Whether it changed. The text as typed is remembered, so that a wider page gets it back."""
    if text is None or (text.get_parse_math() and text.get_text().count("$") > 1):
        return False
    typed, last = vars(text).get("_typed", (None, None))
    typed, before = typed if text.get_text() == last else text.get_text(), text.get_text()
    text.set_text(wrapped(typed, text.get_fontproperties().copy(), round(inches, 2)))
    vars(text)["_typed"] = typed, text.get_text()
    return text.get_text() != before


def _fit_to_axes(ax: Any, own: Panel) -> bool:
    dpi, box = ax.figure.dpi, ax.bbox
    changed = _wrap(ax.yaxis.label, max(box.height / dpi, 1))
    if isinstance(names := ax.xaxis.get_major_formatter(), Names):
        step = (
            min(
                abs(b - a)
                for a, b in pairwise(
                    [
                        *sorted(ax.transData.transform([(x, 0) for x in names.names])[:, 0]),
                        box.x1 + box.width,
                    ]
                )
            )
            / dpi
        )
        longest = max(
            _inches(word, names.font)
            for name in names.names.values()
            for word in name.split() or [""]
        )
        upright = longest > step - 0.03 or names.whole and longest > 0.1
        before, names.inches = names.inches, 1.3 if upright else round(step - 0.03, 2)
        size = min(7, 72 * step / (1.25 * names.lines())) if upright else 7
        ax.tick_params("x", labelrotation=90 * upright, labelsize=size)
        for label in ax.get_xticklabels() if upright else ():
            label.set_rotation(90 * (len(label.get_text()) > 1))
        changed |= before != names.inches
    # A title or label may reach over the row names and notes, which are the panel's too.
    others = [ax.yaxis.get_tightbbox(), *(note.get_window_extent() for note in own.notes)]
    left, right = min(b.x0 for b in [box, *others] if b), max(b.x1 for b in [box, *others] if b)
    for text in (ax.title, ax.xaxis.label, *own.headings):
        changed |= _wrap(text, (right - left) / dpi)
    for text in (ax.title, ax.xaxis.label):
        half = _inches(text.get_text(), text.get_fontproperties()) * dpi / 2
        centre = min(max((box.x0 + box.x1) / 2, left + half), right - half)
        text.set_x((centre - box.x0) / box.width)
    return any(
        [changed, _wrap(ax._left_title, box.width / dpi), _wrap(ax._right_title, box.width / dpi)]
    )


def _height_needed(ax: Any, own: Panel) -> float:
    if not isinstance(names := ax.yaxis.get_major_formatter(), Names):
        return 1.1
    row, heading = (
        max((t.get_text().count("\n") + 1 for t in texts), default=1)
        for texts in (own.notes, own.headings)
    )
    row = max(row, names.lines())
    bottom, top = ax.get_ylim()
    return max(0.4, abs(bottom - top) * (0.02 + _LINE * max(row, 1.05 * (row + heading) / 2)))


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
