"""A list that was written into one cell: by JSON, by Python or by NumPy."""

import ast
import json
import re
from typing import Any

from ..errors import InputError

_STRING = r"""(?s:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# The escapes that programs write, less those that also open a word of LaTeX or a path.
_ESCAPE = r"""\\(?:[\\'"/]|[xuU][0-9a-fA-F]{2}|[tr](?![a-z])|n(?!(?:u|eq?|abla|ot|otin)\b))"""


class AsTyped(float):
    """A number in JSON that prints as it was typed, so that a choice of 1.50 is not rewritten."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text


def texts_in(cell: str) -> Any:
    unclear = re.search(r"\\\w*", re.sub(_ESCAPE, "", cell))
    if unclear:
        raise InputError(
            f"{unclear[0]} in choices could be text or an escape. Double each backslash that is "
            r"text, as in \\theta, and write a tab as \u0009"
        )
    try:
        return json.loads(cell, parse_float=AsTyped)
    except (ValueError, RecursionError):
        between = re.sub(_STRING, "\0", cell.strip())
    try:
        if re.fullmatch(r"\[[\0\s]*\]", between):  # NumPy leaves out the commas
            return list(map(ast.literal_eval, re.findall(_STRING, cell)))
        if not re.search(r"\0\s*\0|\.\.\.", between):  # Python would join two texts into one
            return ast.literal_eval(cell.strip())
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        pass
    raise InputError(f'choices is {cell[:40]!r}; write a whole list, such as ["yes", "no"]')


def numbers_in(cell: str) -> Any:
    """A list of numbers, or of such lists."""
    plain = re.sub(r"array\(|np\.\w+\(|,\s*dtype=\w+|\)", "", cell)
    plain = re.sub(r"(?<=\d)\.(?!\d)", ".0", plain).replace("inf", "Infinity")
    try:
        return json.loads(re.sub(r"(?<=[\w\]])\s+(?=[-\w\[])", ",", plain))
    except (ValueError, RecursionError):
        raise InputError(f"{cell[:40]!r} is not a whole list of numbers") from None
