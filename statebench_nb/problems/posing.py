"""Letters, moved choices and solved examples, for both `ask` and `reformat`."""

import re
from collections.abc import Iterable, Sequence
from string import ascii_uppercase

from ..errors import InputError
from ..rows import Row

# The words of a choice such as "Both A and B", or "a and c are correct", besides its letters.
_JOINING = {"and", "or", "nor", "not", "both", "only", "just", "either", "neither", "&", ","}
_AROUND = {
    "but",
    "all",
    "of",
    "above",
    "answer",
    "answers",
    "option",
    "options",
    "choice",
    "choices",
}
_NAMES_A_CHOICE = re.compile(r"\b(?i:option|choice|answer)s? (?:\(?[A-J]\)?|\([a-j]\))(?!\w)")
_BY_PLACE = re.compile(
    r"(?i)\bthe (?:\w+ )?(?:above|below|preceding|foregoing)\W*(?:$|are|is|answers|options|choices)"
    r"|\b(?:above|previous|first|second|third|last)(?: two| three)? (?:answer|option|choice)s?\b"
    # Loosely, since a question that is left out is counted, and one that is moved wrongly is not.
    r"|\b(?:all|none|both|neither|either|any|each|every\w*|nothing)\b.*"
    r"\b(?:above|below|previous\w*|preceding|foregoing|aforementioned|earlier|prior|before)\b"
    r"|^(?:以上|上述)"
)


def letters(count: int) -> list[str]:
    if count > len(ascii_uppercase):
        raise InputError(f"A question has {count} choices, and there are letters for at most 26.")
    return list(ascii_uppercase[:count])


def lettered_list(choices: Sequence[str]) -> str:
    lines = zip(letters(len(choices)), choices, strict=True)
    return "\n".join(f"{letter}. {choice}" for letter, choice in lines)


def rotated(row: Row, places: int) -> Row:
    """With each choice moved so many places on, and the last ones round to the front."""
    count = len(row["choices"])
    choices = [row["choices"][(at - places) % count] for at in range(count)]
    right = (int(row["correct_choice_index"]) + places) % count
    return row | {"choices": choices, "correct_choice_index": right}


def right_choice(row: Row) -> str:
    return row["choices"][int(row["correct_choice_index"])]


def solved(examples: Iterable[Row]) -> str:
    """The text that goes before a prompt: each example's own, with its right choice."""
    return "".join(f"{row['prefix']}{row['row_joiner']}{right_choice(row)}\n\n" for row in examples)


def gist(text: str) -> str:
    """To tell whether an example is the question itself, typed a little differently."""
    return " ".join(text.casefold().split())


def speaks_of_others(question: str, choices: list[str]) -> tuple[bool, bool]:
    """Whether a choice names others by letter, as "Both A and B"; and by place, as "the above"."""
    naming = " ".join(filter(_names_by_letter, choices))
    # The letters may be the question's own, as in "towns A and B". A and a are also articles.
    letters = set(re.findall(r"\b[B-Jb-j]\b", naming))
    of_question = set(re.findall(r"\b[B-Jb-j]\b", question))
    by_label = bool(naming) and not (letters and letters <= of_question)
    return by_label, any(map(_BY_PLACE.search, choices))


def _names_by_letter(choice: str) -> bool:
    if _NAMES_A_CHOICE.search(choice):
        return True
    subject = re.sub(r" (are|is)( all| both)? \w+\W*$", "", choice.lower())
    words = re.findall(r"\w+|[^\s\w().]", subject.strip(" '\"*!:;"))
    letters = [word for word in words if re.fullmatch("[a-j]", word)]
    others = set(words) - set(letters)
    if not others <= _JOINING | _AROUND or not others & _JOINING:
        return False
    return len(letters) > 1 or letters not in ([], ["i"])  # "I only" is a Roman numeral
