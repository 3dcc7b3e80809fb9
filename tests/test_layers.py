"""The core imports no extra, each step imports only from its left, and editors see the names."""

import ast
import graphlib
import importlib.util
import subprocess
import sys

from conftest import ROOT

PACKAGE = ROOT / "statebench_nb"
STEPS = [{"problems"}, {"scoring"}, {"analysis"}, {"plot", "show"}, {"study"}, {"extras"}]
STEPS += [{"project", "cli"}]


def imports():
    """For each module, those of ours that it imports anywhere in its text."""
    names = {".".join(p.relative_to(ROOT).with_suffix("").parts): p for p in PACKAGE.rglob("*.py")}
    found = {name: set() for name in names}
    for name, path in names.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                written = "." * node.level + (node.module or "")
                home = importlib.util.resolve_name(written, name.rpartition(".")[0])
                found[name] |= {home, *(f"{home}.{each.name}" for each in node.names)} & set(names)
    return found


def step(module):
    return next((at for at, own in enumerate(STEPS) if module.split(".")[1] in own), -1)


def test_imports_go_leftwards_and_in_no_circle():
    graph = imports()
    assert sum(map(len, graph.values())) > 300
    assert not [(a, b) for a, used in graph.items() for b in used if step(b) > step(a)]
    graphlib.TopologicalSorter(graph).prepare()


def test_the_main_job_loads_no_extra():
    code = """
import sys, statebench_nb as sb
study = sb.Study(sb.MODELS, every=400)
scores = study.score(study.rows)
study.save(sb.plot.accuracy(sb.accuracy(scores, "token")), "figure")
study.save(sb.compare(scores), "table")
print([name for name in sys.modules if name.startswith(("statebench_nb.extras", "torch"))])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("[]\n")


def test_an_editor_completes_the_names():
    import jedi

    for typed, name in [("sb.fl", "flips"), ("sb.plot.over", "over_length")]:
        script = jedi.Script(f"import statebench_nb as sb\n{typed}", project=jedi.Project(ROOT))
        assert name in [completion.name for completion in script.complete()]


def test_mypy_rejects_a_misspelt_name():
    code = "import statebench_nb as sb; sb.accuracy; sb.acuracy"
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--config-file=",
        "--follow-imports=silent",
        "--no-site-packages",
        "-c",
        code,
    ]
    said = subprocess.run(
        [*command, "--cache-dir=.mypy_cache/names"], cwd=ROOT, capture_output=True, text=True
    ).stdout
    assert 'has no attribute "acuracy"' in said and "Found 1 error" in said
