"""Notebook output. Whatever is passed in is shown as text, never as markup."""

from ..plot.names import listed, short_names, span
from .browsing import behind, flipped, picker, problem, side_by_side
from .findings import extremes, paragraph
from .sentences import bullets, duration, gap, name, size, text, verdict
from .tables import readable, table

__all__ = [
    "behind",
    "bullets",
    "duration",
    "extremes",
    "flipped",
    "gap",
    "listed",
    "name",
    "paragraph",
    "picker",
    "problem",
    "readable",
    "short_names",
    "side_by_side",
    "size",
    "span",
    "table",
    "text",
    "verdict",
]
