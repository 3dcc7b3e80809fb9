"""A user's names for models, formats and conditions. Theirs may hold maths; the data's is text."""

import re
from collections.abc import Callable, Iterable, Mapping

import pandas as pd

from ..columns import STAMP
from ..errors import InputError
from ..words import name

MATHS = r"(?<!\\)\$(?:\\.|[^$\\])+\$"
Spell = Callable[[str], str]


def checked_names(names: Mapping[str, str] | None) -> dict[str, str]:
    if names is not None and not isinstance(names, Mapping):
        raise InputError("names is a dict from a model, format or condition to what is printed.")
    return {str(key): str(typed) for key, typed in (names or {}).items()}


def speller(
    tables: Iterable[pd.DataFrame], names: Mapping[str, str], plain: Spell = str, typed: Spell = str
) -> Spell:
    """A function that respells a label. Names go through `typed`, and all else through `plain`."""
    if not names:
        return plain
    texts = (t.drop(columns=STAMP, errors="ignore").select_dtypes(exclude="number") for t in tables)
    known = {str(value) for table in texts for value in table.to_numpy().ravel()}
    names = {name(key): printed for key, printed in names.items() if key in known} | dict(names)
    names |= {value: names[name(value)] for value in known - set(names) if name(value) in names}
    # Every value is looked for, so that "ruler" is not found in a format called "ruler, reversed".
    values = sorted(filter(None, {*names, *known, *map(name, known)}), key=len, reverse=True)
    whole = re.compile(rf"(?<![^\s(])({'|'.join(map(re.escape, values))})(?=[,:;).]?(?:\s|$))")

    def spell(label: str) -> str:
        parts = enumerate(whole.split(label))
        return "".join(typed(names[p]) if i % 2 and p in names else plain(p) for i, p in parts)

    return spell


def literal(text: str) -> str:
    """As Matplotlib prints it unchanged."""
    return text.replace("$", r"\$")


def keeping_maths(escape: Spell) -> Spell:
    def escaped(text: str) -> str:
        parts = enumerate(re.split(f"({MATHS})", text))
        return "".join(part if i % 2 else escape(part.replace(r"\$", "$")) for i, part in parts)

    return escaped
