"""A format: the dataset's YAML schema, read and checked."""

import random
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from string import Template
from typing import Any

import yaml

from ...errors import InputError
from ...rows import digest, repeats

NUM_VALUES = 100
STATEMENTS = ("assign_constant", "assign_reference", "assign_increment")  # by kind of assignment
FILLERS = ("filler_easy", "filler_medium", "filler_hard")
FACTS = {"num_variables", "num_values", "num_assignments", "complexity"}  # for any template
_IN_FILLER = {"filler_dots", "filler_text", "filler_index", "variable", "value"}
# For each template: the placeholders that it must use, and those that it may.
PLACEHOLDERS: dict[str, tuple[set[str], set[str]]] = {
    "task_description": (set(), {"query_variables"}),
    "answer_prompt": (set(), {"query_variables"}),
    "assign_constant": ({"target", "value"}, set()),
    "assign_reference": ({"target", "source"}, set()),
    "assign_increment": ({"target", "delta"}, {"modulus"}),
    "state_assertion": ({"variable", "value"}, set()),
    **dict.fromkeys(FILLERS, (set(), _IN_FILLER)),
}
SECTIONS = {
    "vocabulary": (
        "variables",
        "temporary_variable",
        "values",
        "variable_selection",
        "value_selection",
    ),
    "templates": tuple(PLACEHOLDERS),
    "layout": (
        "prompt_blocks",
        "block_separator",
        "instruction_separator",
        "completion_separator",
        "trailing_newline",
    ),
}
_BLOCKS = ("task_description", "program", "answer_prompt")


@dataclass(frozen=True, repr=False)
class Format:
    name: str
    templates: dict[str, dict[str, float]]  # each template's texts, with their weights
    variables: tuple[str, ...] = ()
    temporary_variable: str = ""
    values: tuple[str, ...] = ()
    variable_selection: str = "ordered"
    value_selection: str = "ordered"
    prompt_blocks: tuple[str, ...] = _BLOCKS
    block_separator: str = "\n\n"
    instruction_separator: str = " "
    completion_separator: str = " "
    trailing_newline: bool = False
    prose: tuple[str, ...] = ()  # the words behind $filler_text
    base: "Format | None" = field(default=None)  # a variant draws from its base's random stream
    recipe: str = field(default="", compare=False)  # how to make it again; rows carry this

    def __repr__(self) -> str:
        return f"Format({self.name!r})"

    @cached_property
    def fingerprint(self) -> str:
        keys = [key for key in self.__dataclass_fields__ if key not in ("base", "recipe")]
        return digest(*(getattr(self, key) for key in keys), self.base and self.base.fingerprint)[
            :16
        ]

    def texts(self, key: str) -> dict[str, float]:
        if key not in self.templates:
            hint = " The solvable family needs a -modular format." if key == STATEMENTS[2] else ""
            raise InputError(f"The format {self.name} has no {key} template.{hint}")
        return self.templates[key]

    def placeholders(self, key: str) -> set[str]:
        return {
            name for text in self.texts(key) for name in Template(text).get_identifiers()
        } - FACTS

    def pick(self, key: str, rng: random.Random) -> str:
        """One of a template's texts, as a `str.format` pattern."""
        texts = self.texts(key)
        if len(texts) == 1:
            return as_pattern(next(iter(texts)))
        return as_pattern(rng.choices(list(texts), list(texts.values()))[0])

    def fill(self, key: str, rng: random.Random, **fields: object) -> str:
        return self.pick(key, rng).format_map(fields)

    def names(self, count: int, rng: random.Random) -> list[str]:
        if len(self.variables) < count:
            raise InputError(
                f"{self.name} has {len(self.variables)} variables; a problem needs {count}."
            )
        if self.variable_selection == "sample-without-replacement":
            return rng.sample(self.variables, count)
        return list(self.variables[:count])

    def value_words(self, rng: random.Random) -> list[str]:
        if self.value_selection == "random-seven-digit":
            return [str(value) for value in rng.sample(range(1_000_000, 10_000_000), NUM_VALUES)]
        return list(self.values[:NUM_VALUES])

    def prompt(self, program: str, names: list[str], rng: random.Random, facts: dict) -> str:
        """The program's text, between the instruction and the question."""
        listed = " and ".join(names)
        if len(names) > 2:
            listed = f"{', '.join(names[:-1])}, and {names[-1]}"
        blocks = {"program": program}
        for key in ("task_description", "answer_prompt"):
            if key in self.templates:
                blocks[key] = self.fill(key, rng, query_variables=listed, **facts)
        text = self.block_separator.join(filter(None, map(blocks.get, self.prompt_blocks)))
        return f"{text}\n" if self.trailing_newline else text


@cache
def as_pattern(text: str) -> str:
    """`$name` as `{name}`: str.format is several times faster than string.Template."""
    template = Template(text)
    marked = template.substitute({name: f"\0{name}\1" for name in template.get_identifiers()})
    return marked.translate({ord("{"): "{{", ord("}"): "}}", 0: "{", 1: "}"})


def read_format(path: Path, prose: Path | None = None, content: bytes | None = None) -> Format:
    """Read a YAML format, or its `content`. `prose` replaces the filler text that it names."""
    try:
        # BaseLoader keeps 007, 1e5 and `no` as typed; the rest of YAML would make numbers of them.
        spec = yaml.load(content or path.read_bytes(), _TextLoader)
        _check_keys(spec, ("schema_version", "name", "filler_corpus_path", *SECTIONS), "the file")
        if spec.get("schema_version", "1") != "1":
            raise InputError(f"schema_version is {spec['schema_version']}; only 1 is known")
        settings: dict[str, Any] = {}
        for section, keys in SECTIONS.items():
            _check_keys(spec.get(section, {}), keys, section)
            settings |= spec.get(section, {})
        words: list[str] = []
        if spec.get("filler_corpus_path"):
            words = (
                (prose or path.parent / spec["filler_corpus_path"]).read_text("utf-8-sig").split()
            )
        return build(Format(spec.get("name") or "", {}, prose=tuple(words)), settings)
    except (ValueError, OSError, yaml.YAMLError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None


def build(start: Format, settings: dict[str, Any], **fields: Any) -> Format:
    """`start` with the schema's `settings` applied, checked."""
    _check_keys(settings, [key for keys in SECTIONS.values() for key in keys], "the format")
    templates = dict(start.templates)
    for key, setting in settings.items():
        if key in PLACEHOLDERS:
            templates[key] = _template(key, setting)
        elif key in ("variables", "values", "prompt_blocks"):
            if not isinstance(setting, list | tuple | range) or not all(
                isinstance(item, str | int) and item != "" for item in setting
            ):
                raise InputError(f"{key} must be a list of words or numbers, none of them empty")
            fields[key] = tuple(map(str, setting))
        elif key == "trailing_newline":
            if str(setting).lower() not in ("true", "false"):
                raise InputError(f"trailing_newline must be true or false, not {setting!r}")
            fields[key] = str(setting).lower() == "true"
        elif isinstance(setting, str):
            fields[key] = setting
        else:
            raise InputError(f"{key} must be text, not {setting!r}")
    form = replace(start, templates={key: t for key, t in templates.items() if t}, **fields)
    _check(form)
    return form


class _TextLoader(yaml.BaseLoader):
    """Every scalar is text, except an unquoted null; a repeated key is an error."""

    def construct_scalar(self, node: yaml.ScalarNode) -> str | None:
        empty = node.style is None and node.value in ("", "~", "null", "Null", "NULL")
        return None if empty else super().construct_scalar(node)

    def construct_mapping(
        self, node: yaml.MappingNode, deep: bool = False
    ) -> dict[Hashable, object]:
        keys = [key.value for key, _ in node.value]
        if repeats(keys):
            raise InputError(f"the key {repeats(keys)[0]!r} is given twice")
        return super().construct_mapping(node, deep)


def _check_keys(mapping: object, known: Collection[str], where: str) -> None:
    if not isinstance(mapping, dict):
        raise InputError(f"{where} must be a mapping with keys among {', '.join(known)}")
    for key in mapping:
        if key not in known:
            raise InputError(f"unknown key {key!r} in {where}; known: {', '.join(known)}")


def _template(key: str, setting: Any) -> dict[str, float]:
    if not setting:
        return {}
    try:
        options = [{"text": setting}] if isinstance(setting, str) else setting["choices"]
        texts = {option["text"] + "": float(option.get("weight", 1)) for option in options}
    except (TypeError, KeyError, ValueError):
        raise InputError(f"{key} must be text, or `choices` each with text and weight") from None
    required, optional = PLACEHOLDERS[key]
    allowed = required | optional | FACTS
    for text, weight in texts.items():
        used = set(Template(text).get_identifiers())
        if not Template(text).is_valid():
            raise InputError(f"{key} has a stray $; write $$ for a dollar sign")
        if used - allowed:
            known = ", ".join(f"${name}" for name in sorted(allowed))
            raise InputError(f"unknown placeholder ${min(used - allowed)} in {key}; known: {known}")
        if required - used:
            raise InputError(f"{key} lacks the placeholder ${min(required - used)}")
        if not weight > 0:
            raise InputError(f"{key} has a weight that is not positive")
    return texts


def _check(form: Format) -> None:
    for key in ("name", "variables", "temporary_variable"):
        if not getattr(form, key):
            raise InputError(f"{key} is missing")
    for key in ("assign_constant", "state_assertion"):
        if key not in form.templates:
            raise InputError(f"the template {key} is missing")
    for key, other in (
        ("variable_selection", "sample-without-replacement"),
        ("value_selection", "random-seven-digit"),
    ):
        if getattr(form, key) not in ("ordered", other):
            raise InputError(f"{key} is {getattr(form, key)!r}; use 'ordered' or {other!r}")
    if form.value_selection == "ordered" and len(form.values) < NUM_VALUES:
        raise InputError(f"values has {len(form.values)} entries, and needs {NUM_VALUES}")
    for words in ((*form.variables, form.temporary_variable), form.values, form.prompt_blocks):
        if repeats(words):
            raise InputError(f"{repeats(words)[0]!r} is listed twice")
    if "program" not in form.prompt_blocks or set(form.prompt_blocks) - set(_BLOCKS):
        raise InputError(f"prompt_blocks must hold program, and nothing but {', '.join(_BLOCKS)}")
    for key in set(FILLERS) & set(form.templates):
        if "filler_text" in form.placeholders(key) and not form.prose:
            raise InputError(f"{key} uses $filler_text, which needs prose in filler_corpus_path")
