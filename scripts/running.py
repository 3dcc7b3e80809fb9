"""Run a notebook, with other parameters if need be."""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode


class _Client(NotebookClient):
    def output(self, outs: list[NotebookNode], msg: dict, *args: object) -> NotebookNode | None:
        """Warnings go to the terminal. They and progress bars are noise in a saved notebook."""
        content = msg["content"]
        if content.get("name") == "stderr":
            print(content["text"], end="", file=sys.stderr, flush=True)
        elif "application/vnd.jupyter.widget-view+json" not in content.get("data", {}):
            return super().output(outs, msg, *args)
        return None


def execute(path: Path, **parameters: object) -> NotebookNode:
    """The notebook at `path`, run with `parameters` overriding its own. Nothing is saved."""
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", ()):
            cell.source += "".join(f"\n{name} = {value!r}" for name, value in parameters.items())
    _Client(
        notebook,
        timeout=None,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        extra_arguments=["--log-level=ERROR"],
        resources={"metadata": {"path": path.parent}},
    ).execute()
    notebook.metadata.language_info = {"name": "python"}  # no versions, so reruns leave no diff
    return notebook
