"""Released import paths, and the modules that now hold their names."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import CodeType, ModuleType
from typing import Any

MOVED = {
    "answer_parts": ["analysis.answer_tokens"],
    "browsing": ["show.browsing"],
    "checkout": ["scoring.committed"],
    "exporting": ["plot.export", "plot.text_tables"],
    "harness": ["scoring.harness"],
    "layout": ["plot.layout", "plot.names"],
    "notebooks": ["project.notebooks"],
    "problems.sources": ["problems.load"],
    "sample_size": ["analysis.power"],
    "sampling": ["problems.sampling"],
    "scoring.architecture": ["scoring.local.architecture"],
    "scoring.cpu": ["scoring.local.cpu"],
    "scoring.loading": ["scoring.local.loading"],
    "scoring.paths": ["scoring.local.passes"],
    "scoring.scorer": ["scoring.local.scorer"],
    "scoring.timing": ["scoring.trial", "scoring.local.batches"],
    "shortcuts": ["analysis.baselines"],
    "statistics": ["analysis.statistics"],
    "style": ["plot.style", "plot.names", "show.sentences", "show.tables"],
    "tables": ["analysis.grading", "analysis.groups", "analysis.tables"],
}
_PREFIX = f"{__package__}."


class _Aliases:
    """An import hook, so that nothing is loaded until an old path is asked for."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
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


sys.meta_path.append(_Aliases())  # type: ignore[arg-type]
