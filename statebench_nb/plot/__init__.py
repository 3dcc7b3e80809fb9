"""Figures: each function takes a table and returns axes, drawn at print size and not saved."""

from .figures import accuracy, accuracy_by, flips, gap_by_size, lengths, losses, tokens

__all__ = ["accuracy", "accuracy_by", "flips", "gap_by_size", "lengths", "losses", "tokens"]
