"""The notebooks: as committed, from stored scores, and with live models."""

import re
from types import SimpleNamespace

import nbformat
import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from conftest import ROOT
from statebench_nb.project import notebooks

import statebench_nb as sb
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
    changes |= dict(CONFIRMATION_ONLY=[], CHAT_MODELS=[], EACH=1, SEEDS=1, SIZE=3)
    changes |= dict(IN_SIX_FORMATS=[model], PLANNED=[model], SHORT=2)
    names = {}  # in this process, since a kernel would import PyTorch again
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
            names |= changes if "parameters" in cell.metadata.get("tags", ()) else {}
    said = capsys.readouterr()
    assert "tiny-llama" in said.out and "tiny-llama: interrupted after" in said.err
    assert list((tmp_path / "figures").glob("tiny-llama-*/*.csv"))
    assert not (tmp_path / "tracked").exists()


def from_notebook_11(*starts):
    cells = nbformat.read(ROOT / "notebooks/11-is-it-copying.ipynb", as_version=4).cells
    names = {"re": re, "sb": sb, "np": np, "pd": pd}
    for start in starts:
        [source] = [cell.source for cell in cells if cell.source.startswith(start)]
        exec(source.partition("\ntexts =")[0], names)
    return SimpleNamespace(**names)


@pytest.mark.parametrize("kind", ["llama", "gpt_neox", "gpt2"])
def test_an_ablated_head_is_one_whose_mean_output_is_folded_into_a_bias(kind):
    notebook = from_notebook_11("def ablated", "def mean_outputs", "PROJECTION")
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
    found = from_notebook_11("def attention_scores").attention_scores(model, None)
    expected = [[0.98, -0.02], [-0.02, 0.98], [-0.02, -0.02], [0, 0]]
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_random_sets_match_the_layers_and_avoid_both_sets_where_they_can():
    kinds = ["induction", "anti-induction", "other", "other"] + ["induction"] * 3 + ["other"] * 5
    heads = pd.DataFrame({"layer": np.arange(12) // 4, "kind": kinds})
    drawn = from_notebook_11("def drawn").drawn
    assert list(drawn(heads, "induction", 0).index) == [0, 4, 5, 6]
    draws = [drawn(heads, "induction", draw) for draw in range(1, 20)]
    assert all(sorted(draw.layer) == [0, 1, 1, 1] and 7 in draw.index for draw in draws)
    assert {draw.index[draw.layer == 0][0] for draw in draws} == {2, 3}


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
