"""Run a notebook in less time than a user would."""

import io

import nbformat


def small_image(figure, *_):
    """In place of `export.images`. It still draws the whole figure, so that a fault shows."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=20)
    return {"png": buffer.getvalue()}


def run_here(path, **changes):
    """In this process, since a kernel would import PyTorch again."""
    names = {}
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
            names |= changes if "parameters" in cell.metadata.get("tags", ()) else {}
    return names
