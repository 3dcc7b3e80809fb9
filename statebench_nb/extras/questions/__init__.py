"""A user's own benchmark: its files, formats for it, and which trait of a format matters."""
