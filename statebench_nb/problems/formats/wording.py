"""Find formats by name, path or wording, and derive variants of them."""

import base64
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from ...errors import InputError, NotFound
from ...rows import Row, listed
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


def as_list(formats: FormatLike | Iterable[FormatLike]) -> list[FormatLike]:
    if not (specs := listed(formats)):
        raise InputError("Name at least one format.")
    return specs


def wording_label(wording: Wording) -> str:
    return "built-in" if wording in (None, "built-in") else "published"


def find_format(spec: FormatLike, wording: Wording) -> Format:
    if isinstance(spec, Variant):
        base = find_format(spec.base, wording)
        form, recipe = (
            build(base, spec.changes, name=spec.name, base=base.base or base),
            json.loads(base.recipe),
        )
        recipe["variants"] = [*recipe.get("variants", ()), [spec.name, spec.changes]]
        return replace(form, recipe=json.dumps(recipe, default=list))
    if not isinstance(spec, FormatLike):
        raise InputError(f"A format is a name, a YAML file's path or a variant; not {spec!r:.60}.")
    if isinstance(spec, _File):
        form, recipe = (
            read_format(Path(spec.path), None, base64.b64decode(spec.content)),
            {"file": vars(spec)},
        )
    elif isinstance(spec, Path) or spec.lower().endswith((".yaml", ".yml")):
        if not (path := Path(spec).expanduser().absolute()).is_file():
            raise InputError(f"There is no file {spec}.")
        return find_format(_File(str(path), base64.b64encode(path.read_bytes()).decode()), wording)
    else:
        form, recipe = _named(spec, wording), {"name": spec}
    if wording_label(wording) == "published":
        recipe["wording"] = (
            "hub" if wording == "hub" else str(Path(str(wording)).expanduser().absolute())
        )
    return replace(form, recipe=json.dumps(recipe))


def written_in(row: Row) -> tuple[str, str, str, bool]:
    """All that a row says of its format: the arguments of `recover`."""
    fingerprint, recipe = (
        v if isinstance(v := row.get(k), str) else "" for k in ("format_hash", "format_spec")
    )
    return (
        str(row["formatter"]),
        fingerprint,
        fingerprint and recipe,
        row.get("wording") == "published",
    )


def recover(
    name: str, fingerprint: str, recipe: str, published: bool
) -> tuple[FormatLike, Wording]:
    """The format and wording that a row was rendered in, checked against its `format_hash`."""
    made: dict[str, Any] = json.loads(recipe) if recipe else {"name": name}
    spec: FormatLike = _File(**made["file"]) if "file" in made else made["name"]
    for variant_name, changes in made.get("variants", ()):
        spec = Variant(spec, variant_name, changes)
    wording = made.get("wording")
    if fingerprint and (recipe or not published):  # or else nothing says where its wording is
        try:
            same = find_format(spec, wording).fingerprint == fingerprint
        except NotFound:  # its wording is elsewhere, which says nothing of the format
            raise
        except ValueError:
            same = False
        if not same:
            raise InputError(
                f"The format_hash of these rows is not that of the {name} known here. Pass the "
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
    known = sorted(path.stem for path in BUILT_IN.glob("*.yaml"))
    if name not in known:
        raise InputError(f"Unknown format {name!r}. Use {', '.join(known)}, or a YAML file's path.")
    return read_format(BUILT_IN / f"{name}.yaml")
