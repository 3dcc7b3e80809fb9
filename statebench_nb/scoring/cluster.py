"""Spread rows over a Dask cluster. Workers get tokens and return numbers; the client stores."""

import tempfile
import threading
import uuid
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

from distributed import WorkerPlugin, as_completed, get_worker

from .identity import model_files
from .local.loading import Loader, for_scoring, free_memory, memory_explained
from .local.scorer import Scorer
from .tokens import Encoded


def score_rows(
    client: Any, loader: Loader, rows: dict[str, Encoded]
) -> Generator[tuple[str, dict[str, Any]], None, None]:
    """Each row's key and record, as they finish. Dask reruns the rows of a worker that dies."""
    name = f"statebench-{uuid.uuid4().hex}"
    client.register_plugin(_Resident(loader), name=name)
    futures = []
    try:
        futures += [
            client.submit(_score_row, name, key, row, key=f"{name}-{key}")
            for key, row in rows.items()
        ]
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
    finally:
        client.cancel(futures)
        client.unregister_worker_plugin(name)


def _score_row(plugin: str, key: str, row: Encoded) -> tuple[str, dict[str, Any]]:
    return key, get_worker().plugins[plugin].record(row)


class _Resident(WorkerPlugin):
    """Keeps the model on each worker, also on one that joins later, from its first row on."""

    def __init__(self, loader: Loader) -> None:
        self.loader, source = loader, loader.identity.source
        on_disk = isinstance(source, str) and not loader.identity.commit
        self.files = {p.name: p.read_bytes() for p in model_files(Path(source))} if on_disk else {}
        self.scorer: Scorer | None = None

    def setup(self, worker: Any) -> None:
        self.lock = threading.Lock()  # a worker's threads share one model
        self.folder = tempfile.TemporaryDirectory(dir=worker.local_directory)

    def teardown(self, worker: Any) -> None:
        self.scorer = None
        free_memory()
        self.folder.cleanup()

    def record(self, row: Encoded) -> dict[str, Any]:
        with self.lock, memory_explained(self.loader):
            model = self.scorer.model if self.scorer else self._load()
            with for_scoring(model):
                self.scorer = self.scorer or Scorer(model)
                return self.scorer.record(row)

    def _load(self) -> Any:
        if self.files:
            for name, content in self.files.items():
                Path(self.folder.name, name).write_bytes(content)
            identity = replace(self.loader.identity, source=self.folder.name)
            self.loader, self.files = replace(self.loader, identity=identity), {}
        return self.loader.model()
