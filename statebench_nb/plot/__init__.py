"""Figures: each function takes a table and returns axes, drawn at print size and not saved."""

from ..aliases import lazy

__getattr__, __dir__, __all__ = lazy(__name__)  # the names are in __init__.pyi
