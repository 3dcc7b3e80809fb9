"""The local back end: all that imports torch or transformers."""
