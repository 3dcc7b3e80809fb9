"""How much of a language model's StateBench score belongs to the prompt's format."""

from .aliases import lazy

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy(__name__)  # the names are in __init__.pyi
