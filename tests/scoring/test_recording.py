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
