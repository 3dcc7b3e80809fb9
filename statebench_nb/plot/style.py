"""How figures and tables look, and what models and formats are called in them."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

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
_OTHER_LOOKS = [(colour, marker) for colour in ("#000000", "#777777") for marker in "X*<>hp"]
NO_MATH = "tex2jax_ignore mathjax_ignore"  # or a notebook typesets text between two dollar signs
_SHARES = ("accuracy", "difference", "low", "high", "chance")


def looks(formats: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Each format's colour and marker. A -modular format shares its base's unless both appear."""
    names = list(dict.fromkeys(formats))
    found: dict[str, tuple[str, str]] = {}
    for name in names:
        base = name.removesuffix("-modular")
        own = _LOOKS.get(name if base in names else base)
        others = sum(look not in _LOOKS.values() for look in found.values())
        found[name] = own or _OTHER_LOOKS[others % len(_OTHER_LOOKS)]
    return {name: {"color": colour, "marker": marker} for name, (colour, marker) in found.items()}


def short_names(models: pd.Series) -> pd.Series:
    """Model names without their owner or parent folders, unless that would confuse two."""
    short = models.astype(str).str.rstrip("/").str.rpartition("/")[2]
    return short if short.nunique() == models.nunique() else models.astype(str)


def readable(results: pd.DataFrame, shares: Iterable[str] = ()) -> pd.DataFrame:
    """Results as text, with short model names, percentages and rounded p-values."""
    same = [c for c in ("source", "wording") if c in results and results[c].nunique() == 1]
    shown = results.drop(columns=same)
    if "model" in shown:
        shown["model"] = short_names(shown.model)
    patterns = dict.fromkeys(shown.select_dtypes(float), "{:.1f}")
    patterns |= dict.fromkeys((*_SHARES, *shares), "{:z.1%}")
    if "nats" in shown:  # its interval is in nats too
        patterns |= dict.fromkeys(("nats", "low", "high"), "{:.2f}")
    patterns |= {column: "{:.2g}" for column in shown if str(column).startswith("p_")}
    for column in shown.columns.intersection(list(patterns)):
        shown[column] = shown[column].map(patterns[column].format, na_action="ignore")
    return shown.astype(object).fillna("")


def span(counts: pd.Series) -> str:
    """'3–7', or '3' if all are alike."""
    return "–".join(dict.fromkeys(map(str, (counts.min(), counts.max())))) if len(counts) else "0"
