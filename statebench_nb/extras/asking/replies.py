"""Read a model's own words back into an answer: right, wrong, or unreadable."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from string import Formatter

import numpy as np
import pandas as pd

from ...columns import Row
from ...problems.reading import Reader, readers
from ...problems.schema import as_pattern
from ...rows import bare, optional, refuse_rows, require

OUTCOMES = ("right", "wrong", "unreadable")
_PLAIN = ("$variable is $value", "$variable = $value", "$variable: $value")


def reply_reader() -> Callable[[Row], str]:
    """A function from a row with `generated` to its outcome."""
    reader_for, patterns_for = readers(), cache(_patterns)

    def outcome(row: Row) -> str:
        text = re.sub(r"[*`\"]", "", row["generated"])  # chat models dress their answers up
        if row.get("cut_off") is True:
            text = re.sub(r"\w+\Z", "", text)  # its last word may be half a number
        choices, right = list(bare(row)["choices"]), int(row["correct_choice_index"])
        if list(row["choices"]) != choices and (at := _label(text, row["choices"])) is not None:
            return "right" if choices[at] == choices[right] else "wrong"
        if not isinstance(row.get("source_example_id"), str):
            return _by_text(text, choices, right)
        reader = reader_for(row)
        truth = dict(reader.answer(choices[right]))
        return _by_values(_spelled_out(text, truth), truth, patterns_for(reader))

    return outcome


def _label(text: str, labels: Iterable[str]) -> int | None:
    """The letter that opens the reply, or that follows the word "answer"."""
    names = [label.strip("().[]: ") for label in labels]
    one = rf"[(\[]?({'|'.join(map(re.escape, names))})"
    # Not "A cell …": a letter stands alone, or before punctuation.
    found = re.match(rf"\s*{one}(?:[.:,)\]](?!\d)| *$)", text, re.M)
    found = found or re.search(rf"(?i:answer|option|choice)(?: is)?:?\s*{one}(?!\w| or )", text)
    return names.index(found[1]) if found else None


def _by_text(text: str, choices: list[str], right: int) -> str:
    """The one choice that the first line names. A choice inside a longer one does not count."""
    line, named = text.strip().partition("\n")[0], set()
    for choice in sorted(choices, key=len, reverse=True):
        words = re.sub(r"[*`\"]", "", choice).strip().rstrip(".")
        line, count = re.subn(rf"(?i)(?<![\w.-]){re.escape(words)}(?!\w|[.,]\d)", "\0", line)
        named |= {choice} if count else set()
    return "unreadable" if len(named) != 1 else "right" if choices[right] in named else "wrong"


def _spelled_out(text: str, names: Iterable[str]) -> str:
    """ "B1" as "cell B1", and "a and b are 1 and 2" as "a is 1. b is 2." """
    for name in names:
        if short := re.fullmatch(r"(\w+ )([A-Z]+\d+)", name):
            text = re.sub(rf"(?i)\b(?:{short[1]})?{short[2]}\b", name, text)
    text = re.sub(r",? respectively", "", text)
    one, comma = "|".join(map(re.escape, names)), r"(?:,? and |, )"

    def paired(found: re.Match[str]) -> str:
        listed, values = (re.split(comma, part) for part in found.groups())
        pairs = (f"{name} is {value}. " for name, value in zip(listed, values, strict=False))
        return "".join(pairs) if len(listed) == len(values) else found[0]

    return re.sub(
        rf"(?i)\b((?:{one})(?:{comma}(?:{one}))+) are:? (\w+(?:{comma}\w+)+)", paired, text
    )


def _by_values(text: str, truth: dict[str, str], tiers: list[re.Pattern[str]]) -> str:
    """Each variable's first stated value, in any order. What follows a whole answer is ignored."""
    truth, stated = {k.lower(): v.lower() for k, v in truth.items()}, dict[str, str]()
    for pattern in tiers:
        own: dict[str, str] = {}
        for claim in pattern.finditer(text):
            name, value = claim["variable"].lower(), claim["value"].lower()
            if len(stated | own) == len(truth):
                break
            if name in truth and name not in stated and own.setdefault(name, value) != value:
                return "unreadable"  # it says two things of one variable
        stated |= own
    if any(truth[name] != value for name, value in stated.items()):
        return "wrong"
    return "right" if len(stated) == len(truth) else "unreadable"


def _patterns(reader: Reader) -> list[re.Pattern[str]]:
    """The format's answers, then its statements, then plain ways of saying the same."""

    def either(words: Iterable[str]) -> str:
        return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))

    name = rf"\b(?P<variable>{either(reader.names)})\b"
    values = either(reader.form.values) or "(?!)"
    value = rf"(?:the )?(?:number |value )?\b(?P<value>{values}|\d+)\b(?![.,]\d)"

    def loosely(template: str) -> re.Pattern[str]:
        slots, pieces = {"variable": name, "target": name, "value": value}, list[str]()
        for literal, slot, _, _ in Formatter().parse(as_pattern(template.rstrip(".;"))):
            pieces += map(re.escape, literal.split())
            pieces += [slots.pop(slot, r"\S+")] if slot else []
        return re.compile(r"[ \t]*".join(pieces), re.I)

    texts = reader.form.templates
    return list(map(loosely, (*texts["state_assertion"], *texts["assign_constant"], *_PLAIN)))


def graded_replies(scores: pd.DataFrame) -> pd.DataFrame:
    """The outcome of each generated answer, for `grade`."""
    read, outcomes = reply_reader(), optional(scores, "generated_outcome")
    if None in outcomes:
        require(scores, ["generated", "choices", "correct_choice_index"])
        silent = np.array(
            [
                o is None and not isinstance(t, str)
                for o, t in zip(outcomes, scores.generated, strict=True)
            ]
        )
        refuse_rows(scores, silent, "has no generated text")
        rows = scores.to_dict("records")
        outcomes = [read(row) if o is None else o for o, row in zip(outcomes, rows, strict=True)]
    named = pd.Series([{True: "right", False: "wrong"}.get(o, o) for o in outcomes])
    fault = f"has a generated_outcome that is none of True, False, {', '.join(OUTCOMES)}"
    refuse_rows(scores, ~named.isin(OUTCOMES).to_numpy(), fault)
    nothing = {"answer": pd.Series(pd.NA, named.index, "Int64"), "tie": False, "chance": np.nan}
    return pd.DataFrame(
        {"correct": named == "right", "unreadable": named == "unreadable"} | nothing
    )
