"""Each step imports only from those to its left, and stored scores need no heavy library."""

import ast
import importlib.util
import subprocess
import sys
from graphlib import TopologicalSorter
from inspect import ismodule

from conftest import ROOT

import statebench_nb as sb

PACKAGE = ROOT / "statebench_nb"
STEPS = [{"problems", "questions"}, {"scoring"}, {"analysis"}, {"output"}]
STEPS += [{"study", "watch", "report", "lm_eval", "cli", "__init__"}]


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


def test_imports_go_leftwards():
    graph = imports()
    assert sum(map(len, graph.values())) > 200
    assert not [(a, b) for a, used in graph.items() for b in used if step(b) > step(a)]


def test_the_main_job_on_stored_scores_imports_no_model_library():
    code = """
import sys, statebench_nb as sb
study = sb.Study(sb.MODELS, every=400)
scores = study.score(study.rows)
study.save(sb.plot.accuracy(sb.accuracy(scores, "token")), "figure")
study.save(sb.compare(scores), "table")
print([name for name in sys.modules if name.startswith(("torch", "transformers", "datasets"))])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("[]\n")


def test_no_two_modules_import_each_other():
    """Not lazily, for types or through others. A cycle would raise, and name its modules."""
    graph = imports()
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


def test_every_public_name_is_in_all():
    public = {name for name, own in vars(sb).items() if name[0] != "_" and not ismodule(own)}
    assert set(sb.__all__) == public | {"plot", "show"}
