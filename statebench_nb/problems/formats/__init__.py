"""Formats: the words in which a problem is put."""
