"""Each format's colour and marker, and the style of a figure for a paper."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl

from ..errors import InputError

STYLE = Path(__file__).with_name("paper.mplstyle")
Palette = str | Sequence[Any] | Mapping[Any, Any] | None  # as in seaborn
# Okabe and Ito's colours, each with its own marker so that figures also read in greyscale.
_LOOKS = {
    "ruler": ("#0072B2", "o"),
    "spreadsheet-cells": ("#D55E00", "s"),
    "integer-code": ("#009E73", "^"),
    "cube-painting": ("#E69F00", "D"),
    "status-lights": ("#CC79A7", "v"),
    "people-in-rooms": ("#56B4E9", "P"),
    "usual": ("#444444", "o"),
    "": ("#262626", "o"),
}
# For other formats: Tol's colours, less those that lie near the ones above.
_OTHERS = ("#332288", "#AA3377", "#999933", "#44AA99", "#888888", "#882255", "#6699CC", "#661100")


def styled() -> AbstractContextManager[None]:
    """`STYLE`, for every setting that the user has left at its default."""

    def is_default(key: Any) -> bool:
        # Ten points is the default, and many a venue's size. One that was set is another object.
        if key == "font.size":
            return mpl.rcParams[key] is mpl.rcParamsDefault[key]
        return mpl.rcParams[key] == mpl.rcParamsDefault[key]

    ours = mpl.rc_params_from_file(STYLE, use_default_template=False)
    return mpl.rc_context({key: ours[key] for key in ours if is_default(key)})


def looks(
    series: Iterable[Any], labels: Iterable[str] | None = None, palette: Palette = None
) -> tuple[dict[str, Any], dict[str, str]]:
    """The `palette` and `markers` of these formats, for seaborn.

    Args:
        series: Formats, or any other values.
        labels: What each is called in the figure, if not by its own name.
        palette: Colours, as in seaborn. A dict may use either name, and leave some as they are.

    >>> sb.plot.looks(["ruler"])
    ({'ruler': '#0072B2'}, {'ruler': 'o'})
    """
    import seaborn as sns

    values = list(map(str, series))
    named = dict(zip(values if labels is None else labels, values, strict=True))
    many = len(set(values) - set(_LOOKS)) > len(_OTHERS)
    spare = zip(sns.color_palette("husl", len(named)) if many else _OTHERS, cycle("X<>hpdP"))
    chosen = _chosen_colours(palette, list(named))
    colours = {}
    markers = {}
    for label, value in named.items():
        base = value.removesuffix("-modular")  # which shares its base's look, unless both appear
        colour, markers[label] = _LOOKS.get(value if base in values else base) or next(spare)
        colours[label] = chosen.get(label, chosen.get(value, colour))
    return colours, markers


def _chosen_colours(palette: Palette, labels: list[str]) -> dict[str, Any]:
    """Those of the palette; or with none, of a cycle of colours that the user has set."""
    import seaborn as sns

    if isinstance(palette, Mapping):
        return {str(key): colour for key, colour in palette.items()}
    default_cycle = mpl.rcParams["axes.prop_cycle"] == mpl.rcParamsDefault["axes.prop_cycle"]
    if palette is None and default_cycle:
        return {}
    try:
        return dict(zip(labels, sns.color_palette(palette, len(labels)), strict=False))
    except ValueError as error:
        raise InputError(f"palette is a seaborn palette, a list or a dict: {error}") from None
