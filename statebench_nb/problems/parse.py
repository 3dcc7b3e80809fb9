"""Read a prompt and its choices back into statements, with no help from the generator."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from string import Formatter

from ..errors import InputError
from ..rows import Row
from .formats.schema import FACTS, FILLERS, STATEMENTS, Format, as_pattern
from .formats.wording import FormatLike, RowFormat, find_format, format_list, format_of, recover

Formats = FormatLike | Iterable[FormatLike] | None


def readers(formats: Formats = None) -> Callable[[Row], "Reader"]:
    """A function that finds a row's reader. `formats` are those that were rendered elsewhere."""
    given = [find_format(spec, None) for spec in format_list(formats)] if formats else []
    by_name = {form.name: form for form in given}

    @cache
    def reader(was: RowFormat) -> Reader:
        if was.name in by_name:
            return Reader(by_name[was.name])
        try:
            return Reader(find_format(*recover(was)))
        except OSError:  # both wordings share their syntax, so a built-in format reads either
            return Reader(find_format(was.name, None))

    return lambda row: reader(format_of(row))


class Reader:
    """A format's templates, turned into regular expressions."""

    def __init__(self, form: Format) -> None:
        self.form = form
        self.names = (*form.variables, form.temporary_variable)
        self.fields = dict.fromkeys(("target", "source", "variable"), _word(self.names))
        self.fields |= dict.fromkeys(("delta", "modulus", "filler_index", *FACTS), r"\d+")
        self.fields |= {"value": _word(form.values), "filler_dots": r"\.+", "complexity": r"[\w-]+"}
        self.fields |= dict.fromkeys(("filler_text", "query_variables"), r"[^\n]+")

        self.assignments = self._compile(STATEMENTS, rf"\n|{re.escape(form.instruction_separator)}")
        self.assertions = self._compile(["state_assertion"], re.escape(form.completion_separator))
        prose = [
            k for k in FILLERS if k in form.templates and "filler_text" in form.placeholders(k)
        ]
        self.notes = self._compile([key for key in FILLERS if key not in prose], r"\n")
        self.prose = self._compile(prose, r"\n")
        # Prose matches any line, so a damaged statement must be told from it by how it opens.
        openings = (t.partition("$")[0] for k in STATEMENTS for t in form.templates.get(k, ()))
        self.openings = tuple(opening for opening in openings if len(opening) > 15)

        def block(key: str) -> str:
            if key == "program":
                return r"(?P<program>(?s:.+?))"
            known = [self._pattern(text, capture=False) for text in form.templates[key]]
            return "(?:" + "|".join([*known, r"[^\n]+"]) + ")"  # prose differs between wordings

        keys = [key for key in form.prompt_blocks if key == "program" or key in form.templates]
        self.prompt = re.compile(re.escape(form.block_separator).join(map(block, keys)) + r"\n?")

    def statements(self, prefix: object) -> Iterator[dict[str, str]]:
        blocks = self.prompt.fullmatch(prefix) if isinstance(prefix, str) else None
        if not blocks:
            raise InputError(f"unreadable prompt: it is not laid out as {self.form.name}")
        text = blocks["program"]
        at = 0
        while at < len(text):
            note = _match(self.notes, text, at)
            assignment = None if note else self._assignment(text, at)
            if assignment:
                yield assignment.groupdict()
            line = note or assignment or self._prose(text, at)
            if not line:
                raise InputError(f"unreadable prompt at {text[at : at + 60]!r}")
            at = line.end()

    def _assignment(self, text: str, at: int) -> re.Match[str] | None:
        """`a <- b;` fits the pattern of a constant too; it is a copy if b is a variable."""
        matches = list(filter(None, (pattern.match(text, at) for pattern in self.assignments)))
        copies = [match for match in matches if match.groupdict().get("source") in self.names]
        return next(iter(copies or matches), None)

    def _prose(self, text: str, at: int) -> re.Match[str] | None:
        return None if text.startswith(self.openings, at) else _match(self.prose, text, at)

    def claims(self, choice: object) -> Iterator[re.Match[str]]:
        """Each assertion in a choice, with the groups `variable` and `value`."""
        text = str(choice)
        at = 0
        while at < len(text):
            claim = _match(self.assertions, text, at)
            if not claim:
                raise InputError(f"unreadable choice at {text[at : at + 60]!r}")
            yield claim
            at = claim.end()

    def answer(self, choice: object) -> list[tuple[str, str]]:
        return [(claim["variable"], claim["value"]) for claim in self.claims(choice)]

    def _compile(self, keys: Iterable[str], separator: str) -> list[re.Pattern[str]]:
        texts = dict.fromkeys(text for key in keys for text in self.form.templates.get(key, ()))
        return [re.compile(rf"{self._pattern(text)}(?:{separator}|\Z)") for text in texts]

    def _pattern(self, template: str, capture: bool = True) -> str:
        pattern = ""
        seen = set()
        for literal, name, _, _ in Formatter().parse(as_pattern(template)):
            pattern += re.escape(literal)
            if name and not capture:
                pattern += f"(?:{self.fields[name]})"
            elif name:
                pattern += f"(?P={name})" if name in seen else f"(?P<{name}>{self.fields[name]})"
                seen.add(name)
        return pattern


def _word(vocabulary: Iterable[str]) -> str:
    """Any single word, or one of the vocabulary's longer names."""
    phrases = [word for word in vocabulary if not re.fullmatch(r"\w+", word)]
    return "|".join([*map(re.escape, sorted(phrases, key=len, reverse=True)), r"\w+"])


def _match(patterns: list[re.Pattern[str]], text: str, at: int) -> re.Match[str] | None:
    for pattern in patterns:
        found = pattern.match(text, at)
        if found:
            return found
    return None
