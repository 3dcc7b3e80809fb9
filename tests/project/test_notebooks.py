"""The notebooks: as committed, from stored scores, and with live models."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest
import tiny
from conftest import ROOT

import statebench_nb as sb
from statebench_nb.project import notebooks
from statebench_nb.scoring.job import Job
from statebench_nb.scoring.store import Shelf

every_notebook = pytest.mark.parametrize("path", notebooks.paths(), ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def words(notebook):
    shown = (o.get("text") or o.data["text/plain"] for o in outputs(notebook))
    return [text for text in shown if not text.startswith("<IPython")]


@pytest.fixture(autouse=True)
def committed_files_stay_untouched():
    def state():
        files = (f for name in ("data", "figures", "notebooks") for f in (ROOT / name).rglob("*"))
        return {file: file.stat().st_mtime_ns for file in files if file.is_file()}

    before = state()
    yield
    assert state() == before


@every_notebook
def test_committed_clean(path):
    notebook = nbformat.read(path, as_version=4)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    plots = sum(
        cell.source.count("save(sb.plot.") + cell.source.count("save(\n    sb.plot.")
        for cell in notebook.cells
    )
    assert sum("image/png" in o.get("data", ()) for o in outputs(notebook)) == plots
    assert "widgets" not in notebook.metadata
    assert not [o for o in outputs(notebook) if o.get("name") == "stderr" or "ename" in o]
    assert not [text for text in words(notebook) if str(ROOT) in text or "Path(" in text]


@every_notebook
def test_stored_scores_give_what_is_committed_with_no_model_or_network(path, tmp_path, monkeypatch):
    for name in ("torch", "transformers", "huggingface_hub"):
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


def test_the_gallery_lists_every_exported_file():
    gallery = (ROOT / "figures/README.md").read_text("utf-8")
    assert gallery == notebooks.gallery(notebooks.paths(), ROOT / "figures")
    files = [f"{f.parent.name}/{f.name}" for f in ROOT.glob("figures/[0-9]*/*")]
    assert files and not [name for name in files if name not in gallery]


@pytest.mark.parametrize("path", notebooks.paths()[1:], ids=lambda path: path.stem)
@pytest.mark.usefixtures("not_laid_out")
@pytest.mark.filterwarnings("ignore")
def test_another_model_and_the_stop_button(path, tiny_folder, tmp_path, monkeypatch, capsys):
    """Every call of the study's is stopped once it has most of its problems."""
    monkeypatch.chdir(path.parent)
    monkeypatch.setenv("STATEBENCH_PUBLISH", str(tmp_path / "tracked"))
    model, keep = str(tiny_folder), Job.keep

    def stopped(job, *record):
        if job.shelf.lasts and job.whole_problems().mean() >= 0.6:
            raise KeyboardInterrupt
        return keep(job, *record)

    monkeypatch.setattr(Job, "keep", stopped)
    changes = dict(MODELS=[model], MODEL=model, MAX_TOKENS=400, SPREADSHEET_ONLY=[])
    changes |= dict(CONFIRMATION_ONLY=[], CHAT_MODELS=[], EACH=1, SEEDS=1, MORE=2, SIZE=3)
    changes |= dict(IN_SIX_FORMATS=[model], SHORT=2)
    names = {}  # in this process, since a kernel would import PyTorch again
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
            names |= changes if "parameters" in cell.metadata.get("tags", ()) else {}
    said = capsys.readouterr()
    assert "tiny-llama" in said.out and "tiny-llama: interrupted after" in said.err
    assert list((tmp_path / "figures").glob("tiny-llama-*/*.csv"))
    assert not (tmp_path / "tracked").exists()


@pytest.mark.parametrize("kind", ["llama", "gpt_neox", "gpt2"])
def test_a_knocked_out_head_is_one_whose_output_weights_are_zero(kind):
    cells = nbformat.read(ROOT / "notebooks/11-is-it-copying.ipynb", as_version=4).cells
    [source] = [cell.source for cell in cells if cell.source.startswith("def knocked_out")]
    exec(source, names := {"re": re, "sb": sb})
    rows, (hooked, cut) = tiny.rows(30, 50), (tiny.model(kind, **tiny.HEADS) for _ in range(2))
    whole = tiny.reference(cut, rows)
    [weight] = [
        weight.data.T if kind == "gpt2" else weight.data
        for name, weight in cut.named_parameters()
        if re.search(r"\.1\.\w*(attn|attention)\.(o_proj|dense|c_proj)\.weight", name)
    ]
    weight[:, 16:24] = 0
    scores = list(names["knocked_out"](hooked, tiny.tokenizer(), rows, [(1, 2)]).logliks)
    np.testing.assert_allclose(scores, tiny.reference(cut, rows), atol=1e-3, rtol=0)
    assert not np.allclose(scores, whole, atol=0.01, rtol=0)


def test_an_empty_store_arrives_at_the_stored_values(pool, sample, tmp_path):
    model, store = sb.MODELS[0], tmp_path / "empty"
    cap = int(sample.groupby("instance_id").token_length.max().nsmallest(2).max())
    rows = sb.render(sb.sample(pool, max_tokens=cap), sb.FORMATS)
    assert rows.instance_id.nunique() >= 2  # the shortest few: ten would take minutes
    stored = sb.score(rows, model)
    Shelf(model, store).pin(stored.revision[0])
    notebooks.execute(notebooks.paths()[1], MODELS=[model], MAX_TOKENS=cap, STORE=str(store))
    assert list(store.rglob("*.parquet"))
    live = sb.score(rows, model, store=store)
    np.testing.assert_allclose(list(live.logliks), list(stored.logliks), atol=2e-3, rtol=0)
