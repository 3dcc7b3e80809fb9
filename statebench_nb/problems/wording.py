"""Find formats by name, path or wording, and derive variants of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from . import hub
from .schema import Format, build, read_format

BUILT_IN = Path(__file__).parent / "formats"
POOL_FORMATS = ("ruler", "spreadsheet-cells", "integer-code")
FORMATS = (*POOL_FORMATS, "cube-painting", "status-lights", "people-in-rooms")
Wording = str | Path | None


@dataclass(frozen=True)
class Variant:
    """Changes to a format, applied in whichever wording it is rendered."""

    base: "FormatLike"
    name: str
    changes: dict[str, Any]


FormatLike = str | Path | Variant


def variant(base: FormatLike, name: str, **changes: Any) -> Variant:
    """`base` under a new name, with some templates, vocabulary or layout changed.

    The variant keeps its base's random stream, so filler and the order of choices stay put.
    """
    changed = Variant(base, name, changes)
    find_format(changed, None)  # a mistyped key should fail here, where it was typed
    return changed


def as_list(formats: FormatLike | Iterable[FormatLike]) -> list[FormatLike]:
    listed = [formats] if isinstance(formats, str | Path | Variant) else list(formats)
    if not listed:
        raise ValueError("Name at least one format.")
    return listed


def wording_label(wording: Wording) -> str:
    return "built-in" if wording in (None, "built-in") else "published"


def find_format(spec: FormatLike, wording: Wording) -> Format:
    if isinstance(spec, Variant):
        base = find_format(spec.base, wording)
        return build(base, spec.changes, name=spec.name, base=base.base or base)
    if isinstance(spec, Path) or spec.lower().endswith((".yaml", ".yml")):
        return read_format(Path(spec).expanduser())
    if wording_label(wording) == "built-in":
        return _built_in(spec)
    if wording == "hub":
        path = hub.format_file(spec)
    else:
        folder = Path(str(wording)).expanduser()
        path = (folder / "formats" if (folder / "formats").is_dir() else folder) / f"{spec}.yaml"
        if not path.is_file():
            raise FileNotFoundError(
                f"There is no {path}. `wording` is 'built-in', 'hub', or a folder that holds "
                "the dataset's formats/*.yaml."
            )
    # The essay behind ruler's filler is not published with the dataset.
    return read_format(path, prose=BUILT_IN / "prose.txt" if spec == "ruler" else None)


@cache
def _built_in(name: str) -> Format:
    known = sorted(path.stem for path in BUILT_IN.glob("*.yaml"))
    if name not in known:
        raise ValueError(f"Unknown format {name!r}. Use {', '.join(known)}, or a YAML file's path.")
    return read_format(BUILT_IN / f"{name}.yaml")
