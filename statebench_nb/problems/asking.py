"""The same problems, put as a chat, after solved examples, or with lettered choices."""

import json
import re
from collections.abc import Callable, Hashable
from string import ascii_uppercase

import pandas as pd

from ..errors import InputError
from ..rows import Row, check_rows, digest, in_every_format, optional, whole
from .formats.wording import written_in
from .generator.plan import sources
from .generator.regenerate import render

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
    r"|^\W*(?:all|none|both) (?:of )?above"
)


def ask(
    rows: pd.DataFrame,
    chat: bool = False,
    shots: int = 0,
    lettered: bool = False,
    seed: int = 0,
    rotate: int = 0,
) -> pd.DataFrame:
    """The same problems put another way, which the column `asked` names.

    Args:
        rows: A table of prompts and choices.
        chat: Have each model apply its own chat template.
        shots: Put this many solved problems first.
        lettered: List the choices, and score the letter.
        seed: Chooses the solved problems.
        rotate: Move each lettered choice this many places on.

    >>> sb.ask(rows, lettered=True).choices.iloc[0]
    ['A', 'B', 'C', 'D', 'E']
    """
    rows = check_rows(rows)
    whole(0, shots=shots, seed=seed, rotate=rotate)
    if set(optional(rows, "asked", "plain")) != {"plain"}:
        raise InputError(
            "These rows have been asked already. Ask the plain ones, with every option."
        )
    if lettered and rows.choices.map(len).max() > 26:
        raise InputError("lettered=True needs at most 26 choices.")
    if lettered and any(optional(rows, "choices_listed")):
        raise InputError(
            "These prompts list their choices already. To move those, use reformat(orders=…)."
        )
    if rotate and not lettered:
        raise InputError("rotate moves the choices among their letters; it needs lettered=True.")
    if "logliks" in rows:
        raise InputError("These are scores. Ask the rows, and score the result.")
    for row in rows.to_dict("records") if rotate else ():
        if any(speaks_of_others(row["prefix"], row["choices"])):
            raise InputError(
                f"A choice of {row['instance_id']} speaks of the others, as 'None of the above' "
                "does, and would mean something else once moved. Leave such problems out."
            )
    ways = {
        "chat": chat,
        f"{shots} shot{'s' * (shots != 1)}": shots,
        f"seed {seed}": shots and seed,
    }
    ways |= {"lettered": lettered, f"rotated {rotate}": rotate}
    if not (label := ", ".join(way for way, used in ways.items() if used)):
        return rows.assign(asked="plain", ask_spec=None)

    examples_for, changes = _examples(rows, shots, seed), []
    for row, joiner in zip(
        rows.to_dict("records"), optional(rows, "row_joiner", "\n"), strict=True
    ):
        *solved, own = (_posed(r, lettered, rotate) for r in (*examples_for(row), row))
        pairs = [(r["prefix"], r["choices"][int(r["correct_choice_index"])]) for r in solved]
        if chat:
            roles = ("user", "assistant")
            turns = [
                {"role": r, "content": t}
                for pair in pairs
                for r, t in zip(roles, pair, strict=True)
            ]
            own |= {"chat_turns": json.dumps(turns), "row_joiner": ""}  # the template joins them
        else:
            own["row_joiner"] = joiner = " " if lettered else joiner
            own["prefix"] = "\n\n".join([*map(joiner.join, pairs), own["prefix"]])
        changes.append(own)
    spec = {"chat": bool(chat), "shots": int(shots), "lettered": bool(lettered)}
    spec |= {"seed": int(seed), "rotate": int(rotate)}
    changed = {column: [change[column] for change in changes] for column in changes[0]}
    kept = rows.drop(columns="token_length", errors="ignore")
    return kept.assign(**changed, asked=label, ask_spec=json.dumps(spec))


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


def _posed(row: Row, lettered: bool, rotate: int) -> Row:
    prefix, choices, right = row["prefix"], list(row["choices"]), int(row["correct_choice_index"])
    bare = {
        "bare_prefix": row.get("bare_prefix", prefix),
        "bare_choices": row.get("bare_choices", choices),
    }
    if lettered:
        n = len(choices)
        texts, choices = [choices[(i - rotate) % n] for i in range(n)], list(ascii_uppercase[:n])
        listed = "\n".join(f"{letter}. {text}" for letter, text in zip(choices, texts, strict=True))
        prefix, right = f"{prefix}\n\n{listed}\nAnswer:", (right + rotate) % n
        bare |= {"bare_choices": texts, "choices_listed": True}
    return {"prefix": prefix, "choices": choices, "correct_choice_index": right} | bare


def _examples(rows: pd.DataFrame, shots: int, seed: int) -> Callable[[Row], list[Row]]:
    """A function that gives a row's examples: the same problems in every format, never its own."""
    if not shots:
        return lambda _: []
    regenerated = {"format_hash", "source_example_id"} <= set(rows)
    column = "source_example_id" if regenerated else "instance_id"
    if regenerated:  # the shortest problems with four variables, whatever the sample
        ids = [
            k
            for k, s in sources().items()
            if (s.design, s.num_variables, s.extra_assignments) == (1, 4, 8)
        ]
    else:
        ids = list(in_every_format(rows).instance_id.unique())
    if shots >= len(ids):
        raise InputError(f"There are problems for {len(ids) - 1} shots at most; not for {shots}.")
    chosen = sorted(ids, key=lambda name: digest("shots", seed, name))
    if not regenerated:  # a question may be in the file twice, under two ids
        text = rows.get("bare_prefix", rows.prefix).groupby(rows.instance_id).min()
        same = text.map(lambda prompt: " ".join(prompt.casefold().split()))
        chosen = list(same[chosen].drop_duplicates().index)
        if shots >= len(chosen):
            raise InputError(
                f"There are only {len(chosen)} different questions, too few for {shots} shots."
            )
    chosen = chosen[: shots + 1]  # one spare
    found: dict[Hashable, dict[Hashable, Row]] = {}

    def kind(row: Row) -> Hashable:
        return (
            (*written_in(row), row["complexity"], str(row.get("vary")), str(row.get("query")))
            if regenerated
            else (row["formatter"], str(row.get("order")))
        )

    for row in () if regenerated else rows[rows.instance_id.isin(chosen)].to_dict("records"):
        found.setdefault(kind(row), {})[row[column]] = row

    def examples(row: Row) -> list[Row]:
        if kind(row) not in found:
            alike = render(pd.DataFrame([row | {column: name} for name in chosen]), filler=None)
            found[kind(row)] = dict(zip(chosen, alike.to_dict("records"), strict=True))
        others = (
            n for n in chosen if (n != row[column] if regenerated else same[n] != same[row[column]])
        )
        return [found[kind(row)][name] for name in others][:shots]

    return examples
