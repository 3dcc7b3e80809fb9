"""The value that a reply gives each variable of a StateBench problem."""

import re
from collections.abc import Iterable
from string import Formatter

from .reading import Reader
from .schema import as_pattern

# What may stand between a name and its value. "not" and "was" are not among them.
_LINK = (
    r"(?:[ \t]*(?:->|=>|→|[=:|–—]|- )|[ \t]+(?:is|are|now|still|finally|will|be|ends?|up|has|have"
    r"|holds?|holding|contains?|containing|equals?|equal|remains?|stays?|becomes?|set|displays?"
    r"|shows?|painted|assigned|a|the|final|value|number|colou?r|of|to|with|in|at|as)\b)+[ \t]*"
)
_CONCLUSION = r"(?i)\b(?:final|therefore|thus|in the end|in summary|answer)\b"


def by_values(text: str, truth: dict[str, str], patterns: list[re.Pattern[str]]) -> str:
    """Right, wrong or unreadable: by the last conclusion that is whole, or else by all the text."""
    text, truth = _spelled_out(text, truth), {k.lower(): v.lower() for k, v in truth.items()}
    # A base model answers at once, and what it writes after a blank line is not that answer.
    starts = [found.start() for found in re.finditer(_CONCLUSION, text)][::-1]
    first = text.strip().partition("\n\n")[0]
    parts = [first] if patterns[0].match(first) else [text[at:] for at in starts]
    for part in (*parts, text):
        stated = _stated(part, truth, patterns)
        if stated is not None and len(stated) == len(truth):
            break
    if stated and any(truth[name] != value for name, value in stated.items()):
        return "wrong"
    return "right" if stated and len(stated) == len(truth) else "unreadable"


def _stated(
    text: str, truth: dict[str, str], patterns: list[re.Pattern[str]]
) -> dict[str, str] | None:
    """None if it says two things of one variable. What follows a whole answer is ignored."""
    stated: dict[str, str] = {}
    for pattern in patterns:
        own: dict[str, str] = {}
        for claim in pattern.finditer(text):
            name, value = claim["variable"].lower(), claim["value"].lower()
            if len(own) == len(truth) and pattern is patterns[0]:  # other words may be a replay
                break
            if name in truth and name not in stated and own.setdefault(name, value) != value:
                return None
        stated |= own
    return stated


def _spelled_out(text: str, names: Iterable[str]) -> str:
    """Whole names for short ones, and a sentence for each column of a list or a table."""
    for name in names:
        if short := re.fullmatch(r"(\w+ )([A-Z]+\d+)", name):
            text = re.sub(rf"(?i)\b(?:{short[1]})?{short[2]}\b", name, text)
        elif short := re.fullmatch(
            r"(\w+ )([A-Z]|\d+)", name
        ):  # alone, only in a table's first cell
            text = re.sub(rf"(?m)^(\| *){short[2]}(?= *\|)", rf"\g<1>{name}", text)
    text = re.sub(r",? respectively", "", text)
    one, comma = "|".join(map(re.escape, names)), r"(?:,? and |, | *\| *)"

    def paired(found: re.Match[str]) -> str:
        listed, values = (re.split(comma, part) for part in found.groups())
        pairs = (f"{name} is {value}. " for name, value in zip(listed, values, strict=False))
        return "".join(pairs) if len(listed) == len(values) else ""

    link = r"(?: (?:are|is):? | *\|\n[-:| ]+\n\| *)"
    return re.sub(
        rf"(?i)\b((?:{one})(?:{comma}(?:{one}))+){link}(\w+(?:{comma}\w+)+)", paired, text
    )


def value_patterns(reader: Reader) -> list[re.Pattern[str]]:
    """The format's answers, then plain ways of saying the same, then its statements."""

    def either(words: Iterable[str]) -> str:
        return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))

    name = rf"\b(?P<variable>{either(reader.names)})\b"
    values = either(reader.form.values) or "(?!)"
    value = (
        rf"(?:the )?(?:number |value )?\b(?P<value>{values}|\d+)\b(?![.,]\d|,? (?:[+×-] |and "
        rf")?\d+\b(?! ?[-=:?])| or )"
    )

    def loosely(template: str) -> str:
        slots, pieces = {"variable": name, "target": name, "value": value}, list[str]()
        for literal, slot, _, _ in Formatter().parse(as_pattern(template.rstrip(".;"))):
            pieces += map(re.escape, literal.split())
            pieces += [slots.pop(slot, r"\S+")] if slot else []
        return r"[ \t]*".join(pieces)

    answers, statements = (reader.form.templates[k] for k in ("state_assertion", "assign_constant"))
    patterns = [*map(loosely, answers), name + _LINK + value, *map(loosely, statements)]
    return [re.compile(pattern, re.I) for pattern in patterns]
