"""Spread rows over a Dask cluster. Workers get tokens and return numbers; the client stores."""

import tempfile
import threading
import time
import uuid
from dataclasses import replace
from pathlib import Path

from distributed import Client, KilledWorker, Worker, WorkerPlugin, as_completed, get_worker
from transformers import PreTrainedModel

from ...errors import ModelError, note
from ...rows import Row
from ..models.folders import needed_for_loading
from ..requests import Request, Results
from ..tokens import Encoded
from .devices import free_memory
from .loading import Loader, for_scoring, memory_explained
from .scorer import Scorer

PATIENCE = 60  # seconds without a worker; a nanny restarts one well within that
_RESUME = "Finished rows are stored. Check the workers' memory_limit and walltime, then run again."


def on_workers(client: Client, loader: Loader, requests: list[Request]) -> Results:
    """Each row's key and record, as they finish. Dask reruns the rows of a worker that dies."""
    name = f"statebench-{uuid.uuid4().hex}"
    client.register_plugin(_Resident(loader), name=name)
    futures = []
    try:
        futures += [
            client.submit(_score_row, name, r.key, r.tokens, key=f"{name}-{r.key}", priority=-at)
            for at, r in enumerate(requests)
        ]
        finished = as_completed(futures, loop=client.loop)
        seen = None  # when there last was a worker
        while not finished.is_empty():
            if finished.has_ready():
                yield next(finished).result()
                continue
            if client.nthreads():
                seen = time.monotonic()
            elif seen is None:  # a queued Slurm job may take hours to start
                note("The Dask cluster has no worker yet; waiting for one.")
                client.wait_for_workers(1)
            elif time.monotonic() - seen > PATIENCE:
                raise ModelError(f"No Dask worker is left. {_RESUME}")
            time.sleep(0.1)
    except KilledWorker:
        raise ModelError(f"Dask workers keep dying on one row. {_RESUME}") from None
    finally:
        client.cancel(futures)
        client.unregister_worker_plugin(name)


def _score_row(plugin: str, key: str, row: Encoded) -> tuple[str, Row]:
    return key, get_worker().plugins[plugin].record(row)


class _Resident(WorkerPlugin):
    """Keeps the model on each worker, also on one that joins later, from its first row on."""

    def __init__(self, loader: Loader) -> None:
        identity = loader.identity
        on_disk = isinstance(identity.source, str) and not identity.commit
        folders = {"source": identity.source if on_disk else None, "adapter": identity.adapter}
        self.files = {
            role: {path.name: path.read_bytes() for path in needed_for_loading(Path(str(folder)))}
            for role, folder in folders.items()
            if folder
        }
        identity.check_unchanged()
        self.loader = replace(loader, identity=replace(identity, checks=(), earlier={}))
        self.scorer: Scorer | None = None

    def setup(self, worker: Worker) -> None:
        self.lock = threading.Lock()  # a worker's threads share one model
        self.folder = tempfile.TemporaryDirectory(dir=worker.local_directory)

    def teardown(self, worker: Worker) -> None:
        self.scorer = None
        free_memory()
        self.folder.cleanup()

    def record(self, row: Encoded) -> Row:
        with self.lock, memory_explained(self.loader):
            model = self.scorer.model if self.scorer else self._load()
            with for_scoring(model):
                self.scorer = self.scorer or Scorer(model)
                return self.scorer.record(row)

    def _load(self) -> PreTrainedModel:
        while self.files:
            role, files = self.files.popitem()
            folder = Path(self.folder.name, role)
            folder.mkdir()
            for name, content in files.items():
                (folder / name).write_bytes(content)
            identity = replace(self.loader.identity, **{role: str(folder)})  # type: ignore[arg-type]
            self.loader = replace(self.loader, identity=identity)
        return self.loader.model()
