"""A function's table is kept under everything that can change it."""

import importlib.util
import logging

import numpy as np
import pandas as pd
import pytest
import tiny

import statebench_nb as sb
from statebench_nb.scoring.local.loading import Loader

FACTOR = 2


@pytest.fixture
def loads(monkeypatch):
    seen, load = [], Loader.model
    monkeypatch.setattr(Loader, "model", lambda self: seen.append(self) or load(self))
    return seen


def weight(model, tokenizer, scale, shift=0):
    total = model.lm_head.weight.sum().item() * np.sum(np.asarray(scale)) + shift
    return pd.DataFrame({"total": [total], "ids": [tokenizer.encode("ab")]}, index=["head"])


def from_file(path, source):
    path.write_text("import pandas as pd\n" + source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.f


def test_a_rerun_loads_nothing_and_gives_the_same(tiny_folder, loads):
    first, again = (sb.record(weight, tiny_folder, 3) for _ in range(2))
    pd.testing.assert_frame_equal(first, again)
    assert len(loads) == 1 and list(first) == ["model", "index", "total", "ids"]
    assert first.total[0] == pytest.approx(3 * tiny.model().lm_head.weight.sum().item())
    assert first.ids[0] == [97, 98]


def test_other_arguments_weights_or_dtype_are_misses(tmp_path, loads):
    folder, long = tiny.save(tmp_path / "m"), np.ones(2000)
    changed = np.where(np.arange(2000) == 1000, 1 + 1e-12, long)  # the two print alike
    for scale in (long, changed, pd.DataFrame({"a": long}), pd.DataFrame({"a": changed})):
        sb.record(weight, folder, scale)
    sb.record(weight, folder, long, dtype="bfloat16")
    sb.record(weight, tiny.save(folder, seed=1), long)
    assert len(loads) == 6


def test_code_and_defaults_count_and_layout_does_not(tiny_folder, tmp_path, loads):
    sources = [
        "n = 1\ndef f(m, t, k=n):\n    return pd.DataFrame({'x': [k + 1]})",
        'n = 1\ndef f(m,t,k=n):  # the same\n\n  return pd.DataFrame({"x": [k+1],})',
        "n = 1\ndef f(m, t, k=n):\n    return pd.DataFrame({'x': [k + 2]})",
        "n = 7\ndef f(m, t, k=n):\n    return pd.DataFrame({'x': [k + 1]})",
    ]
    functions = [from_file(tmp_path / f"v{i}.py", source) for i, source in enumerate(sources)]
    assert [sb.record(f, tiny_folder).x[0] for f in functions] == [2, 2, 3, 8]
    assert len(loads) == 3


def test_what_has_no_source_is_never_stored(tiny_folder, tmp_path, caplog):
    one, two = lambda m, t: pd.DataFrame({"x": [1]}), lambda m, t: pd.DataFrame({"x": [2]})
    with caplog.at_level(logging.WARNING):
        assert [sb.record(f, tiny_folder).x[0] for f in (one, two)] == [1, 2]
    assert "not stored" in caplog.text and not (tmp_path / "store").exists()


def uses_a_global(model, tokenizer):
    return pd.DataFrame({"x": [FACTOR * i for i in range(2)]})


def returns_a_list(model, tokenizer):
    return [1]


def test_what_cannot_be_fingerprinted_is_refused(tiny_folder, tmp_path):
    def closure(model, tokenizer):
        return tmp_path

    for arguments, message in [
        ((uses_a_global, tiny_folder), "uses FACTOR"),
        ((closure, tiny_folder), "plain function"),
        ((returns_a_list, tiny_folder), "must return a DataFrame"),
        ((weight, tiny_folder, object()), "object cannot be fingerprinted"),
        ((weight, (tiny.model(), tiny.tokenizer()), 1), "Hub name or a folder"),
    ]:
        with pytest.raises(ValueError, match=message):
            sb.record(*arguments)
    assert not (tmp_path / "store").exists()


def test_a_file_that_was_edited_since_its_import(tiny_folder, tmp_path, caplog):
    source, path = "def f(m, t):\n    return pd.DataFrame({'x': [%d]})", tmp_path / "helper.py"
    old = from_file(path, source % 1)
    path.write_text("import pandas as pd\n" + source % 22)
    assert sb.record(old, tiny_folder).x[0] == 1 and "changed since" in caplog.text
    assert sb.record(from_file(path, source % 22), tiny_folder).x[0] == 22


def shown(model, tokenizer, value):
    return pd.DataFrame({"x": [repr(value)]})


def test_arguments_that_json_would_confuse(tiny_folder):
    values = [[[0, 1]], [(0, 1)], {"1": 5}, {1: 5}, {(0, 1): 5}, {1}, np.array([1]), [1], [True]]
    assert [sb.record(shown, tiny_folder, value).x[0] for value in values] == list(
        map(repr, values)
    )


def popped(model, tokenizer, values):
    return pd.DataFrame({"x": [values.pop()]})


def test_each_model_gets_the_arguments_as_given(tiny_folder, tmp_path):
    assert list(sb.record(popped, [tiny_folder, tiny.save(tmp_path / "m")], [1, 2]).x) == [2, 2]


def own_columns(model, tokenizer):
    first = list(model.lm_head.weight[0, :3])  # PyTorch's scalars
    return pd.DataFrame({"model": list("abc"), "weight": first}, index=[3, 7, 11])


def test_a_tables_own_columns_index_and_tensors(tiny_folder):
    with pytest.warns(UserWarning, match="input_model"):
        table = sb.record(own_columns, tiny_folder)
    assert (list(table.input_model), list(table["index"])) == (list("abc"), [3, 7, 11])
    assert list(table.weight) == tiny.model().lm_head.weight[0, :3].tolist()


def test_a_docstring_or_a_log_costs_nothing(tmp_path, loads):
    folder = tiny.save(tmp_path / "m")
    for n in range(2):
        for name in ("train.log", "notes.txt", "optimizer.pt", "trainer_state.json"):
            (folder / name).write_text(str(n))
        source = f"def f(m, t):\n    'Version {n}.'\n    return pd.DataFrame({{'x': [1]}})"
        sb.record(from_file(tmp_path / f"v{n}.py", source), folder)
    assert len(loads) == 1


def test_a_function_of_no_arguments_is_refused_before_the_work(tiny_folder, loads):
    with pytest.raises(ValueError, match="Give the function those parameters"):
        sb.record(lambda: None, tiny_folder)
    assert not loads
