"""Formats for a user's questions: a grid in the manner of FormatSpread, and templates."""

import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import combinations, product
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple, cast

import pandas as pd

from ..errors import InputError
from ..problems.posing import lettered_list, letters
from ..rows import Row


class Posed(NamedTuple):
    text: str  # up to the answer
    labels: list[str]  # that it lists the choices by, if it does
    scored: list[str]  # the labels, or the choices' texts


Templates = Mapping[str, str] | Sequence[str] | str
USUAL = "usual"  # the name of MMLU's own prompt, which most lettered benchmarks follow


FACTORS: dict[str, Row] = {
    "casing": {"Title": str.title, "UPPER": str.upper, "lower": str.lower},
    "separator": {"colon": ": ", "colon, newline": ":\n", "dash": " - ", "two colons": ":: "},
    "spacing": {"newline": "\n", "blank line": "\n\n", "space": " "},
    "labels": {"A.": "{upper}.", "(A)": "({upper})", "a)": "{lower})", "1.": "{number}."},
    "scored": {"label": True, "text": False},
}


MMLU_INSTRUCTION = "The following are multiple choice questions (with answers) about $subject."
MMLU_SUBJECTS = frozenset(Path(__file__).with_name("mmlu_subjects.txt").read_text("utf-8").split())
_SLOT = re.compile(r"\$\$|\$\{(\w+)\}|\$([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\}")


def grid(size: int, seed: int) -> list[dict[str, str]]:
    """Each next format repeats the fewest levels and pairs of levels, so factors stay apart."""
    left = [dict(zip(FACTORS, levels, strict=True)) for levels in product(*FACTORS.values())]
    if size > len(left):
        raise InputError(f"The grid has {len(left)} formats; not {size}.")
    random.Random(seed).shuffle(left)
    chosen = []
    used = Counter[object]()

    def traits(levels: dict[str, str]) -> list[object]:
        return [*levels.items(), *combinations(levels.items(), 2)]

    for _ in range(size):
        best = min(left, key=lambda levels: sum(used[trait] for trait in traits(levels)))
        chosen.append(best)
        left.remove(best)
        used.update(traits(best))
    return chosen


def in_grid(levels: dict[str, str], row: Row) -> Posed:
    case, separator, spacing, mark, by_label = (
        FACTORS[factor][levels[factor]] for factor in FACTORS
    )
    labels = [
        mark.format(upper=letter, lower=letter.lower(), number=number)
        for number, letter in enumerate(letters(len(row["choices"])), 1)
    ]
    listed = map(" ".join, zip(labels, row["choices"], strict=True))
    text = spacing.join(
        [case("question") + separator + row["question"], *listed, case("answer") + separator]
    )
    if not by_label:
        return Posed(text, labels, list(row["choices"]))
    # A closing mark is scored only where it is needed: without it, "1" would open "10".
    closed = mark[0] == "(" or len(labels[-1]) > 2
    return Posed(text, labels, labels if closed else [label[:-1] for label in labels])


def in_usual(row: Row) -> Posed:
    return in_template("$question\n$choices\nAnswer:", row | {"question": row["question"].strip()})


def in_template(template: str, row: Row) -> Posed:
    slots = _slots(template)
    single_letters = slots - set(row)
    labels = letters(len(row["choices"])) if single_letters or "choices" in slots else []
    if single_letters and single_letters != set(labels):
        raise InputError(
            f"Question {row['instance_id']} has the choices {', '.join(labels)}; use $choices."
        )
    texts = dict(zip(labels, row["choices"], strict=False))
    texts |= {slot: str(row[slot]) for slot in slots & set(row)}
    texts["choices"] = lettered_list(row["choices"]) if labels else ""
    texts["question"] = row["question"]
    for slot in sorted(slots - {"question"}):  # a template that places a passage gets it once
        texts["question"] = texts["question"].removeprefix(f"{texts[slot].strip()}\n\n")

    def filled(slot: re.Match[str]) -> str:
        return "$" if slot[0] == "$$" else texts[slot[1] or slot[2] or slot[3]]

    # In one pass, so that users' text is never taken for a template.
    return Posed(_SLOT.sub(filled, template), labels, labels or list(row["choices"]))


@cache
def _slots(template: str) -> frozenset[str]:
    return frozenset(slot for forms in _SLOT.findall(template) for slot in forms if slot)


def named_templates(templates: Templates, questions: pd.DataFrame) -> dict[str, str]:
    if not isinstance(templates, Mapping):
        listed = templates if isinstance(templates, list | tuple) else [cast(str, templates)]
        templates = {f"template {number}": text for number, text in enumerate(listed, 1)}
    if not templates or not all(isinstance(text, str) for text in templates.values()):
        raise InputError("templates is a list of texts, or a dict from names to texts.")
    for name, text in templates.items():
        slots = _slots(text)
        unknown = sorted(slots - {*questions, *ascii_uppercase})
        if unknown:
            raise InputError(
                f"{name} has the unknown placeholder {unknown[0]}; "
                "use question, choices or a column."
            )
        # "Answer:" shows nothing on purpose. One that speaks of a question has lost its $.
        if not slots & {"question", "choices", "A"} and re.search(r"(?i)\bq(uestion)?\b", text):
            raise InputError(f"{name} lacks the placeholder $question, and shows no choices.")
    return dict(templates)
