"""`make analysis`: run the notebooks in place, and index what they export."""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

from ..scoring.committed import in_checkout


class _Client(NotebookClient):
    def output(self, outs: list[Any], msg: dict[str, Any], *args: Any) -> Any:
        """Progress bars and warnings go to the terminal: in a saved notebook they are noise."""
        content = msg["content"]
        if content.get("name") == "stderr":
            print(content["text"], end="", file=sys.stderr, flush=True)
        elif "application/vnd.jupyter.widget-view+json" not in content.get("data", {}):
            return super().output(outs, msg, *args)


def paths() -> list[Path]:
    found = in_checkout("notebooks").glob("[0-9]*.ipynb")
    return sorted(found, key=lambda path: (path.name.partition("-")[0].zfill(3), path.name))


def execute(path: Path, **parameters: Any) -> Any:
    """The notebook at `path`, run with `parameters` overriding its own. Nothing is saved."""
    notebook = nbformat.read(path, as_version=4)
    if parameters:
        [cell] = [c for c in notebook.cells if "parameters" in c.metadata.get("tags", ())]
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


def gallery(notebooks: list[Path], folder: Path) -> str:
    lines = ["# Figures and tables", "", "`make analysis` writes this page and every file here."]
    for path in notebooks:
        cells = nbformat.read(path, as_version=4).cells
        lines += [
            "",
            f"## [{cells[0].source.splitlines()[0].lstrip('# ')}](../notebooks/{path.name})",
        ]
        for cell in cells:
            # `Study.save` leaves the names of its files in the output's metadata.
            notes = (o.get("metadata", {}).get("statebench_nb") for o in cell.get("outputs", ()))
            for files in (sorted(map(Path, note["saved"])) for note in notes if note):
                name = files[0].stem
                links = ", ".join(f"[{file.suffix[1:]}]({file.name})" for file in files)
                lines += ["", f"**{name}**, from cell [{cell.execution_count}]: {links}"]
                if (folder / f"{name}.png").exists():
                    lines += ["", f'<img src="{name}.png" alt="{name}" height="300">']
    return "\n".join(lines) + "\n"


def _run_in_place(path: Path) -> None:
    # With its newline in one write, so that lines from parallel runs stay apart.
    print(f"Running {path.name}\n", end="", flush=True)
    nbformat.write(execute(path), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=2, help="notebooks to run at once (2)")
    folder = Path(os.environ.get("STATEBENCH_FIGURES") or in_checkout("figures"))
    os.environ["STATEBENCH_PUBLISH"] = str(folder.resolve())
    with ProcessPoolExecutor(parser.parse_args().jobs) as pool:
        list(pool.map(_run_in_place, paths()))
    (folder / "README.md").write_text(gallery(paths(), folder), "utf-8")


if __name__ == "__main__":
    main()
