"""Users' tables, as they really save them."""
