"""`make analysis`: run the notebooks in place, and index what they export."""

import argparse
import os
import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from running import execute

ROOT = Path(__file__).resolve().parents[1]
_TRACKED_LINK = r'<a href="[^"]*(?:\.csv|/main-[^/"]*\.(?:pdf|png))">\w+</a>'
ABOUT = (
    "Each notebook's main figure links to its PDF, and each CSV holds the numbers of a figure or\n"
    "table. `make analysis` writes this page, and beside it every figure, table and caption."
)


def paths() -> list[Path]:
    return [
        *sorted(ROOT.glob("notebooks/*.ipynb")),
        *sorted(ROOT.glob("notebooks/appendix/*.ipynb")),
    ]


def gallery(notebooks: list[Path]) -> str:
    lines = ["# Figures and tables", "", ABOUT]
    for path in notebooks:
        cells = nbformat.read(path, as_version=4).cells
        title = cells[0].source.splitlines()[0].lstrip("# ")
        lines += ["", f"## [{title}](../{path.relative_to(ROOT).as_posix()})", ""]
        # `Study.save` leaves the names of its files in the output's metadata.
        notes = (o.get("metadata", {}) for cell in cells for o in cell.get("outputs", ()))
        files = [name for note in notes for name in note.get("statebench_nb", {}).get("saved", ())]
        for name in (name for name in files if name.startswith("main-") and name.endswith(".png")):
            image = f'<img src="{path.stem}/{name}" alt="{name[5:-4]}" height="300">'
            lines += [f"[{image}]({path.stem}/{name[:-4]}.pdf)", ""]
        lines.append(", ".join(f"[{n}]({path.stem}/{n})" for n in files if n.endswith(".csv")))
    return "\n".join(lines) + "\n"


def _linking_only_to_tracked_files(notebook: NotebookNode) -> NotebookNode:
    """A fresh clone has each CSV, and each main figure's PDF and PNG."""
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            if "statebench_nb" in output.get("metadata", {}):
                opening, _, links = output.data["text/html"].partition("<a ")
                tracked = re.findall(_TRACKED_LINK, f"<a {links}")
                output.data["text/html"] = f"{opening}{' · '.join(tracked)}</small></div>"
    return notebook


def _run_in_place(folder: Path, path: Path) -> None:
    os.environ["STATEBENCH_PUBLISH"] = str((folder / path.stem).resolve())
    # With its newline in one write, so that lines from parallel runs stay apart.
    print(f"Running {path.name}\n", end="", flush=True)
    nbformat.write(_linking_only_to_tracked_files(execute(path)), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=2, help="notebooks to run at once (2)")
    folder = Path(os.environ.get("STATEBENCH_FIGURES") or ROOT / "figures")
    with ProcessPoolExecutor(parser.parse_args().jobs) as pool:
        list(pool.map(partial(_run_in_place, folder), paths()))
    (folder / "README.md").write_text(gallery(paths()), "utf-8")


if __name__ == "__main__":
    main()
