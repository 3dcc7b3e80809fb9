"""Notebook output. Whatever is passed in is shown as text, never as markup."""

from ..aliases import lazy

__getattr__, __dir__, __all__ = lazy(__name__)  # the names are in __init__.pyi
