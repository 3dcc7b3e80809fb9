"""How figures look: our settings where the user has made none, and each format's colour."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any, TypedDict

from ..errors import InputError, warn
from ..words import name

WIDTHS = {"column": 3.3, "page": 6.8}  # inches
Palette = str | Sequence[Any] | Mapping[Any, Any] | None  # as in seaborn
Look = dict[str, Any]  # keyword arguments for Matplotlib


class Style(TypedDict, total=False):
    """What every plot takes."""

    names: Mapping[str, str] | None
    palette: Palette
    order: Sequence[object] | None


_SIZES = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.labelsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
}
_TASTE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 4.5,
    "figure.dpi": 130,
    "savefig.dpi": 300,
}
_FOR_PRINT = {
    "figure.constrained_layout.use": True,
    "savefig.bbox": None,
    "pdf.fonttype": 42,
    "svg.hashsalt": "statebench_nb",
    "text.hinting": "none",  # so that text is as wide on the screen as in every file
    "text.usetex": False,
    "text.parse_math": True,  # text from data has its dollar signs escaped
}
# Applied only while drawing and saving, so that the user's own rcParams stay as they are.
# The font ships with Matplotlib, so files are the same everywhere.
RC: dict[Any, Any] = {"font.family": "DejaVu Sans", **_SIZES, **_TASTE, **_FOR_PRINT}
# Okabe and Ito's colours, each with its own marker so that figures also read in greyscale.
_LOOKS = {
    "ruler": ("#0072B2", "o"),
    "spreadsheet-cells": ("#D55E00", "s"),
    "integer-code": ("#009E73", "^"),
    "cube-painting": ("#E69F00", "D"),
    "status-lights": ("#CC79A7", "v"),
    "people-in-rooms": ("#56B4E9", "P"),
    "usual": ("#444444", "o"),
}
# The planned study's main formats. Two are the benchmark's own, under other names.
_LOOKS |= {
    "sheet value/name": _LOOKS["spreadsheet-cells"],
    "code name/name": _LOOKS["integer-code"],
    "sheet name/name": ("#332288", "o"),
    "sheet name/name, echo": ("#117733", "D"),
    "sheet value/value, echo": ("#AA4499", "v"),
}
NEUTRAL = {"color": "0.15", "marker": "o"}
# For other formats: Tol's colours, less those that lie near the ones above.
_OTHERS = ("#000000", "#AA3377", "#999933", "#44AA99", "#888888", "#882255", "#6699CC", "#661100")


def settings() -> dict[Any, Any]:
    """`RC`, less what the user has set. A `font.size` of theirs brings Matplotlib's other sizes."""
    from matplotlib import rcParams

    theirs = {*filter(_is_set, (*_SIZES, *_TASTE)), *(_SIZES if _is_set("font.size") else ())}
    stock = () if _is_set("font.sans-serif") else ("sans-serif",)
    families = [family for family in rcParams["font.family"] if family not in stock]
    fonts = {"font.family": list(dict.fromkeys([*families, RC["font.family"]]))}
    return {key: value for key, value in RC.items() if key not in theirs} | fonts


def _is_set(key: Any) -> bool:
    from matplotlib import rcParams, rcParamsDefault

    now, default = rcParams[key], rcParamsDefault[key]
    # Ten points is both the default and many a venue's size. One that was set is another object.
    return now is not default if key == "font.size" else bool(now != default)


def looks(formats: Iterable[Hashable]) -> dict[Hashable, Look]:
    """Each format's colour and marker. A -modular format shares its base's unless both appear."""
    from seaborn import color_palette

    names, markers = list(dict.fromkeys(formats)), cycle("X*<>hpdP")
    bases = {n: n if (base := str(n).removesuffix("-modular")) in names else base for n in names}
    others = sum(base not in _LOOKS for base in bases.values())
    spare = iter(_OTHERS if others <= len(_OTHERS) else color_palette("husl", others).as_hex())
    pairs = [_LOOKS.get(str(bases[name])) or (next(spare), next(markers)) for name in names]
    own = colours(names, color_palette(n_colors=len(names))) if _is_set("axes.prop_cycle") else {}
    return {
        name: {"color": own.get(name, colour), "marker": marker}
        for name, (colour, marker) in zip(names, pairs, strict=True)
    }


def colours(series: Sequence[Hashable], palette: Palette) -> dict[Hashable, object]:
    """The colours that `palette` gives. A dict may leave some series as they are."""
    from matplotlib.colors import to_rgba
    from seaborn import color_palette

    try:
        if isinstance(palette, Mapping):
            found = {s: palette.get(s, palette.get(name(str(s)))) for s in series}
            return {s: to_rgba(colour) for s, colour in found.items() if colour is not None}
        listed = color_palette(palette, len(series)) if palette else ()
    except (ValueError, TypeError) as error:
        raise InputError(
            f"palette is a seaborn palette's name, or a list or dict of colours: {error}"
        ) from None
    if not isinstance(palette, str) and 0 < len(palette or ()) < len(series):
        warn(f"The palette has fewer colours than the {len(series)} series, so some share one.")
    return dict(zip(series, listed, strict=False))
