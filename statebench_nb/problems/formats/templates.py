"""What a format's templates say about it, before any model has read it."""

import random
import re
from collections.abc import Iterable
from string import Template

import pandas as pd

from ...errors import InputError
from ...rows import Row
from .schema import Format
from .wording import FormatLike, Wording, find_format, format_list

_TEXTS = {
    "instruction": "task_description",
    "statement": "assign_constant",
    "question": "answer_prompt",
    "answer": "state_assertion",
}
_SLOT = r"\$\{?(?:name|value)\b\}?"


def templates(formats: FormatLike | Iterable[FormatLike], wording: Wording = None) -> pd.DataFrame:
    """One row for each format: its texts with `$name` and `$value`, its words and its order.

    Args:
        formats: Built-in names, YAML files or variants.
        wording: None for ours, "hub", or a folder of the dataset's format files.

    >>> sb.templates("spreadsheet-cells").statement[0]
    'Enter $value in $name.'
    """
    return pd.DataFrame(_described(find_format(spec, wording)) for spec in format_list(formats))


def _described(form: Format) -> Row:
    texts = {column: _text(form, key) for column, key in _TEXTS.items()}
    statement = texts["statement"]
    answer = texts["answer"]
    names = [*form.variables, form.temporary_variable]
    values = form.value_words(random.Random(0))
    example = Template(f"{statement}  …  {answer}").safe_substitute(name=names[1], value=values[97])
    return {
        "formatter": form.name,
        "example": example,
        **texts,
        "between": re.split(_SLOT, statement)[1],
        "name_first_in_statement": _name_leads(statement),
        "name_first_in_answer": _name_leads(answer),
        "word_for_word": statement == answer,
        "names": names,
        "values": values,
    }


def answer_leads_with_name(form: Format) -> bool:
    return _name_leads(_text(form, "state_assertion"))


def _name_leads(text: str) -> bool:
    return "name" in re.findall(_SLOT, text)[0]


def _text(form: Format, key: str) -> str:
    [text, *others] = form.templates.get(key) or [""]
    if others:
        raise InputError(f"{form.name} has several texts for {key}, and so no single template.")
    return re.sub(r"(?<=\$)(\{?)(?:target|variable)\b", r"\1name", text)
