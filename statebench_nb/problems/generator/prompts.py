"""Turn one trace into a prompt and its choices, in one format."""

import random
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count, cycle, islice

from ...rows import Row
from ..formats.schema import NUM_VALUES, STATEMENTS, Format
from .plan import Filler, stream
from .traces import COPY, Assignment, State, Trace


def write_prompt(
    trace: Trace, wrong: list[State], form: Format, filler: Filler, source_id: str
) -> Row:
    """The columns of a row that depend on its format."""
    base = form.base or form
    rng = stream("surface", source_id, base.name)
    # What a variant or a weighted template draws must not move the base's filler or choices.
    variant_rng = stream("variant", source_id, base.name)
    n = len(trace.final_state) - 1
    names = base.names(n, rng)
    values = base.value_words(rng)
    if (form.variables, form.variable_selection) != (base.variables, base.variable_selection):
        names = form.names(n, variant_rng)
    if (form.values, form.value_selection) != (base.values, base.value_selection):
        values = form.value_words(variant_rng)
    names.append(form.temporary_variable)
    facts = {"num_variables": n, "num_values": NUM_VALUES, "complexity": trace.family}
    facts["num_assignments"] = len(trace.assignments)

    @cache  # a trace repeats itself
    def statement(pattern: str, step: Assignment) -> str:
        return pattern.format(
            target=names[step.target],
            source=names[step.argument] if step.kind == COPY else "",
            value=values[step.argument],
            delta=step.argument,
            modulus=NUM_VALUES,
            **facts,
        )

    lines = [statement(form.pick(STATEMENTS[s.kind], variant_rng), s) for s in trace.assignments]
    program = form.instruction_separator.join(lines)
    filler_count = 0
    if filler:
        level, proportion = filler
        others = len(lines) + 1 + ("answer_prompt" in base.templates)
        filler_count = max(1, round(others * proportion / (1 - proportion)))
        width = round(sum(map(len, lines)) / len(lines))
        notes = _filler(form, f"filler_{level}", width, names, values, rng, variant_rng, facts)
        program = "\n".join(_interleave(lines, list(islice(notes, filler_count)), rng))
    prefix = form.prompt(program, names, variant_rng, facts)

    # One pattern for each register across all answers, or the phrasing would tell them apart.
    patterns = [form.pick("state_assertion", variant_rng) for _ in names]
    answers = [
        form.completion_separator.join(
            pattern.format(variable=name, value=values[value], **facts)
            for pattern, name, value in zip(patterns, names, state, strict=True)
        )
        for state in (trace.final_state, *wrong)
    ]
    choices = answers.copy()
    rng.shuffle(choices)
    return {
        "prefix": prefix,
        "choices": choices,
        "correct_choice_index": choices.index(answers[0]),
        "completion": answers[0],
        "incorrect_completions": answers[1:],
        "filler_distraction": filler[0] if filler else "none",
        "filler_proportion": filler[1] if filler else 0.0,
        "num_filler_lines": filler_count,
        "surface_variables": names,
        "surface_values": values,
    }


def _filler(
    form: Format,
    key: str,
    width: int,
    names: list[str],
    values: list[str],
    rng: random.Random,
    variant_rng: random.Random,
    facts: dict[str, object],
) -> Iterator[str]:
    uses = form.placeholders(key)
    # The benchmark draws a name and a value even for some templates that show neither.
    draws = uses != {"filler_dots"} and ("filler_text" not in uses or uses & {"variable", "value"})
    prose = _prose_lines(form.prose, width, rng)
    for index in count(1):
        fields: dict[str, object] = {"filler_dots": "." * width, "filler_index": index}
        if "filler_text" in uses:
            fields["filler_text"] = next(prose)
        if draws:
            fields |= {"variable": rng.choice(names), "value": rng.choice(values)}
        yield form.fill(key, variant_rng, **fields, **facts)


def _prose_lines(words: Sequence[str], width: int, rng: random.Random) -> Iterator[str]:
    following = islice(cycle(words), rng.randrange(len(words)), None)
    line = next(following)
    for word in following:
        if len(line) + 1 + len(word) > width:
            yield line
            line = word
        else:
            line += " " + word


def _interleave(statements: list[str], notes: list[str], rng: random.Random) -> list[str]:
    total = len(statements) + len(notes)
    slots = set(rng.sample(range(total), len(statements)))
    statement = iter(statements)
    note = iter(notes)
    return [next(statement if slot in slots else note) for slot in range(total)]
