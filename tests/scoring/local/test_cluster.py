"""Scoring on a local Dask cluster of two worker processes."""

import os
import shutil
import signal

import numpy as np
import pytest
import tiny

import statebench_nb as sb
from statebench_nb.scoring.store.shelf import Shelf

distributed = pytest.importorskip("distributed", reason="needs the dask extra")
ROWS = tiny.rows(*range(900, 960))


@pytest.fixture(scope="module")
def client():
    options = dict(n_workers=2, threads_per_worker=2, dashboard_address=None, host="127.0.0.1")
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


@pytest.fixture
def expected(tiny_folder, tmp_path):
    return list(sb.score(ROWS, tiny_folder, store=tmp_path / "one process").logliks)


def test_each_worker_loads_once_and_needs_no_shared_disk(
    client, tiny_folder, tmp_path, expected, monkeypatch
):
    def count_loads(dask_worker):
        from statebench_nb.scoring.local.loading import Loader

        dask_worker.loads, load = [], Loader.model
        Loader.model = lambda self: dask_worker.loads.append(1) or load(self)

    folder, register = shutil.copytree(tiny_folder, tmp_path / "m"), client.register_plugin

    def register_without_the_folder(*args, **options):
        shutil.rmtree(folder)
        return register(*args, **options)

    client.run(count_loads)
    monkeypatch.setattr(client, "register_plugin", register_without_the_folder)
    scores = sb.score(ROWS, folder, client=client)
    np.testing.assert_allclose(list(scores.logliks), expected, atol=1e-3, rtol=0)
    assert list(client.run(lambda dask_worker: dask_worker.loads).values()) == [[1], [1]]
    assert "statebench" not in str(client.run(lambda dask_worker: list(dask_worker.plugins)))
    assert Shelf(scores.revision[0]).folder.is_dir()


@pytest.mark.slow
def test_a_worker_killed_midway(client, expected, monkeypatch):
    victim, add, stored = min(client.run(os.getpid).values()), Shelf.add, []

    def add_then_kill(shelf, records):
        add(shelf, records)
        stored.extend(records)
        if len(stored) == 3:
            os.kill(victim, signal.SIGKILL)

    monkeypatch.setattr(Shelf, "add", add_then_kill)
    scores = sb.score(ROWS, tiny.model(), tokenizer=tiny.tokenizer(), client=client)
    np.testing.assert_allclose(list(scores.logliks), expected, atol=1e-3, rtol=0)
    assert len(stored) == len(ROWS)


def test_an_error_on_a_worker_reaches_the_user(client, tmp_path):
    folder = tiny.save(tmp_path / "m")
    (folder / "model.safetensors").write_bytes(b"")
    with pytest.raises(ValueError, match="Cannot load"):
        sb.score(ROWS, folder, client=client)


@pytest.mark.slow
def test_no_worker_is_left(tiny_folder, monkeypatch):
    from statebench_nb.scoring.local import cluster

    monkeypatch.setattr(cluster, "PATIENCE", 0.5)
    options = dict(n_workers=1, threads_per_worker=1, dashboard_address=None, host="127.0.0.1")
    with distributed.LocalCluster(**options) as pool, distributed.Client(pool) as own:
        add = Shelf.add
        monkeypatch.setattr(Shelf, "add", lambda *x: add(*x) or pool.scale(0))
        with pytest.raises(ValueError, match="No Dask worker is left"):
            sb.score(tiny.rows(*range(2000, 2300)), tiny_folder, client=own)


def test_workers_get_only_what_loading_needs_and_choose_their_device(
    client, tiny_folder, tmp_path, monkeypatch
):
    from statebench_nb.scoring.local import cluster

    def no_gpu_here(_):
        raise ValueError("The device is not available.")

    folder, sent = shutil.copytree(tiny_folder, tmp_path / "m"), []
    (folder / "optimizer.pt").write_bytes(b"large")
    register = client.register_plugin

    def noting(plugin: cluster._Resident, **options):
        sent.extend(plugin.files["source"])
        return register(plugin, **options)

    monkeypatch.setattr(client, "register_plugin", noting)
    monkeypatch.setattr("statebench_nb.scoring.local.backend.pick_device", no_gpu_here)
    assert len(sb.score(ROWS[:2], folder, client=client, device="cpu")) == 2
    assert "model.safetensors" in sent and "optimizer.pt" not in sent
