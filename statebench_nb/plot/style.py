"""How figures look."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

WIDTHS = {"column": 3.3, "page": 6.8}  # inches
# Applied only while drawing and saving, so that the user's own rcParams stay as they are.
RC: dict[Any, Any] = {
    "font.family": "DejaVu Sans",  # ships with Matplotlib, so files are the same everywhere
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.labelsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "legend.handletextpad": 0.3,
    "legend.columnspacing": 1.2,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 4.5,
    "figure.dpi": 130,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 300,
    "savefig.bbox": None,
    "pdf.fonttype": 42,
    "svg.hashsalt": "statebench_nb",
    "text.hinting": "none",  # so that text is as wide on the screen as in every file
    "text.usetex": False,
    "text.parse_math": False,  # a $ in a name is a dollar sign
}
# Okabe and Ito's colours, each with its own marker so that figures also read in greyscale.
_LOOKS = {
    "ruler": ("#0072B2", "o"),
    "spreadsheet-cells": ("#D55E00", "s"),
    "integer-code": ("#009E73", "^"),
    "cube-painting": ("#E69F00", "D"),
    "status-lights": ("#CC79A7", "v"),
    "people-in-rooms": ("#56B4E9", "P"),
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


def settings() -> dict[Any, Any]:
    """`RC`, with any font that the user has chosen ahead of ours."""
    import matplotlib

    rcParams: Any = matplotlib.rcParams
    rcParamsDefault: Any = matplotlib.rcParamsDefault

    def chosen(family: str) -> list[str]:
        if (key := f"font.{family}") not in rcParams:
            return [family]
        stock = family == "sans-serif" and rcParams[key] == rcParamsDefault[key]
        return [] if stock else [family]

    families = [name for family in rcParams["font.family"] for name in chosen(family)]
    return RC | {"font.family": list(dict.fromkeys([*families, RC["font.family"]]))}


def looks(formats: Iterable[Any]) -> dict[Any, dict[str, Any]]:
    """Each format's colour and marker. A -modular format shares its base's unless both appear."""
    from seaborn import color_palette

    names = list(dict.fromkeys(formats))
    colours = ["#000000", "#777777", *color_palette("dark", 5).as_hex()]
    others = zip(cycle(colours), cycle("X*<>hpdP"))
    found = {}
    for name in names:
        base = str(name).removesuffix("-modular")
        colour, marker = _LOOKS.get(name if base in names else base) or next(others)
        found[name] = {"color": colour, "marker": marker}
    return found
