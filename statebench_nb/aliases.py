"""Names that are imported when they are first used: the public ones, and those that have moved."""

import re
import sys
import tomllib
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

MOVED: dict[str, list[str]] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_PREFIX = f"{__package__}."


class _Aliases:
    """An import hook, so that nothing is loaded until an old path is asked for."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        moved = name.startswith(_PREFIX) and name.removeprefix(_PREFIX) in MOVED
        return ModuleSpec(name, self, origin=name) if moved else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        homes = [import_module(_PREFIX + m) for m in MOVED[module.__name__.removeprefix(_PREFIX)]]
        if len(homes) == 1:
            sys.modules[module.__name__] = homes[0]
        for home in homes:
            vars(module).update({k: v for k, v in vars(home).items() if not k.startswith("__")})

    def get_code(self, name: str) -> CodeType:
        """For `python -m`."""
        home = _PREFIX + MOVED[name.removeprefix(_PREFIX)][0]
        return compile(f"import runpy; runpy.run_module({home!r}, None, '__main__')", name, "exec")


def submodule(package: str, name: str) -> ModuleType:
    """`package.name`, imported when it is first used as an attribute."""
    if not name.isidentifier() or not find_spec(f"{package}.{name}"):
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return import_module(f"{package}.{name}")


def moved(module: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, for the names that have left it."""

    def find(name: str) -> Any:
        for home in () if name.startswith("_") else MOVED[module.removeprefix(_PREFIX)]:
            if name in vars(found := import_module(_PREFIX + home)):
                return getattr(found, name)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


def lazy(package: str) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """A package's `__getattr__`, `__dir__` and `__all__`, from the stub that editors read."""
    stub = Path(str(sys.modules[package].__file__)).with_suffix(".pyi").read_text("utf-8")
    homes = {name: home for home, name in re.findall(r"from (\S+) import (\w+)", stub)}

    def find(name: str) -> Any:
        home = import_module(homes[name], package) if homes.get(name, ".") != "." else None
        if home and name in vars(home):
            return getattr(home, name)
        return submodule(home.__name__ if home else package, name)

    return find, partial(sorted, homes), sorted(homes)


sys.meta_path.append(_Aliases())  # type: ignore[arg-type]
