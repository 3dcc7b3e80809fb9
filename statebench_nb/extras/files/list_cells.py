"""A list that was written into one cell: by JSON, by Python, by NumPy or by hand."""

import ast
import json
import re
import warnings
from typing import Any

from ...errors import InputError

_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_LATEX_OR_PATH = (
    r"\b[A-Z]:\\|\\t(heta|imes|ext|an|au|op?\b|ilde|riangle|frac)"
    r"|\\r(ight|ho|angle)|\\n(u|eq?|abla|ot|otin)\b"
)
_NUMBER = r"-?(?:\d[\d.]*(?:e[-+]?\d+)?|inf(?:inity)?|nan)"


def as_typed(text: str, **options: Any) -> Any:
    """JSON whose numbers stay text, so that 1e5 and 1.50 are not rewritten."""
    return json.loads(text, parse_int=str, parse_float=str, **options)


def texts_in(cell: str) -> Any:
    cell = _with_backslashes_meant(cell.strip())
    try:
        return as_typed(cell)
    except (ValueError, RecursionError):
        pass
    # NumPy leaves out the commas, and Python would join its texts into one.
    cell = re.sub(
        rf"(?s){_STRING}|array\(|,\s*dtype=[^)]*\)|np\.str_",
        lambda m: m[0] if m[0][0] in "'\"" else "",
        cell,
    )
    between = re.sub(rf"(?s){_STRING}", "\0", cell)
    if "..." in between:
        raise InputError("choices were cut short with ... when they were saved")
    if re.fullmatch(r"\[[\0\s]*\]", between):
        cell = "[" + ",".join(re.findall(rf"(?s){_STRING}", cell)) + "]"
    elif re.fullmatch(rf"\[(\s*{_NUMBER}(?![\d.]))+\s*\]", between):
        return cell[1:-1].split()
    elif re.search(r"\0\s*\0", between):
        raise InputError(f"a comma is missing between two choices in {cell[:60]!r}")
    try:
        with warnings.catch_warnings(action="ignore"):  # \sqrt is no escape, and stays as typed
            return ast.literal_eval(cell)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        raise InputError(f'choices is {cell[:40]!r}; write a list, such as ["yes", "no"]') from None


def numbers_in(cell: str) -> Any:
    """A list of numbers, or of such lists."""
    plain = re.sub(r"array\(|np\.\w+\(|,\s*dtype=\w+|\)", "", cell.lower())
    spelled = re.sub(
        _NUMBER, lambda m: json.dumps(json.loads(m[0]) if m[0].isdecimal() else float(m[0])), plain
    )
    try:
        return json.loads(re.sub(r"(?<=[\w\]])\s+(?=[-\w\[])", ",", spelled))
    except (ValueError, RecursionError):
        raise InputError(f"{cell[:40]!r} is not a whole list of numbers") from None


def _with_backslashes_meant(cell: str) -> str:
    r"""To a program, LaTeX's \frac is a form feed and "rac", and \theta a tab and "heta"."""
    escapes = re.findall(r"(?s)\\([a-zA-Z]+|.)", cell)
    # No program writes these: it doubles the backslash, and spells a bell or form feed in digits.
    by_hand = [
        e
        for e in escapes
        if not re.match(r"""[nrt\\'"/]|[fb]$|[xuU][0-9a-fA-F]*$|x[0-9a-f]{2}|u[0-9a-fA-F]{4}""", e)
    ]
    unclear = [
        e for e in escapes if re.match(r"t[a-z]{2}|r[a-z]{2}|(nu|ne|neq|nabla|not|notin|to)$", e)
    ]
    if unclear and not by_hand and _as_python_writes(cell) and not re.search(_LATEX_OR_PATH, cell):
        return cell
    if by_hand and not any(e in "\\'\"" for e in escapes):
        if "n" not in [e[0] for e in escapes if e not in unclear]:
            return cell.replace("\\", "\\\\")
    elif not by_hand and (not unclear or "\\" in escapes):
        return cell
    example = (unclear or by_hand)[0]
    raise InputError(
        rf"\{example} in choices could be text or an escape. Double each backslash that is text, "
        r"as in \\theta, and write a tab as \u0009"
    )


def _as_python_writes(cell: str) -> bool:
    """As `to_csv` writes a list or an array: every text exactly as `repr` gives it."""
    texts = re.findall(rf"(?s){_STRING}", cell)
    try:
        return all(repr(ast.literal_eval(text)) == text for text in texts)
    except (ValueError, SyntaxError):
        return False
