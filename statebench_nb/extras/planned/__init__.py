"""The planned study across model families: notebooks 5, 10 and 11."""
