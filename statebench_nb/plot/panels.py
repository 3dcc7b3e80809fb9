"""What our plots leave on their axes, so that `export` can rename, recolour and caption them."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from .spelling import Spell, literal, speller
from .style import Palette, colours
from .wrapping import Names, as_typed


@dataclass
class Panel:
    table: pd.DataFrame | None = None
    caption: str = ""
    legend: dict[str, Artist] = field(default_factory=dict)
    headings: list[Text] = field(default_factory=list)
    notes: list[Text] = field(default_factory=list)
    labels: dict[Text, str] = field(default_factory=dict)  # that came from the data, as it has them
    series: dict[Hashable, list[Artist]] = field(default_factory=dict)  # what each colour paints
    names: dict[str, str] = field(default_factory=dict)
    palette: Palette = None
    spell: Spell = literal


def panel(ax: Axes) -> Panel:
    return vars(ax).setdefault("_statebench_nb", Panel())


def panels(figure: Figure) -> dict[Axes, Panel]:
    return {ax: panel(ax) for ax in figure.axes if "_statebench_nb" in vars(ax)}


def tables_in(figure: Figure) -> list[pd.DataFrame]:
    return [own.table for own in panels(figure).values() if own.table is not None]


def caption_of(figure: Figure, names: Mapping[str, str] | None = None, plain: Spell = str) -> str:
    """Each panel's caption, with what they have in common said once."""
    said = []
    for own in panels(figure).values():
        for sentence in re.split(r"(?<=\.) (?=[A-Z])", own.caption):
            # Elsewhere a name such as "chance" or "sum" would be found in our own words.
            naming = sentence.startswith(("Left out", "Nearly always"))
            renamed = {**(names or {}), **own.names} if naming else {}
            said.append(speller(tables_in(figure), renamed, plain)(sentence))
    return " ".join(dict.fromkeys(filter(None, said)))


def our_caption(figure: Figure) -> Text | None:
    return next((text for text in figure.texts if text.get_gid() == "caption"), None)


def respell(figure: Figure, names: Mapping[str, str]) -> None:
    """Print the data's labels under `names`, and each plot's own. Labels typed since then stay."""
    for ax, own in panels(figure).items():
        before, own.spell = own.spell, speller(tables_in(figure), {**names, **own.names}, literal)
        for text, label in own.labels.items():
            if as_typed(text) == before(label):
                text.set_text(own.spell(label))
        for axis in (ax.xaxis, ax.yaxis):
            if isinstance(ticks := axis.get_major_formatter(), Names):
                ticks.spell = own.spell
    if (caption := our_caption(figure)) and as_typed(caption) == caption.get_label():
        caption.set(text=(said := caption_of(figure, names, literal)), label=said)


def recolour(axes: Iterable[Axes], palette: Palette) -> None:
    owns = list(map(panel, axes))
    chosen = colours(list(dict.fromkeys(name for own in owns for name in own.series)), palette)
    for own in owns:
        for name in chosen.keys() & own.series.keys():
            plt.setp(own.series[name], color=chosen[name])
