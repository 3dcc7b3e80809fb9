"""Put questions into many formats that mean the same, in the manner of FormatSpread."""

import random
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import combinations, product
from string import ascii_uppercase
from typing import Any

import pandas as pd

from ...arguments import public
from ...columns import Row
from ...errors import InputError
from ...rows import check_rows, rename_clashes, require

Posed = tuple[
    str, list[str] | None
]  # the text up to the answer, and the labels if those are scored
FACTORS: dict[str, Row] = {
    "casing": {"Title": str.title, "UPPER": str.upper, "lower": str.lower},
    "separator": {"colon": ": ", "colon, newline": ":\n", "dash": " - ", "two colons": ":: "},
    "spacing": {"newline": "\n", "blank line": "\n\n", "space": " "},
    "labels": {"A.": "{upper}.", "(A)": "({upper})", "a)": "{lower})", "1.": "{number}."},
    "scored": {"label": True, "text": False},
}
MAX_ROWS = 5_000_000
_ADDED = ("formatter", "prefix", "row_joiner", "bare_prefix", "bare_choices")
_SLOT = re.compile(r"\$\$|\$\{(\w+)\}|\$([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\}")


@public
def reformat(
    questions: pd.DataFrame,
    templates: Mapping[str, str] | Sequence[str] | str | None = None,
    size: int | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Rows: each question in every template, or in `size` (16) formats of a built-in grid.

    A template holds `$question`, and may hold any other column. With `$choices`, or `$A`, `$B`, …,
    it lists the choices and the letter is scored; without, the choice's text is.
    """
    require(questions, ["instance_id", "question", "choices", "correct_choice_index"])
    check_rows(questions.assign(formatter="a question", prefix=questions.question))
    if templates is not None and size is not None:
        raise InputError("size= samples the built-in grid, and does not go with templates.")
    formats: dict[str, tuple[Callable[[Row], Posed], dict[str, str]]]
    if templates is None:
        formats = {
            " | ".join(own.values()): (partial(_in_grid, own), own)
            for own in _grid(size or 16, seed)
        }
    else:
        formats = {
            name: (partial(_in_template, text), {})
            for name, text in _named(templates, questions).items()
        }
    if len(formats) * len(questions) > MAX_ROWS:
        raise InputError(
            f"That is {len(formats) * len(questions):,} rows; the limit is {MAX_ROWS:,}."
        )
    records, parts = questions.to_dict("records"), []
    kept = rename_clashes(questions, [*_ADDED, *FACTORS] if templates is None else _ADDED)
    for name, (pose, levels) in formats.items():
        texts, labels = zip(*map(pose, records), strict=True)
        prefixes = [text.rstrip() for text in texts]
        # Closing white space belongs with the answer's first token.
        joiners = [text[len(prefix) :] or " " for text, prefix in zip(texts, prefixes, strict=True)]
        scored = [own or list(row["choices"]) for own, row in zip(labels, records, strict=True)]
        own = {"prefix": prefixes, "choices": scored, "row_joiner": joiners}
        parts.append(
            kept.assign(
                formatter=name,
                **own,
                bare_prefix=kept.question,
                bare_choices=kept.choices,
                **levels,
            )
        )
    return pd.concat(parts, ignore_index=True)


def _grid(size: int, seed: int) -> list[dict[str, str]]:
    """Each next format repeats the fewest levels and pairs of levels, so factors stay apart."""
    left = [dict(zip(FACTORS, levels, strict=True)) for levels in product(*FACTORS.values())]
    if size > len(left):
        raise InputError(f"The grid has {len(left)} formats; not {size}.")
    random.Random(seed).shuffle(left)
    chosen, used = [], Counter[Any]()

    def traits(form: dict[str, str]) -> list[Any]:
        return [*form.items(), *combinations(form.items(), 2)]

    for _ in range(size):
        chosen.append(
            best := min(left, key=lambda form: sum(used[trait] for trait in traits(form)))
        )
        left.remove(best)
        used.update(traits(best))
    return chosen


def _in_grid(levels: dict[str, str], row: Row) -> Posed:
    case, separator, spacing, mark, by_label = (
        FACTORS[factor][levels[factor]] for factor in FACTORS
    )
    labels = _labels(mark, len(row["choices"]))
    listed = map(" ".join, zip(labels, row["choices"], strict=True))
    text = spacing.join(
        [case("question") + separator + row["question"], *listed, case("answer") + separator]
    )
    return text, [
        label if label[0] == "(" else label[:-1] for label in labels
    ] if by_label else None


def _in_template(template: str, row: Row) -> Posed:
    lettered = False

    def filled(slot: re.Match[str]) -> str:  # in one pass, so that users' text is never a template
        nonlocal lettered
        if (name := slot[1] or slot[2] or slot[3]) is None:
            return "$"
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
    return text, _labels("{upper}", len(row["choices"])) if lettered else None


def _labels(mark: str, count: int) -> list[str]:
    if count > len(ascii_uppercase):
        raise InputError(f"A question has {count} choices, and there are letters for 26.")
    return [
        mark.format(upper=c, lower=c.lower(), number=i)
        for i, c in enumerate(ascii_uppercase[:count], 1)
    ]


def _named(templates: Any, questions: pd.DataFrame) -> dict[str, str]:
    if not isinstance(templates, Mapping):
        listed = templates if isinstance(templates, list | tuple) else [templates]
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
