"""Formats for a user's questions: a grid in the manner of FormatSpread, and templates."""

import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations, product
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple, cast

import pandas as pd

from ..errors import InputError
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
    chosen, used = [], Counter[object]()

    def traits(form: dict[str, str]) -> list[object]:
        return [*form.items(), *combinations(form.items(), 2)]

    for _ in range(size):
        chosen.append(
            best := min(left, key=lambda form: sum(used[trait] for trait in traits(form)))
        )
        left.remove(best)
        used.update(traits(best))
    return chosen


def in_grid(levels: dict[str, str], row: Row) -> Posed:
    case, separator, spacing, mark, by_label = (
        FACTORS[factor][levels[factor]] for factor in FACTORS
    )
    labels = _labels(mark, len(row["choices"]))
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
    lettered = False

    def filled(slot: re.Match[str]) -> str:  # in one pass, so that users' text is never a template
        nonlocal lettered
        if (name := slot[1] or slot[2] or slot[3]) is None:
            return "$"
        if name == "question":  # a template that places the passage itself does not get it twice
            placed = (row.get(s) for found in _SLOT.findall(template) for s in found if s != name)
            text = row[name]
            for passage in (cell for cell in placed if isinstance(cell, str)):
                text = text.removeprefix(f"{passage.strip()}\n\n")
            return str(text)
        if name != "choices" and name in row:
            return str(row[name])
        lettered, letters = True, _labels("{upper}", len(row["choices"]))
        if name == "choices":
            return "\n".join(map(". ".join, zip(letters, row["choices"], strict=True)))
        if set(letters) != {
            s for found in _SLOT.findall(template) for s in found if s and s not in row
        }:
            raise InputError(
                f"Question {row['instance_id']} has the choices {', '.join(letters)}; use $choices."
            )
        return str(row["choices"][letters.index(name)])

    text = _SLOT.sub(filled, template)
    labels = _labels("{upper}", len(row["choices"])) if lettered else []
    return Posed(text, labels, labels or list(row["choices"]))


def _labels(mark: str, count: int) -> list[str]:
    if count > len(ascii_uppercase):
        raise InputError(f"A question has {count} choices, and there are letters for 26.")
    return [
        mark.format(upper=c, lower=c.lower(), number=i)
        for i, c in enumerate(ascii_uppercase[:count], 1)
    ]


def named_templates(templates: Templates, questions: pd.DataFrame) -> dict[str, str]:
    if not isinstance(templates, Mapping):
        listed = templates if isinstance(templates, list | tuple) else [cast(str, templates)]
        templates = {f"template {number}": text for number, text in enumerate(listed, 1)}
    if not templates or not all(isinstance(text, str) for text in templates.values()):
        raise InputError("templates is a list of texts, or a dict from names to texts.")
    for name, text in templates.items():
        slots = {slot for found in _SLOT.findall(text) for slot in found if slot}
        if unknown := sorted(slots - {*questions, *ascii_uppercase}):
            raise InputError(
                f"{name} has the unknown placeholder {unknown[0]}; "
                "use question, choices or a column."
            )
        if "question" not in slots:
            raise InputError(f"{name} lacks the placeholder $question.")
    return dict(templates)
