"""Read a model's own words back into an answer: right, wrong, or unreadable.

A wrong reading is worse than none, so whatever could mean two things is unreadable.
"""

import re
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from ...analysis.grading import choices_are_listed
from ...columns import Row
from ...problems.reading import readers
from ...rows import bare, optional, refuse_rows, require
from .picks import picked
from .values import by_values, value_patterns

OUTCOMES = ("right", "wrong", "unreadable")


def reply_reader() -> Callable[[Row], str]:
    """A function from a row with `generated` to its outcome."""
    reader_for, patterns_for = readers(), cache(value_patterns)

    def outcome(row: Row) -> str:
        choices, right = list(bare(row)["choices"]), int(row["correct_choice_index"])
        of_values = isinstance(row.get("source_example_id"), str)
        if (not of_values or _labels(row)) and (at := _picked(row)) is not None:
            return "right" if choices[at] == choices[right] else "wrong"
        if not of_values:
            return "unreadable"
        truth = dict((reader := reader_for(row)).answer(choices[right]))
        return by_values(_answering_part(row), truth, patterns_for(reader))

    return outcome


def _picked(row: Row) -> int | None:
    texts = [_undressed(choice).strip().rstrip(".") for choice in bare(row)["choices"]]
    return picked(_answering_part(row), texts, _labels(row), row.get("cut_off") is True)


def _answering_part(row: Row) -> str:
    """The reply without its reasoning, its dress, and any further problem that it makes up."""
    text = re.split(
        r"</think(?:ing)?>|\[/THINK\]|assistantfinal|final<\|message\|>", row["generated"]
    )[-1]
    text = re.split(r"<think(?:ing)?>|\[THINK\]|\A(?:<\|channel\|>)?analysis(?=[A-Z<])", text)[0]
    text = re.split(r"(?i)(?<=\S)\s*\n\W*(?:question|q|problem|user) ?\d*\W{0,2} ?[:-]", text)[0]
    if row.get("cut_off") is True:
        text = re.sub(r"\w+\Z", "…", text)  # its last word may be half a number
    return _undressed(re.sub(r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}", r"\nFinal answer: \1\n", text))


def _undressed(text: str) -> str:
    """Without Markdown's and LaTeX's marks."""
    text = re.sub(r"\\(?:text\w*|math\w+)\{([^{}]*)\}", r"\1", text)
    text = re.sub(r"<answer>", "\nFinal answer: ", text)
    return re.sub(r"(?m)[*`\"“”$]|\\[()\[\]]|</answer>|^ *(?:#+|>|-|•) +|\b__?|__?\b", "", text)


def _labels(row: Row) -> list[str]:
    """What the prompt lists its choices by, if it does."""
    texts = list(bare(row)["choices"])
    if list(row["choices"]) != texts:
        return [label.strip("().[]: ") for label in row["choices"]]
    listed = (rf"(?<!\S)\(?([A-Za-z]|\d+)[.)] {re.escape(text)}(?!\S)" for text in texts)
    found = [re.findall(pattern, row.get("prefix") or "")[-1:] for pattern in listed]
    return [label for [label] in found] if all(found) else []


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
    answers = pd.Series(pd.NA, named.index, "Int64")
    if "generated_outcome" not in scores and "generated" in scores:
        for at in np.flatnonzero(choices_are_listed(scores)):
            answers[at] = _picked(rows[at])
    nothing = {"answer": answers, "tie": False, "chance": np.nan}
    return pd.DataFrame(
        {"correct": named == "right", "unreadable": named == "unreadable"} | nothing
    )
