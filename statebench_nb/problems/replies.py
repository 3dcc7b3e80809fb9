"""Read a model's own words back into an answer. Only an explicit one counts."""

import re
from collections.abc import Callable
from functools import cache

from ..rows import Row, bare, text_in
from .parse import readers
from .posing import gist, right_choice
from .reply_values import by_values, value_patterns

OUTCOMES = ("right", "wrong", "unreadable")
_CUE = (
    r"(?:\b(?:the |my )?(?P<final>final )?(?:(?:correct )?answer|correct (?:option|choice))"
    r"(?: is\b:?| *:)|答案是[:：]?)\s*"
)
# What may follow a stated answer: the end of its sentence, or a reason.
_END = r"(?= *(?:$|[\n。]|[.!](?!\S)|,? (?:because|since)\b))"
_CLAUSE_BREAK = r"[.!?,;:\n]"


def reply_reader() -> Callable[[Row], str]:
    """A function from a row with `generated` to its outcome."""
    reader_for = readers()
    patterns_for = cache(value_patterns)

    def outcome(row: Row) -> str:
        right = right_choice(bare(row))
        is_statebench = bool(text_in(row, "source_example_id") or text_in(row, "format_hash"))
        choice = picked(row) if _labels(row) or not is_statebench else None
        if choice is not None:
            return "right" if bare(row)["choices"][choice] == right else "wrong"
        if not is_statebench:
            return "unreadable"
        reader = reader_for(row)
        patterns = patterns_for(reader)
        if _copies_the_prompt(row) and not patterns.word_for_word:
            return "unreadable"
        return by_values(_answering_part(row), dict(reader.answer(right)), patterns)

    return outcome


def picked(row: Row) -> int | None:
    """The choice that follows "The answer is", or that has the first or last line to itself."""
    text = _answering_part(row).strip()
    patterns = _ways_to_name(row)
    only_names_one = any(re.fullmatch(rf"{pattern}[.!]?", text) for pattern in patterns)
    if _copies_the_prompt(row) and not only_names_one:
        return None

    def named(phrase: str, end: str) -> list[int]:
        return [at for at, pattern in enumerate(patterns) if re.match(pattern + end, phrase)]

    # A claim is the choices that one statement could mean.
    lines = [named(line.strip(), r"[.!]?$") for line in text.split("\n") if line.strip()]
    on_any_line = sorted(set().union(*lines))  # several of them are only the options repeated
    claims = [line for line in lines[:1] + lines[-1:] if line and line == on_any_line]
    after_last_claim = "" if lines and lines[-1] in claims else text.partition("\n")[2]
    for cue in re.finditer(_CUE, text, re.I):
        before = re.split(r"[.!?\n]", text[: cue.start()])[-1]
        if not re.fullmatch(r"(?i)\W*(?:(?:so|thus|therefore|hence)\W*)?", before):
            continue
        rest = text[cue.end() :]
        claim = named(rest, _END)
        after_label = re.match(r"\W*\w\W+(.*)", rest)  # "A. Jupiter" may name two choices
        if claim and after_label:
            claim += named(after_label[1], r"[.!]?$")
        claims = [claim] if cue["final"] else [*claims, claim]
        after_last_claim = rest
    texts = {bare(row)["choices"][at] for claim in claims for at in claim}
    if len(texts) != 1 or not all(claims):
        return None
    # An answer is in doubt if another choice then opens or closes a clause.
    others = [
        way for way, own in zip(patterns, bare(row)["choices"], strict=True) if own not in texts
    ]
    for way in others:
        opens = rf"(?:^|{_CLAUSE_BREAK}) *{way}(?!\w)"
        closes = rf"(?<![\w'’]){way} *(?:$|{_CLAUSE_BREAK})"
        if re.search(f"{opens}|{closes}", after_last_claim):
            return None
    return claims[0][0]


def _copies_the_prompt(row: Row) -> bool:
    return gist(row["generated"]) in gist(text_in(row, "prefix"))


def _ways_to_name(row: Row) -> list[str]:
    """For each choice, a pattern for its text, its label, or both."""
    texts = [_without_markup(choice).strip().rstrip(".") for choice in bare(row)["choices"]]
    case = "" if len({text.lower() for text in texts}) < len(set(texts)) else "i"
    ways = [f"(?{case}:{re.escape(text)})" for text in texts]
    for at, label in enumerate(_labels(row)):
        mark = rf"(?i:(?:option |choice )?[(\[]?{re.escape(label)}[)\]]?)"
        ways[at] = rf"(?:{mark}[.,:]? +\(?{ways[at]}\)?|{mark}|{ways[at]})"
    return ways


def _answering_part(row: Row) -> str:
    """The reply without its reasoning, its markup, and any problem that it copies or makes up."""
    text = row["generated"]
    text = re.split(r"</think(?:ing)?>|\[/THINK\]|assistantfinal|final<\|message\|>", text)[-1]
    text = re.split(r"<think(?:ing)?>|\[THINK\]|\A(?:<\|channel\|>)?analysis(?=[A-Z<])", text)[0]
    text = re.split(r"(?i)(?<=\S)\s*\n\W*(?:question|q|problem|user) ?\d*\W{0,2} ?[:-]", text)[0]
    prompt = text_in(row, "prefix").strip()
    if "\n" in prompt:  # which may list the choices, or hold solved examples
        text = text.replace(prompt, "\n")
    if row.get("cut_off") is True:
        text = re.sub(r"\w+\Z", "…", text)  # its last word may be half a number
    return _without_markup(
        re.sub(r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}", r"\nFinal answer: \1\n", text)
    )


def _without_markup(text: str) -> str:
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
