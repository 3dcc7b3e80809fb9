"""Break text into lines that fit a width: between words, and never inside maths."""

import re
from collections.abc import Iterable
from functools import lru_cache

from matplotlib.cbook import is_math_text
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import Formatter

from ..errors import InputError
from .spelling import MATHS, Spell, literal

_PIECE = re.compile(rf"(?:{MATHS}|[^\s_/-])*[_/-]* *")  # a name may also break after _, / or -


@lru_cache(4096)
def wrapped(text: str, font: FontProperties, inches: float) -> str:
    lines = []
    for paragraph in text.split("\n"):
        if width_of(paragraph, font) <= inches:
            lines.append(paragraph)
            continue
        lines.append("")
        for word in re.findall(rf"(?:{MATHS}|\S)+\s*", paragraph):
            for piece in _pieces(word, font, inches):
                if lines[-1] and width_of((lines[-1] + piece).rstrip(), font) > inches:
                    lines.append("")
                lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def _pieces(word: str, font: FontProperties, inches: float) -> list[str]:
    """A word that fits stays whole. Only one that is too long for any line is cut anywhere."""
    if width_of(word.rstrip(), font) <= inches:
        return [word]
    pieces = []
    for piece in _PIECE.findall(word):
        fits = "$" in piece or width_of(piece.rstrip(), font) <= max(inches, 1.2)
        pieces += [piece] if fits else list(piece)
    return pieces


def width_of(text: str, font: FontProperties) -> float:
    """In inches. Hinting makes drawn text a little wider than its outlines."""
    measure = text_to_path.get_text_width_height_descent
    lines = ((line, is_math_text(line)) for line in text.split("\n") if line)
    try:
        return 1.04 * max((measure(line, font, maths)[0] for line, maths in lines), default=0) / 72
    except ValueError:
        raise InputError(
            f"Matplotlib cannot typeset the maths in {text!r}. For a dollar sign, write \\$."
        ) from None


def as_typed(text: Text) -> str:
    """Its text before `fit` broke it."""
    typed, broken = vars(text).get("_statebench_nb", (None, None))
    return typed if text.get_text() == broken else text.get_text()


def fit(text: Text | None, inches: float) -> bool:
    """Wrap `text`, and say whether that changed it. A wider page gets the whole line back."""
    if text is None or not text.get_parse_math() or text.get_usetex():
        return False
    typed, before = as_typed(text), text.get_text()
    text.set_text(wrapped(typed, text.get_fontproperties().copy(), round(inches, 2)))
    vars(text)["_statebench_nb"] = typed, text.get_text()
    return text.get_text() != before


class Names(Formatter):
    """Tick labels that break into lines to fit `inches`, and are never cut."""

    def __init__(
        self,
        at: Iterable[float],
        names: Iterable[object],
        font: FontProperties,
        whole: bool = False,
    ) -> None:
        self.names, self.font, self.whole = dict(zip(at, map(str, names), strict=True)), font, whole
        self.inches: float = 99
        self.spell: Spell = literal

    def __call__(self, x: float, pos: int | None = None) -> str:
        return wrapped(self.spell(self.names.get(x, "")), self.font.copy(), self.inches)

    def lines(self) -> int:
        return max(self(x).count("\n") + 1 for x in self.names)
