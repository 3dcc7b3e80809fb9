"""The value that a reply gives each variable of a StateBench problem."""

import re
from collections.abc import Iterable
from string import Formatter
from typing import NamedTuple

from .formats.schema import as_pattern
from .parse import Reader

# What may stand between a name and its value. "not" and "was" are not among them.
_LINK = (
    r"(?:[ \t]*(?:->|=>|→|[=:|–—]|- )|[ \t]+(?:is|are|now|still|finally|will|be|ends?|up|has|have"
    r"|holds?|holding|contains?|containing|equals?|equal|remains?|stays?|becomes?|set|displays?"
    r"|shows?|painted|assigned|a|the|final|value|number|colou?r|of|to|with|in|at|as)\b)+[ \t]*"
)
_CONCLUSION = r"(?i)\b(?:final|therefore|thus|in the end|in summary|answer)\b"


class Patterns(NamedTuple):
    claims: list[re.Pattern[str]]  # the format's answers, and then plain ways of saying the same
    answer_or_statement: re.Pattern[str]
    word_for_word: bool  # whether the format answers in the words of its statements


def by_values(text: str, truth: dict[str, str], patterns: Patterns) -> str:
    """Right, wrong or unreadable: by the last conclusion that is whole, or else by all the text."""
    text = _spelled_out(text, truth)
    # A statement, in the prompt's own words, replays the prompt and answers nothing.
    text = patterns.answer_or_statement.sub(lambda found: found["answer"] or "…", text)
    truth = {name.lower(): value.lower() for name, value in truth.items()}
    first_paragraph = text.strip().partition("\n\n")[0]
    if patterns.claims[0].match(first_paragraph):  # a base model answers at once, and then goes on
        parts = [first_paragraph]
    else:
        parts = [text[found.start() :] for found in re.finditer(_CONCLUSION, text)][::-1]
    for part in (*parts, text):
        stated = _stated(part, truth, patterns.claims)
        if len(stated) == len(truth) and all(len(values) == 1 for values in stated.values()):
            break
    if any(truth[name] not in values for name, values in stated.items()):
        return "wrong"
    return "right" if stated == {name: {value} for name, value in truth.items()} else "unreadable"


def _stated(
    text: str, truth: dict[str, str], patterns: list[re.Pattern[str]]
) -> dict[str, set[str]]:
    """Each variable's values, by the first pattern that gives it any."""
    stated: dict[str, set[str]] = {}
    for pattern in patterns:
        is_an_answer = pattern is patterns[0]
        by_pattern: dict[str, set[str]] = {}
        for claim in pattern.finditer(text):
            if is_an_answer and len(by_pattern) == len(truth):  # what follows is ignored
                break
            name = claim["variable"].lower()
            if name in truth and name not in stated:
                by_pattern.setdefault(name, set()).add(claim["value"].lower())
        stated |= by_pattern
    return stated


def _spelled_out(text: str, names: Iterable[str]) -> str:
    """Whole names for short ones, and a sentence for each column of a list or a table."""
    for name in names:
        cell = re.fullmatch(r"(\w+ )([A-Z]+\d+)", name)  # "cell A1" may be called "A1"
        letter = re.fullmatch(r"\w+ ([A-Z]|\d+)", name)  # "light A" is "A" only in a table
        if cell:
            text = re.sub(rf"(?i)\b(?:{cell[1]})?{cell[2]}\b", name, text)
        elif letter:
            text = re.sub(rf"(?m)^(\| *){letter[1]}(?= *\|)", rf"\g<1>{name}", text)
    text = re.sub(r",? respectively", "", text)
    one = "|".join(map(re.escape, names))
    comma = r"(?:,? and |, | *\| *)"

    def paired(found: re.Match[str]) -> str:
        listed, values = (re.split(comma, part) for part in found.groups())
        pairs = (f"{name} is {value}. " for name, value in zip(listed, values, strict=False))
        return "".join(pairs) if len(listed) == len(values) else ""

    link = r"(?: (?:are|is):? | *\|\n[-:| ]+\n\| *)"
    return re.sub(
        rf"(?i)\b((?:{one})(?:{comma}(?:{one}))+){link}(\w+(?:{comma}\w+)+)", paired, text
    )


def value_patterns(reader: Reader) -> Patterns:
    def either(words: Iterable[str]) -> str:
        return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))

    name = rf"\b(?P<variable>{either(reader.names)})\b"
    values = either(reader.form.values) or "(?!)"
    value = (
        rf"(?:the )?(?:number |value )?\b(?P<value>{values}|\d+)\b(?![.,]\d|,? (?:[+×-] |and "
        rf")?\d+\b(?! ?[-=:?])| or )"
    )

    def loosely(template: str) -> str:
        slots = {"variable": name, "target": name, "value": value}
        pieces: list[str] = []
        for literal, slot, _, _ in Formatter().parse(as_pattern(template.rstrip(".;"))):
            pieces += map(re.escape, literal.split())
            pieces += [slots.pop(slot, r"\S+")] if slot else []
        return r"[ \t]*".join(pieces)

    answers, statements = (reader.form.templates[k] for k in ("state_assertion", "assign_constant"))
    claims = [re.compile(way, re.I) for way in (*map(loosely, answers), name + _LINK + value)]
    answer, statement = (
        re.sub(r"\(\?P<\w+>", "(?:", "|".join(map(loosely, texts)))  # a name may stand only once
        for texts in (answers, statements)
    )
    either_kind = re.compile(f"(?P<answer>{answer})|{statement}", re.I)
    return Patterns(claims, either_kind, word_for_word=answer == statement)
