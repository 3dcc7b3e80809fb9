"""The notebooks: as committed, from stored scores, and with live models."""

import ast
import re
import shutil
import subprocess
from importlib import import_module
from types import SimpleNamespace

import analysis as notebooks
import nbformat
import numpy as np
import pandas as pd
import pytest
import subjects
import tiny
import torch
from conftest import ROOT
from loopback import Hub, run_python
from matplotlib.text import Text
from quickly import run_here, small_image

import statebench_nb as sb
from statebench_nb.scoring.job import Job
from statebench_nb.scoring.store.shelf import Shelf

every_notebook = pytest.mark.parametrize("path", notebooks.paths(), ids=lambda path: path.stem)


def slow_if_an_appendix(path, or_numbered=""):
    marks = (
        [pytest.mark.slow] if path.parent.name == "appendix" or path.name[0] in or_numbered else []
    )
    return pytest.param(path, id=path.stem, marks=marks)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def words(notebook):
    shown = (o.get("text") or o.data["text/plain"] for o in outputs(notebook))
    return [text for text in shown if not text.startswith("<IPython")]


@pytest.fixture(autouse=True)
def committed_files_stay_untouched():
    def state():
        files = (f for name in ("data", "figures", "notebooks") for f in (ROOT / name).rglob("*"))
        files = (file for file in files if file.is_file() and "__pycache__" not in file.parts)
        return {file: file.stat().st_mtime_ns for file in files}

    before = state()
    yield
    assert state() == before


@every_notebook
def test_committed_clean(path):
    notebook = nbformat.read(path, as_version=4)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert [
        o for o in outputs(notebook) if "Saved main-" in o.get("data", {}).get("text/plain", "")
    ]
    assert "## Conclusion\n" in notebook.cells[-1].source
    assert "widgets" not in notebook.metadata
    assert not [o for o in outputs(notebook) if o.get("name") == "stderr" or "ename" in o]
    assert not [text for text in words(notebook) if str(ROOT) in text or "Path(" in text]


@every_notebook
def test_no_section_announces_an_output_and_has_none(path):
    """Unless it waits for a switch."""
    sections = {}
    for cell in nbformat.read(path, as_version=4).cells[1:]:
        titles = re.findall(r"(?m)^## (.*)", cell.source) if cell.cell_type == "markdown" else []
        sections |= dict.fromkeys(titles, False)
        if sections and cell.cell_type == "code" and (cell.outputs or cell.source[:3] == "if "):
            sections[list(sections)[-1]] = True
    assert [title for title, shown in sections.items() if not shown] == ["Conclusion"]


@every_notebook
def test_settings_stand_in_the_first_cell_and_scores_come_through_the_study(path):
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    assert [cell for cell in cells if "parameters" in cell.metadata.get("tags", ())] == cells[:1]
    exec(cells[0].source, {})
    # Inside `ablated` the model is loaded already.
    code = "\n".join(cell.source for cell in cells if not cell.source.startswith("def ablated"))
    assert not re.findall(r"sb\.(?:score|answer|watch|record)\(|ttest_", code)


def saved_names(path):
    notes = (output.get("metadata", {}) for output in outputs(nbformat.read(path, as_version=4)))
    return [note["statebench_nb"]["saved"][0] for note in notes if "statebench_nb" in note]


def test_no_notebook_replaces_anothers_files():
    names = [name.split(".")[0] for path in notebooks.paths() for name in saved_names(path)]
    assert len(names) == len(set(names)) > 40


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_notebooks_and_docs_link_only_to_tracked_files_and_to_headings_that_exist():
    listed = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    tracked = {ROOT / name for name in listed} | {(ROOT / name).parent for name in listed}
    dead = []
    for page in [*notebooks.paths(), ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        pattern = r"""(?:\]\(|(?:href|src)=\\?"|\]: )(?!http)([\w./-]*)(?:#([^)\s]+))?[)\\"\n]"""
        for file, heading in re.findall(pattern, page.read_text("utf-8")):
            target = (page.parent / file).resolve() if file else page
            if target not in tracked or (heading and slug(heading) not in headings(target)):
                dead.append((page.name, file, heading))
    assert not dead


def slug(heading):
    return re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-"))


def headings(page):
    return set(map(slug, re.findall(r'(?m)^\s*"?#+ (.*?)(?:\\n",)?$', page.read_text("utf-8"))))


# Each kernel would spend most of its time on the same pool, and on images at the size for print.
SHORTCUTS = """
import sys, pandas, statebench_nb
sys.path.append({tests!r})
from matplotlib.text import Text
from quickly import small_image
sys.modules["statebench_nb.output.export"].images = small_image
statebench_nb.problems.dataset.regenerate_pool = lambda wording: pandas.read_pickle({pool!r})
"""


@pytest.fixture(scope="session")
def kernel_profile(pool, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ipython")
    pool.to_pickle(saved := str(folder / "pool.pickle"))
    (startup := folder / "profile_default/startup").mkdir(parents=True)
    (startup / "shortcuts.py").write_text(SHORTCUTS.format(pool=saved, tests=str(ROOT / "tests")))
    return str(folder)


@pytest.mark.parametrize("path", list(map(slow_if_an_appendix, notebooks.paths())))
def test_stored_scores_give_what_is_committed_with_no_model_or_network(
    path, tmp_path, monkeypatch, kernel_profile
):
    monkeypatch.setenv("IPYTHONDIR", kernel_profile)
    for name in ("torch", "transformers", "huggingface_hub", "datasets"):
        (tmp_path / f"{name}.py").write_text("raise RuntimeError('not needed for stored scores')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("STATEBENCH_PUBLISH", str(tmp_path / "figures"))
    assert words(notebooks.execute(path)) == words(nbformat.read(path, as_version=4))
    tables = list((tmp_path / "figures").glob("*.csv"))
    assert tables
    for table in tables:
        pd.testing.assert_frame_equal(
            pd.read_csv(table), pd.read_csv(ROOT / "figures" / path.stem / table.name)
        )
    check_that_tables_stay_readable(tmp_path / "figures")


def check_that_tables_stay_readable(folder):
    """From 10 points, none is scaled below 7 in a column; or on a page, if it asks for one."""
    tables = [path for path in folder.glob("*.tex") if not path.name.endswith(".caption.tex")]
    if not tables or not shutil.which("pdflatex"):
        return
    lines = [r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"]
    lines += [r"\setlength{\linewidth}{40in}"]
    lines += [rf"\sbox0{{\input{{{path.name}}}}}\typeout{{WIDTH \the\wd0}}" for path in tables]
    (folder / "widths.ltx").write_text("\n".join([*lines, r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "widths.ltx"]
    log = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    too_small = {}
    for path, points in zip(tables, re.findall(r"WIDTH ([\d.]+)pt", log), strict=True):
        room = 6.8 if path.read_text("utf-8").startswith("% For a page") else 3.3
        size = 10 * room * 72.27 / float(points)
        too_small |= {path.stem: round(size, 1)} if size < 6.9 else {}
    assert not too_small


@every_notebook
def test_it_sets_the_style_and_each_caption_opens_with_what_is_shown(path):
    cells = nbformat.read(path, as_version=4).cells
    code = ast.parse("\n".join(cell.source for cell in cells if cell.cell_type == "code"))
    calls = [node for node in ast.walk(code) if isinstance(node, ast.Call)]
    assert "plt.style.use(sb.plot.STYLE)" in map(ast.unparse, calls)
    saves = [call for call in calls if ast.unparse(call.func) == "study.save"]
    assert saves and all("caption" in [word.arg for word in call.keywords] for call in saves)


def test_the_gallery_lists_every_table_and_links_only_to_what_is_there():
    gallery = (ROOT / "figures/README.md").read_text("utf-8")
    assert gallery == notebooks.gallery(notebooks.paths())
    tables = [f"{f.parent.name}/{f.name}" for f in ROOT.glob("figures/*/*.csv")]
    assert tables and not [name for name in tables if name not in gallery]
    assert all((ROOT / "figures" / link).is_file() for link in re.findall(r"\]\((.+?)\)", gallery))


@pytest.fixture
def quickly(monkeypatch, tmp_path):
    monkeypatch.setattr(import_module("statebench_nb.output.export"), "images", small_image)
    monkeypatch.setenv("STATEBENCH_PUBLISH", str(tmp_path / "tracked"))


# These come from committed tables, whatever the models are.
NOT_OF_THE_USERS_MODEL = {
    *("claim-by-claim", "gap-and-size", "accuracy-by-size", "filler-split", "zeroed-heads"),
    *("main-four-arms", "planned-contrasts", "without-the-scratch-variable"),
    *("shuffled-from-a-value", "shuffled-and-replayed", "gap-by-step"),
}
BESIDE_OURS = {"gap-and-size", "accuracy-by-size"}


def check_only_this_model_was_saved(folder):
    tables = {path.stem: path.read_text("utf-8") for path in folder.glob("*/*.csv")}
    of_ours = {name for name, text in tables.items() if re.search("SmolLM|gpt2|pythia", text)}
    assert of_ours <= NOT_OF_THE_USERS_MODEL
    of_no_model = {"main-rules-by-length", "where-it-tests-tracking", "main-floor", "sample-funnel"}
    without_it = {name for name, text in tables.items() if not re.search("tiny-llama|Mine", text)}
    assert tables and without_it <= (NOT_OF_THE_USERS_MODEL | of_no_model) - BESIDE_OURS
    assert [path.name for path in folder.iterdir()] == ["tiny-llama"]


NO_TOKENIZER = shutil.ignore_patterns("tokenizer*")


# Notebook 1 has no model, and 2 and 7 have tests of their own below.
@pytest.mark.parametrize(
    "path", [slow_if_an_appendix(p, "9") for p in notebooks.paths() if p.name[0] not in "127"]
)
@pytest.mark.filterwarnings("ignore")
def test_another_model_with_its_options_and_name(path, tiny_folder, tmp_path, monkeypatch, quickly):
    monkeypatch.chdir(path.parent)
    drawn, export = [], import_module("statebench_nb.output.export")

    def noting_its_texts(figure, *_):
        image = small_image(figure)
        drawn.extend(text.get_text() for text in figure.findobj(Text))
        return image

    monkeypatch.setattr(export, "images", noting_its_texts)
    # The folder has no tokenizer, so any call that goes round OPTIONS fails.
    model = str(shutil.copytree(tiny_folder, tmp_path / "tiny-llama", ignore=NO_TOKENIZER))
    changes = dict(OPTIONS=dict(tokenizer=str(tiny_folder), dtype="float32"), NAMES={model: "Mine"})
    changes |= dict(MODELS=[model], MAX_TOKENS=400, SIZE=4, SHOTS=1, LONGEST=8)
    changes |= dict(EACH=1, SEEDS=1, SHORT=2, BALANCED_SIZE=2, TOKENIZER=str(tiny_folder))
    run_here(path, **changes)
    check_only_this_model_was_saved(tmp_path / "figures")
    assert not (tmp_path / "tracked").exists()
    saved = [*tmp_path.glob("figures/*/*.md"), *tmp_path.glob("figures/*/*.txt")]
    printed = " ".join([*drawn, *(file.read_text("utf-8") for file in saved)])
    assert "Mine" in printed and "tiny-llama" not in printed


def test_a_real_kernel_scores_your_model_from_an_empty_store(
    tiny_folder, tmp_path, monkeypatch, kernel_profile
):
    monkeypatch.setenv("IPYTHONDIR", kernel_profile)
    notebooks.execute(notebooks.paths()[6], MODELS=[str(tiny_folder)])
    check_only_this_model_was_saved(tmp_path / "figures")
    assert sb.inventory().rows.item() >= 160


def test_the_format_gap_after_the_stop_button_and_again(
    tiny_folder, tmp_path, monkeypatch, quickly
):
    path, keep = notebooks.paths()[1], Job.keep

    def stopped(job, records):
        if job.finished().mean() >= 0.6:
            raise KeyboardInterrupt
        return keep(job, records)

    settings = dict(MODELS=[str(tiny_folder)], MAX_TOKENS=400)
    with monkeypatch.context() as button, pytest.raises(KeyboardInterrupt, match="finished=True"):
        button.setattr(Job, "keep", stopped)
        run_here(path, **settings)
    assert not (tmp_path / "figures").exists()
    with pytest.warns(UserWarning, match="stopped on their data"):
        part = run_here(path, FINISHED=True, **settings)["accuracy"]
    whole = run_here(path, **settings)["accuracy"]
    assert part.n.nunique() == whole.n.nunique() == 1 and part.n[0] < whole.n[0]
    assert (part.interval[0], whole.interval[0]) == ("anytime", "Wilson")
    check_only_this_model_was_saved(tmp_path / "figures")


@pytest.mark.slow
def test_your_benchmark_from_the_hub(tmp_path):
    questions = sb.questions(ROOT / "notebooks/example-questions.csv")
    shard = questions[["question", "choices"]].assign(answer=questions.correct_choice_index)
    commit, path = "1" * 40, ROOT / "notebooks/8-your-benchmark.ipynb"
    code = f"""
import sys
from matplotlib.text import Text
from quickly import run_here, small_image
import statebench_nb
sys.modules["statebench_nb.output.export"].images = small_image
run_here({str(path)!r}, QUESTIONS=None, HUB=dict(path="lab/quiz", split="test"))
"""
    with Hub({"lab/quiz": {commit: {"test.parquet": shard.to_parquet()}}}, {"main": commit}) as hub:
        run_python(code, hub.url, tmp_path)
    [saved] = tmp_path.glob("figures/*/lab_quiz_test-*/benchmark-spread.csv")
    assert saved.read_text() == (ROOT / "figures" / path.stem / saved.name).read_text()


@pytest.mark.slow
def test_a_training_run_as_your_model(tmp_path, quickly):
    run, path = tmp_path / "run", notebooks.paths()[6]
    for step in (10, 20):
        tiny.save(run / f"checkpoint-{step}", seed=step)
    run_here(path, MODELS=[str(run)])
    assert [folder.name for folder in tmp_path.glob("figures/*")] == ["run-checkpoint-20"]
    assert not list(tmp_path.glob("figures/*/gap-over-training.csv"))

    tiny.save(run, seed=30)  # the final model
    assert set(run_here(path, MODELS=[str(run)], CURVE=True)["quick"].model) == {str(run)}
    assert list(pd.read_csv(tmp_path / "figures/run/gap-over-training.csv").step) == [
        10,
        10,
        20,
        20,
    ]


def test_your_model_takes_several_and_a_format_of_any_name(quickly, monkeypatch, tmp_path):
    monkeypatch.setattr("statebench_nb.scoring.run.identify", subjects.playing(subjects.tossing))
    renamed = tmp_path / "7.ipynb"
    renamed.write_text(
        notebooks.paths()[6].read_text("utf-8").replace("scoreboard", "mine"), "utf-8"
    )
    run_here(renamed, MODELS=["one", "other"])
    tables = list(map(pd.read_csv, tmp_path.glob("figures/one+other/*.csv")))
    assert len(tables) == 5 and all(set(table.model) == {"one", "other"} for table in tables)


@pytest.mark.slow
def test_a_score_by_hand_is_the_helpers(quickly, capsys):
    names = run_here(notebooks.paths()[1], BY_HAND=True, QUICK=True)
    assert names["by_hand"] == pytest.approx(names["row"].logliks[0], abs=1e-3)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_the_curve_names_the_lengths_and_families_that_it_leaves_out(tmp_path, quickly, capsys):
    model = str(tiny.save(tmp_path / "short", max_position_embeddings=760))
    settings = dict(MODELS=[model], FORMAT="integer-code", LONGEST=64, SIZE=2)
    levels = run_here(notebooks.paths()[8], **settings)["levels"]
    said = capsys.readouterr().out
    assert "The family solvable is left out" in said and "left out: [64] extra" in said
    assert set(levels[levels.model == model].num_extra_assignments) == {8, 16, 32}
    assert set(levels.n) == {24}


def test_your_models_switches(tmp_path, quickly):
    names = run_here(notebooks.paths()[6], SAMPLE=True, WATCH=True)
    assert names["watched"].instance_id.nunique() == 11  # as its prose says
    assert list(tmp_path.glob("tracked/your-model.csv"))


@pytest.mark.filterwarnings("ignore")
def test_sections_that_the_questions_cannot_have_are_skipped(
    tiny_folder, tmp_path, capsys, quickly
):
    lines = [f"{n}?,yes {n},no,None of the above,{'ABC'[n % 3]}\n" for n in range(6)]
    (tmp_path / "q.csv").write_text("question,A,B,C,answer\n" + "".join(lines))
    settings = dict(QUESTIONS=tmp_path / "q.csv", MODELS=[tiny_folder], RULE="pmi")
    names = run_here(
        notebooks.paths()[7], TEMPLATES=["$question\n$choices"], REPORT=tmp_path, **settings
    )
    skipped = re.findall("(?m)^Skipped. .*", capsys.readouterr().out)
    assert len(skipped) == 3 and "every format and order" in skipped[1]
    assert (
        set(names["scores"].rule) == {"pmi"} and "q.csv" in (tmp_path / "report.html").read_text()
    )


def from_the_appendix(*starts):
    cells = nbformat.read(ROOT / "notebooks/appendix/is-it-copying.ipynb", as_version=4).cells
    names = {"re": re, "sb": sb, "np": np, "pd": pd}
    for start in starts:
        [source] = [cell.source for cell in cells if cell.source.startswith(start)]
        exec(source.partition("\ntexts =")[0], names)
    return SimpleNamespace(**names)


@pytest.mark.parametrize("kind", ["llama", "gpt_neox", "gpt2"])
def test_an_ablated_head_is_one_whose_mean_output_is_folded_into_a_bias(kind):
    notebook = from_the_appendix("def ablated", "def mean_outputs", "PROJECTION")
    hooked, measured, cut = (tiny.model(kind, **tiny.HEADS) for _ in range(3))
    rows, tokenizer, seen = tiny.rows(30, 50), tiny.tokenizer(), []
    whole = tiny.reference(cut, rows)
    [layer] = [
        module
        for name, module in cut.named_modules()
        if re.search(r"\.1\.\w*(attn|attention)\.(o_proj|dense|c_proj)$", name)
    ]
    with torch.no_grad():
        means = notebook.mean_outputs(measured, tokenizer, list(rows.prefix), notebook.PROJECTION)
        with layer.register_forward_pre_hook(lambda _, x: seen.append(x[0][0, :, 16:24])):
            for text in rows.prefix:
                cut(tokenizer(text, return_tensors="pt").input_ids)
        weight = (layer.weight.T if kind == "gpt2" else layer.weight)[:, 16:24]
        bias = weight @ torch.cat(seen).mean(0) + (0 if layer.bias is None else layer.bias)
        layer.bias, weight[:] = torch.nn.Parameter(bias), 0
    head = means.query("layer == 1 and head == 2")
    scores = list(notebook.ablated(hooked, tokenizer, rows, head, notebook.PROJECTION).logliks)
    np.testing.assert_allclose(scores, tiny.reference(cut, rows), atol=1e-3, rtol=0)
    assert not np.allclose(scores, whole, atol=0.01, rtol=0)


def test_a_head_scores_for_the_side_of_the_earlier_copy_that_it_attends_to():
    def model(tokens, output_attentions):
        query, key = np.ogrid[:100, :100]
        heads = [key == query - 50 + step for step in (1, -1, 0)] + [(key == 0) & (query >= 0)]
        return SimpleNamespace(attentions=[torch.tensor(np.array([heads] * len(tokens), float))])

    vars(model).update(config=SimpleNamespace(vocab_size=1000), device="cpu")
    model.set_attn_implementation = lambda name: None
    found = from_the_appendix("def attention_scores").attention_scores(model, None)
    expected = [[0.98, -0.02], [-0.02, 0.98], [-0.02, -0.02], [0, 0]]
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_random_sets_match_the_layers_and_avoid_both_sets_where_they_can():
    kinds = ["induction", "anti-induction", "other", "other"] + ["induction"] * 3 + ["other"] * 5
    heads = pd.DataFrame({"layer": np.arange(12) // 4, "kind": kinds})
    drawn = from_the_appendix("def drawn").drawn
    assert list(drawn(heads, "induction", 0).index) == [0, 4, 5, 6]
    draws = [drawn(heads, "induction", draw) for draw in range(1, 20)]
    assert all(sorted(draw.layer) == [0, 1, 1, 1] and 7 in draw.index for draw in draws)
    assert {draw.index[draw.layer == 0][0] for draw in draws} == {2, 3}


@pytest.mark.slow
def test_an_empty_store_arrives_at_the_stored_values(pool, sample, tmp_path):
    model, store = sb.MODELS[0], tmp_path / "empty"
    cap = int(sample.groupby("instance_id").token_length.max().nsmallest(2).max())
    rows = sb.render(sb.sample(pool, max_tokens=cap), sb.FORMATS)
    assert rows.instance_id.nunique() >= 2  # the shortest few: ten would take minutes
    stored = sb.score(rows, model)
    Shelf(model, store).pin(stored.revision[0])
    live = sb.score(rows, model, store=store)
    assert list(store.rglob("*.parquet"))
    np.testing.assert_allclose(list(live.logliks), list(stored.logliks), atol=2e-3, rtol=0)


def test_the_drawn_flip_tables_have_each_count_in_its_place(quickly):
    names = run_here(notebooks.paths()[1])
    graded = sb.grade(names["scores"].query("model == @sb.MODELS[0]"))
    right = graded.pivot(index="instance_id", columns="formatter", values="correct")
    ax = names["figure"].axes[0]
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("As ruler", "As spreadsheet")
    words = {"right": True, "wrong": False}
    down, across = (
        {tick: words[label.get_text()] for tick, label in enumerate(labels)}
        for labels in (ax.get_yticklabels(), ax.get_xticklabels())
    )
    assert len(ax.texts) == 4
    for text in ax.texts:
        x, y = map(int, text.get_position())
        here = (right.ruler == down[y]) & (right["spreadsheet-cells"] == across[x])
        assert int(text.get_text()) == here.sum()
