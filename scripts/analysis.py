"""`make analysis`: run the notebooks in place, and index what they export."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import nbformat
from executing import execute

ROOT = Path(__file__).resolve().parents[1]


def paths() -> list[Path]:
    found = (ROOT / "notebooks").glob("[0-9]*.ipynb")
    return sorted(found, key=lambda path: (path.name.partition("-")[0].zfill(3), path.name))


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
                name = files[0].name.partition(".")[0]
                links = ", ".join(
                    f"[{file.name[len(name) + 1 :]}]({path.stem}/{file.name})" for file in files
                )
                lines += ["", f"**{name}**, from cell [{cell.execution_count}]: {links}"]
                if (folder / path.stem / f"{name}.png").exists():
                    lines += ["", f'<img src="{path.stem}/{name}.png" alt="{name}" height="300">']
    return "\n".join(lines) + "\n"


def _run_in_place(folder: Path, path: Path) -> None:
    os.environ["STATEBENCH_PUBLISH"] = str((folder / path.stem).resolve())
    # With its newline in one write, so that lines from parallel runs stay apart.
    print(f"Running {path.name}\n", end="", flush=True)
    nbformat.write(execute(path), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=2, help="notebooks to run at once (2)")
    folder = Path(os.environ.get("STATEBENCH_FIGURES") or ROOT / "figures")
    with ProcessPoolExecutor(parser.parse_args().jobs) as pool:
        list(pool.map(partial(_run_in_place, folder), paths()))
    (folder / "README.md").write_text(gallery(paths(), folder), "utf-8")


if __name__ == "__main__":
    main()
