"""Find formats by name, path or wording, and derive variants of them."""

import base64
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError, NotFound
from ...rows import Row, listed, repeats, text_in
from ..hub import format_file
from .schema import Format, build, read_format

BUILT_IN = Path(__file__).parent
POOL_FORMATS = ("ruler", "spreadsheet-cells", "integer-code")
FORMATS = (*POOL_FORMATS, "cube-painting", "status-lights", "people-in-rooms")
Wording = str | Path | None


@dataclass(frozen=True)
class Variant:
    """Changes to a format, applied in whichever wording it is rendered."""

    base: "FormatLike"
    name: str
    changes: dict[str, object]


@dataclass(frozen=True)
class _File:
    """A YAML format as it was when its rows were rendered."""

    path: str
    content: str  # in base 64


FormatLike = str | Path | Variant | _File


def variant(base: FormatLike, name: str, **changes: object) -> Variant:
    """A format with some of its keys changed. Its filler's places and its choices' order stay.

    Args:
        base: The format to start from.
        name: The new one's name.
        changes: Any keys of a format file, such as `assign_constant`.

    >>> mine = sb.variant("spreadsheet-cells", "mine", assign_constant="$target gets $value.")
    >>> sb.render(rows, mine, filler=None).formatter[0]
    'mine'
    """
    changed = Variant(base, name, changes)
    find_format(changed, None)  # a mistyped key should fail here, where it was typed
    return changed


def format_list(formats: FormatLike | Iterable[FormatLike]) -> list[FormatLike]:
    specs = listed(formats)
    if not specs:
        raise InputError("Name at least one format.")
    return specs


def is_built_in(name: object) -> bool:
    return name in _built_in_names()


@cache
def _built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.yaml"))


def wording_label(wording: Wording) -> str:
    return "built-in" if wording in (None, "built-in") else "published"


def find_formats(formats: FormatLike | Iterable[FormatLike], wording: Wording) -> list[Format]:
    forms = [find_format(spec, wording) for spec in format_list(formats)]
    repeated = repeats(form.name for form in forms)
    if repeated:
        raise InputError(f"Two formats are called {repeated[0]!r}; each needs its own name.")
    return forms


def find_format(spec: FormatLike, wording: Wording) -> Format:
    """The format, with a `recipe` from which `recover` can make it again."""
    if not isinstance(spec, FormatLike):
        raise InputError(f"A format is a name, a YAML file's path or a variant; not {spec!r:.60}.")
    recipe: dict[str, Any]
    if isinstance(spec, Variant):
        base = find_format(spec.base, wording)
        form = build(base, spec.changes, name=spec.name, base=base.base or base)
        recipe = json.loads(base.recipe)
        recipe["variants"] = [*recipe.get("variants", ()), [spec.name, spec.changes]]
        return replace(form, recipe=json.dumps(recipe, default=list))
    if isinstance(spec, str) and not spec.lower().endswith((".yaml", ".yml")):
        form = _named(spec, wording)
        recipe = {"name": spec}
    else:
        file = spec if isinstance(spec, _File) else _file_at(spec)
        form = read_format(Path(file.path), None, base64.b64decode(file.content))
        recipe = {"file": vars(file)}
    if wording == "hub":
        recipe["wording"] = "hub"
    elif wording_label(wording) == "published":
        recipe["wording"] = str(Path(str(wording)).expanduser().absolute())
    return replace(form, recipe=json.dumps(recipe))


def _file_at(typed: str | Path) -> _File:
    path = Path(typed).expanduser().absolute()
    if not path.is_file():
        raise InputError(f"There is no file {typed}.")
    return _File(str(path), base64.b64encode(path.read_bytes()).decode())


class RowFormat(NamedTuple):
    """All that a row says of its format."""

    name: str
    fingerprint: str
    recipe: str
    published: bool


def format_of(row: Row) -> RowFormat:
    fingerprint = text_in(row, "format_hash")
    recipe = text_in(row, "format_spec") if fingerprint else ""
    return RowFormat(str(row["formatter"]), fingerprint, recipe, row.get("wording") == "published")


def recover(was: RowFormat) -> tuple[FormatLike, Wording]:
    """The format and wording that a row was rendered in, checked against its `format_hash`."""
    recipe: dict[str, Any] = json.loads(was.recipe) if was.recipe else {"name": was.name}
    spec: FormatLike = _File(**recipe["file"]) if "file" in recipe else recipe["name"]
    for name, changes in recipe.get("variants", ()):
        spec = Variant(spec, name, changes)
    wording = recipe.get("wording")
    wording_is_unknown = was.published and not was.recipe
    if not was.fingerprint or wording_is_unknown:
        return spec, wording
    try:
        same = find_format(spec, wording).fingerprint == was.fingerprint
    except NotFound:  # its wording is elsewhere, which says nothing of the format
        raise
    except ValueError:
        same = False
    if not same:
        raise InputError(
            f"The format_hash of these rows is not that of the {was.name} known here. Pass the "
            "variant or YAML file that made them, as formats=."
        )
    return spec, wording


def _named(spec: str, wording: Wording) -> Format:
    if wording_label(wording) == "built-in":
        return _built_in(spec)
    if wording == "hub":
        path = format_file(spec)
    else:
        folder = Path(str(wording)).expanduser()
        path = (folder / "formats" if (folder / "formats").is_dir() else folder) / f"{spec}.yaml"
        if not path.is_file():
            raise NotFound(
                f"There is no {path}. `wording` is 'built-in', 'hub', or a folder that holds "
                "the dataset's formats/*.yaml."
            )
    # The essay behind ruler's filler is not published with the dataset.
    return read_format(path, prose=BUILT_IN / "prose.txt" if spec == "ruler" else None)


@cache
def _built_in(name: str) -> Format:
    if not is_built_in(name):
        known = ", ".join(_built_in_names())
        raise InputError(f"Unknown format {name!r}. Use {known}, or a YAML file's path.")
    return read_format(BUILT_IN / f"{name}.yaml")
