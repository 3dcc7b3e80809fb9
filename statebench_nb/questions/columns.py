"""Which columns hold a question, its choices and its answer. What is not certain is refused."""

import re
from collections.abc import Collection
from itertools import takewhile
from string import ascii_lowercase
from typing import NamedTuple

from ..errors import InputError

ANSWER_NAMES = (
    *("answer", "answerkey", "answer_key", "label", "target", "gold"),
    *("correct_answer", "correct_choice_index"),
)
PASSAGE_NAMES = ("task_prefix", "passage", "context", "article", "paragraph", "premise", "story")
_USUAL = {
    "question": (
        *("question", "prompt", "query", "input", "stem", "question_stem", "ctx", "goal"),
        "question.stem",
    ),
    "choices": (
        "choices",
        "options",
        "endings",
        "question.choices",
        "mc1_targets",
        "target_scores",
    ),
    "answer": ANSWER_NAMES,
}
_STEM = r"(?:choice|option|answer|ending|op|sol)_?"
_LABELS = (list(ascii_lowercase), [str(n) for n in range(99)], [str(n) for n in range(1, 99)])


class Roles(NamedTuple):
    """The columns in each role. An empty list leaves a role open."""

    question: list[str]
    choices: list[str]
    answer: list[str]


def roles_of(columns: Collection[str], named: Roles) -> Roles:
    """The roles that the user has `named`, and the others by their usual names."""
    question = named.question or _usual("question", columns)
    choices = named.choices or _choice_columns(columns)
    answer = named.answer or _answer_columns(columns, choices)

    faults = []
    for role, names in named._asdict().items():
        absent = [name for name in names if name not in columns]
        if absent:
            faults.append(f"{role}= names {absent[0]}, and there is no such column")
    if not named.question and len(question) != 1:
        faults.append(_ask_for("question", question))
    if not choices:
        faults.append(_ask_for("choices", _usual("choices", columns)))
    may_be_marked = not answer and len(choices) == 1  # the choices may say which is right
    if len(answer) != 1 and not may_be_marked:
        faults.append(_ask_for("answer", answer))
    if faults:
        raise InputError(
            f"{'; '.join(faults)}. The columns are {', '.join(columns)}. "
            "A file with no header needs columns='question,A,B,C,answer' or the like"
        )
    return Roles(question, choices, answer)


def _ask_for(role: str, candidates: list[str]) -> str:
    which = f"of {' and '.join(candidates)}" if candidates else "column"
    return f"say which {which} holds the {role}, with {role}="


def _usual(role: str, columns: Collection[str]) -> list[str]:
    return [name for name in _USUAL[role] if name in columns]


def _answer_columns(columns: Collection[str], choices: list[str]) -> list[str]:
    """A column such as `correct` is never taken for the key, but it puts any other in doubt."""
    usual = _usual("answer", columns)
    if not usual:
        return []
    rival = r"correct(_(option|choice|letter|index|label)\w*)?|right_answer|key|ground_truth"
    if usual[0] in ("label", "target"):  # which can mean much else
        rival += r"|answer_\w+|solution"
    others = (name for name in columns if name not in usual and name not in choices)
    return usual + [name for name in others if re.fullmatch(rival, name)]


def _choice_columns(columns: Collection[str]) -> list[str]:
    lists = _usual("choices", columns)
    if lists:
        return lists if len(lists) == 1 else []
    wrong = [name for name in columns if re.fullmatch(r"(incorrect_answer|distractor)_?\d+", name)]
    if wrong and "correct_answer" in columns:  # as in GPQA
        return ["correct_answer", *wrong]
    return _longest_series(columns)


def _longest_series(columns: Collection[str]) -> list[str]:
    """Columns such as a, b and c, or option_1 and option_2."""
    matches = (re.fullmatch(rf"({_STEM})(?:[a-z]|\d+)|[a-z]", name) for name in columns)
    stems = dict.fromkeys(match[1] or "" for match in matches if match)
    candidates = [
        (list(takewhile(columns.__contains__, (stem + label for label in labels))), stem, labels)
        for stem in stems
        for labels in _LABELS
    ]
    series, stem, labels = max(candidates, key=lambda c: len(c[0]), default=([], "", []))
    if len(series) < 2:
        return []

    # A column such as `n` or `y` is no choice, but `d` after `a` and `b` is; and `c_(optional)`.
    later = rf"{stem}(?:[a-z]|\d+)" if stem else "[a-j]"
    following = "|".join(labels[len(series) : len(series) + 1]) or "(?!)"
    next_in_other_words = rf"(?:{_STEM})?\(?(?:{following})(?![a-z0-9]).*"
    for name in columns:
        if name not in series and re.fullmatch(f"{later}|{next_in_other_words}", name):
            raise InputError(
                f"the choices {', '.join(series)} skip to {name}, which may be a choice too. "
                "Name them all, with choices="
            )
    return series
