import gc
import os
import tempfile
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest
from hypothesis import settings

import statebench_nb as sb
from statebench_nb.problems.generator.regenerate import regenerate_pool

matplotlib.use("Agg")
os.environ["HF_DATASETS_CACHE"] = tempfile.mkdtemp()
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """No test writes to the user's store or to the committed figures."""
    monkeypatch.setenv("STATEBENCH_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("STATEBENCH_FIGURES", str(tmp_path / "figures"))
    with matplotlib.rc_context():  # a notebook that runs in this process sets a style
        yield
    plt.close("all")
    # Scoring ends with a collection, which would walk all that earlier tests have imported.
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "statebench").is_dir():
        pytest.skip("needs the dataset's format files and reference values, in ../shared")
    return folder


@pytest.fixture(scope="session")
def pool():
    return sb.load_pool()


@pytest.fixture(autouse=True)
def pool_made_once(pool, monkeypatch):
    """Notebooks and commands that run in this process would each spend seconds on the same pool."""
    monkeypatch.setattr(
        "statebench_nb.problems.dataset.regenerate_pool",
        lambda wording: regenerate_pool(wording) if wording else pool.copy(),
    )


@pytest.fixture(scope="session")
def sample(pool):
    return sb.sample(pool)


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    """A random Llama on disk, with room for any prompt of the sample."""
    import tiny

    folder = tmp_path_factory.mktemp("models") / "tiny-llama"
    return tiny.save(folder, max_position_embeddings=32768)
